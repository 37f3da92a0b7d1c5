"""Whose segments each person's model may borrow from."""

from padma_gpu.affect.fused.windows import Layout
from padma_gpu.affect.methods import Learning
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.files.study import Study

_FEWEST, _MOST = 2, 12  # people; one cannot show what people have in common, and more add little

Lenders = dict[str, list[str]]
"""By subject, the others from whom they borrow."""


def may_lend(study: Study, options: Learning) -> list[str]:
    """The first few subjects. So a study can grow without all its models being fitted again."""
    wanted = options.borrow and options.offers.texture and len(study.subjects) > _FEWEST
    return study.subjects[: _MOST + 1] if wanted else []


def choose_lenders(corpus: Corpus, options: Learning) -> Lenders:
    """Never someone who may be the borrower under another name, or who shares their frames."""
    people = corpus.fittable()
    offered = [name for name in may_lend(corpus.study, options) if name in people]
    segments, families = corpus.data.segments, corpus.families
    # All of a person's segments have one layout.
    layouts = {
        name: Layout.of(segments.select(rows[:1])) for name, rows in people.items() if offered
    }
    lenders = {}
    for subject, rows in people.items():
        others = [
            name
            for name in offered
            if layouts[name] == layouts[subject] and families[people[name][0]] != families[rows[0]]
        ]
        if len(others) >= _FEWEST:
            lenders[subject] = others[:_MOST]
    return lenders
