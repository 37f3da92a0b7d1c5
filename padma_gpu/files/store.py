"""A folder of tracks: which file belongs to a recording, and whether it is up to date."""

import copy
import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.files.sources import Source, digest, tagged
from padma_gpu.files.track import read_metadata


class Fingerprint:
    """What identifies a recording's contents. It reads the files only when it has to."""

    def __init__(self, source: Source) -> None:
        self.source = source
        stats = [file.stat() for file in source.files()]
        self.size = sum(stat.st_size for stat in stats)
        self.place = digest(source.key[0])[:16]
        self.stamp = digest(str([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]))[:16]

    @cached_property
    def sha256(self) -> str:
        total = hashlib.sha256()
        for path in self.source.files():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: total)
        return total.hexdigest()

    def absolute(self) -> "Fingerprint":
        """The same, for a process in another working folder."""
        moved = copy.copy(self)
        moved.source = replace(self.source, path=self.source.path.absolute())
        return moved

    def describe(self) -> dict[str, Any]:
        """For a track's metadata. The path is only a digest, so that tracks can be shared."""
        known = {key: getattr(self, key) for key in ("size", "sha256", "place", "stamp")}
        return {"name": self.source.path.name, **known}

    def matches(self, stored: dict[str, Any]) -> bool:
        if stored.get("size") != self.size:
            return False
        untouched = (stored["place"], stored["stamp"]) == (self.place, self.stamp)
        return untouched or stored["sha256"] == self.sha256


def locate(
    folder: Path, fingerprint: Fingerprint, settings: dict[str, Any]
) -> tuple[Path, dict[str, Any] | None]:
    """The recording's track file, and its metadata if it can be used as it is.

    A track is replaced only by another of the same recording. Where the name is taken by some
    other recording's track, the new one is told apart.
    """
    name = fingerprint.source.name
    plain = folder / f"{name}.parquet"
    spare = folder / f"{tagged(name, fingerprint.source.key[0])}.parquet"
    # The same video has a shorter name if it was extracted as a file, and not through its study.
    shorter = [folder / f"{'/'.join(name.parts[n:])}.parquet" for n in range(1, len(name.parts))]
    target = plain
    for path in (plain, spare, *shorter):
        with suppress(InputError):  # absent or damaged
            metadata = read_metadata(path)
            stored = metadata.get("source", {})
            same = fingerprint.matches(stored)
            if same and metadata["settings"] == settings:
                return path, metadata
            if path == plain and not same and stored.get("place") != fingerprint.place:
                target = spare
    return target, None
