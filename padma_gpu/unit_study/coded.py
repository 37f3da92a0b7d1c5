"""An action-unit table's coded frames, ready to learn from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect.folds import members
from padma_gpu.errors import InputError
from padma_gpu.files.codes import Codes, ordered
from padma_gpu.files.descriptors import Gathered
from padma_gpu.files.study import Study
from padma_gpu.notices import Noted, listed
from padma_gpu.runs.run import Run
from padma_gpu.study.leaks.grouping import group_segments
from padma_gpu.study.segments import Segment, load_segments, one_landmarker
from padma_gpu.unit_study.features import face_values
from padma_gpu.unit_study.table import CodedTable
from padma_gpu.units import scoring
from padma_gpu.units.detectors import Coded

MOST_UNITS = 64


class _CodedSegment(NamedTuple):
    segment: Segment
    values: Any
    """Of the frames that have a face."""
    coders: list[Codes]


def load_coded(run: Run, table: CodedTable, outputs: Iterable[str]) -> "CodedFrames":
    """Table → tracks → segments → the frames that have a face and a code."""
    run.folder.prepare(outputs, table.study.files)
    parts = []
    for segments in load_segments(run, table.study, run.extraction):
        try:
            faces = face_values(segments, run.extraction)
            for segment, values in zip(segments, faces, strict=True):
                place = segment.track_frames, segment.track_times, segment.part
                coders = [coder.at(*place) for coder in table.codes[segment.row]]
                parts.append(_CodedSegment(segment, values, coders))
        except InputError as error:
            run.fail(str(error))
    return run.note(_joined(table.study, sorted(parts, key=lambda part: part.segment.row.number)))


def _joined(study: Study, parts: list[_CodedSegment]) -> Noted["CodedFrames"]:
    units = ordered(unit for part in parts for coder in part.coders for unit in coder.units)
    if len(units) > MOST_UNITS:
        raise InputError(f"{study.name}: has {len(units)} units; the most is {MOST_UNITS}")
    values: list[Any] = []
    segments, codes, agreed = [], [], []
    for segment, faces, coders in parts if units else ():
        first, second = (_matrix(coder, units, len(segment.times)) for coder in coders)
        agreed.append(scoring.counts(first, second))
        first = first[segment.found]
        if len(usable := np.flatnonzero(~np.isnan(first).all(1))):
            segments.append(segment)
            values.append(faces.select(usable) if isinstance(faces, Gathered) else faces[usable])
            codes.append(first[usable])
    if not segments:
        raise InputError(f"{study.name}: no frame has both a face and a code")
    grouping = group_segments(segments, labelled=lambda row: True)
    names = np.array([segment.row.subject for segment in segments], object)
    people, edges = members(np.arange(len(segments)), names), np.cumsum([0, *map(len, codes)])
    frames = CodedFrames(
        units,
        Gathered.join(values) if isinstance(values[0], Gathered) else np.concatenate(values),
        np.concatenate(codes),
        [names[rows[0]] for rows in people],
        [np.concatenate([np.arange(*edges[n : n + 2]) for n in rows]) for rows in people],
        np.array([grouping.value.families[rows[0]] for rows in people]),
        np.sum(agreed, 0),
        one_landmarker(study, segments),
    )
    return Noted(frames, warnings=grouping.warnings)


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
        if isinstance(self.values, Gathered):
            return Coded(self.values.select(frames), self.codes[frames])
        return Coded(self.values[frames], self.codes[frames])

    @cached_property
    def rates(self) -> np.ndarray:
        """(subjects, units) base rates."""
        return np.array([scoring.mean(self.codes[frames]) for frames in self.frames])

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

    def learnable(self) -> Noted[np.ndarray]:
        """Whether each unit is both present and absent somewhere."""
        varied = (self.codes == 1).any(0) & (self.codes == 0).any(0)
        constant = listed([self.units[n] for n in np.flatnonzero(~varied)])
        message = f"{constant}: never present or never absent, so there is nothing to learn"
        if not varied.any():
            raise InputError(message)
        return Noted(varied, warnings=[message] if constant else [])
