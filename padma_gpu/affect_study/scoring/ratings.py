"""From held-out ratings to the figures of `metrics.json`."""

from typing import Any

import numpy as np

from padma_gpu.affect import correlations
from padma_gpu.affect_study.corpus import Corpus
from padma_gpu.affect_study.scoring.baselines import Baselines
from padma_gpu.affect_study.scoring.held_out import HeldOut, by_person, with_labels
from padma_gpu.errors import InputError

Figures = dict[str, Any]


def score_ratings(
    corpus: Corpus, predictions: list[HeldOut], baselines: Baselines, personal: bool, seed: int
) -> Figures:
    """The intervals resample the groups that were held out."""
    labelled = with_labels(corpus, predictions)
    if not (scored := [each for each in labelled if np.isfinite(each.rating)]):
        raise InputError(f"{corpus.study.name}: no segment with a rating could be tested")
    assert corpus.data.ratings is not None
    places = np.array([each.place for each in scored])
    truth, subjects = corpus.data.ratings[places], corpus.subjects[places]
    predicted, low, high = np.array([(each.rating, *each.limits) for each in scored]).T
    errors, groups = abs(predicted - truth), corpus.data.groups[places]
    people = by_person(corpus, places)
    figures = correlations.agreement(truth, predicted, subjects, groups, seed)
    if (figures["pearson_within"] or 0) < 0:
        # Holding out a high rating lowers the training mean, which a model with no skill returns.
        departures = predicted - baselines.trained[places]
        fair = correlations.agreement(truth, departures, subjects, groups, seed)
        low_end, high_end = fair["intervals"]["pearson_within"] or (0.0, 0.0)
        figures["pearson_within"] = min(fair["pearson_within"] or 0, 0)
        figures["intervals"]["pearson_within"] = [min(low_end, 0.0), high_end]
    if (figures["pearson_between"] or 0) < 0:
        figures["pearson_between"] = figures["intervals"]["pearson_between"] = None
    usual = np.full(len(corpus.rows), truth.mean())  # of all, and so harder to beat than a fold's
    for n in people.values() if personal else ():
        usual[places[n]] = truth[n].mean()
    blind = abs(usual[places] - truth)
    figures["per_subject"] = {
        name: {"pearson": correlations.pearson(truth[n], predicted[n]), "n": len(n)}
        | {"mae": float(errors[n].mean()), "chance_mae": float(blind[n].mean())}
        for name, n in people.items()
    }
    return figures | {
        "n": len(scored),
        "unpredicted": len(labelled) - len(scored),
        "coverage": float(((low <= truth) & (truth <= high)).mean()),
        "chance_baseline": baselines.beside(usual, scored),
        **baselines.figures(scored),
    }
