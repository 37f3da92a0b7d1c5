"""Ratings that change with time: a trace of samples, or intervals that hold numbers."""

from pathlib import Path

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.labels import LAYOUTS, Label, labels_in, read_labels
from padma_gpu.files.sheets import Sheet, parse_number, parse_seconds, read_sheet

_TIMES = ("time", "seconds", "timestamp", "time (s)")
_MISSING = (99, 999, 9999)
_VALUES = ("rating", "value")


def read_ratings(path: Path, name: str) -> list[Label] | np.ndarray:
    """Timed labels whose text should be numbers, or a trace: (samples, 2) of seconds and values."""
    if path.suffix.lower() == ".eaf":
        return read_labels(path)
    columns = [name.casefold(), *_VALUES]
    intervals = [("start", "end", column) for column in columns]
    sheet = read_sheet(path, ("time", columns[0]), *intervals, *LAYOUTS, *((t,) for t in _TIMES))
    for layout in (*intervals, *LAYOUTS):
        if set(layout) <= sheet.titles.keys():
            return [label for label in labels_in(sheet, layout) if label.text]
    return _trace(sheet, columns)


def like_missing(ratings: np.ndarray) -> np.ndarray:
    """Whether each looks like a code for a missing rating, such as -999 on a scale up to 7."""
    sizes = np.nan_to_num(abs(ratings))
    others = sizes[~np.isin(sizes, _MISSING)]
    return sizes > 5 * others.max() if others.any() else np.zeros(len(sizes), bool)


def _trace(sheet: Sheet, columns: list[str]) -> np.ndarray:
    time = next(each for each in _TIMES if each in sheet.titles)
    others = [each for each in sheet.titles if each not in (time, "frame")]
    named = [each for each in columns if each in others]
    if not named and len(others) != 1:
        found = ", ".join(sheet.titles.values())
        raise InputError(f"{sheet.path}: no column is named {columns[0]}; the header has {found}")
    column, samples = (named or others)[0], []
    for number, cells in sheet.rows:
        try:
            value = parse_number(sheet.titles[column], cells[column])
            if (seconds := parse_seconds(time, cells[time])) is None:
                raise ValueError(f"{time} is blank")
            samples.append((seconds, value))
        except ValueError as error:
            sheet.problems.append(f"{sheet.path}, row {number}: {error}")
    if sheet.problems:
        raise InputError("\n".join(sheet.problems[:20]))
    trace = np.array(samples).reshape(-1, 2)
    if len(odd := np.flatnonzero(like_missing(trace[:, 1]))):
        raise InputError(
            f"{sheet.path}, row {sheet.rows[odd[0]][0]}: {trace[odd[0], 1]:g} is far off the "
            "scale of the other ratings. If it means missing, leave those cells blank."
        )
    return trace[trace[:, 0].argsort(kind="stable")]
