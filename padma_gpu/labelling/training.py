"""Which frames a model was trained on, so that its predictions for them can be marked."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.files.track import Track
from padma_gpu.study.segments import Segment, recording_digest


class Extent(NamedTuple):
    """A stretch of one face in one recording. It holds no name or path."""

    recording: str
    face: str
    first: float
    last: float

    @classmethod
    def of(cls, recording: str, metadata: dict[str, Any], times: np.ndarray) -> "Extent":
        face = metadata.get("settings", {}).get("face", "largest")
        return cls(recording[:16], face, float(times[0]), float(times[-1]))

    @classmethod
    def of_segment(cls, segment: Segment) -> "Extent":
        return cls.of(segment.recording, segment.outcome.metadata, segment.times)

    @classmethod
    def of_track(cls, track: Track) -> "Extent":
        return cls.of(recording_digest(track.metadata, track.features), track.metadata, track.time)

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
