"""From a row that names a file of timed labels to a row for each labelled stretch."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.files.elan import read_media
from padma_gpu.files.guesses import CONFIRMED
from padma_gpu.files.labels import (
    Label,
    of_one_tier,
    read_guesses,
    read_labels,
    select_labels,
    units_named,
)
from padma_gpu.files.sheets import parse_number
from padma_gpu.files.study import Row, Study, spellings, split_affects, without_leaks
from padma_gpu.files.traces import read_ratings
from padma_gpu.notices import Noted

ABSENT = "none"
"""The affect between a person's labels, if those are all the same."""
_INSTANT = 0.5  # seconds that a point event is taken to last
_PIECE, _MOST_PIECES = 1.0, 2000  # a trace is learned from in pieces of at least so many seconds
_BLOCKS = 5  # the fewest parts of a person's traces that are held out in turn
_MOST_AFFECTS = 100


class _Stretch(NamedTuple):
    start: float
    end: float
    texts: list[str]
    guess: bool


def with_timed_labels(study: Study) -> Noted[Study]:
    """A row whose `labels` cannot be used keeps its own label, or has none."""
    if not any(row.labels for row in study.rows):
        return Noted(study)
    reader, rows = _Reader(study), []
    for row in study.rows:
        try:
            rows += (reader.rows_of(row) if row.labels else None) or [row]
        except InputError as error:
            rows.append(row)
            (reader.warnings if row.label else reader.errors).append(str(error))
    spelling = spellings(affect for row in rows for affect in row.affects)
    if len(spelling) > _MOST_AFFECTS and not study.rating:
        raise InputError(
            f"{study.name}: its timed labels name {len(spelling)} affects, over {_MOST_AFFECTS}. "
            "Name the tier in a tier column; or, if they are numbers, use --rating."
        )
    rows = [
        replace(row, affects=tuple(spelling[a.casefold()] for a in row.affects)) for row in rows
    ]
    rows = without_leaks(study.name, _with_absences(rows, reader.warnings), reader.errors)
    return Noted(replace(study, rows=rows), reader.errors, list(dict.fromkeys(reader.warnings)))


