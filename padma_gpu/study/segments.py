"""The one way from a study's rows to their frames."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.extraction.gathering import gather_tracks
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.descriptors import Stored, has_descriptors
from padma_gpu.files.study import Row, Study
from padma_gpu.files.track import read_columns, read_landmarks, span
from padma_gpu.notices import Noted
from padma_gpu.options import WHOLE, Extraction, Shard
from padma_gpu.runs.run import Run

_OVERRUN = 1.0  # seconds by which an end may have been rounded up past the recording's
_PER_FRAME = ("frames", "times", "features", "pose")


@dataclass(frozen=True)
class Segment:
    """One row's frames."""

    row: Row
    outcome: Outcome
    part: slice
    """Where its frames lie in the track."""
    frames: np.ndarray
    times: np.ndarray
    features: np.ndarray
    pose: np.ndarray
    descriptors: Stored | None
    """SIFT if that was asked for, and else appearance; None if the track lacks it."""
    track_frames: np.ndarray
    track_times: np.ndarray
    """Of the whole recording, which is what files of labels refer to."""

    @property
    def found(self) -> np.ndarray:
        """(frames,) whether there is a face."""
        return np.isfinite(self.features.sum(1))

    def between(self, first: int, last: int) -> "Segment":
        """Its frames from place `first` up to `last`."""
        part = slice(self.part.start + first, self.part.start + last)
        descriptors = self.descriptors and replace(self.descriptors, start=part.start)
        columns = {name: getattr(self, name)[first:last] for name in _PER_FRAME}
        return replace(self, part=part, descriptors=descriptors, **columns)


def load_segments(
    run: Run, study: Study, options: Extraction, stage: str = "Reading", shard: Shard = WHOLE
) -> Iterator[list[Segment]]:
    """Extract what has no track yet, and yield the segments of one recording after another."""
    rows = defaultdict(list)
    for row in study.rows:
        rows[row.source.key].append(row)
    outcomes = gather_tracks(run, study.sources, options, shard)
    for n, outcome in enumerate(outcomes, 1):
        if segments := run.note(cut_track(outcome, rows[outcome.source.key], options)):
            yield segments
        run.progress(stage, n / len(outcomes), 0)


def cut_track(outcome: Outcome, rows: list[Row], options: Extraction) -> Noted[list[Segment]]:
    """The segments of those of a recording's rows that lie inside it."""
    track, metadata, descriptors = outcome.track, outcome.metadata, None
    if track is None:
        return Noted([])
    try:
        frames, times, features, pose = read_columns(track, metadata, FEATURE_NAMES, POSE_NAMES)
        if options.described and has_descriptors(track, options.described[-1], metadata):
            descriptors = Stored.open(track, options.described[-1], metadata)
    except InputError as error:
        return Noted([], [str(error)])
    whole = slice(0, len(times)), frames, times, features, pose, descriptors, frames, times
    step = np.median(np.diff(times)) if len(times) > 1 else 0.0
    length = float(times[-1] + step) if len(times) else 0.0
    segments, errors = [], []
    for row in rows:
        part, where = span(times, row.start, row.end), row.source.origin or row.path
        if (row.start or 0) > length or (row.end or 0) > length + _OVERRUN:
            errors.append(f"{where}: the segment runs past the end of {row.path} ({length:.2f} s)")
        elif part.start == part.stop:
            errors.append(f"{where}: the segment holds no frame of {row.path}")
        else:
            segments.append(Segment(row, outcome, *whole).between(part.start, part.stop))
    return Noted(segments, errors)


def landmarks_of(segments: list[Segment]) -> list[np.ndarray]:
    """(frames, 68, 3) for segments of one track. They are large, and so are read on demand."""
    outcome = segments[0].outcome
    assert outcome.track is not None
    landmarks = read_landmarks(outcome.track, outcome.metadata)
    return [landmarks[segment.part] for segment in segments]


def one_landmarker(study: Study, segments: list[Segment]) -> str | None:
    names = sorted(filter(None, {segment.outcome.landmarker for segment in segments}))
    if len(names) > 1:
        raise InputError(f"{study.name}: landmarks from {' and '.join(names)} do not mix")
    return names[0] if names else None
