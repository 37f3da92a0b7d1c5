"""Tracks: one row for each decoded frame, stored as Parquet."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from padma_gpu.errors import InputError
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.atomic import atomic
from padma_gpu.files.descriptors import (
    KINDS,
    descriptor_writer,
    has_descriptors,
    path_of,
    read_descriptors,
)

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_KEY = b"padma"
LANDMARK_NAMES = tuple(f"{axis}_{n}" for axis in "xyz" for n in range(68))
_SCHEMA = pa.schema(
    [("frame", pa.int64()), ("time", pa.float64()), ("found", pa.bool_())]
    + [
        (name, pa.float32())
        for name in ("confidence", *LANDMARK_NAMES, *POSE_NAMES, *FEATURE_NAMES)
    ]
)
BYTES_PER_FRAME = sum(column.type.bit_width for column in _SCHEMA) // 8


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """One person's face through a recording. Measurements are NaN where there was no face.

    `track["x_30"]` is a column by its name in the file, and `track[10:50]` is a range of frames.
    """

    frame: np.ndarray
    """(frames,) numbers, from 0."""
    time: np.ndarray
    """(frames,) seconds from the recording's first frame."""
    confidence: np.ndarray
    """(frames,) how sure the network was of a face."""
    landmarks: np.ndarray
    """(frames, 68, 3) x, y and z in pixels of the upright picture."""
    pose: np.ndarray
    """(frames, 3) pitch, yaw and roll in degrees."""
    features: np.ndarray
    """(frames, 20) in the order of `FEATURE_NAMES`."""
    metadata: dict[str, Any] = field(default_factory=dict)
    appearance: np.ndarray | None = None
    """Bytes for each frame that describe the face's texture for the fused method, if kept."""
    sift: np.ndarray | None = None
    """(frames, 8192) bytes: 512 times the SIFT descriptors of 64 points, if kept."""

    @property
    def found(self) -> np.ndarray:
        """(frames,) whether there was a face."""
        return ~np.isnan(self.confidence)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Track of {len(self)} frames, {self.found.sum()} with a face>"

    def __getitem__(self, key: str | slice) -> Any:
        if isinstance(key, str):
            return self.columns()[key]
        return replace(self, **{name: array[key] for name, array in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    def between(self, start: float | None, end: float | None) -> "Track":
        """The frames shown from `start` up to, but not at, `end`, in seconds."""
        return self[span(self.time, start, end)]

    def columns(self) -> dict[str, np.ndarray]:
        """A copy of the file's columns, in order."""
        points = np.empty((3, 68, len(self)), self.landmarks.dtype)
        for start in range(0, len(self), 256):  # a block at a time stays in cache
            points[..., start : start + 256] = self.landmarks[start : start + 256].T
        values = [self.frame.copy(), self.time.copy(), self.found, self.confidence.copy()]
        values += [*points.reshape(204, len(self)), *self.pose.T.copy(), *self.features.T.copy()]
        return dict(zip(_SCHEMA.names, values, strict=True))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns(), copy=False)

    def save(self, path: str | Path) -> None:
        counts = {"frames": len(self), "faces": int(self.found.sum())}
        metadata = {"others": 0, "partial": "", "settings": {}, **self.metadata, **counts}
        if metadata["frames"] != self.metadata.get("frames"):  # a part is no recording's track
            metadata.pop("source", None)
        with track_writer(Path(path), metadata) as writer:
            writer.append(self)

    @classmethod
    def load(cls, path: str | Path) -> "Track":
        """The track, with those of its descriptors whose files lie beside it."""
        columns, metadata = _read(path := Path(path), _SCHEMA.names)
        kinds = [kind for kind in KINDS if has_descriptors(path, kind, metadata)]
        described: Any = {kind: read_descriptors(path, kind, metadata) for kind in kinds}
        return replace(cls._of(columns, metadata), **described)

    @classmethod
    def blocks(cls, path: Path) -> Iterator["Track"]:
        """The track in parts, for files that need not be in memory at once."""
        with _opened(path) as (file, metadata):
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, use_threads=False)
                yield cls._of({name: table[name].to_numpy() for name in _SCHEMA.names}, metadata)

    @classmethod
    def _of(cls, columns: dict[str, np.ndarray], metadata: dict[str, Any]) -> "Track":
        landmarks = np.array([columns[name] for name in LANDMARK_NAMES]).reshape(3, 68, -1).T
        measurements = landmarks, _matrix(columns, POSE_NAMES), _matrix(columns, FEATURE_NAMES)
        return cls(
            columns["frame"], columns["time"], columns["confidence"], *measurements, metadata
        )

    @classmethod
    def join(cls, parts: list["Track"], metadata: dict[str, Any]) -> "Track":
        names = parts[0]._arrays()
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**arrays, metadata=metadata)


