"""An action-unit table's coded frames, ready to learn from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.affect.folds import members
from padma_gpu.compute.devices import choose_device
from padma_gpu.errors import InputError
from padma_gpu.features.shape import canonical
from padma_gpu.files.codes import Codes, RowCodes, ordered
from padma_gpu.files.descriptors import Gathered
from padma_gpu.files.sources import distinct
from padma_gpu.files.store import lacking
from padma_gpu.files.study import Row, read_study
from padma_gpu.files.tables import prepare_output
from padma_gpu.files.track import read_columns, read_landmarks
from padma_gpu.options import Extraction, check_choice
from padma_gpu.pipeline.corpus import Cut, cut_rows, one_landmarker, ties
from padma_gpu.pipeline.extraction import gather_tracks
from padma_gpu.pipeline.outcome import Outcome, Progress, Result, listed
from padma_gpu.units import scoring
from padma_gpu.units.detectors import Coded

MOST_UNITS = 64


def extraction_for(features: str, options: dict[str, Any]) -> Extraction:
    check_choice("features", features, ("sift", "shape"))
    return Extraction(**{"appearance": False, **options, "sift": features == "sift"})


def values_of(outcome: Outcome, cuts: list[Cut], options: Extraction) -> list[tuple[Any, Any]]:
    """For each of one recording's cuts: which of its frames have a face, and their features."""
    assert outcome.track is not None
    found = [np.flatnonzero(~np.isnan(cut.features[:, 0])) for cut in cuts]
    if not options.sift:
        landmarks = read_landmarks(outcome.track, outcome.metadata)
        values = [canonical(landmarks[cut.part][own]) for cut, own in zip(cuts, found, strict=True)]
        return list(zip(found, values, strict=True))
    if "sift" in lacking(outcome.track, outcome.metadata, options):
        cause = "has no pixels" if outcome.source.is_table else "has no SIFT of this cell size"
        name = outcome.track if outcome.gone else outcome.source.path
        raise InputError(f"{name}: {cause}; give the video, or use --features shape")
    return [(own, Gathered.of(cut.stored, own)) for cut, own in zip(cuts, found, strict=True)]


class Table:
    """An action-unit table, and each row's codes by its first coder and by any second."""

    def __init__(self, path: str | Path, options: Extraction, result: Result) -> None:
        if options.scheduler is None:
            choose_device(options.device)
        study = read_study(Path(path), options.face, labelled=False)
        self.path, self._options, self._result = study.path, options, result
        self._codes: dict[Row, tuple[RowCodes, ...]] = {}
        problems = list(study.problems)
        for row in study.rows:
            try:
                coders = tuple(RowCodes(row, study.path.parent, coder) for coder in ("", "2"))
                if coders[0] and not row.subject:
                    raise InputError(f"{row.source.origin}: subject is blank or missing")
                self._codes |= {row: coders} if coders[0] else {}
            except InputError as error:
                problems.append(str(error))
        if not self._codes:
            advice = f"{path}: no row has codes; add a labels column, or columns such as AU12"
            raise InputError("\n".join(problems) or advice)
        result.fail(*problems)
        result.warnings += study.doubts
        if unread := {text for own in self._codes.values() for c in own for text in c.unread}:
            names = listed(list(map(repr, sorted(unread))))
            result.warnings.append(f"{path}: these were not read as action units: {names}")

    @property
    def rows(self) -> list[Row]:
        return list(self._codes)

    def doubly_coded(self) -> bool:
        return any(second for _, second in self._codes.values())

    def load(
        self, out: Path, tracks: str | Path | None, outputs: Iterable[str], progress: Progress
    ) -> "CodedFrames":
        """Extract what has no track yet, and keep the frames that have a face and a code."""
        files = [own.path for coders in self._codes.values() for own in coders if own.path]
        prepare_output(out, ["inputs.csv", *outputs], [self.path, *files])
        sources, folder = distinct(row.source for row in self.rows), Path(tracks or out / "tracks")
        outcomes = gather_tracks(sources, folder, out, self._options, progress, self._result)
        parts: list[tuple[Cut, np.ndarray, Any, list[Codes]]] = []
        kind = "sift" if self._options.sift else None
        for n, (outcome, cuts) in enumerate(cut_rows(self.rows, outcomes, self._result, kind), 1):
            try:
                assert outcome.track is not None
                frames, times = read_columns(outcome.track, outcome.metadata)
                for cut, own in zip(cuts, values_of(outcome, cuts, self._options), strict=True):
                    codes = [coder.at(frames, times, cut.part) for coder in self._codes[cut.row]]
                    parts.append((cut, *own, codes))
            except InputError as error:
                self._result.fail(str(error))
            progress("Reading", n / len(outcomes), 0)
        return self._joined(sorted(parts, key=lambda part: part[0].row.number))

    def _joined(self, parts: list[tuple[Cut, np.ndarray, Any, list[Codes]]]) -> "CodedFrames":
        units = ordered(unit for *_, codes in parts for own in codes for unit in own.units)
        if len(units) > MOST_UNITS:
            raise InputError(f"{self.path}: has {len(units)} units; the most is {MOST_UNITS}")
        cuts, values, codes, agreed = [], [], [], []
        for cut, found, own, coders in parts if units else ():
            first, second = (_matrix(each, units, len(cut.times)) for each in coders)
            agreed.append(scoring.counts(first, second))
            if len(usable := np.flatnonzero(~np.isnan(first[found]).all(1))):
                cuts.append(cut)
                values.append(own.select(usable) if self._options.sift else own[usable])
                codes.append(first[found[usable]])
        if not cuts:
            cause = f"{self.path}: no frame has both a face and a code"
            raise InputError("\n".join(self._result.errors) or cause)
        families = ties(cuts, self._result, labelled=lambda row: True)[1]
        names = np.array([cut.row.subject for cut in cuts], object)
        people, edges = members(np.arange(len(cuts)), names), np.cumsum([0, *map(len, codes)])
        return CodedFrames(
            units,
            Gathered.join(values) if self._options.sift else np.concatenate(values),
            np.concatenate(codes),
            [names[own[0]] for own in people],
            [np.concatenate([np.arange(*edges[n : n + 2]) for n in own]) for own in people],
            np.array([families[own[0]] for own in people]),
            np.sum(agreed, 0),
            one_landmarker(self.path, cuts),
        )


