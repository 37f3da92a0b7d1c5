"""Scoring predictions. Affects are numbers here, and -1 is no prediction, which is wrong."""

import math
from typing import Any

import numpy as np

_RESAMPLES = 2000


def confusion(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Counts (affects, affects + 1), by true affect and predicted affect, the last being none.

    `truth` is (n, affects) booleans. A row with several counts under the predicted one if that is
    among them, and else under its first.
    """
    affects = truth.shape[1]
    rows = np.where(is_right(truth, predicted), predicted, truth.argmax(1))
    cells = rows * (affects + 1) + predicted % (affects + 1)
    return np.bincount(cells, minlength=affects * (affects + 1)).reshape(affects, -1)


def is_right(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (predicted >= 0) & truth[np.arange(len(truth)), predicted]


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, out=np.zeros(np.broadcast(a, b).shape), where=b > 0)


def _per_affect(counts: np.ndarray) -> dict[str, np.ndarray]:
    right = np.diagonal(counts, axis1=-2, axis2=-1)
    given, support = counts.sum(-2)[..., :-1], counts.sum(-1)
    f1 = _ratio(2 * right, given + support)
    return {"precision": _ratio(right, given), "recall": _ratio(right, support), "f1": f1}


def summary(counts: np.ndarray, totals: np.ndarray) -> dict[str, Any]:
    """Accuracy and chance, from a `confusion` and how many rows had each affect."""
    n = int(counts.sum())
    return {
        "accuracy": float(np.trace(counts) / n),
        "chance": float(totals.max() / n),
        "n": n,
        "unpredicted": int(counts[:, -1].sum()),
    }


def averages(counts: np.ndarray, affects: list[str]) -> dict[str, Any]:
    """Both of the paper's averages, from each person's `confusion`, stacked.

    `pooled` is Table 7's: all counts together, and affects weighted by their support.
    `subject_weighted` is section 5's: each affect weighted over people, and affects alike.
    A precision with nothing predicted counts as 0 in an average, and is None on its own.
    """
    together, support = counts.sum(0), counts.sum(2)
    totals = support.sum(0)
    pooled = _per_affect(together)
    by_person = _per_affect(counts)
    weighted = {name: _ratio((by_person[name] * support).sum(0), totals) for name in by_person}
    result: dict[str, Any] = {"balanced_accuracy": float(pooled["recall"][totals > 0].mean())}
    kinds = ("pooled", pooled, totals), ("subject_weighted", weighted, totals > 0)
    for kind, table, weights in kinds:
        result[kind] = {name: float(np.average(v, weights=weights)) for name, v in table.items()}
        result[kind]["per_affect"] = {
            affect: {name: float(values[n]) for name, values in table.items()}
            | {"support": int(totals[n])}
            | ({} if together[:, n].any() else {"precision": None})
            for n, affect in enumerate(affects)
            if totals[n] or together[:, n].any()
        }
    result["confusion"] = {"affects": affects, "counts": together.tolist()}
    return result


def interval(right: np.ndarray, sizes: np.ndarray, seed: int) -> list[float]:
    """A 95% interval for accuracy, over units that have `right` of `sizes` right.

    For units of one it is the exact binomial interval. Otherwise it is a bootstrap's, but never
    narrower than that: resampling understates the doubt when there are few errors.
    """
    if right.sum() in (0, sizes.sum()):
        return _binomial(len(sizes) if right.any() else 0, len(sizes))
    exact_low, exact_high = _binomial(int(right.sum()), int(sizes.sum()))
    if (sizes == 1).all():
        return [exact_low, exact_high]
    rng = np.random.default_rng(seed)
    kinds, counts = np.unique(np.stack([right, sizes], 1), axis=0, return_counts=True)
    sums = rng.multinomial(len(sizes), counts / len(sizes), _RESAMPLES) @ kinds
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975]).tolist()
    return [min(low, exact_low), max(high, exact_high)]


def _binomial(right: int, count: int) -> list[float]:
    """Clopper and Pearson's 95% interval."""
    from scipy.special import betaincinv

    wrong = count - right
    low = betaincinv(right, wrong + 1, 0.025) if right else 0
    high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
    return [float(low), float(high)]


def calibration(sureness: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    """How often predictions were `right`, in up to five bands of their stated probability.

    The bands hold equal numbers. `error` is the mean gap between the two, and each band's `low` and
    `high` are Wilson's 95% interval.
    """
    bands, count = [], np.clip(len(right) // 12, 1, 5)
    for rows in np.array_split(np.argsort(sureness, kind="stable"), count):
        n, share, z = len(rows), float(right[rows].mean()), 1.96
        middle = (share + z**2 / (2 * n)) / (1 + z**2 / n)
        reach = z * math.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
        limits = {"low": max(middle - reach, 0), "high": min(middle + reach, 1)}
        bands.append({"probability": float(sureness[rows].mean()), "right": share, "n": n} | limits)
    error = sum(band["n"] * abs(band["probability"] - band["right"]) for band in bands) / len(right)
    return {"error": error, "probability": float(sureness.mean()), "bands": bands}


def sign_test(wins: int, losses: int) -> float:
    """The chance of at least so many wins, if wins and losses were equally likely."""
    from scipy.special import bdtrc

    return float(bdtrc(wins - 1, wins + losses, 0.5)) if wins else 1.0


def t_test(gains: np.ndarray) -> float:
    """The chance of so high a mean, if the true one were 0."""
    from scipy.special import stdtr

    if len(gains) < 2 or not gains.any():
        return 1.0
    error = gains.std(ddof=1) / math.sqrt(len(gains)) + 1e-12 * abs(gains).max()
    return float(stdtr(len(gains) - 1, -gains.mean() / error))


def equal_error_accuracy(positive: np.ndarray, margin: np.ndarray) -> float | None:
    """One minus the error rate where it is the same for both classes. A NaN margin is wrong."""
    if positive.all() or not positive.any():
        return None
    margin = np.where(np.isnan(margin), np.where(positive, -math.inf, math.inf), margin)
    _, level = np.unique(-margin, return_inverse=True)
    hits, alarms = (
        np.append(0, np.bincount(level, side).cumsum() / side.sum())
        for side in (positive, ~positive)
    )
    return float(np.interp(1, hits + alarms, hits))  # where the ROC curve meets hits = 1 - alarms
