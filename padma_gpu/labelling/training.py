"""Which frames a model was trained on, so that its predictions for them can be marked."""

import hashlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.study.segments import Segment


class Extent(NamedTuple):
    """A stretch of one face in one recording. It holds no name or path."""

    recording: str
    face: str
    first: float
    last: float

    @classmethod
    def of(cls, metadata: dict[str, Any], features: np.ndarray, times: np.ndarray) -> "Extent":
        """A track that does not know its recording is known by the `features` of all its frames."""
        recording = metadata.get("source", {}).get("sha256")
        recording = recording or hashlib.sha256(features.tobytes()).hexdigest()
        face = metadata.get("settings", {}).get("face", "largest")
        return cls(recording[:16], face, float(times[0]), float(times[-1]))

    @classmethod
    def of_segment(cls, segment: Segment) -> "Extent":
        return cls.of(segment.outcome.metadata, segment.track_features, segment.times)

    def overlaps(self, other: "Extent") -> bool:
        same_face = self.face == other.face or "largest" in (self.face, other.face)
        return same_face and self.first <= other.last and other.first <= self.last


class TrainingSet:
    def __init__(self, about: dict[str, Any]) -> None:
        self._known, self._extents = "trained_on" in about, defaultdict(list)
        for extent in map(Extent._make, about.get("trained_on", ())):
            self._extents[extent.recording].append(extent)

    def includes(self, segment: Segment) -> bool | None:
        """Whether it has any of the segment's frames. None if the model does not say."""
        extent = Extent.of_segment(segment)
        return any(map(extent.overlaps, self._extents[extent.recording])) if self._known else None
