"""From held-out predictions to the figures of `metrics.json`."""

from collections import defaultdict
from typing import Any

import numpy as np

from padma_gpu.affect import metrics
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring.held_out import HeldOut, by_person, with_labels
from padma_gpu.affect_study.scoring.truth import FrameTruth


def score(
    corpus: Corpus,
    predictions: list[HeldOut],
    frame_truth: FrameTruth,
    seed: int,
    probabilities: bool = False,
) -> dict[str, Any]:
    """One method's figures. The interval resamples the groups that were held out."""
    scored = with_labels(corpus, predictions)
    places = np.array([each.place for each in scored], int)
    predicted = np.array([each.predicted for each in scored], int)
    truth = corpus.data.membership[places]
    people = by_person(corpus, places)
    counts = {name: metrics.confusion(truth[n], predicted[n]) for name, n in people.items()}
    totals = {name: truth[n].sum(0) for name, n in people.items()}
    figures = _figures(counts, totals, corpus.data.affects)
    figures["personal_chance"] = sum(int(total.max()) for total in totals.values()) / len(scored)
    group = np.unique(corpus.data.groups[places], return_inverse=True)[1]
    right = np.bincount(group, metrics.is_right(truth, predicted))
    figures["interval"] = metrics.interval(right, np.bincount(group), seed)
    if truth.shape[1] == 2:
        single, margins = truth.sum(1) == 1, np.array([each.margin for each in scored])
        figures["accuracy_at_eer"] = metrics.equal_error_accuracy(truth[single, 1], margins[single])
    if (truth.sum(1) > 1).any():
        exact = [set(each.choices) == set(corpus.rows[each.place].affects) for each in scored]
        figures["exact_match"] = float(np.mean(exact))
    if probabilities and (predicted >= 0).any():
        said = [each for each in scored if each.predicted >= 0]
        sureness = np.array([max(each.scores.values()) for each in said])
        right = metrics.is_right(truth, predicted)[predicted >= 0]
        figures["calibration"] = metrics.calibration(sureness, right)
    for key, name in {"sparse": "sparse_share", "adapts": "adapting_share"}.items():
        if (share := mean_over_models(predictions, key)) is not None:
            figures[name] = share
    figures["kmeans"] = "+".join(sorted({e.about["kmeans"] for e in predictions if e.about}))
    if frames := _frame_figures(corpus, predictions, frame_truth):
        figures["frames"] = frames
    return figures


def mean_over_models(predictions: list[HeldOut], key: str) -> float | None:
    values = {each.fold: each.about[key] for each in predictions if key in each.about}
    return float(np.mean(list(values.values()))) if values else None


def _frame_figures(
    corpus: Corpus, predictions: list[HeldOut], frame_truth: FrameTruth
) -> dict[str, Any] | None:
    affects = corpus.data.affects
    rest = [*map(str.casefold, affects), "neutral"].index("neutral")
    counts: dict[str, Any] = defaultdict(int)
    totals: dict[str, Any] = defaultdict(int)
    with_rest: Any = 0
    for each in predictions:
        truth = frame_truth.of(each.place)
        if truth is None or not (known := truth.any(1)).any():
            continue
        truth, frames, subject = truth[known], each.frames[known], corpus.subjects[each.place]
        counts[subject] += metrics.confusion(truth, frames)
        totals[subject] += truth.sum(0)
        # Labels that no segment has become one, and a frame that is not flagged answers "at rest".
        merged = np.pad(truth[:, : len(affects)], ((0, 0), (0, 1)))
        merged[:, rest] |= ~merged.any(1)
        flagged = each.timeline.indicative[known]
        with_rest += metrics.confusion(merged, np.where(flagged, frames, rest))
    if not counts:
        return None
    reported = np.sum(list(counts.values()), 0)[: len(affects)]
    on_reported = float(np.trace(reported) / reported.sum()) if reported.any() else None
    balanced = metrics.averages(with_rest[None], [*affects, ""])["balanced_accuracy"]
    return _figures(counts, totals, frame_truth.affects) | {
        "accuracy_on_reported_affects": on_reported,
        "balanced_accuracy_with_rest": balanced,
    }


def _figures(counts: dict[str, Any], totals: dict[str, Any], affects: list[str]) -> dict[str, Any]:
    per_subject = {
        name: metrics.summary(confusion, totals[name])
        | {"f1": metrics.averages(confusion[None], affects)["pooled"]["f1"]}
        for name, confusion in counts.items()
    }
    stacked = np.stack(list(counts.values()))
    overall = metrics.summary(stacked.sum(0), np.sum(list(totals.values()), 0))
    return overall | {"per_subject": per_subject} | metrics.averages(stacked, affects)
