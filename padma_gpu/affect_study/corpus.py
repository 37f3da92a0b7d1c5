"""A study's segments in memory, ready to learn from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from padma_gpu.affect.folds import members
from padma_gpu.affect.labelled import Labelled
from padma_gpu.affect.measures import unshared_measures, with_shared_measures
from padma_gpu.affect.segments import Extra
from padma_gpu.errors import InputError
from padma_gpu.features.measures import EXPRESSIONS
from padma_gpu.files.study import Row, Study
from padma_gpu.labelling.predictions import as_batch
from padma_gpu.notices import Noted, listed
from padma_gpu.study.leaks.grouping import Takes, group_segments, group_takes
from padma_gpu.study.segments import Segment, one_landmarker


@dataclass(frozen=True)
class Corpus:
    """Place n is the same segment in `segments`, `rows`, `data`, `subjects` and `families`."""

    study: Study
    """It also has the rows that could not be read."""
    segments: list[Segment]
    data: Labelled
    families: np.ndarray
    """One number for the people who must be held out together."""
    landmarker: str | None
    takes: Takes

    @cached_property
    def rows(self) -> list[Row]:
        return [segment.row for segment in self.segments]

    @cached_property
    def subjects(self) -> np.ndarray:
        return np.array([row.subject for row in self.rows], object)

    def confirmed(self) -> "Corpus":
        """Without the rows whose labels are a model's own guesses."""
        kept = np.flatnonzero([not row.guess for row in self.rows])
        if len(kept) == len(self.rows):
            return self
        study = self.study.only(row for row in self.study.rows if not row.guess)
        return build_corpus(study, [self.segments[n] for n in kept], appearance=False).value

    def pooled(self) -> "Corpus":
        """For models of several people: they are held out whole, and all give the same features."""
        extras = [replace(e, rest=None) for e in with_shared_measures(self.data.segments.extras)]
        if not all(extra.appearance for extra in extras):
            extras = [replace(extra, appearance=None) for extra in extras]
        batch = replace(self.data.segments, extras=tuple(extras))
        return replace(self, data=self.data._replace(segments=batch, groups=self.families))

    def labelled(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.data.membership[rows].any(1)]

    def people(self) -> dict[str, np.ndarray]:
        parts = members(np.arange(len(self.rows)), self.subjects)
        return {self.subjects[rows[0]]: rows for rows in parts}

    def fittable(self) -> dict[str, np.ndarray]:
        return {name: rows for name, rows in self.people().items() if not self.data.obstacle(rows)}

    def learnable(self, among: Collection[str] | None = None) -> Noted[dict[str, np.ndarray]]:
        """The rows of each person for whom a model can be fitted, and why not for the others."""
        wanted = {n: rows for n, rows in self.people().items() if among is None or n in among}
        people = {name: rows for name, rows in wanted.items() if not self.data.obstacle(rows)}
        errors = [
            f"subject {name} has {self.data.obstacle(rows)}, so no personal model was made"
            for name, rows in wanted.items()
            if name not in people
        ]
        if not people:
            raise InputError("\n".join(errors))
        return Noted(people, errors)


def build_corpus(study: Study, segments: list[Segment], appearance: bool) -> Noted[Corpus]:
    """A person has appearance, and each measure, in all their segments or in none."""
    if not segments:
        raise InputError(f"{study.name}: no segment is left to learn from")
    segments = sorted(segments, key=lambda segment: segment.row.number)
    bare = [segment for segment in segments if segment.descriptors is None]
    people = {segment.row.subject for segment in bare}
    segments = [replace(s, descriptors=None) if s.row.subject in people else s for s in segments]
    grouping, _, warnings = group_segments(segments, labelled=lambda row: bool(row.label))
    batch = as_batch(segments, "cpu")
    extras, _, left_out = _measures_by_person(segments, batch.extras)
    if appearance:  # the method that uses it is the one that uses measures
        pairs = zip(segments, extras, strict=True)
        measured = {s.row.subject for s, extra in pairs if extra.measures.keys() - EXPRESSIONS}
        alone = [segment for segment in bare if segment.row.subject not in measured]
        warnings = [*_geometry_alone(alone), *left_out, *warnings]
    extras = _with_rest(segments, extras)
    rows, takes = [segment.row for segment in segments], group_takes(segments, grouping.groups)
    labels, subjects = [row.affects for row in rows], [row.subject for row in rows]
    data = Labelled.of(replace(batch, extras=extras), labels, takes.groups, subjects)
    if study.rating:
        data = data.rated(study.rating, np.array([row.rating for row in rows], float))
    landmarker = one_landmarker(study, segments)
    corpus = Corpus(study, segments, data, grouping.families, landmarker, takes)
    return Noted(corpus, warnings=warnings)


def _with_rest(segments: list[Segment], extras: tuple[Extra, ...]) -> tuple[Extra, ...]:
    """Each segment is given its person's resting face, if a baseline row shows it."""
    rests = {}
    for segment, extra in zip(segments, extras, strict=True):
        if segment.row.baseline and not segment.row.label and segment.found.any():
            measures = [extra.measures[name] for name in sorted(extra.measures)]
            shape = np.column_stack([segment.features, *measures])[segment.found]
            rests[segment.row.subject] = np.median(shape, 0).astype(np.float32)
    pairs = zip(segments, extras, strict=True)
    return tuple(replace(extra, rest=rests.get(each.row.subject)) for each, extra in pairs)


def _geometry_alone(bare: list[Segment]) -> list[str]:
    """The warning about segments that have neither appearance nor another tool's measures."""
    if not bare:
        return []
    first, others = bare[0].outcome, len({segment.row.source.key for segment in bare}) - 1
    cause = "has no pixels" if first.source.is_table else "is a track without appearance"
    people = listed(sorted({segment.row.subject for segment in bare}))
    warning = f"geometry alone is used for subject {people}, and in any shared model: "
    warning += f"{first.file} {cause}"
    return [f"{warning}, like {others} more" if others else warning]


def _measures_by_person(
    segments: list[Segment], extras: tuple[Extra, ...]
) -> Noted[tuple[Extra, ...]]:
    """Each segment keeps the measures that all of its person's segments have."""
    if not (unshared := unshared_measures(extras)):
        return Noted(extras)
    subjects = np.array([segment.row.subject for segment in segments], object)
    kept, losers = list(extras), []
    for rows in members(np.arange(len(segments)), subjects):
        theirs = [extras[n] for n in rows]
        if unshared_measures(theirs):
            losers.append(subjects[rows[0]])
        for n, extra in zip(rows, with_shared_measures(theirs), strict=True):
            kept[n] = extra
    lacking = next(n for n, extra in enumerate(extras) if unshared[0] not in extra.measures)
    whose = f" for subject {listed(losers)}, and" if losers else ""
    warning = (
        f"measures that some files lack are left out{whose} in any shared model: "
        f"{listed(unshared)}. {segments[lacking].outcome.file} has no values for {unshared[0]}."
    )
    return Noted(tuple(kept), warnings=[warning])
