"""Fitting the fused method, to affects or to a rating."""

import numpy as np

from padma_gpu.affect.fused.affects import AffectFitting
from padma_gpu.affect.fused.calibration import rating_scale
from padma_gpu.affect.fused.examples import Bundle
from padma_gpu.affect.fused.lending import Loan, fewer_residuals
from padma_gpu.affect.fused.model import Fused
from padma_gpu.affect.fused.rating import Rater
from padma_gpu.affect.fused.trials import Trials
from padma_gpu.affect.kmeans.solver import Solver
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.segments import Training
from padma_gpu.compute.cuda import load_solvers
from padma_gpu.compute.executors import thread_map

_GROUP = 3  # the most segments that one group, or one held-out person, is worth


def fit_fused(trainings: list[Training], options: Learning, solver: Solver) -> list[Fused | Rater]:
    """Fit a model to each. See `fit_models`."""
    cache: dict = {}

    def fit(training: Training) -> Fused | Rater:
        trials = Trials(training, cache)
        if training.ratings is None:
            return AffectFitting(training, trials).model()
        return _fit_rating(training.ratings, trials)

    load_solvers(trainings[0].segments.features.device)
    return thread_map(fit, trainings, solver.threads)


def lend(training: Training) -> Loan:
    """What one person's segments offer to other people's models."""
    trials = Trials(training, {})
    if training.ratings is None:
        examples = AffectFitting(training, trials).trial.examples
    else:
        examples = trials.examples(_rated(training.ratings, trials))
    person = fewer_residuals(examples.person()).to("cpu")
    return Loan(person, training.affects, trials.windows.layout)


def _rated(ratings: np.ndarray, trials: Trials) -> list[Bundle]:
    counts = trials.windows.counts
    return [Bundle(n, 0, np.ones(count), ratings[n : n + 1]) for n, count in enumerate(counts)]


def _fit_rating(ratings: np.ndarray, trials: Trials) -> Rater:
    trial, tested, usual = trials.run(_rated(ratings, trials)), trials.tested, float(ratings.mean())
    means = {fold: ratings[trials.dealt != fold].mean() for fold in trial.models}
    blind = np.array([means[fold] for fold in trials.folds])
    scores = np.array([float(segment.mean()) for segment in trial.scores])
    cases = min(int(tested.sum()), _GROUP * len(set(trials.groups[tested])))
    scale = rating_scale((scores - blind)[tested], (ratings - blind)[tested], cases)
    linear = trials.final(trial)
    return Rater(
        weights=scale.slope * linear.weights,
        biases=usual + scale.slope * (linear.biases - usual),
        usual=usual,
        lowest=float(ratings.min()),
        highest=float(ratings.max()),
        ends=[int((ratings == end).sum()) > 1 for end in (ratings.min(), ratings.max())],
        margin=scale.margin if trials.trusted.any() else scale.blind_margin,
        blind_margin=scale.blind_margin,
        **trials.reading(),
    )
