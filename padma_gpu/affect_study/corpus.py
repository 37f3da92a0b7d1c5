"""A study's segments in memory, ready to learn from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from padma_gpu.affect.folds import members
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
        batch = self.data.segments
        if not all(extra.appearance for extra in batch.extras):
            batch = replace(batch, extras=tuple(Extra(e.pose, None) for e in batch.extras))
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
    """A person has appearance in all their segments, or in none."""
    if not segments:
        raise InputError(f"{study.name}: no segment is left to learn from")
    segments = sorted(segments, key=lambda segment: segment.row.number)
    bare = [segment for segment in segments if segment.descriptors is None]
    people = {segment.row.subject for segment in bare}
    segments = [replace(s, descriptors=None) if s.row.subject in people else s for s in segments]
    grouping, _, warnings = group_segments(segments, labelled=lambda row: bool(row.affects))
    if appearance and bare:
        first, others = bare[0].outcome, len({segment.row.source.key for segment in bare}) - 1
        cause = "has no pixels" if first.source.is_table else "is a track without appearance"
        warning = (
            f"geometry alone is used for subject {listed(sorted(people))}, and in any shared "
            f"model: {first.file} {cause}"
        )
        warnings = [f"{warning}, like {others} more" if others else warning, *warnings]
    labels = [segment.row.affects for segment in segments]
    data = Labelled.of(as_batch(segments, "cpu"), labels, grouping.groups)
    corpus = Corpus(study, segments, data, grouping.families, one_landmarker(study, segments))
    return Noted(corpus, warnings=warnings)
