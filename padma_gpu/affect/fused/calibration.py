"""From held-out scores to the scales that make a model's probabilities and intervals hold."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit, log_softmax, logit, logsumexp, softmax, stdtrit

_FALSE_ALARMS = 0.04  # of the held-out windows at rest
_USUAL_RANGE, _USUAL_LEAD = 4.0, 10.0  # of calibrated logits; a lead is seldom more
_WORTHLESS = 0.4  # the prior chance that a model has learned nothing
_UNTESTED = 0.08  # what is set aside for that where no segment could be held out
_SLIP = 0.02  # the share of labels that no face would give away
_FOR_NOTHING = 1.0  # segments' worth of belief that a rating's scores need no scaling


def frame_scale(
    scores: list[np.ndarray], shown: np.ndarray, sparse: bool
) -> tuple[float, float, float]:
    """`Fused.slope`, `middle` and `threshold`, as for two Gaussians of one variance."""
    score, shown = np.concatenate(scores).astype(float), shown + 1e-9
    absent = 1 + 2e-9 - shown.astype(float)
    high, low = np.average(score, weights=shown), np.average(score, weights=absent)
    spread = np.average((score - high) ** 2, weights=shown) * shown.mean() + 1e-3
    spread += np.average((score - low) ** 2, weights=absent) * absent.mean()
    # Segments, not windows, are the independent cases, so a few can be lucky.
    gap = max(high - low - np.sqrt(spread / len(scores)), 1e-3 * spread)
    threshold = (high + low) / 4
    if sparse:
        at_rest = np.quantile(
            score.max(1), 1 - _FALSE_ALARMS, weights=absent.min(1), method="inverted_cdf"
        )
        threshold = max(threshold, at_rest)
    return float(gap / spread), float(high + low) / 2, float(threshold)


def base_rates(membership: np.ndarray) -> np.ndarray:
    """The log of each affect's share; or zeros, if the shares may well be equal.

    Else the affect of a segment that is held out would be marked down just for that.
    """
    counts = membership.sum(0)
    seen = counts[counts > 0]
    unequal = chdtrc(len(seen) - 1, np.square(seen - seen.mean()).sum() / seen.mean()) < 0.05
    return unequal * np.log((counts + 1) / (seen.mean() + 1))


class LogitScale(NamedTuple):
    factor: float
    offsets: np.ndarray
    """Added to the logits before that."""
    blind: np.ndarray
    """The part of each affect's probability that owes nothing to the logits."""


def logit_scale(
    logits: np.ndarray,
    labels: np.ndarray,
    cases: int,
    priors: np.ndarray,
    resting: int = -1,
    natural: bool = False,
) -> LogitScale:
    """What held-out `logits` are worth, by Bayes's rule, if they are so many independent `cases`.

    They may be worth nothing, and a few right answers cannot rule that out. If they are `natural`,
    a factor near 1 is expected. The `resting` affect's are shifted as well.
    """
    size = float(np.ptp(logits, axis=1).mean()) + 1e-9
    steps = np.linspace(-4, 3, 36)
    factors, width = (np.exp(steps), 0.7) if natural else (_USUAL_RANGE / size * np.exp(steps), 1.5)
    if natural and cases:  # a few right answers say nothing of how wide a lead has to be
        factors *= min(1, _USUAL_LEAD / (np.median(np.diff(np.sort(logits))[:, -1]) + 1e-9))
    shifts = np.linspace(-0.5, 1, 16) * size if resting >= 0 else np.zeros(1)
    offsets, rates = np.outer(shifts, np.arange(len(priors)) == resting), softmax(priors)

    def fit(probabilities: np.ndarray) -> np.ndarray:
        return cases * np.log((probabilities * labels).sum(-1)).mean(-1)

    shifted = logits + offsets[:, None]
    fits = np.array(
        [fit((1 - _SLIP) * softmax(f * shifted + priors, 2) + _SLIP * rates) for f in factors]
    )
    shift = int(fits.max(0).argmax())
    beliefs = fits[:, shift] + log_softmax(-2.5 * np.log1p((steps / width) ** 2 / 4))  # Student's
    worthless = expit(fit(rates) + logit(_WORTHLESS) - logsumexp(beliefs))
    worthless = worthless if cases else _UNTESTED
    factor = float(np.exp(softmax(beliefs) @ np.log(factors)))
    slip = max(_SLIP, 1 / (2 + cases * np.log2(len(rates))) if cases else 0)  # Laplace's, in bits
    blind = (worthless + (1 - worthless) * slip) * rates
    return LogitScale(factor, offsets[shift] + priors / factor, blind.clip(max=0.999 * rates))


def best_cut(values: np.ndarray, truth: np.ndarray) -> float:
    """The threshold on `values` that gets most of `truth` right."""
    order = np.argsort(values, None, kind="stable")
    ranked, gains = values.ravel()[order], 1 - 2 * truth.ravel()[order].astype(int)
    at = int(gains.cumsum().argmax())
    return float(ranked[at : at + 2].mean())


class RatingScale(NamedTuple):
    slope: float
    """By which scores' departures from the mean rating are multiplied."""
    margin: float
    blind_margin: float
    """See `Rater`."""


def rating_scale(departures: np.ndarray, truth: np.ndarray, cases: int) -> RatingScale:
    """Both are from the mean rating that each held-out segment's model was fitted to."""
    freedom = max(cases - 2, 1)
    belief = _FOR_NOTHING / cases * np.mean(truth**2) + 1e-30
    slope = (np.mean(departures * truth) + belief) / (np.mean(departures**2) + belief)
    slope = float(np.clip(slope, 0.05, 2))
    reach = stdtrit(freedom, 0.975) * np.sqrt(cases / max(cases - 1, 1))
    errors = (np.sqrt(np.mean(np.square(truth - each * departures))) for each in (slope, 0))
    return RatingScale(slope, *(float(reach * error) for error in errors))
