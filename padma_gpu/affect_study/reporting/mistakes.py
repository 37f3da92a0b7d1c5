"""The wrongly labelled segments that a report explains."""

import math
from collections import defaultdict

import numpy as np

from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.reporting.gestures import KeyMoment, Telling, key_moment
from padma_gpu.affect_study.scoring.held_out import HeldOut
from padma_gpu.labelling.episodes import Moment
from padma_gpu.report.charts import in_turns
from padma_gpu.report.contents import Mistake
from padma_gpu.study.segments import Segment

_MOST, _LIKELIEST = 48, 3  # segments, and affects of each
_SAMPLE = 15  # segments from which a typical one is chosen, where none was right
_TURNED = 30  # degrees


def turned_away(segment: Segment) -> np.ndarray:
    """(frames,) whether the head is turned so far that landmarks are less sure."""
    return (abs(segment.pose[:, :2]) > _TURNED).any(1) | (segment.flaw == "turned")


class Mistakes:
    """Of many, each person's surest. `wanted` are the moments whose faces should be drawn."""

    def __init__(self, corpus: Corpus, predictions: list[HeldOut], telling: Telling) -> None:
        self._corpus, self._telling = corpus, telling
        self.wanted: list[KeyMoment] = []
        self._places: dict[tuple[int, Moment], int] = {}
        self._labelled: dict[tuple[str, str], list[HeldOut]] = defaultdict(list)
        for each in predictions:
            row = corpus.rows[each.place]
            for affect in row.affects:
                self._labelled[row.subject, affect].append(each)
        wrong = [n for n, each in enumerate(predictions) if self._is_wrong(each)]
        wrong.sort(key=lambda n: -max(_scores(predictions[n]).values(), default=-math.inf))
        owners = [corpus.subjects[predictions[n].place] for n in wrong]
        chosen = sorted(wrong[turn] for turn in in_turns(owners, _MOST))
        self._mistakes = [self._mistake(n, predictions[n]) for n in chosen]

    def explained(self, drawn: list[int]) -> list[Mistake]:
        """`drawn` are the places among `wanted` of the report's closeups."""
        closeup: dict[int | None, int] = {place: n for n, place in enumerate(drawn)}
        return [
            each._replace(
                strongest=closeup.get(each.strongest),
                typical={affect: closeup[n] for affect, n in each.typical.items() if n in closeup},
            )
            for each in self._mistakes
        ]

    def _is_wrong(self, prediction: HeldOut) -> bool:
        reported = self._corpus.rows[prediction.place].affects
        return bool(reported) and not set(prediction.choices[:1]) & set(reported)

    def _mistake(self, number: int, prediction: HeldOut) -> Mistake:
        segment, scores = self._corpus.segments[prediction.place], _scores(prediction)
        row, shares, typical = segment.row, segment.shares(), {}
        for affect in (row.affects[0], *prediction.choices[:1]):
            if key := self._typical(prediction, affect):
                typical[affect] = self._want(key)
        ranked = sorted(scores, key=lambda affect: -scores[affect])
        kept = [a for n, a in enumerate(ranked) if n < _LIKELIEST or a in row.affects]
        strongest = self._strongest(prediction, prediction.choices[:1])
        return Mistake(
            segment=number,
            scores={affect: scores[affect] for affect in kept},
            doubt=prediction.doubt,
            face_share=shares["face_share"],
            turned_share=float(turned_away(segment).mean()),
            flaws=shares["flaws"],
            strongest=self._want(strongest) if strongest else None,
            typical=typical,
        )

    def _typical(self, wrong: HeldOut, affect: str) -> KeyMoment | None:
        """The middling one of the person's other segments of an affect: right ones, if any were."""
        subject = self._corpus.subjects[wrong.place]
        if not (keys := self._telling[affect].get(subject)):
            others = [each for each in self._labelled[subject, affect] if each.place != wrong.place]
            found = (self._strongest(each, [affect]) for each in others[:_SAMPLE])
            keys = sorted(filter(None, found))
        if not keys:
            return None
        key = keys[len(keys) // 2]
        return key._replace(moment=key.moment._replace(affect=affect))

    def _strongest(self, prediction: HeldOut, affects: list[str]) -> KeyMoment | None:
        """What spoke most for one of the affects or, if no frame did, the strongest frame."""
        for affect in affects:
            if key := key_moment(self._corpus, prediction, affect):
                return key
        segment = self._corpus.segments[prediction.place]
        if not segment.found.any():
            return None
        strength = np.nan_to_num(prediction.timeline.strength)
        peak = int(np.where(segment.found, strength, -np.inf).argmax())
        rank = False, float(strength[peak]), prediction.place
        return KeyMoment(rank, Moment("", peak, peak + 1, peak, 0), prediction, segment)

    def _want(self, key: KeyMoment) -> int:
        identity = key.prediction.place, key.moment
        if identity not in self._places:
            self._places[identity] = len(self.wanted)
            self.wanted.append(key)
        return self._places[identity]


def _scores(prediction: HeldOut) -> dict[str, float]:
    scores = prediction.scores if prediction.choices else {}
    return {affect: score for affect, score in scores.items() if math.isfinite(score)}
