"""Tracks from the landmarks that OpenFace or py-feat found."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.extraction.choices import Seen
from padma_gpu.face.flaws.evidence import evidence_of_landmarks
from padma_gpu.face.flaws.verdicts import flaws_of
from padma_gpu.face.people import Person
from padma_gpu.face.regions import MARGIN, SAME, Region
from padma_gpu.face.sightings import Sighting
from padma_gpu.face.vertices import IBUG
from padma_gpu.features.geometry import FEATURE_NAMES, measure
from padma_gpu.features.lifting import lift
from padma_gpu.features.measures import MEASURE_NAMES
from padma_gpu.files.landmarks import LandmarkTable, read_landmarks
from padma_gpu.files.track import Track

MAX_FRAMES = 20_000_000
_BLOCK = 4096
_FASTEST = 500  # frames a second, past which timestamps are more likely a placeholder


class ForeignReading:
    """It has a row for each frame that the tool looked at."""

    def __init__(self, path: Path, fps: float | None) -> None:
        table = self._table = read_landmarks(path, IBUG)
        listed, firsts = np.unique(table.frame, return_index=True)
        step = int(np.gcd.reduce(np.diff(listed))) or 1  # py-feat can look at every n-th frame
        if (listed[-1] - listed[0]) // step >= MAX_FRAMES:
            raise InputError(f"{path}: its frame numbers span more than {MAX_FRAMES:,} frames")
        self._frames = np.arange(listed[0], listed[-1] + 1, step)
        times, self._doubt = _times(path, table, self._frames, listed, firsts, fps)
        self._rows, width = _sightings(path, table, self._frames)
        self.seen = Seen(list(self._rows), times, width)

    def blocks(self, person: Person | None, metadata: dict[str, Any]) -> Iterator[Track]:
        """The person's track in parts. It adds to `metadata`."""
        table, rows = self._table, np.full(len(self._frames), -1)
        for sighting in person.sightings if person else ():
            rows[sighting.first : sighting.stop] = self._rows[sighting]
        lifted = table.tracker == "openface" and table.solid is None and table.has_landmarks
        width, height = table.size or (None, None)
        metadata.update(landmarker="openface-2d" if lifted else table.tracker, partial=table.damage)
        metadata.update(width=width, height=height, doubt=self._doubt or metadata["doubt"])
        if not table.has_landmarks:
            metadata.update(landmarks=False)
        for start in range(0, len(rows), _BLOCK):
            part = slice(start, start + _BLOCK)
            yield _track(table, rows[part], self._frames[part], self.seen.times[part])


def _times(
    path: Path,
    table: LandmarkTable,
    frames: np.ndarray,
    listed: np.ndarray,
    firsts: np.ndarray,
    fps: float | None,
) -> tuple[np.ndarray, str]:
    stamps = table.time[firsts] if table.time is not None else np.array([np.nan])
    if np.isfinite(stamps).all() and (np.diff(stamps) > 0).all():
        rate = (listed[-1] - listed[0]) / (stamps[-1] - stamps[0]) if len(stamps) > 1 else 0
        if rate <= _FASTEST or fps is None:
            doubt = f"its timestamps say {rate:.0f} frames a second; --fps overrides them"
            return np.interp(frames, listed, stamps), doubt if rate > _FASTEST else ""
    if fps is None and frames.any():
        raise InputError(
            f"{path}: it has no usable times, so it needs its video's frame rate (--fps)"
        )
    return frames / (fps or 1), ""


