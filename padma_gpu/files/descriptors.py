"""The files beside a track that describe the face's texture: a row of bytes for each frame.

Each is safetensors with one tensor, written in parts and read without loading it. It holds its
checksum, and so does its track, which ties the two together.
"""

import itertools
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.compute.devices import cores
from padma_gpu.compute.executors import thread_map
from padma_gpu.errors import InputError
from padma_gpu.files.atomic import atomic

KINDS = ("appearance", "sift")
_HEADER = 512  # bytes, set aside until the number of rows is known
_BLOCK = 1 << 19  # bytes, which are checked while they are in cache


def path_of(track: Path, kind: str) -> Path:
    return track.with_suffix(f".{kind}.safetensors")


def _header(kind: str, described: dict[str, Any]) -> bytes:
    rows, columns = described["shape"]
    tensor = {"dtype": "U8", "shape": [rows, columns], "data_offsets": [0, rows * columns]}
    text = json.dumps({"__metadata__": {"crc32": str(described["crc32"])}, kind: tensor})
    return (_HEADER - 8).to_bytes(8, "little") + text.encode().ljust(_HEADER - 8)


@contextmanager
def descriptor_writer(
    track: Path, kind: str, described: dict[str, Any]
) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends rows. `described` is filled with what the track must keep."""
    described.update(shape=[0, 0], crc32=0)

    def append(rows: np.ndarray) -> None:
        rows = np.ascontiguousarray(rows, np.uint8)
        file.write(rows.data)
        shape = [described["shape"][0] + len(rows), rows.shape[1]]
        described.update(shape=shape, crc32=zlib.crc32(rows.data, described["crc32"]))

    with (
        atomic(path_of(track, kind)) as scratch,
        scratch.open("wb") as file,
    ):
        file.seek(_HEADER)
        yield append
        file.seek(0)
        file.write(_header(kind, described))


def has_descriptors(track: Path, kind: str, metadata: dict[str, Any]) -> bool:
    """Whether the file that the track's `metadata` speak of is there, at its full length."""
    described = metadata.get("described", {}).get(kind)
    try:
        with path_of(track, kind).open("rb") as file:
            ours = described and file.read(_HEADER) == _header(kind, described)
            return bool(ours) and file.seek(0, 2) == _HEADER + np.prod(described["shape"]).item()
    except OSError:
        return False


def read_descriptors(track: Path, kind: str, metadata: dict[str, Any]) -> np.ndarray:
    """All the rows, in memory."""
    rows = np.empty(_described(track, kind, metadata)["shape"], np.uint8)
    flat = rows.reshape(-1)
    _verify(track, kind, metadata, (flat[n : n + _BLOCK] for n in range(0, len(flat), _BLOCK)))
    return rows


def _described(track: Path, kind: str, metadata: dict[str, Any]) -> dict[str, Any]:
    if not has_descriptors(track, kind, metadata):
        path = path_of(track, kind)
        raise InputError(f"{path}: missing, or not this track's; extract the recording again")
    return metadata["described"][kind]


def _verify(track: Path, kind: str, metadata: dict[str, Any], blocks: Iterable[Any]) -> None:
    """Read the file's rows into `blocks`, one after another, and check them against the track."""
    path, checksum = path_of(track, kind), 0
    try:
        with path.open("rb") as file:
            file.seek(_HEADER)
            for block in blocks:
                if not (count := file.readinto(block)):
                    break
                checksum = zlib.crc32(block[:count], checksum)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if checksum != metadata["described"][kind]["crc32"]:
        raise InputError(f"{path}: damaged; delete it, and it will be extracted again")


@dataclass(frozen=True)
class Stored:
    """Rows of bytes that stay on the disk until they are wanted. Zeros stand for no face."""

    path: Path
    header: bytes
    shape: tuple[int, int]
    start: int = 0
    """The frame that counts as row 0."""

    @classmethod
    def open(cls, track: Path, kind: str, metadata: dict[str, Any]) -> "Stored":
        """Check the whole file against its track."""
        path, described = path_of(track, kind), _described(track, kind, metadata)
        _verify(track, kind, metadata, itertools.repeat(np.empty(_BLOCK, np.uint8)))
        return cls(path.absolute(), _header(kind, described), tuple(described["shape"]))

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        try:
            with self.path.open("rb") as file:
                if file.read(_HEADER) != self.header:
                    raise InputError(f"{self.path}: another run has replaced it; run this again")
                if not len(rows):
                    return np.zeros((0, self.shape[1]), np.uint8)
                whole = np.asarray(np.memmap(file, "u1", "r", _HEADER, self.shape))
                return whole[rows + self.start]
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror}") from error

    def identity(self) -> bytes:
        """The same for the same contents, wherever they lie."""
        return self.header + str(self.start).encode()


@dataclass(frozen=True)
class Gathered:
    """Some rows of several files, as one matrix of which a range is read at a time."""

    files: tuple[Stored, ...]
    places: np.ndarray
    """(rows, 2): each one's file, and its row there."""

    @classmethod
    def of(cls, stored: Stored | None, rows: np.ndarray) -> "Gathered":
        assert stored is not None
        return cls((stored,), np.column_stack([np.zeros_like(rows), rows]))

    @classmethod
    def join(cls, parts: list["Gathered"]) -> "Gathered":
        """Of parts that have one file each."""
        places = [part.places + np.array([n, 0]) for n, part in enumerate(parts)]
        return cls(tuple(part.files[0] for part in parts), np.concatenate(places))

    def select(self, rows: np.ndarray) -> "Gathered":
        return Gathered(self.files, self.places[rows])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, part: slice) -> np.ndarray:
        files, rows = self.places[part].T
        out = np.empty((len(rows), self.files[0].shape[1]), np.uint8)
        edges = np.union1d(np.flatnonzero(np.diff(files)) + 1, np.arange(0, len(rows), 4096))

        def read(ends: tuple[int, int]) -> None:
            start, stop = ends
            out[start:stop] = self.files[files[start]][rows[start:stop]]

        thread_map(read, itertools.pairwise([*edges, len(rows)]), min(8, cores()))
        return out

    def identity(self) -> bytes:
        return b"".join(file.identity() for file in self.files) + self.places.tobytes()
