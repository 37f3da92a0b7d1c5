"""What identifies a recording's contents."""

import copy
import hashlib
from dataclasses import replace
from functools import cached_property
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.files.sources import Source, digest


class ChangedError(InputError):
    """A recording changed while it was being read."""


class Fingerprint:
    """It reads the files only when it has to."""

    def __init__(self, source: Source) -> None:
        self.source = source
        stats = [file.stat() for file in source.files()]
        self.size = sum(stat.st_size for stat in stats)
        self.place = place_of(source)
        self.stamp = digest(str([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]))[:16]

    @cached_property
    def sha256(self) -> str:
        total = hashlib.sha256()
        for path in self.source.files():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: total)
        return total.hexdigest()

    def of(self, source: Source) -> "Fingerprint":
        """The same, for another face in the recording or another way of writing its path."""
        other = copy.copy(self)
        other.source = source
        return other

    def renewed(self) -> "Fingerprint":
        """Of the recording as it is now. It is this one, if nothing has changed."""
        now = Fingerprint(replace(self.source))  # a new source follows its links again
        return self if (now.place, now.stamp) == (self.place, self.stamp) else now

    def describe(self) -> dict[str, Any]:
        """For the metadata of a track that has just been made. Its path is only a digest."""
        known = {key: getattr(self, key) for key in ("size", "sha256", "place", "stamp")}
        if self.renewed() is not self:
            raise ChangedError(f"{self.source.path}: it changed while it was read; run this again")
        return {"name": self.source.path.name, **known}

    def matches(self, stored: dict[str, Any]) -> bool:
        if stored.get("size") != self.size:
            return False
        untouched = (stored["place"], stored["stamp"]) == (self.place, self.stamp)
        return untouched or stored["sha256"] == self.sha256


def place_of(source: Source) -> str:
    return digest(source.key[0])[:16]
