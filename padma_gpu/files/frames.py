"""Files of a label and scores for each frame."""

import io
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from padma_gpu.files.tables import as_text


def durations(times: np.ndarray) -> np.ndarray:
    """How long each frame is shown. The last is like the one before; a lone one counts as 1."""
    steps = np.diff(times)
    return np.append(steps, steps[-1] if len(steps) else 1.0)


def flaw_column(flaw: np.ndarray) -> pa.Array:
    """Blank where a frame has none."""
    return pa.array(flaw, pa.string(), mask=flaw == "")


class FrameLabels(NamedTuple):
    affects: list[Any]
    frames: np.ndarray
    times: np.ndarray
    predicted: np.ndarray
    """Places in `affects`, or -1."""
    indicative: np.ndarray
    scores: np.ndarray
    intensity: np.ndarray | None = None

    def table(self, flaw: np.ndarray) -> pa.Table:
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
        return pa.table(columns | {"flaw": flaw_column(flaw)})


def rating_table(
    frames: np.ndarray, times: np.ndarray, ratings: np.ndarray, flaw: np.ndarray
) -> pa.Table:
    predicted = pa.array(ratings.astype(np.float32), mask=np.isnan(ratings))
    columns = {"frame": frames, "time": times.round(6), "predicted": predicted}
    return pa.table(columns | {"flaw": flaw_column(flaw)})


def units_table(
    units: list[str], frames: np.ndarray, times: np.ndarray, scores: np.ndarray, flaw: np.ndarray
) -> pa.Table:
    """From one segment's scores (units, frames). It reads back as codes."""
    columns = {"frame": frames, "time": times.round(6)}
    for unit, values in zip(units, scores, strict=True):
        columns[unit] = pa.array((values > 0).view("i1"), mask=np.isnan(values))
        columns[f"score_{unit}"] = pa.array(values, mask=np.isnan(values))
    return pa.table(columns | {"flaw": flaw_column(flaw)})


def frames_csv(segments: list[pa.Table]) -> bytes:
    """One recording's segments in order of time. A frame that is in two has the first's row."""
    table = pa.concat_tables(segments, promote_options="default")
    _, rows = np.unique(table["frame"].to_numpy(), return_index=True)
    pyarrow.csv.write_csv(table.take(rows), file := io.BytesIO())
    return file.getvalue()
