"""Tracks: one row for each decoded frame, stored as Parquet."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from padma_gpu.errors import InputError
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.flaws import FLAW_TEXT, count_flaws
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.features.measures import MEASURE_NAMES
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

FORMAT = 2
_KEY = b"padma"
LANDMARK_NAMES = tuple(f"{axis}_{n}" for axis in "xyz" for n in range(68))
_SCHEMA = pa.schema(
    [("frame", pa.int64()), ("time", pa.float64()), ("found", pa.bool_())]
    + [
        (name, pa.float32())
        for name in ("confidence", *LANDMARK_NAMES, *POSE_NAMES, *FEATURE_NAMES)
    ]
    + [("flaw", pa.string())]
)
"""The columns that every track has. Its measures follow them."""


def _schema(measures: Iterable[str]) -> pa.Schema:
    return pa.schema([*_SCHEMA, *(pa.field(name, pa.float32()) for name in measures)])


BYTES_PER_FRAME = sum(c.type.bit_width for c in _schema(MEASURE_NAMES) if c.name != "flaw") // 8
"""The flaws are stored as runs, which take next to nothing."""


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """One person's face through a recording. Measurements are NaN where there was no face.

    `track["smile"]` is a column by its name in the file, and `track[10:50]` is a range of frames.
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
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    """(frames,) for each name: expression strengths and gaze, or another tool's own measures."""
    flaw: np.ndarray = field(default_factory=lambda: np.empty(0, FLAW_TEXT))
    """(frames,) text: empty, or why the frame should not be trusted. By default, all are empty."""

    def __post_init__(self) -> None:
        if not len(self.flaw):
            object.__setattr__(self, "flaw", np.zeros(len(self), FLAW_TEXT))
        if taken := set(self.measures).intersection(_SCHEMA.names):
            raise ValueError(f"a measure cannot be named {min(taken)}: every track has that column")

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
            return self.measures[key].copy() if key in self.measures else self.columns()[key]
        arrays = {name: array[key] for name, array in self._arrays().items()}
        measures = {name: values[key] for name, values in self.measures.items()}
        return replace(self, **arrays, measures=measures)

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
        values.append(self.flaw.copy())
        measures = {name: np.array(each, np.float32) for name, each in self.measures.items()}
        return dict(zip(_SCHEMA.names, values, strict=True)) | measures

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
        columns, metadata = _read(path := Path(path))
        kinds = [kind for kind in KINDS if has_descriptors(path, kind, metadata)]
        described: Any = {kind: read_descriptors(path, kind, metadata) for kind in kinds}
        return replace(cls._of(columns, metadata), **described)

    @classmethod
    def blocks(cls, path: Path) -> Iterator["Track"]:
        """The track in parts, for files that need not be in memory at once."""
        with _opened(path) as (file, metadata):
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, use_threads=False)
                columns = {name: table[name].to_numpy() for name in _column_names(metadata)}
                yield cls._of(columns, metadata)

    @classmethod
    def _of(cls, columns: dict[str, np.ndarray], metadata: dict[str, Any]) -> "Track":
        landmarks = np.array([columns[name] for name in LANDMARK_NAMES]).reshape(3, 68, -1).T
        measurements = landmarks, _matrix(columns, POSE_NAMES), _matrix(columns, FEATURE_NAMES)
        first = columns["frame"], columns["time"], columns["confidence"]
        measures = {name: columns[name] for name in measure_names(metadata)}
        return cls(*first, *measurements, metadata, measures=measures, flaw=_flaw(columns))

    @classmethod
    def join(cls, parts: list["Track"], metadata: dict[str, Any]) -> "Track":
        """The parts end to end, with the measures that all of them have."""
        names = parts[0]._arrays()
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        measures = {
            name: np.concatenate([part.measures[name] for part in parts])
            for name in parts[0].measures
            if all(name in part.measures for part in parts)
        }
        return cls(**arrays, metadata=metadata, measures=measures)


def measure_names(metadata: dict[str, Any]) -> list[str]:
    """The measures of the track file that has this metadata. Format 1 has none."""
    return metadata.get("measures", [])


def foreign_measures(metadata: dict[str, Any]) -> list[str]:
    """Those that came with another tool's file, and so take the place of pixels."""
    return [] if metadata.get("landmarker") in ("mesh", "fan") else measure_names(metadata)


def flaw_counts(metadata: dict[str, Any]) -> dict[str, int]:
    """How many frames of the track that has this metadata have each flaw."""
    return metadata.get("flaws", {})


def lack_of_landmarks(metadata: dict[str, Any]) -> str:
    """What to tell someone who needs this track's landmarks or features, if it has none."""
    if metadata.get("landmarks", True):
        return ""
    return "it has no landmarks, which this needs; OpenFace writes them with -2Dfp -3Dfp"


def _column_names(metadata: dict[str, Any]) -> list[str]:
    fixed = [name for name in _SCHEMA.names if name != "flaw" or "flaws" in metadata]
    return [*fixed, *measure_names(metadata)]


