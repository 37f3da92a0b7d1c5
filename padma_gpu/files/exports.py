"""Tracks as CSV: plain, or in OpenFace's layout."""

from pathlib import Path

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.features.alignment import RIGID, TEMPLATE
from padma_gpu.features.gaze import direction
from padma_gpu.files.track import Track, lack_of_landmarks

FORMATS = ("csv", "openface")
_GAZE_COLUMNS = [
    *(f"gaze_{eye}_{axis}" for eye in (0, 1) for axis in "xyz"),
    *("gaze_angle_x", "gaze_angle_y"),
]
OPENFACE_COLUMNS = [
    *("frame", "face_id", "timestamp", "confidence", "success"),
    *_GAZE_COLUMNS,
    *(f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"),
    *(f"{axis}_{n}" for axis in "xyXYZ" for n in range(68)),
]
_EYE_SPAN = 90.0  # millimetres between the eyes' outer corners, on OpenFace's mean face


def export(track: Path, target: Path, format: str) -> None:
    """Write the track at `target`.

    OpenFace's layout has no column for flaws, so there a flawed frame is one in which tracking
    failed.
    """
    import pyarrow as pa
    import pyarrow.csv

    with target.open("wb") as out:
        for block in Track.blocks(track):
            if format == "openface" and (lack := lack_of_landmarks(block.metadata)):
                raise InputError(f"{track}: {lack}")
            columns = _openface(block) if format == "openface" else block.columns()
            if not out.tell():
                out.write((",".join(columns) + "\n").encode())
            arrays = [pa.array(values, from_pandas=True) for values in columns.values()]
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(arrays, list(columns)), out, options)


def _gaze(track: Track) -> np.ndarray:
    """The gaze columns (8, frames). Both eyes get the one direction that was measured."""
    if "gaze_yaw" not in track.measures:  # another tool's own, or none
        unknown = np.full(len(track), np.nan)
        return np.array([track.measures.get(name, unknown) for name in _GAZE_COLUMNS])
    x, y, z = direction(track["gaze_yaw"], track["gaze_pitch"]).T
    return np.array([x, y, z, x, y, z, np.arctan2(x, -z), np.arctan2(y, -z)])


def _openface(track: Track) -> dict[str, np.ndarray]:
    """As in OpenFace, millimetres assume a face of mean size and a guessed lens."""
    points = track.landmarks.astype(np.float64)
    width, height = (track.metadata.get(name) or np.nan for name in ("width", "height"))
    focal = (500 * width / 640 + 500 * height / 480) / 2
    spreads = (np.sqrt(each[..., RIGID, :].var(-2).sum(-1)) for each in (points, TEMPLATE))
    per_pixel = _EYE_SPAN / (next(spreads) / next(spreads))[:, None]
    depth = (focal + points[..., 2] - points[:, [36, 45], 2].mean(1, keepdims=True)) * per_pixel
    solid = np.dstack(
        [(points[..., :2] - (width / 2, height / 2)) * depth[..., None] / focal, depth]
    )
    axes = [*points.transpose(2, 1, 0)[:2], *solid.transpose(2, 1, 0)]
    pose = [solid.mean(1).T.round(1), np.radians(track.pose.T).round(4)]
    measured = np.vstack([_gaze(track).round(4), *pose, np.vstack(axes).round(2)])
    success = track.found & (track.flaw == "")
    values = [
        track.frame + 1,
        np.zeros_like(track.frame),
        track.time.round(3),
        np.where(success, track.confidence, 0).round(2),
        success.astype(np.int8),
        *np.where(success, measured, 0).astype(np.float32),
    ]
    return dict(zip(OPENFACE_COLUMNS, values, strict=True))
