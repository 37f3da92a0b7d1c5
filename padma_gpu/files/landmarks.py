"""Reading the CSV files of OpenFace and py-feat."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from padma_gpu.errors import InputError
from padma_gpu.files.exports import OPENFACE_COLUMNS
from padma_gpu.files.misread import has_lopsided_jaw
from padma_gpu.files.sources import IMAGES

_SIZE = ["FrameWidth", "FrameHeight"]
_SCALARS = ("frame", "timestamp", "success", "confidence", "FaceScore", *_SIZE)
_POSE = ["pose_Rx", "pose_Ry", "pose_Rz"]
_MESH_VERTICES = 478
_MESH_PREFIXES = {"py-feat-mesh": "", "py-feat-v2": "mesh_"}
"""The trackers that write a whole face mesh, and what stands before x_0 to x_477."""
_MEASURE = re.compile(
    r"""
    AU\d\d(_[rc])?                                            # action units
    | gaze_([01]_[xyz] | angle_[xy])                          # OpenFace's gaze
    | gaze_(pitch | yaw | angle)                              # py-feat's gaze
    | anger | disgust | fear | happiness | sadness | surprise | neutral       # its emotions
    | Anger | Disgust | Fear | Happy | Sad | Surprise | Neutral | Contempt | valence | arousal
    | _neutral | (brow | cheek | eye | jaw | mouth | nose)[A-Z][A-Za-z]+      # its blendshapes
    """,
    re.VERBOSE,
)
_EXPORT = "this is an export of a track; give the .parquet file beside it"


@dataclass(frozen=True)
class LandmarkTable:
    """One row for each face in each frame, in order of frames."""

    tracker: str
    """One of "openface", "py-feat", "py-feat-mesh" (its MPDetector) and "py-feat-v2"."""
    frame: np.ndarray
    """From 0."""
    time: np.ndarray | None
    confidence: np.ndarray
    """NaN in a row that has no face."""
    pixels: np.ndarray | None
    """(rows, 68, 2)."""
    solid: np.ndarray | None
    """(rows, 68, 3), in millimetres."""
    pose: np.ndarray | None
    """(rows, 3), in degrees."""
    measures: dict[str, np.ndarray]
    """(rows,) for each of the tool's action units, gaze, emotions and blendshapes, by heading."""
    size: tuple[int, int] | None
    damage: str

    @property
    def has_landmarks(self) -> bool:
        """OpenFace leaves them out if it is asked for action units, pose or gaze alone."""
        return self.pixels is not None or self.solid is not None


def read_landmarks(path: Path, vertices: Sequence[int]) -> LandmarkTable:
    """Of a file that has a whole face mesh, only the `vertices` for iBUG's 68 points are read."""
    names, delimiter = _header(path)
    tracker = _tracker(path, names)
    blocks = _landmark_columns(path, names, tracker, vertices)
    measures, posed = list(filter(_MEASURE.fullmatch, names)), set(_POSE) <= set(names)
    if not blocks and tracker != "openface":
        raise InputError(f"{path}: it has no landmarks; save py-feat's file with all its columns")
    if not (blocks or measures or posed):
        raise InputError(f"{path}: it has no landmarks, pose, gaze or action units")
    kinds = dict.fromkeys(itertools.chain(*blocks.values(), _POSE, measures), pa.float32())
    kinds |= dict.fromkeys(_SCALARS, pa.float64()) | {"input": pa.binary()}
    kinds = {name: kind for name, kind in kinds.items() if name in names}
    table, damage = _rows(path, names, delimiter, kinds)
    if "input" in kinds:
        inputs = table["input"].unique().to_pylist()
        suffix = Path(inputs[0].decode(errors="replace")).suffix.lower()
        if len(inputs) > 1 and suffix not in IMAGES:
            raise InputError(f"{path}: it covers {len(inputs)} videos; save a file for each")

    def numbers(name: str) -> np.ndarray | None:
        return table[name].to_numpy() if name in kinds else None

    def matrix(wanted: list[str]) -> np.ndarray:
        return np.stack([table[name].to_numpy() for name in wanted]).T

    frame = numbers("frame")
    if frame is None:  # OpenFace's file for one photograph
        frame = np.zeros(len(table)) if "face" in names else np.arange(len(table))
    elif "success" in names or "timestamp" in names:
        frame = frame - 1 if frame.min() > 0 else frame  # OpenFace counts from 1
    if not (frame >= 0).all() or (frame % 1).any():
        raise InputError(f"{path}: its frame column is not whole numbers from 0")
    if (np.diff(frame) < 0).any():
        table, frame = table.take(np.argsort(frame, kind="stable")), np.sort(frame)
    points = {axes: matrix(block).reshape(-1, 68, len(axes)) for axes, block in blocks.items()}
    if _is_openface_export(names, points, numbers("success")):
        raise InputError(f"{path}: {_EXPORT}")
    if tracker == "py-feat" and "xy" in points and has_lopsided_jaw(points["xy"].swapaxes(0, 1)):
        raise InputError(
            f"{path}: its 68 points are not iBUG's; a file from py-feat's Detectorv2 must keep its "
            "mesh_x_ and mesh_y_ columns"
        )
    found = np.ones(len(table), bool)
    for each in points.values():
        spans = np.ptp(each, axis=1)  # a failed fit can be all zeros
        found &= np.isfinite(spans).all(1) & (spans[:, :2] > 0).all(1)
    if (success := numbers("success")) is not None:
        found &= success == 1
    score = next((numbers(name) for name in ("confidence", "FaceScore") if name in kinds), None)
    confidence = np.where(found, 1 if score is None else np.nan_to_num(score, nan=1), np.nan)
    size = matrix(_SIZE)[0] if "FrameWidth" in kinds else np.array([np.nan])
    return LandmarkTable(
        tracker=tracker,
        frame=frame.astype(np.int64),
        time=numbers("timestamp"),
        confidence=confidence.astype(np.float32),
        pixels=points.get("xy"),
        solid=points.get("XYZ"),
        pose=np.degrees(matrix(_POSE)) if posed else None,
        measures={name: table[name].to_numpy() for name in measures},
        size=(int(size[0]), int(size[1])) if np.isfinite(size).all() else None,
        damage=damage,
    )


