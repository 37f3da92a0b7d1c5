"""Tracks from the landmarks that OpenFace or py-feat found."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.face.flaws.evidence import evidence_of_landmarks
from padma_gpu.face.flaws.verdicts import flaws_of
from padma_gpu.face.following import SAME, Follower, Memory
from padma_gpu.face.regions import MARGIN, Face, Region
from padma_gpu.face.requests import Request
from padma_gpu.face.vertices import IBUG
from padma_gpu.features.geometry import FEATURE_NAMES, measure
from padma_gpu.features.lifting import lift
from padma_gpu.features.measures import MEASURE_NAMES
from padma_gpu.files.landmarks import LandmarkTable, read_landmarks
from padma_gpu.files.track import Track

MAX_FRAMES = 20_000_000
_BLOCK = 4096
_FASTEST = 500  # frames a second, past which timestamps are more likely a placeholder


def foreign_blocks(
    path: Path, rule: str, fps: float | None, metadata: dict[str, Any]
) -> Iterator[Track]:
    """The track in parts, with a row for each frame that the tool looked at."""
    table = read_landmarks(path, IBUG)
    listed, firsts = np.unique(table.frame, return_index=True)
    step = int(np.gcd.reduce(np.diff(listed))) or 1  # py-feat can look at every n-th frame
    if (listed[-1] - listed[0]) // step >= MAX_FRAMES:
        raise InputError(f"{path}: its frame numbers span more than {MAX_FRAMES:,} frames")
    frames = np.arange(listed[0], listed[-1] + 1, step)
    time, doubt = _times(path, table, frames, listed, firsts, fps)
    rows, others = _one_person(path, table, frames, rule)
    for start in range(0, len(frames), _BLOCK):
        part = slice(start, start + _BLOCK)
        yield _track(table, rows[part], frames[part], time[part])
    lifted = table.tracker == "openface" and table.solid is None and table.has_landmarks
    width, height = table.size or (None, None)
    metadata.update(
        landmarker="openface-2d" if lifted else table.tracker, width=width, height=height
    )
    metadata.update(others=others, partial=table.damage, doubt=doubt)
    if not table.has_landmarks:
        metadata.update(landmarks=False)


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


def _one_person(
    path: Path, table: LandmarkTable, frames: np.ndarray, rule: str
) -> tuple[np.ndarray, int]:
    """Each frame's row or -1, by the rules that follow a person in video, and how many others."""
    faces = np.flatnonzero(~np.isnan(table.confidence))
    places = np.searchsorted(frames, table.frame[faces])
    rows = np.full(len(frames), -1)
    if np.diff(places).all():
        rows[places] = faces
        return rows, 0
    flat = table.pixels if table.pixels is not None else table.solid
    if flat is None:
        raise InputError(
            f"{path}: it has several faces in a frame, and no landmarks to follow one by; save "
            "the rows of one face_id, or run OpenFace again with -2Dfp"
        )
    low, high = flat[faces, :, :2].min(1), flat[faces, :, :2].max(1)
    boxes = np.column_stack([(low + high) / 2, (high - low).max(1) * MARGIN]).tolist()
    seen: list[dict[Region, Any]] = [{} for _ in frames]
    for place, box, row in zip(places.tolist(), boxes, faces, strict=True):
        seen[place][Region(*box)] = row
    size = table.size or (round(float(low[:, 0].min() + high[:, 0].max())), 1)
    memory = Memory()
    for n in range(len(frames)):

        def answer(request: Request, n: int = n) -> Any:
            present = seen[n + request.frame]
            if request.network != "mesh":
                return list(present) if request.network == "near" else []
            region = min(present, key=request.region.distance, default=request.region)
            there = region in present and request.region.distance(region) < SAME
            return Face(float(there), region, present.get(region), (math.nan,) * 4)  # type: ignore[arg-type]

        script, reply = Follower(n, 1, size, rule, memory).run(), None
        try:
            while True:
                reply = answer(script.send(reply))
        except StopIteration as stop:
            (face,), memory = stop.value
        rows[n] = face.landmarks if face else -1
    return rows, memory.crowd
