"""Files of a label and scores for each frame."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from padma_gpu.files.atomic import atomic
from padma_gpu.files.tables import as_text, rename_aside


def durations(times: np.ndarray) -> np.ndarray:
    """How long each frame is shown. The last is like the one before; a lone one counts as 1."""
    steps = np.diff(times)
    return np.append(steps, steps[-1] if len(steps) else 1.0)


class FrameLabels(NamedTuple):
    affects: list[Any]
    frames: np.ndarray
    times: np.ndarray
    predicted: np.ndarray
    """Places in `affects`, or -1."""
    indicative: np.ndarray
    scores: np.ndarray
    intensity: np.ndarray | None = None

    def table(self) -> pa.Table:
        names = pa.array([as_text(str(affect)) for affect in self.affects])
        columns = {
            "frame": self.frames,
            "time": self.times.round(6),
            "predicted": names.take(pa.array(self.predicted, mask=self.predicted < 0)),
            "indicative": self.indicative,
        }
        for affect, scores in zip(self.affects, self.scores.T.astype(np.float32), strict=True):
            columns[f"score_{affect}"] = pa.array(scores, mask=np.isnan(scores))
        if self.intensity is not None:
            columns["intensity"] = pa.array(self.intensity.astype("f4"), mask=self.predicted < 0)
        return pa.table(columns)


def write_frames(path: Path, segments: list[FrameLabels]) -> None:
    _write(path, [each.table() for each in segments])


def write_units(
    path: Path, units: list[str], segments: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> Path | None:
    """From each segment's frames, times and scores (units, frames). It reads back as codes.

    A file there whose codes have been corrected is renamed, and its new name returned.
    """

    def table(frames: np.ndarray, times: np.ndarray, scores: np.ndarray) -> pa.Table:
        columns = {"frame": frames, "time": times.round(6)}
        for unit, own in zip(units, scores, strict=True):
            columns[unit] = pa.array((own > 0).view("i1"), mask=np.isnan(own))
            columns[f"score_{unit}"] = pa.array(own, mask=np.isnan(own))
        return pa.table(columns)

    kept = rename_aside(path) if path.is_file() and not _as_predicted(path) else None
    _write(path, [table(*each) for each in segments])
    return kept


def _as_predicted(path: Path) -> bool:
    """Whether a file of units has a score beside each presence, and they agree."""
    try:
        options = pyarrow.csv.ReadOptions(use_threads=False)
        table = pyarrow.csv.read_csv(pa.BufferReader(path.read_bytes()), options)
        columns = [own.cast(pa.float64()).to_numpy() for own in table.columns[2:]]
    except (OSError, pa.ArrowException):
        return False
    names = table.column_names[2:]
    return [f"score_{name}" for name in names[::2]] == names[1::2] and all(
        np.array_equal(codes, np.heaviside(scores, 0), equal_nan=True)
        for codes, scores in zip(columns[::2], columns[1::2], strict=True)
    )


def _write(path: Path, segments: list[pa.Table]) -> None:
    """One recording's segments in order of time. A frame that is in two has the first's row."""
    table = pa.concat_tables(segments, promote_options="default")
    _, rows = np.unique(table["frame"].to_numpy(), return_index=True)
    with atomic(path) as scratch, scratch.open("wb") as file:
        pyarrow.csv.write_csv(table.take(rows), file)