def _header(path: Path) -> tuple[list[str], str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(1 << 20)
    delimiter = max(",;\t", key=line.count)
    return [name.strip().strip('" ') for name in line.split(delimiter)], delimiter


def _tracker(path: Path, names: list[str]) -> str:
    if "found" in names:
        raise InputError(f"{path}: {_EXPORT}")
    if "FaceRectX" in names or "FaceScore" in names or ("input" in names and "x_0" in names):
        if "mesh_x_0" in names:  # Detectorv2, whose x_0 to x_67 are not iBUG's points
            return "py-feat-v2"
        return "py-feat-mesh" if f"x_{_MESH_VERTICES - 1}" in names else "py-feat"
    if {"success", "timestamp", "confidence", "X_0"} & set(names):
        _check_case(path, names)
        return "openface"
    raise InputError(f"{path}: not a file from OpenFace or py-feat")


def _check_case(path: Path, names: list[str]) -> None:
    """OpenFace writes none of these headings, unless something has changed their letters' case."""
    changed = {"SUCCESS": "success", "Success": "success", "z_0": "Z_0"}
    for heading, original in changed.items():
        if heading in names and original not in names:
            raise InputError(
                f"{path}: it has {heading} where OpenFace writes {original}. Give the file with "
                "its headings' case unchanged: x_0 is pixels, and X_0 millimetres"
            )


def _is_openface_export(
    names: list[str], points: dict[str, np.ndarray], success: np.ndarray | None
) -> bool:
    """Whether we wrote the file, with or without gaze, in OpenFace's layout.

    OpenFace can write the very same columns. But it gives every landmark, to one decimal place,
    where we give two places, and no millimetres if the picture's size is unknown.
    """

    def apart_from_gaze(columns: Sequence[str]) -> list[str]:
        return [name for name in columns if not name.startswith("gaze_")]

    if apart_from_gaze(names) != apart_from_gaze(OPENFACE_COLUMNS):
        return False
    tenths = 10 * points["XYZ"][success == 1][:100]
    return bool(len(tenths)) and not np.allclose(tenths, tenths.round(), rtol=0, atol=0.05)


def _landmark_columns(
    path: Path, names: list[str], tracker: str, vertices: Sequence[int]
) -> dict[str, list[str]]:
    """The columns of "xy" and of "XYZ", where the file has them: 68 points, or these `vertices`."""
    prefix = _MESH_PREFIXES.get(tracker, "")
    count, chosen = (_MESH_VERTICES, vertices) if tracker in _MESH_PREFIXES else (68, range(68))
    present = set()
    for axis in "xyXYZ":
        if found := set(filter(re.compile(rf"{prefix}{axis}_\d+").fullmatch, names)):
            if found != {f"{prefix}{axis}_{n}" for n in range(count)}:
                raise InputError(
                    f"{path}: its {len(found)} {prefix}{axis}_ columns are not a known set of "
                    f"landmarks: {axis}_0 to {axis}_67, or py-feat's mesh of {_MESH_VERTICES}"
                )
            present.add(axis)
    blocks = {
        axes: [f"{prefix}{axis}_{n}" for n in chosen for axis in axes]
        for axes in ("xy", "XYZ")
        if set(axes) <= present
    }
    if present and not blocks:
        raise InputError(
            f"{path}: its landmarks lack an axis; they need x_ and y_, or X_, Y_ and Z_ columns"
        )
    return blocks


def _rows(path: Path, names: list[str], delimiter: str, kinds: dict) -> tuple[pa.Table, str]:
    """The columns named in `kinds`, less blank rows; and what was damaged."""
    if twice := [name for name, count in Counter(names).items() if count > 1 and name in kinds]:
        raise InputError(f"{path}: more than one column is named {twice[0]}")
    broken: list[str] = []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip():
            broken.append(row.text)
        return "skip"

    try:
        with path.open("rb") as file:
            table = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, block_size=8 << 20),
                pyarrow.csv.ParseOptions(delimiter=delimiter, invalid_row_handler=skip),
                pyarrow.csv.ConvertOptions(
                    column_types=kinds,
                    include_columns=list(kinds),
                    null_values=["", " ", "NA", "-nan(ind)", " -nan(ind)"],
                    decimal_point="," if _decimal_commas(path, delimiter) else ".",
                ),
            )
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    if "frame" in kinds and table["frame"].null_count:  # a spreadsheet's blank rows are `,,,`
        numbers = [table[name].to_numpy() for name in kinds if name != "input"]
        table = table.filter(~np.isnan(numbers).all(0))
    if not len(table):
        raise InputError(f"{path}: it has no rows")
    return table, f"{len(broken)} row(s) were cut off" if broken else ""


def _decimal_commas(path: Path, delimiter: str) -> bool:
    with path.open("rb") as file:
        return delimiter != "," and bool(re.search(rb"\d,\d", file.read(1 << 20)))
