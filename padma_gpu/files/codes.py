"""Action-unit codes for a row of a table: from its own cells, a file of frames, or timed labels."""

import math
import operator
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.elan import read_elan
from padma_gpu.files.labels import (
    LAYOUTS,
    Label,
    frames_of,
    labels_in,
    select_labels,
    unit_codes,
    units_named,
)
from padma_gpu.files.sheets import Sheet, read_sheet
from padma_gpu.files.study import Row, resolve

_COLUMN = re.compile(r"au[ _]?0*(\d{1,2})(?:_c| +\(?[a-z]{3}[a-z ]*\)?)?", re.IGNORECASE)
_FRAME = re.compile(r"\d{1,12}([.,]0*)?")
_TIER = re.compile(r"au[ _]?[lr]?\d", re.IGNORECASE)
_HIDDEN = re.compile(r"occlu|not visible|unscorable|^(?:au|vc)?[ _]?7[0-4]\b", re.IGNORECASE)
_CODES = dict.fromkeys(("0", "0.0", "0,0", "false"), 0.0)
_CODES |= dict.fromkeys(("1", "1.0", "1,0", "true"), 1.0)
_CODES |= dict.fromkeys(("", "na", "n/a", "nan"), math.nan)
_SPARE = 2  # coded frames past the last one: decoders differ by so much


class Codes(NamedTuple):
    units: dict[str, np.ndarray]
    """For each frame: 1, 0, or NaN where it is uncoded or occluded."""
    otherwise: np.ndarray | None = None
    """For timed labels, the codes of a unit that is never among them."""


def ordered(units: Iterable[str]) -> list[str]:
    return sorted(set(units), key=lambda unit: int(unit[2:]))


def _columns(names: Iterable[str]) -> dict[str, str]:
    """Which of these headings are units, by the units' names. Raises ValueError for a repeat."""
    found: dict[str, str] = {}
    for name in names:
        if (match := _COLUMN.fullmatch(name)) and found.setdefault(f"AU{match[1]}", name) != name:
            raise ValueError(f"more than one column is AU{match[1]}")
    return found


def _unread(headings: Iterable[str]) -> list[str]:
    return [name for name in headings if _TIER.match(name) and not _COLUMN.fullmatch(name)]


def _is_code(text: str) -> bool:
    return bool(units_named(text) or _HIDDEN.search(text))


def _code(name: str, text: str) -> float:
    if (code := _CODES.get(text.casefold())) is None:
        raise ValueError(f"{name} is {text!r}, not 0, 1 or blank; make intensities into presences")
    return code


class RowCodes:
    """One coder's codes for a row. They are read at once, so mistakes show before extraction.

    The second coder's are in the columns `labels2` and `tier2`. Raises InputError.
    """

    def __init__(self, row: Row, folder: Path, coder: str = "") -> None:
        cells = {title.casefold(): text for title, text in row.extra.items()}
        self._row, self.path = row, None
        self.unread: list[str] = []
        """Labels and columns that look as if they mattered, and were passed over."""
        self._codes: _Frames | list[Label] | None = None
        try:
            columns = {} if coder else _columns(row.extra)
            self._whole = {unit: _code(name, row.extra[name]) for unit, name in columns.items()}
            if not coder:
                self.unread += _unread(row.extra)
            if cells.get(f"labels{coder}"):
                self.path = resolve(folder, cells[f"labels{coder}"])
                self._codes = _read(self.path, self.path.exists() and self.path.stat().st_mtime_ns)
            if self.path and isinstance(self._codes, list):
                if row.end is None:
                    raise ValueError(
                        f"{self.path} lists only presences, so the row needs the coded span as its "
                        "start and end"
                    )
                ours = select_labels(self.path, self._codes, row.source.path.name)
                self._codes = _of_tier(ours, cells.get(f"tier{coder}", ""), row.subject, self.path)
                self.unread += [label.text for label in self._codes if not _is_code(label.text)]
            elif isinstance(self._codes, _Frames):
                self.unread += self._codes.unread
        except ValueError as error:
            raise InputError(f"{row.source.origin}: {error}") from error

    def __bool__(self) -> bool:
        return self._codes is not None or not np.isnan([*self._whole.values()]).all()

    def at(self, frames: np.ndarray, times: np.ndarray, part: slice) -> Codes:
        """For the `part` of a track that has these frames and times."""
        units: dict[str, np.ndarray] = {}
        otherwise = None
        if isinstance(self._codes, list):
            otherwise = np.zeros(len(times))
            for label in self._codes:
                if _HIDDEN.search(label.text):
                    otherwise[frames_of(label, times)] = np.nan
            shown = [label for label in self._codes if not _HIDDEN.search(label.text)]
            listed = unit_codes(shown, times, *self._row.span)
            units = {unit: (codes + otherwise)[part] for unit, codes in listed.items()}
            otherwise = otherwise[part]
        elif self._codes:
            first, last = self._codes.frames[[0, -1]]
            if last > frames[-1] + _SPARE or (first, last) == (1, frames[-1] + 1):
                advice = "; number them from 0" if first == 1 else ""
                raise InputError(
                    f"{self._row.source.origin}: {self.path} codes frames {first} to {last}, but "
                    f"{self._row.path} has frames 0 to {frames[-1]}{advice}"
                )
            at = self._codes.frames.searchsorted(frames[part]).clip(max=len(self._codes.frames) - 1)
            coded = self._codes.frames[at] == frames[part]
            for unit, codes in self._codes.units.items():
                units[unit] = np.where(coded, codes[at], np.nan)
        for unit, code in self._whole.items():
            if not math.isnan(code):
                units.setdefault(unit, np.full(len(times[part]), code))
        return Codes(units, otherwise)


