"""A folder of tracks: which file belongs to a recording, and whether it is up to date."""

import copy
import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.files.descriptors import has_descriptors
from padma_gpu.files.sources import Source, digest, tagged
from padma_gpu.files.track import read_metadata
from padma_gpu.options import Extraction


class Fingerprint:
    """What identifies a recording's contents. It reads the files only when it has to."""

    def __init__(self, source: Source) -> None:
        self.source = source
        stats = [file.stat() for file in source.files()]
        self.size = sum(stat.st_size for stat in stats)
        self.place = _place(source)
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


def settings_of(source: Source, options: Extraction) -> dict[str, Any]:
    """The settings that can change a track."""
    timed = source.path.is_dir() or source.is_table
    settings = {"face": source.face, "fps": (source.fps or options.fps) if timed else None}
    if source.is_table:
        return settings
    return {"landmarker": options.landmarker, "decoder": options.decoder, **settings}


def _lacking(track: Path, metadata: dict[str, Any], options: Extraction) -> list[str]:
    """The descriptors that `options` ask for, and that the track does not have."""
    return [
        kind
        for kind in options.described
        if not has_descriptors(track, kind, metadata)
        or (kind == "sift" and metadata.get("cell") != options.cell)
    ]


def _stored(folder: Path, source: Source) -> tuple[Path, Path, dict[Path, dict[str, Any]]]:
    """A recording's plain and spare names, and the metadata of the tracks that could be its own."""
    name = source.name
    plain = folder / f"{name}.parquet"
    spare = folder / f"{tagged(name, source.key[0])}.parquet"
    # The same video is named with fewer of its folders as a file, and with more through a study.
    parts = (*source.path.absolute().parts[1 : -len(name.parts)][-3:], *name.parts)
    others = [
        folder / f"{'/'.join(parts[n:])}.parquet"
        for n in range(len(parts))
        if ".." not in parts[n:]
    ]
    found: dict[Path, dict[str, Any]] = {}
    for path in dict.fromkeys((plain, spare, *others)):
        with suppress(InputError):  # absent or damaged
            found[path] = {"source": {}} | read_metadata(path)
    return plain, spare, found


def locate(
    folder: Path, fingerprint: Fingerprint, options: Extraction
) -> tuple[Path, dict[str, Any] | None]:
    """The recording's track file, and its metadata if it can be used as it is.

    A track is replaced only by another of the same recording. Where the name is taken by some
    other recording's track, the new one is told apart.
    """
    source = fingerprint.source
    target, spare, found = _stored(folder, source)
    plain, settings = target, settings_of(source, options)
    for path, metadata in found.items():
        same = fingerprint.matches(metadata["source"])
        whole = source.is_table or not _lacking(path, metadata, options)
        if same and metadata["settings"] == settings and whole:
            return path, metadata
        if path == plain and not same and metadata["source"].get("place") != fingerprint.place:
            target = spare
    return target, None


def track_of_deleted(
    folder: Path, source: Source, options: Extraction
) -> tuple[Path, dict[str, Any]] | None:
    """The track of a recording that has been deleted, if `folder` has it.

    It must have been made from that very path. Only for a table's row whose whole folder is absent,
    as when the table and its tracks have been sent on without the videos, is the name enough.
    """
    plain, _, found = _stored(folder, source)
    own = [path for path in found if found[path]["source"].get("place") == _place(source)]
    in_table = source.origin and len(source.name.parts) > 1
    if not own and in_table and plain in found and not source.path.parent.exists():
        own = [plain] * (found[plain]["source"].get("name") == source.path.name)
    if not own:
        return None
    path, metadata = own[0], found[own[0]]
    settings = settings_of(source, options) | {"fps": metadata["settings"].get("fps")}
    if metadata["settings"] != settings:
        raise InputError(f"{source.path}: no such file, and {path} was made with other settings")
    return path, metadata


def _place(source: Source) -> str:
    return digest(source.key[0])[:16]
