"""What each fold's model said of the segments that it was not trained on."""

from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect.folds import Fold, FoldResult, members
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.labelling.episodes import Timeline


class HeldOut(NamedTuple):
    """Affects that are numbers are places among the corpus's, or -1 for no prediction."""

    place: int
    """Of the segment, in the corpus."""
    fold: int
    predicted: int
    choices: list[Any]
    scores: dict[Any, float]
    margin: float
    frames: np.ndarray
    """Each frame's affect, at rest or not."""
    timeline: Timeline
    about: dict[str, Any]
    """How the model was made."""
    doubt: str
    """Why it should not be trusted, or nothing."""
    limits: list[float]
    """A rating's 95% interval."""

    @property
    def rating(self) -> float:
        """If that is what was learned. It is NaN with no prediction."""
        return next(iter(self.scores.values()), np.nan)


def held_out(corpus: Corpus, folds: list[Fold], results: list[FoldResult | None]) -> list[HeldOut]:
    """In the order of the folds. A segment that several of them test counts in each."""
    affects, found = corpus.data.affects, []
    for number, (fold, result) in enumerate(zip(folds, results, strict=True)):
        times = [corpus.segments[place].times for place in fold.test]
        edges = np.cumsum([0, *map(len, times)])
        result = result or FoldResult.blank(len(fold.test), edges[-1])
        columns = np.array([*map(affects.index, result.affects), -1], np.int16)
        for n, place in enumerate(fold.test.tolist()):
            part = slice(edges[n], edges[n + 1])
            frames, flags = columns[result.frames[part]], result.indicative[part]
            shown = np.where(result.idle[part], -1, frames)
            timeline = Timeline(times[n], shown, flags, result.strength[part], affects)
            scores = dict(zip(result.affects, result.scores[n].tolist(), strict=True))
            found.append(
                HeldOut(
                    place=place,
                    fold=number,
                    predicted=int(columns[result.segments[n]]),
                    choices=result.choices[n],
                    scores=scores,
                    margin=result.margins[n],
                    frames=frames,
                    timeline=timeline,
                    about=result.about,
                    doubt=result.doubts[n],
                    limits=result.limits[n].tolist(),
                )
            )
    return found


def with_labels(corpus: Corpus, predictions: list[HeldOut]) -> list[HeldOut]:
    return [each for each in predictions if corpus.rows[each.place].label]


def by_person(corpus: Corpus, places: np.ndarray) -> dict[str, np.ndarray]:
    """Which of these places in the corpus are each subject's, in the order of the table."""
    subjects = corpus.subjects[places]
    parts = members(np.argsort(places, kind="stable"), subjects)
    return {subjects[own[0]]: own for own in parts}
