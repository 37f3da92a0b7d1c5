"""A study's segments in memory, ready to learn from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from padma_gpu.affect.folds import members
from padma_gpu.affect.measures import unshared_measures, with_shared_measures
from padma_gpu.affect.model import Labelled
from padma_gpu.affect.segments import Extra
from padma_gpu.errors import InputError
from padma_gpu.files.study import Row, Study
from padma_gpu.labelling.predictions import as_batch
from padma_gpu.notices import Noted, listed
from padma_gpu.study.grouping import group_segments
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

    @cached_property
    def rows(self) -> list[Row]:
        return [segment.row for segment in self.segments]

    @cached_property
    def subjects(self) -> np.ndarray:
        return np.array([row.subject for row in self.rows], object)

    def pooled(self) -> "Corpus":
        """For models of several people: they are held out whole, and all give the same features."""
        extras = with_shared_measures(self.data.segments.extras)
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

    def learnable(self) -> Noted[dict[str, np.ndarray]]:
        """The rows of each person for whom a model can be fitted, and why not for the others."""
        people = self.fittable()
        errors = [
            f"subject {name} has {self.data.obstacle(rows)}, so no personal model was made"
            for name, rows in self.people().items()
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
    grouping, _, warnings = group_segments(segments, labelled=lambda row: bool(row.affects))
    batch = as_batch(segments, "cpu")
    extras, _, left_out = _measures_by_person(segments, batch.extras)
    if appearance:  # the method that uses it is the one that uses measures
        measured = {
            s.row.subject for s, extra in zip(segments, extras, strict=True) if extra.measures
        }
        alone = [segment for segment in bare if segment.row.subject not in measured]
        warnings = [*_geometry_alone(alone), *left_out, *warnings]
    labels = [segment.row.affects for segment in segments]
    data = Labelled.of(replace(batch, extras=extras), labels, grouping.groups)
    corpus = Corpus(study, segments, data, grouping.families, one_landmarker(study, segments))
    return Noted(corpus, warnings=warnings)


def _geometry_alone(bare: list[Segment]) -> list[str]:
    """The warning about these segments, which have neither appearance nor measures."""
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
