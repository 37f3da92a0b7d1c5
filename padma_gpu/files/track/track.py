"""A track in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.parquet as pq

from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.flaws import FLAW_TEXT
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.descriptors import KINDS, has_descriptors, read_descriptors
from padma_gpu.files.track.format import LANDMARK_NAMES, SCHEMA, column_names, measure_names
from padma_gpu.files.track.reading import opened, read_group
from padma_gpu.files.track.writing import track_writer

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 1 << 14  # frames that are saved together, so that a long track is never copied whole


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
        if taken := set(self.measures).intersection(SCHEMA.names):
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
        return dict(zip(SCHEMA.names, values, strict=True)) | measures

    def to_pandas(self) -> "pd.DataFrame":
        """A table with a row for each frame, and the columns of the track's file."""
        import pandas as pd

        return pd.DataFrame(self.columns(), copy=False)

    def save(self, path: str | Path) -> None:
        """Write the track as a Parquet file, which `Track.load` reads."""
        counts = {"frames": len(self), "faces": int(self.found.sum())}
        metadata = {"others": 0, "partial": "", "settings": {}, **self.metadata, **counts}
        if metadata["frames"] != self.metadata.get("frames"):  # a part is no recording's track
            metadata.pop("source", None)
        with track_writer(Path(path), metadata) as writer:
            for start in range(0, max(len(self), 1), _BLOCK):
                writer.append(self if len(self) <= _BLOCK else self[start : start + _BLOCK])

    @classmethod
    def load(cls, path: str | Path) -> "Track":
        """The track, with those of its descriptors whose files lie beside it."""
        with opened(path := Path(path)) as (file, metadata), ThreadPoolExecutor() as pool:
            kinds = [kind for kind in KINDS if has_descriptors(path, kind, metadata)]
            beside = {kind: pool.submit(read_descriptors, path, kind, metadata) for kind in kinds}
            track = cls._read(file, metadata)
        described: Any = {kind: rows.result() for kind, rows in beside.items()}
        return replace(track, **described)

    @classmethod
    def blocks(cls, path: Path) -> Iterator["Track"]:
        """The track in parts, for files that need not be in memory at once."""
        with opened(path) as (file, metadata):
            for part in range(file.num_row_groups):
                yield cls._read(file, metadata, part)

    @classmethod
    def _read(
        cls, file: pq.ParquetFile, metadata: dict[str, Any], part: int | None = None
    ) -> "Track":
        def read(*names: str) -> np.ndarray:
            return read_group(file, names, part)

        frame, time, confidence = (read(name)[0] for name in ("frame", "time", "confidence"))
        landmarks = read(*LANDMARK_NAMES).reshape(3, 68, -1).T
        pose, features = read(*POSE_NAMES).T.copy(), read(*FEATURE_NAMES).T.copy()
        names = measure_names(metadata)
        measures = dict(zip(names, read(*names), strict=True))
        track = cls(frame, time, confidence, landmarks, pose, features, metadata, measures=measures)
        return replace(track, flaw=read("flaw")[0]) if "flaw" in column_names(metadata) else track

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


def span(time: np.ndarray, start: float | None, end: float | None) -> slice:
    """The frames from `start` up to `end`. Times that differ by rounding alone count as equal."""
    bounds = (start or 0) - 1e-6, np.inf if end is None else end - 1e-6
    return slice(*time.searchsorted(bounds).tolist())
