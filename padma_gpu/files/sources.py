"""Finding recordings among paths, and naming the files made from them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from padma_gpu.errors import InputError
from padma_gpu.files.faces import EVERYONE

OVERLAY = ".overlay.mp4"
"""Ends the names of our own videos, which a search for recordings passes over."""
OVERLAY_MARK = b"\0\0\0\x19freepadma-gpu overlay"
"""Ends their bytes, so that they are known under any name. It is an MP4 box that players skip."""
RECORD, SUPERSEDED = ".record", "superseded"
"""In an output folder: what it knows of its files, and those that newer ones have displaced."""
RECORDINGS = "recordings"
"""In the folder of a study that `collect` records."""
TABLES = {".csv", ".tsv", ".xlsx"}
IMAGES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
VIDEOS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".3gp"}
VIDEOS |= {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".vob", ".mxf", ".dv"}
VIDEOS |= {".mjpeg", ".y4m", ".h264"}


@dataclass(frozen=True)
class Source:
    """One face in a video, a photograph, a folder of frames, a landmark table or a track."""

    path: Path
    name: PurePosixPath
    """Where, inside an output folder, the files made from it go, less their suffix."""
    face: str = "largest"
    origin: str = field(default="", compare=False)
    """The table and row that named it, for messages."""
    fps: float | None = None
    """Its own rate, for a file that has no times."""
    photograph: Path | None = None
    """Of the person, if that is how `face` was given."""

    def person(self, number: int) -> "Source":
        """One of the people of a source that means everyone."""
        return _with_face_in_name(replace(self, face=str(number)))

    @cached_property
    def key(self) -> tuple[str, str]:
        """Equal for sources that are the same face in the same file."""
        return os.path.realpath(self.path), self.face

    @property
    def is_track(self) -> bool:
        return self.path.suffix.lower() == ".parquet"

    @property
    def is_table(self) -> bool:
        """Whether it is to be read as another tool's landmarks."""
        return self.path.suffix.lower() == ".csv"

    def files(self) -> list[Path]:
        """What the recording is read from: one file, or a folder's images in natural order."""
        if self.path.is_dir():
            files = [path for path in _listing(self.path) if path.suffix.lower() in IMAGES]
            if not files:
                raise InputError(
                    f"{self.path}: the folder holds no recording, and is not a folder of frames"
                )
            return files
        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file")
        if not self.path.stat().st_size:
            raise InputError(f"{self.path}: the file is empty")
        return [self.path]


def find_sources(path: Path, sequences: bool, out: Path) -> list[Source]:
    """A file as a source, or the recordings under a folder (outside `out`), or else its tracks.

    With `sequences`, the images of one folder are the frames of one recording.
    """
    if not path.is_dir():
        return [Source(path, PurePosixPath(path.name))]
    root = PurePosixPath(path.resolve().name or "frames")
    found = [
        Source(each, root if each == path else PurePosixPath(*each.relative_to(path).parts))
        for each in _walk(path, sequences, {out.resolve()} - {path.resolve()})
    ]
    tracks = [] if found else _tracks(path)
    found += [Source(each, PurePosixPath(*each.relative_to(path).parts)) for each in tracks]
    return found or [Source(path, root)]


def _tracks(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*.parquet"))
    return [p for p in paths if {RECORD, SUPERSEDED}.isdisjoint(p.relative_to(folder).parts)]


def _walk(folder: Path, sequences: bool, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # links can form a circle
        return
    visited.add(folder.resolve())
    paths = _listing(folder)
    if sequences and any(path.suffix.lower() in IMAGES for path in paths):
        yield folder
    for path in paths:
        if path.name == SUPERSEDED and (folder / RECORD).is_dir():
            continue
        if path.is_dir():
            yield from _walk(path, sequences, visited)
        elif _is_overlay(path):
            continue
        elif path.suffix.lower() in (VIDEOS if sequences else VIDEOS | IMAGES) or _is_foreign(path):
            yield path


def _is_overlay(path: Path) -> bool:
    if path.name.endswith(OVERLAY):
        return True
    if path.suffix.lower() == ".mp4" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            file.seek(-len(OVERLAY_MARK), os.SEEK_END)
            return file.read() == OVERLAY_MARK
    return False


def _is_foreign(path: Path) -> bool:
    """Our own exports look like other tools' files, and lie beside their tracks."""
    return is_landmark_table(path) and not path.with_suffix(".parquet").exists()


def is_landmark_table(path: Path) -> bool:
    """Whether `path` is a CSV file with a header like OpenFace's or py-feat's."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        names = set(re.findall(rb"\w+", file.readline(1 << 20)))
        return b"path" not in names and bool({b"x_67", b"X_67", b"success", b"FaceRectX"} & names)
    return False


def _listing(folder: Path) -> list[Path]:
    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", path.name.casefold())
        return [int(part) if n % 2 else part for n, part in enumerate(parts)], path.name

    try:
        return sorted((path for path in folder.iterdir() if path.name[0] != "."), key=natural)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from error


def distinct(sources: Iterable[Source]) -> list[Source]:
    """Each source once, with a name that no other has, even where letter case is ignored."""
    unique: dict[tuple[str, str], Source] = {}
    for source in sources:
        unique.setdefault(source.key, source)
    named = list(unique.values())
    for _ in range(8):  # a clash takes in one more parent folder each time
        clashes = _clashes(named)
        named = [_widened(s) if clash else s for s, clash in zip(named, clashes, strict=True)]
    named = [
        replace(source, name=tagged(source.name, source.key[0])) if clash else source
        for source, clash in zip(named, _clashes(named), strict=True)
    ]
    return list(map(_with_face_in_name, named))


def _with_face_in_name(source: Source) -> Source:
    if source.face in ("largest", EVERYONE):
        return source
    tag = f"person-{source.face}" if source.face.isdigit() else source.face
    return replace(source, name=source.name.with_name(f"{source.name.name}.{tag}"))


def _clashes(sources: Sequence[Source]) -> list[bool]:
    names = [(str(source.name).casefold(), source.face) for source in sources]
    counts = Counter(names)
    return [counts[name] > 1 for name in names]


def _widened(source: Source) -> Source:
    parts = Path(os.path.abspath(source.path)).parts[1:]  # noqa: PTH100 (links keep their names)
    return replace(source, name=PurePosixPath(*parts[-len(source.name.parts) - 1 :]))


def tagged(name: PurePosixPath, text: str) -> PurePosixPath:
    """`name`, told apart from its namesakes by a digest of `text`."""
    return name.with_name(f"{name.name}.{digest(text)[:8]}")


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