def span(time: np.ndarray, start: float | None, end: float | None) -> slice:
    """The frames from `start` up to `end`. Times that differ by rounding alone count as equal."""
    bounds = (start or 0) - 1e-6, np.inf if end is None else end - 1e-6
    return slice(*time.searchsorted(bounds).tolist())


def read_columns(
    path: Path, expected: dict[str, Any], *groups: tuple[str, ...]
) -> list[np.ndarray]:
    """A track's frame numbers, its times, and a matrix for each group of columns alone.

    It must still be of the recording and settings that the `expected` metadata name.
    """
    columns, metadata = _read(path, ["frame", "time", *(name for own in groups for name in own)])
    identities = [(m.get("source", {}).get("sha256"), m["settings"]) for m in (metadata, expected)]
    if identities[0] != identities[1]:
        raise InputError(f"{path}: another run has replaced this track; use another --tracks")
    return [columns["frame"], columns["time"], *(_matrix(columns, names) for names in groups)]


def read_landmarks(path: Path, expected: dict[str, Any]) -> np.ndarray:
    """(frames, 68, 3); see `read_columns`."""
    return read_columns(path, expected, LANDMARK_NAMES)[2].reshape(-1, 3, 68).transpose(0, 2, 1)


def read_metadata(path: Path) -> dict[str, Any]:
    with _opened(path) as (_, metadata):
        return metadata


def _read(path: Path, names: list[str]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with _opened(path) as (file, metadata):
        table = file.read(names, use_threads=False)
        return {name: table[name].to_numpy() for name in names}, metadata


def _matrix(columns: dict[str, np.ndarray], names: tuple[str, ...]) -> np.ndarray:
    return np.stack([columns[name] for name in names], 1)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        # None of Arrow's threads may hold our file: one that lets go of it at exit aborts Python.
        options = {"page_checksum_verification": True, "pre_buffer": False}
        with path.open("rb") as raw, pq.ParquetFile(raw, **options) as file:
            metadata = json.loads((file.metadata.metadata or {})[_KEY])
            if metadata["format"] > FORMAT:
                raise InputError(f"{path}: this track needs a newer release of padma-gpu")
            yield file, metadata
    except InputError:
        raise
    except (OSError, pa.ArrowException, KeyError, ValueError) as error:
        raise InputError(f"{path}: damaged, or not a track file") from error


class TrackWriter:
    def __init__(
        self, parquet: pq.ParquetWriter, beside: Callable[[str], Callable[[np.ndarray], None]]
    ) -> None:
        self._parquet, self._beside = parquet, beside

    def append(self, track: Track) -> None:
        """Add frames as one row group."""
        arrays = []
        for column, values in zip(_SCHEMA, track.columns().values(), strict=True):
            # From buffers, because `pa.array` imports pandas, which takes longer than a clip does.
            if values.dtype == bool:
                data = np.packbits(values, bitorder="little")
            else:
                data = np.ascontiguousarray(values, f"{values.dtype.kind}{column.type.byte_width}")
            arrays.append(
                pa.Array.from_buffers(column.type, len(track), [None, pa.py_buffer(data)])
            )
        self._parquet.write_batch(pa.RecordBatch.from_arrays(arrays, schema=_SCHEMA))
        for kind in KINDS:
            if (rows := getattr(track, kind)) is not None:
                self._beside(kind)(rows)


@contextmanager
def track_writer(
    path: Path, metadata: dict[str, Any], final: Callable[[], Path] | None = None
) -> Iterator[TrackWriter]:
    """Write a track in parts. `metadata` is stored as it stands when the block ends.

    Its descriptors' files take their places first, so a track never speaks of one still to come.
    """
    options = {"compression": None, "use_dictionary": False, "write_statistics": False}
    described: dict[str, dict[str, Any]] = {}
    name = cache(final or (lambda: path))

    @cache
    def beside(kind: str) -> Callable[[np.ndarray], None]:
        writer = descriptor_writer(path, kind, described.setdefault(kind, {}), name)
        return files.enter_context(writer)

    with (
        atomic(path, name) as scratch,
        ExitStack() as files,
        scratch.open("wb") as raw,
        pq.ParquetWriter(
            raw, _SCHEMA, store_schema=False, write_page_checksum=True, **options
        ) as file,
    ):
        yield TrackWriter(file, beside)
        metadata["described"] = described
        file.add_key_value_metadata({_KEY: json.dumps({**metadata, "format": FORMAT})})
    for kind in set(KINDS) - set(described):  # they were the replaced track's
        with suppress(OSError):
            path_of(name(), kind).unlink()