def _track(table: LandmarkTable, rows: np.ndarray, frames: np.ndarray, time: np.ndarray) -> Track:
    """The track of these frames. `rows` has each one's row of the table, or -1 for no face."""
    faces = rows[rows >= 0]

    def by_frame(values: np.ndarray) -> np.ndarray:
        whole = np.full((len(rows), *values.shape[1:]), np.nan, np.float32)
        whole[rows >= 0] = values
        return whole

    if table.has_landmarks:
        landmarks, solid = _landmarks(table, faces)
        features, pose = measure(solid)
    else:
        shapes = (68, 3), (len(FEATURE_NAMES),), (3,)
        landmarks, features, pose = (np.full((len(faces), *shape), np.nan) for shape in shapes)
    measures = {_measure_name(name): values[faces] for name, values in table.measures.items()}
    landmarks, pose = (
        by_frame(landmarks),
        by_frame(pose if table.pose is None else table.pose[faces]),
    )
    in_pixels = landmarks if table.pixels is not None else np.full_like(landmarks, np.nan)
    return Track(
        frame=frames,
        time=time,
        confidence=by_frame(table.confidence[faces]),
        landmarks=landmarks,
        pose=pose,
        features=by_frame(features),
        measures={name: by_frame(values) for name, values in measures.items()},
        flaw=flaws_of(evidence_of_landmarks(in_pixels, pose, table.size), time),
    )


def _measure_name(heading: str) -> str:
    """py-feat's `gaze_yaw` is in radians, and must not pass for a track's own, in degrees."""
    return f"pyfeat_{heading}" if heading in MEASURE_NAMES else heading


def _landmarks(table: LandmarkTable, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of rows that have a face: the 3D points that a track keeps, and those that are measured."""
    if table.solid is None:
        assert table.pixels is not None
        landmarks = solid = lift(table.pixels[rows])
    else:
        landmarks = solid = table.solid[rows]
        if table.pixels is not None:  # the depth goes into pixels, at the face's own scale
            pixels = table.pixels[rows]
            scale = pixels.std(1).sum(1) / solid[..., :2].std(1).sum(1)
            depth = (solid[..., 2] - solid[..., 2].mean(1, keepdims=True)) * scale[:, None]
            landmarks = np.dstack([pixels, depth])
    return landmarks, solid


def _sightings(
    path: Path, table: LandmarkTable, frames: np.ndarray
) -> tuple[dict[Sighting, Any], int]:
    """Each face that is followed from frame to frame by its place, with its rows; and the width of
    the picture, or else of the part that faces were in."""
    faces = np.flatnonzero(~np.isnan(table.confidence))
    places = np.searchsorted(frames, table.frame[faces])
    flat = table.pixels if table.pixels is not None else table.solid
    alone = bool(np.diff(places).all())
    if flat is None and not alone:
        raise InputError(
            f"{path}: it has several faces in a frame, and no landmarks to follow one by; save "
            "the rows of one face_id, or run OpenFace again with -2Dfp"
        )
    if not len(faces):
        return {}, 0
    corners = np.zeros((len(faces), 1, 2)) if flat is None else flat[faces, :, :2]
    low, high = corners.min(1), corners.max(1)
    boxes = np.column_stack([(low + high) / 2, (high - low).max(1).clip(1) * MARGIN])
    regions = [Region(*box) for box in boxes.tolist()]
    if alone:
        runs: Any = np.split(np.arange(len(faces)), np.flatnonzero(np.diff(places) > 1) + 1)
    else:
        runs = _followed(places.tolist(), regions)
    sightings = {}
    for run in runs:
        first, entry = int(places[run[0]]), regions[run[0]]
        sightings[sighting := Sighting(first, first, False, entry, entry)] = faces[run]
        sighting.place([regions[n] for n in run])
    return sightings, table.size[0] if table.size else round(low[:, 0].min() + high[:, 0].max())


def _followed(places: list[int], regions: list[Region]) -> list[list[int]]:
    """Runs of faces, in each of which one lies where the one before did a frame ago."""
    runs: list[list[int]] = []
    before: list[list[int]] = []
    for place, group in itertools.groupby(range(len(places)), places.__getitem__):
        new, now = list(group), []
        pairs = [
            (regions[run[-1]].distance(regions[n]), n, run)
            for run in before
            for n in new
            if places[run[-1]] == place - 1
        ]
        for distance, n, run in sorted(pairs):
            if distance < SAME and n in new and places[run[-1]] < place:
                run.append(n)
                new.remove(n)
                now.append(run)
        runs += (begun := [[n] for n in new])
        before = now + begun
    return runs
