"""Ratings that change with time: a trace of samples, or intervals that hold numbers."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.labels import LAYOUTS, Label, labels_in, read_labels
from padma_gpu.files.sheets import (
    MAX_BYTES,
    MAX_ROWS,
    Sheet,
    parse_number,
    parse_seconds,
    read_sheet,
)

_TIMES = ("time", "seconds", "timestamp", "time (s)")
_PLAIN = b"0123456789.eE+-,;\t\r\n"
_MISSING = (99, 999, 9999)
_VALUES = ("rating", "value")


def read_ratings(path: Path, name: str) -> list[Label] | np.ndarray:
    """Timed labels whose text should be numbers, or a trace: (samples, 2) of seconds and values."""
    if path.suffix.lower() == ".eaf":
        return read_labels(path)
    columns = [name.casefold(), *_VALUES]
    intervals = [("start", "end", column) for column in columns]
    if (trace := _plain_trace(path, columns)) is not None:
        return trace
    sheet = read_sheet(path, ("time", columns[0]), *intervals, *LAYOUTS, *((t,) for t in _TIMES))
    for layout in (*intervals, *LAYOUTS):
        if set(layout) <= sheet.titles.keys():
            return [label for label in labels_in(sheet, layout) if label.text]
    return _trace(sheet, columns)


def like_missing(ratings: np.ndarray) -> np.ndarray:
    """Whether each looks like a code for a missing rating.

    >>> [like_missing(np.array(each)).any().item() for each in ([1, 7, 999], [1, 5, 75, -99])]
    [True, True]
    >>> [like_missing(np.array(each)).any().item() for each in ([10, 75, 99], [-9, -2, 8])]
    [False, False]
    """
    sizes = np.nan_to_num(abs(ratings))
    others = sizes[~np.isin(sizes, _MISSING)]
    huge = sizes > 5 * others.max() if others.any() else np.zeros(len(sizes), bool)
    codes = np.isin(-ratings, (9, *_MISSING))
    scale = ratings[~codes & np.isfinite(ratings)]
    # With no other rating below 0, the scale has no negative half.
    return huge | (codes & (len(np.unique(scale)) > 2) & (scale >= 0).all())


def _plain_trace(path: Path, columns: list[str]) -> np.ndarray | None:
    """A trace that is one line of headings and then only numbers, which NumPy reads far faster.

    It is None for any other file, and for one that has something to be explained.
    """
    with suppress(OSError, ValueError, InputError):
        if path.suffix.lower() == ".xlsx" or path.stat().st_size > MAX_BYTES:
            return None
        header, _, body = path.read_bytes().partition(b"\n")
        sheet = read_sheet(path, *((time,) for time in _TIMES), data=header)
        names, delimiter = list(sheet.titles), max(",;\t", key=header.decode().count)
        is_plain = body[:1].isdigit() and not body.translate(None, _PLAIN)
        is_whole = len(names) == header.decode().count(delimiter) + 1
        if not (is_plain and is_whole) or sheet.rows or {"start", "behavior"} & set(names):
            return None
        table = np.loadtxt(io.StringIO(body.decode()), delimiter=delimiter, ndmin=2)
        if table.shape[1] == len(names) and len(table) <= MAX_ROWS and np.isfinite(table).all():
            trace = table[:, [names.index(name) for name in _columns_of(sheet, columns)]]
            if not (np.signbit(trace[:, 0]).any() or like_missing(trace[:, 1]).any()):
                return _in_order(trace)
    return None


def _in_order(trace: np.ndarray) -> np.ndarray:
    return trace[trace[:, 0].argsort(kind="stable")]


def _columns_of(sheet: Sheet, columns: list[str]) -> tuple[str, str]:
    """The names of the time's column and the rating's."""
    time = next(each for each in _TIMES if each in sheet.titles)
    others = [each for each in sheet.titles if each not in (time, "frame")]
    named = [each for each in columns if each in others]
    if not named and len(others) != 1:
        found = ", ".join(sheet.titles.values())
        raise InputError(f"{sheet.path}: no column is named {columns[0]}; the header has {found}")
    return time, (named or others)[0]


def _trace(sheet: Sheet, columns: list[str]) -> np.ndarray:
    time, column = _columns_of(sheet, columns)
    samples = []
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
    return _in_order(trace)
