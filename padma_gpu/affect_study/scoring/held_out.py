"""What each fold's model said of the segments that it was not trained on."""

from typing import Any, NamedTuple

import numpy as np

from padma_gpu.affect.folds import Fold, FoldResult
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
            verdict = int(columns[result.segments[n]]), result.choices[n], scores, result.margins[n]
            doubt = result.doubts[n], result.limits[n].tolist()
            found.append(HeldOut(place, number, *verdict, frames, timeline, result.about, *doubt))
    return found


def with_labels(corpus: Corpus, predictions: list[HeldOut]) -> list[HeldOut]:
    return [each for each in predictions if corpus.rows[each.place].label]