def _flaw(columns: dict[str, np.ndarray]) -> np.ndarray:
    """A track from before there were flaws has none."""
    if "flaw" in columns:
        return columns["flaw"].astype(FLAW_TEXT)
    return np.zeros(len(columns["frame"]), FLAW_TEXT)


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
    columns, metadata = _read(path, ["frame", "time", *itertools.chain(*groups)])
    identities = [(m.get("source", {}).get("sha256"), m["settings"]) for m in (metadata, expected)]
    if identities[0] != identities[1]:
        raise InputError(f"{path}: another run has replaced this track; use another --tracks")
    return [columns["frame"], columns["time"], *(_matrix(columns, names) for names in groups)]


def read_landmarks(path: Path, expected: dict[str, Any]) -> np.ndarray:
    """(frames, 68, 3); see `read_columns`."""
    return read_columns(path, expected, LANDMARK_NAMES)[2].reshape(-1, 3, 68).transpose(0, 2, 1)


def read_flaws(path: Path, expected: dict[str, Any]) -> np.ndarray:
    """(frames,) text. The file is opened only if the `expected` metadata count some flaws."""
    if not flaw_counts(expected):
        return np.zeros(expected["frames"], FLAW_TEXT)
    return read_columns(path, expected, ("flaw",))[2][:, 0].astype(FLAW_TEXT)


def read_metadata(path: Path) -> dict[str, Any]:
    with _opened(path) as (_, metadata):
        return metadata


def _read(
    path: Path, names: list[str] | None = None
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """These columns, or all of them, and the metadata."""
    with _opened(path) as (file, metadata):
        present = _column_names(metadata)
        names = names or present
        if absent := set(names).difference(present):
            raise InputError(f"{path}: this track has no {', '.join(sorted(absent))}")
        table = file.read(names, use_threads=False)
        return {name: table[name].to_numpy() for name in names}, metadata


def _matrix(columns: dict[str, np.ndarray], names: tuple[str, ...]) -> np.ndarray:
    if not names:
        return np.empty((len(columns["frame"]), 0), np.float32)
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


def _arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """From buffers, because `pa.array` imports pandas, which takes longer than a clip does."""
    if kind == pa.string():
        texts = [text.encode() for text in values.tolist()]
        buffers = [np.cumsum([0, *map(len, texts)], dtype=np.int32), b"".join(texts)]
    elif values.dtype == bool:
        buffers = [np.packbits(values, bitorder="little")]
    else:
        buffers = [np.ascontiguousarray(values, f"{values.dtype.kind}{kind.byte_width}")]
    return pa.Array.from_buffers(kind, len(values), [None, *map(pa.py_buffer, buffers)])


class TrackWriter:
    """Writes row groups to an open file. The first part decides which measures the file has."""

    def __init__(
        self, raw: BinaryIO, beside: Callable[[str], Callable[[np.ndarray], None]]
    ) -> None:
        self._raw, self._beside = raw, beside
        self._parquet: pq.ParquetWriter | None = None
        self._measures: list[str] = []
        self._flaws: Counter[str] = Counter()

    def _started(self, measures: Iterable[str]) -> pq.ParquetWriter:
        if self._parquet is None:
            self._measures = list(measures)
            self._parquet = pq.ParquetWriter(
                self._raw,
                _schema(self._measures),
                compression=None,
                use_dictionary=["flaw"],
                write_statistics=False,
                store_schema=False,
                write_page_checksum=True,
            )
        return self._parquet

    def append(self, track: Track) -> None:
        """Add frames as one row group."""
        parquet = self._started(track.measures)
        if set(track.measures) != set(self._measures):
            raise ValueError("every part of a track must have the same measures")
        columns, arrays = track.columns(), []
        for column in parquet.schema:
            values = columns[column.name]
            if len(values) != len(track):
                raise ValueError(f"{column.name} has {len(values)} values for {len(track)} frames")
            arrays.append(_arrow(values, column.type))
        self._flaws.update(count_flaws(track.flaw))
        parquet.write_batch(pa.RecordBatch.from_arrays(arrays, schema=parquet.schema))
        for kind in KINDS:
            if (rows := getattr(track, kind)) is not None:
                self._beside(kind)(rows)

    def finish(self, metadata: dict[str, Any]) -> None:
        """Add the measures' names and the counts of flaws to `metadata`, and store it."""
        parquet = self._started(())
        metadata.update(measures=self._measures, flaws=dict(self._flaws.most_common()))
        parquet.add_key_value_metadata({_KEY: json.dumps({**metadata, "format": FORMAT})})

    def close(self) -> None:
        if self._parquet is not None:
            self._parquet.close()


@contextmanager
def track_writer(path: Path, metadata: dict[str, Any]) -> Iterator[TrackWriter]:
    """Write a track in parts. `metadata` is stored as it stands when the block ends.

    Its descriptors' files take their places first, so a track never speaks of one still to come.
    """
    described: dict[str, dict[str, Any]] = {}

    @cache
    def beside(kind: str) -> Callable[[np.ndarray], None]:
        writer = descriptor_writer(path, kind, described.setdefault(kind, {}))
        return files.enter_context(writer)

    with (
        atomic(path) as scratch,
        ExitStack() as files,
        scratch.open("wb") as raw,
        closing(TrackWriter(raw, beside)) as writer,
    ):
        yield writer
        metadata["described"] = described
        writer.finish(metadata)
    for kind in set(KINDS) - set(described):  # they were the replaced track's
        with suppress(OSError):
            path_of(path, kind).unlink()
