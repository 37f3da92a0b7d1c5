"""Reading a recording's measures and events back from the folder that `describe` wrote."""

from pathlib import Path

import numpy as np
import pandas as pd

from padma_gpu.description.outputs import MEASURES
from padma_gpu.errors import InputError
from padma_gpu.files.tables import as_text
from padma_gpu.notices import listed
from padma_gpu.report.description.contents import Plotted, Series, Shown


def read_series(folder: Path, plotted: Plotted, path: str | None) -> Series:
    recording = _named(plotted.recordings, path)
    frames = _read(folder / f"{recording.name}{MEASURES}", "frame", "time", "usable")
    events = _read(folder / "events.csv", "path", "face", "event", "start", "end")
    paths = [as_text(each) for each in recording.paths]
    events = events[events["path"].isin(paths) & (events["face"] == recording.face)]
    measures = frames.drop(columns=["frame", "time", "usable"]).dropna(axis=1, how="all")
    return Series(
        recording.name,
        frames["time"].to_numpy(float),
        {name: values.to_numpy(float) for name, values in measures.items()},
        {event: np.array(rows[["start", "end"]]) for event, rows in events.groupby("event")},
    )


def _named(recordings: list[Shown], path: str | None) -> Shown:
    matches = [each for each in recordings if path == each.name]
    matches = matches or [each for each in recordings if path is None or path in each.paths]
    if len(matches) != 1:
        names = listed([each.name for each in matches or recordings])
        problem = "name one recording" if matches else f"no recording is named {path!r}"
        raise InputError(f"{problem}; there are {names}")
    return matches[0]


def _read(path: Path, *columns: str) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, dtype={"path": str}, keep_default_na=False, na_values="")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: damaged, or not written by `padma describe`") from error
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"{path}: no column is named {', '.join(missing)}")
    return table