def _matrix(codes: Codes, units: list[str], frames: int) -> np.ndarray:
    absent = np.full(frames, np.nan) if codes.otherwise is None else codes.otherwise
    return np.stack([codes.units.get(unit, absent) for unit in units], 1, dtype=np.float32)


@dataclass(frozen=True)
class CodedFrames:
    units: list[str]
    values: np.ndarray | Gathered
    codes: np.ndarray
    subjects: list[str]
    frames: list[np.ndarray]
    """Each subject's places in `values` and `codes`."""
    families: np.ndarray
    """One number for the subjects who must be held out together."""
    agreed: np.ndarray
    """The `scoring.counts` of the first coder against the second, with a face or without."""
    landmarker: str | None

    def select(self, frames: np.ndarray) -> Coded:
        own = (
            self.values.select(frames) if isinstance(self.values, Gathered) else self.values[frames]
        )
        return Coded(own, self.codes[frames])

    @cached_property
    def rates(self) -> np.ndarray:
        """(subjects, units) base rates."""
        return np.array([scoring.mean(self.codes[own]) for own in self.frames])

    @cached_property
    def digest(self) -> bytes:
        contents = self.values.identity() if isinstance(self.values, Gathered) else self.values.data
        return hashlib.sha256(hashlib.sha256(contents).digest() + self.codes.tobytes()).digest()

    def by_unit(self, values: np.ndarray) -> dict[str, Any]:
        """For JSON, which has no NaN."""
        pairs = zip(self.units, values.tolist(), strict=True)
        return {unit: value if value == value else None for unit, value in pairs}

    def base_rates(self) -> dict[str, dict[str, Any]]:
        """The mean and sd over subjects, as in the paper's Table I, and the coded frames."""
        means, sds = (self.by_unit(f(self.rates)) for f in (scoring.mean, scoring.deviation))
        sizes = self.by_unit((~np.isnan(self.codes)).sum(0))
        return {u: {"mean": means[u], "sd": sds[u], "frames": sizes[u]} for u in self.units}

    def agreement(self) -> dict[str, dict[str, Any]]:
        """For each unit that two coders coded: their MCC, and on how many frames."""
        values, sizes = self.by_unit(scoring.mcc(self.agreed)), self.by_unit(self.agreed.sum(0))
        return {u: {"mcc": values[u], "frames": int(sizes[u])} for u in self.units if sizes[u]}

    def learnable(self, result: Result) -> np.ndarray:
        """Whether each unit is both present and absent somewhere. The others are reported."""
        varied = (self.codes == 1).any(0) & (self.codes == 0).any(0)
        if constant := listed(
            [unit for unit, ok in zip(self.units, varied, strict=True) if not ok]
        ):
            message = f"{constant}: never present or never absent, so there is nothing to learn"
            if not varied.any():
                raise InputError(message)
            result.warnings.append(message)
        return varied