class _Frames(NamedTuple):
    frames: np.ndarray
    units: dict[str, np.ndarray]
    unread: list[str]


@lru_cache(1)  # neighbouring rows often share a file
def _read(path: Path, changed: int) -> _Frames | list[Label]:
    if path.suffix.lower() == ".eaf":
        return [Label(*annotation) for annotation in read_elan(path)]
    sheet = read_sheet(path, ("frame",), *LAYOUTS)
    timed = any(set(layout) <= set(sheet.titles) for layout in LAYOUTS)
    return labels_in(sheet) if timed else _by_frame(sheet)


def _by_frame(sheet: Sheet) -> _Frames:
    names = _columns(sheet.titles)
    rows: dict[int, list[float]] = {}
    if not (names and sheet.rows):
        cause = "has no rows" if names else "has no codes; name the columns as in AU12"
        raise InputError(f"{sheet.path}: {cause}")
    hiding = [name for name in sheet.titles if _HIDDEN.search(name) and name not in names.values()]
    texts = operator.itemgetter(*names.values(), *hiding)
    patterns: dict[Any, list[float]] = {}  # few rows differ
    for number, cells in sheet.rows:
        try:
            if not _FRAME.fullmatch(cells["frame"]):
                raise ValueError(f"frame {cells['frame']!r} is not a whole number from 0")
            if (codes := patterns.get(texts(cells))) is None:
                codes = [_code(sheet.titles[name], cells[name]) for name in names.values()]
                if any(_code(name, cells[name]) == 1 for name in hiding):
                    codes = [math.nan] * len(codes)
                patterns[texts(cells)] = codes
            frame = int(float(cells["frame"].replace(",", ".")))
            if rows.setdefault(frame, codes) != codes:
                raise ValueError(f"frame {frame} is coded twice, differently")
        except ValueError as error:
            sheet.problems.append(f"{sheet.path}, row {number}: {error}")
            break
    if sheet.problems:
        raise InputError(sheet.problems[0])
    frames = sorted(rows)
    columns = np.array([rows[frame] for frame in frames], np.float32).T
    units = dict(zip(names, columns, strict=True))
    return _Frames(np.array(frames), units, _unread(sheet.titles.values()))


def _of_tier(labels: list[Label], wanted: str, subject: str, path: Path) -> list[Label]:
    """A tier that is named for a unit holds that unit, whatever its labels say. Of other tiers that
    have units, those that the row names count; or else the only one, or the subject's."""
    labels = [
        label._replace(tier="", text=label.tier)
        if _TIER.match(label.tier)
        else label._replace(tier=label.tier.casefold())
        for label in labels
    ]
    for label in labels:
        if units_named(label.text) is None and not _HIDDEN.search(label.text):
            raise InputError(
                f"{path}: the label {label.text!r} is unclear; write a unit that is present as "
                "AU12 or 6+12, and begin other labels with a word"
            )
    tiers = {label.tier for label in labels if label.tier and units_named(label.text)}
    chosen = {name.strip() for name in wanted.casefold().split("+")} - {""}
    chosen = chosen or (tiers & {subject.casefold()} if len(tiers) > 1 else tiers)
    if not chosen <= {label.tier for label in labels} or (tiers and not chosen):
        raise InputError(f"{path}: give the table a tier column, from: {', '.join(sorted(tiers))}")
    if labels and not any(_is_code(label.text) for label in labels):
        raise InputError(f"{path}: none of its labels, such as {labels[0].text!r}, is a unit")
    hiding = [label._replace(text="occluded") for label in labels if _HIDDEN.match(label.tier)]
    return [label for label in labels if label.tier in chosen or label.tier not in tiers] + hiding