class _Reader:
    def __init__(self, study: Study) -> None:
        self._rating, self.errors, self.warnings = study.rating, list[str](), list[str]()
        self._affects = {affect.casefold() for row in study.rows for affect in row.affects}
        self._stems = {_stem(row.source.path.name) for row in study.rows}
        self._files = Counter(row.subject for row in study.rows if row.labels)
        self._read = cache(
            lambda p: read_ratings(p, study.rating) if study.rating else read_labels(p)
        )

    def rows_of(self, row: Row) -> list[Row]:
        path = self._corrected(row.labels[0])
        found = self._read(path)
        if isinstance(found, np.ndarray):
            return self._in_blocks(row, list(_of_trace(row, found)))
        found = select_labels(path, found, row.source.path.name)
        if row.label and all(units_named(label.text) for label in found):
            return []  # the table serves `padma au` too
        self._check_media(path, found, row)
        labels = of_one_tier(path, found, row.tier, row.subject, self._affects)
        stretches = self._reviewed(path, _stretches(labels, read_guesses(path), *row.span))
        if not stretches:
            self.warnings.append(f"{row.source.origin}: {path} has no label to learn from")
        if not self._rating:
            return [_timed(row, each, affects=_affects(each.texts)) for each in stretches]
        try:
            values = [np.mean([parse_number("a label", t) for t in s.texts]) for s in stretches]
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        return [_timed(row, s, rating=float(v)) for s, v in zip(stretches, values, strict=True)]

    def _corrected(self, path: Path) -> Path:
        """`predict` gives an edited ELAN file a number, and writes new guesses under its name."""
        numbered = (path.with_suffix(f".{n}.eaf") for n in itertools.count(1))
        older = list(itertools.takewhile(Path.exists, numbered)) if path.suffix == ".eaf" else []
        if not older or not read_guesses(path):
            return path
        edited = [
            each for each in (*older, path) if len(read_guesses(each)) < len(read_labels(each))
        ]
        if edited and edited != [path]:
            self.warnings.append(
                f"{path} was predicted again, and earlier corrections are in {edited[0]}. Only "
                f"{edited[-1].name} was used. Give your corrections a name of their own."
            )
        return edited[-1] if edited else path

    def _check_media(self, path: Path, labels: list[Label], row: Row) -> None:
        """A video may have been renamed since it was coded, but not to another row's name."""
        named = read_media(path) if path.suffix.lower() == ".eaf" else [e.media for e in labels]
        stems = {_stem(name) for name in named if name}
        if stems and _stem(row.source.path.name) not in stems:
            doubt = f"{row.source.origin}: {path} was made for {max(named)}, and not {row.path}"
            if stems & self._stems:
                raise InputError(doubt)
            self.warnings.append(doubt)

    def _reviewed(self, path: Path, stretches: list[_Stretch]) -> list[_Stretch]:
        """A guess that was left standing before the last correction is taken to have been seen."""
        guesses = sum(each.guess for each in stretches)
        while stretches and stretches[-1].guess:
            stretches.pop()
        if guesses:
            kept = sum(each.guess for each in stretches)
            self.warnings.append(
                f"{path}: {guesses} annotation(s) are a model's own guesses. They are never scored "
                f"or used in an evaluation, and {kept} that come before the last correction train "
                f"the saved model. To confirm one, end its text with {CONFIRMED}; to confirm "
                "them all in ELAN, give your name as the tier's annotator."
            )
        return stretches

    def _in_blocks(self, row: Row, pieces: list[Row]) -> list[Row]:
        """A trace's pieces are held out in long runs, since each is much like the next."""
        count = -(-_BLOCKS // self._files[row.subject])
        return [
            replace(piece, group=row.group or f"{row.number} {n * count // len(pieces)} of a trace")
            for n, piece in enumerate(pieces)
        ]


def _stem(name: str) -> str:
    return name.partition(".")[0].casefold()


def _timed(row: Row, stretch: _Stretch, **label: Any) -> Row:
    start, end, _, guess = stretch
    return replace(row, timed=True, start=start, end=end, guess=guess, **label)


def _affects(texts: list[str]) -> tuple[str, ...]:
    names = spellings(affect for text in texts for affect in split_affects(text))
    return tuple(sorted(names.values(), key=str.casefold))


def _stretches(labels: list[Label], guesses: set, first: float, last: float) -> list[_Stretch]:
    """What lies between those two times, cut wherever a label begins or ends."""
    spans = [
        (
            max(each.start, first),
            min(each.end if each.end > each.start else each.end + _INSTANT, last),
        )
        for each in labels
    ]
    edges = np.unique(spans)
    holding: list[list[Label]] = [[] for _ in edges[1:]]
    for label, span in zip(labels, spans, strict=True):
        for n in range(*edges.searchsorted(span)):
            holding[n].append(label)
    stretches = []
    for (start, end), own in zip(itertools.pairwise(edges.tolist()), holding, strict=True):
        confirmed = [label for label in own if label[:4] not in guesses]
        texts = [label.text.rstrip(f" {CONFIRMED}") for label in confirmed or own]
        if texts := list(filter(None, texts)):
            stretches.append(_Stretch(start, end, texts, not confirmed))
    return stretches


def _of_trace(row: Row, trace: np.ndarray) -> Iterator[Row]:
    """Each sample holds until the next, and the last for as long as the usual one."""
    times, values = trace.T
    if len(times) < 2 or not np.ptp(times):
        raise InputError(f"{row.labels[0]}: a trace needs samples at two times at least")
    edges = np.append(times, times[-1] + np.median(np.diff(np.unique(times))))
    first, last = max(row.span[0], edges[0]), min(row.span[1], edges[-1])
    cuts = np.linspace(first, last, 1 + int(np.clip((last - first) / _PIECE, 1, _MOST_PIECES)))
    known = np.diff(edges) * np.isfinite(values)
    seconds, sums = (
        np.diff(np.interp(cuts, edges, np.append(0, each.cumsum())))
        for each in (known, known * np.nan_to_num(values))
    )
    for (start, end), time, total in zip(
        itertools.pairwise(cuts.tolist()), seconds, sums, strict=True
    ):
        if end > start and time > (end - start) / 2:
            rating = float(f"{total / time:.9g}")
            yield _timed(row, _Stretch(round(start, 6), round(end, 6), [], False), rating=rating)


def _with_absences(rows: list[Row], warnings: list[str]) -> list[Row]:
    """Someone whose labels all name one thing was coded for that alone, so the gaps lack it."""
    kinds = Counter(subject for subject, _ in {(r.subject, r.label) for r in rows if r.label})
    filled, reached = [], dict[int, float]()
    for row in rows:
        if row.timed and row.rating is None and kinds[row.subject] == 1 and not row.guess:
            start, end = row.span
            if (last := reached.get(row.number, math.inf)) < start:
                filled.append(replace(row, start=last, end=start, affects=(ABSENT,)))
                warnings.append(
                    f"subject {row.subject} is labelled with {'+'.join(row.affects)} alone, so the "
                    f'time between those labels counts as "{ABSENT}"'
                )
            reached[row.number] = end
        filled.append(row)
    return filled
