"""The one way from a study's rows to their frames."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.extraction.gathering import gather_tracks
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.features.alignment import POSE_NAMES
from padma_gpu.features.flaws import count_flaws, flaw_cells
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.descriptors import Stored, has_descriptors
from padma_gpu.files.study import Row, Study
from padma_gpu.files.track import (
    foreign_measures,
    lack_of_landmarks,
    measure_names,
    read_columns,
    read_flaws,
    read_landmarks,
    span,
)
from padma_gpu.notices import Noted
from padma_gpu.options import WHOLE, Extraction, Shard
from padma_gpu.runs.run import Run
from padma_gpu.study.likeness import strangers_among
from padma_gpu.study.people import without_shared_faces

_OVERRUN = 1.0  # seconds by which an end may have been rounded up past the recording's
_PER_FRAME = ("frames", "times", "found", "flaw", "features", "pose", "framing")
_EYE_CORNERS = ("x_36", "y_36", "x_45", "y_45")


@dataclass(frozen=True)
class Segment:
    """One row's frames. A flawed one that is left out is like one with no face: NaN throughout."""

    row: Row
    outcome: Outcome
    part: slice
    """Where its frames lie in the track."""
    frames: np.ndarray
    times: np.ndarray
    found: np.ndarray
    """(frames,) whether there is a face that is not left out."""
    flaw: np.ndarray
    """(frames,) the track's, whether or not those frames are left out."""
    features: np.ndarray
    pose: np.ndarray
    framing: np.ndarray
    """(frames, 3) in pixels: x and y of the point between the eyes, and their outer span."""
    descriptors: Stored | None
    """SIFT if that was asked for, and else appearance; None if the track lacks it."""
    track_frames: np.ndarray
    track_times: np.ndarray
    """Of the whole recording, which is what files of labels refer to."""
    recording: str
    """See `recording_digest`."""
    measures: dict[str, np.ndarray]
    """The track's, if `Extraction.measures` asked for them or they are another tool's."""

    @property
    def has_face(self) -> np.ndarray:
        """(frames,) whether there is a face, flawed or not."""
        return self.found | (self.flaw != "")

    def shares(self) -> dict[str, Any]:
        """A table's cells for how many of its frames have a face, and how many a flaw."""
        flaws = flaw_cells(count_flaws(self.flaw), len(self.flaw))
        return {"face_share": float(self.has_face.mean()), **flaws}

    def between(self, first: int, last: int) -> "Segment":
        """Its frames from place `first` up to `last`."""
        part = slice(self.part.start + first, self.part.start + last)
        descriptors = self.descriptors and replace(self.descriptors, start=part.start)
        columns = {name: getattr(self, name)[first:last] for name in _PER_FRAME}
        measures = {name: values[first:last] for name, values in self.measures.items()}
        return replace(self, part=part, descriptors=descriptors, measures=measures, **columns)


def recording_digest(metadata: dict[str, Any], features: np.ndarray) -> str:
    """A track that does not know its recording is known by the `features` of all its frames."""
    known = metadata.get("source", {}).get("sha256")
    return known or hashlib.sha256(features.tobytes()).hexdigest()


def without_flawed(values: np.ndarray, flaw: np.ndarray, keep_flawed: bool) -> np.ndarray:
    """`values` (frames, columns), with NaN in the frames that are left out."""
    if keep_flawed or not (flawed := flaw != "").any():
        return values
    return np.where(flawed[:, None], np.float32(np.nan), values)


@dataclass(frozen=True)
class Recordings:
    """Yields the segments of one recording after another, read anew on each pass."""

    run: Run
    outcomes: list[Outcome]
    rows: dict[Any, list[Row]]
    """By `Source.key`."""
    options: Extraction
    stage: str

    def __iter__(self) -> Iterator[list[Segment]]:
        for n, outcome in enumerate(self.outcomes, 1):
            rows = self.rows[outcome.source.key]
            if segments := self.run.note(cut_track(outcome, rows, self.options)):
                yield segments
            self.run.progress(self.stage, n / len(self.outcomes), 0)


def load_segments(
    run: Run,
    study: Study,
    options: Extraction,
    stage: str = "Reading",
    shard: Shard = WHOLE,
    with_whole: bool = False,
) -> Recordings:
    """Extract what has no track yet.

    `with_whole` puts before each recording's segments one more, of all its frames.
    """
    outcomes, rows = gather_tracks(run, study, options, shard), defaultdict(list)
    for source in (outcome.source for outcome in outcomes if with_whole):
        rows[source.key].append(Row(str(source.path), source))
    for row in run.note(without_shared_faces(study, outcomes)):
        rows[row.source.key].append(row)
    run.warnings += strangers_among(study.rows, outcomes)
    return Recordings(run, outcomes, rows, options, stage)


def cut_track(outcome: Outcome, rows: list[Row], options: Extraction) -> Noted[list[Segment]]:
    """The segments of those of a recording's rows that lie inside it."""
    track, metadata, descriptors = outcome.track, outcome.metadata, None
    if track is None or not rows:
        return Noted([])
    names = tuple(measure_names(metadata) if options.measures else foreign_measures(metadata))
    try:
        groups = FEATURE_NAMES, POSE_NAMES, _EYE_CORNERS, names, ("confidence",)
        columns = read_columns(track, metadata, *groups)
        flaw = read_flaws(track, metadata)
        if options.described and has_descriptors(track, options.described[-1], metadata):
            descriptors = Stored.open(track, options.described[-1], metadata)
    except InputError as error:
        return Noted([], [str(error)])
    frames, times, all_features = columns[:3]
    features, pose, corners, values, confidence = (
        without_flawed(matrix, flaw, options.keep_flawed) for matrix in columns[2:]
    )
    measures = dict(zip(names, values.T, strict=True))
    found = np.isfinite((confidence if lack_of_landmarks(metadata) else features).sum(1))
    right, left = corners[:, :2], corners[:, 2:]
    framing = np.column_stack([(right + left) / 2, np.linalg.norm(left - right, axis=1)])
    per_frame = frames, times, found, flaw, features, pose, framing
    digest = recording_digest(metadata, all_features)
    whole = *per_frame, descriptors, frames, times, digest, measures
    step = np.median(np.diff(times)) if len(times) > 1 else 0.0
    length = float(times[-1] + step) if len(times) else 0.0
    segments, errors = [], []
    for row in rows:
        part, where = span(times, row.start, row.end), row.source.origin or row.path
        if (row.start or 0) > length or (row.end or 0) > length + _OVERRUN:
            what = f"a label in {row.labels[0].name}" if row.timed else "the segment"
            errors.append(f"{where}: {what} runs past the end of {row.path} ({length:.2f} s)")
        elif part.start == part.stop and not row.timed:
            errors.append(f"{where}: the segment holds no frame of {row.path}")
        elif part.start < part.stop:
            recording = Segment(row, outcome, slice(0, len(times)), *whole)
            segments.append(recording.between(part.start, part.stop))
    return Noted(segments, errors)


def with_landmarks(segments: list[Segment]) -> Noted[list[Segment]]:
    """The segments that have landmarks, and an error for each file that has none."""
    kept, errors = [], []
    for segment in segments:
        if lack := lack_of_landmarks(segment.outcome.metadata):
            errors.append(f"{segment.outcome.file}: {lack}")
        else:
            kept.append(segment)
    return Noted(kept, list(dict.fromkeys(errors)))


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
