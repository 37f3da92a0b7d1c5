"""A folder of tracks: which file belongs to a recording, and whether it is up to date."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.files.descriptors import has_descriptors
from padma_gpu.files.sources import Source, tagged
from padma_gpu.files.track import read_metadata
from padma_gpu.options import Extraction


class Located(NamedTuple):
    path: Path
    metadata: dict[str, Any] | None
    """Of the track there, if it is this recording's."""
    usable: bool = False
    """Whether it has the settings, and all else, that were asked for."""


def settings_of(source: Source, options: Extraction) -> dict[str, Any]:
    """The settings that can change a track."""
    timed = source.path.is_dir() or source.is_table
    settings = {"face": source.face, "fps": (source.fps or options.fps) if timed else None}
    if source.is_table:
        return settings
    return {"landmarker": options.landmarker, "decoder": options.decoder, **settings}


def candidates(folder: Path, source: Source) -> list[Path]:
    """Where a recording's track may be: under its plain name, its spare one, and then others."""
    name = source.name
    # The same video is named with fewer of its folders as a file, and with more through a study.
    parts = (*source.path.absolute().parts[1 : -len(name.parts)][-3:], *name.parts)
    others = ["/".join(parts[n:]) for n in range(len(parts)) if ".." not in parts[n:]]
    names = dict.fromkeys([str(name), str(tagged(name, source.key[0])), *others])
    return [folder / f"{each}.parquet" for each in names]


def readable_metadata(track: Path) -> dict[str, Any] | None:
    with suppress(InputError):  # absent or damaged
        return {"source": {}} | read_metadata(track)
    return None


def locate(folder: Path, fingerprint: Fingerprint, options: Extraction) -> Located:
    """The recording's track, or where a new one goes.

    Where the plain name is taken by the track of a recording elsewhere, the spare one is used.
    """
    source, paths = fingerprint.source, candidates(folder, fingerprint.source)
    settings, target = settings_of(source, options), Located(paths[0], None)
    for path in paths:
        if (metadata := readable_metadata(path)) is None:
            continue
        if fingerprint.matches(metadata["source"]):
            if metadata["settings"] == settings and _complete(path, metadata, source, options):
                return Located(path, metadata, usable=True)
            if path == target.path:
                target = Located(path, metadata)
        elif path == paths[0] and metadata["source"].get("place") != fingerprint.place:
            target = Located(paths[1], None)
    return target


def _complete(track: Path, metadata: dict[str, Any], source: Source, options: Extraction) -> bool:
    if "people" not in metadata:  # an earlier release made it by position, and knew no flaws
        return False
    if source.is_table:
        return True
    if options.sift and metadata.get("cell") != options.cell:
        return False
    return all(has_descriptors(track, kind, metadata) for kind in options.described)
