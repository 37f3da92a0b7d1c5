"""How well scores and presences agree with codes of 0, 1 or NaN. What is undefined is NaN."""

import numpy as np


def auc(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The area under the ROC curve of each row of `scores` (k, frames). A tie counts as half."""
    present, absent = (np.sort(scores.compress(codes == code, 1)) for code in (1, 0))
    if not (present.size and absent.size):
        return np.full(len(scores), np.nan)
    below = [
        sum(int(no.searchsorted(yes, side).sum()) for side in ("left", "right"))
        for yes, no in zip(present, absent, strict=True)
    ]
    return np.array(below) / (2 * present.shape[1] * absent.shape[1])


def counts(predicted: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Hits, false alarms, misses and correct rejections, along the first axis of each."""
    pairs = (1, 1), (1, 0), (0, 1), (0, 0)
    return np.array([((predicted == a) & (codes == b)).sum(0) for a, b in pairs], float)


@np.errstate(invalid="ignore")
def f1(counts: np.ndarray) -> np.ndarray:
    hits, alarms, misses, _ = counts
    return 2 * hits / (2 * hits + alarms + misses)


@np.errstate(invalid="ignore")
def mcc(counts: np.ndarray) -> np.ndarray:
    """Matthews' correlation. It is 0 where only one side varies, and NaN where neither does."""
    hits, alarms, misses, rejections = counts
    predicted = (hits + alarms) * (rejections + misses)
    coded = (hits + misses) * (rejections + alarms)
    value = (hits * rejections - alarms * misses) / np.sqrt(predicted * coded)
    return np.where((predicted > 0) != (coded > 0), 0, value)


def best_threshold(scores: np.ndarray, codes: np.ndarray) -> float:
    """The score above which presence has the highest MCC; 0 if the codes cannot tell."""
    levels, level = np.unique(scores[~np.isnan(codes)], return_inverse=True)
    known = codes[~np.isnan(codes)]
    if len(levels) < 2 or known.min() == known.max():
        return 0.0
    misses, rejections = (np.bincount(level, known == code).cumsum() for code in (1, 0))
    hits, alarms = misses[-1] - misses, rejections[-1] - rejections
    at = int(mcc(np.array([hits, alarms, misses, rejections]))[:-1].argmax())
    return float(levels[at : at + 2].mean(dtype=float))


@np.errstate(invalid="ignore")
def mean(values: np.ndarray) -> np.ndarray:
    """Along the first axis, of the values that are not NaN."""
    return np.nansum(values, 0, float) / (~np.isnan(values)).sum(0)


def deviation(values: np.ndarray) -> np.ndarray:
    """The sample standard deviation, as for `mean`."""
    count = (~np.isnan(values)).sum(0)
    freedom = np.where(count > 1, count - 1, np.nan)
    return np.sqrt(mean((values - mean(values)) ** 2) * count / freedom)
