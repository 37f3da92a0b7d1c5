"""Scoring predicted ratings, overall and apart from the differences between people."""

from typing import Any

import numpy as np

_RESAMPLES = 1000
_FEWEST_PEOPLE = 3  # for a correlation between them


def agreement(
    truth: np.ndarray, predicted: np.ndarray, people: np.ndarray, units: np.ndarray, seed: int
) -> dict[str, Any]:
    """`pearson`, `ccc` and `mae`, and their 95% `intervals` from resampling the `units`.

    `pearson_within` is the correlation once each person's means are taken out, and
    `pearson_between` that of those means. A figure that does not exist is None.
    """
    people, units = (np.unique(each, return_inverse=True)[1] for each in (people, units))
    means = [np.bincount(people, each) / np.bincount(people) for each in (truth, predicted)]
    within = truth - means[0][people], predicted - means[1][people]
    overall, errors = _moments(truth, predicted), abs(truth - predicted)[:, None]
    table = np.hstack([overall, _moments(*within), errors])
    by_unit = _resampled(np.stack([np.bincount(units, each) for each in table.T], 1), seed)
    by_person = _resampled(_moments(*means), seed)
    values = {
        "pearson": _pearson(by_unit[:, :6]),
        "ccc": _concordance(by_unit[:, :6]),
        "mae": by_unit[:, 12] / by_unit[:, 0],
        "pearson_within": _pearson(by_unit[:, 6:12]),
        "pearson_between": _pearson(by_person) * (1 if len(means[0]) >= _FEWEST_PEOPLE else np.nan),
    }
    figures: dict[str, Any] = {"intervals": {}}
    for name, (value, *resampled) in values.items():
        known = np.isfinite(value)
        figures[name] = float(value) if known else None
        limits = np.nanquantile([value, *resampled], [0.025, 0.975]).tolist() if known else None
        figures["intervals"][name] = limits
    return figures


def pearson(truth: np.ndarray, predicted: np.ndarray) -> float | None:
    (value,) = _pearson(_moments(truth, predicted).sum(0, keepdims=True))
    return float(value) if np.isfinite(value) else None


def _moments(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(rows, 6), whose sums give every figure. Both are moved by the same amount, for precision."""
    x, y = x - x.mean(), y - x.mean()
    return np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y])


def _resampled(rows: np.ndarray, seed: int) -> np.ndarray:
    """The sum of the rows, and then that of each bootstrap sample of them."""
    random, count = np.random.default_rng(seed), len(rows)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
    )
    return np.array([rows.sum(0), *(draw @ rows for draw in draws)])


def _covariances(sums: np.ndarray) -> tuple[np.ndarray, ...]:
    """The gap between the means, the two variances, and the covariance."""
    _, x, y, xx, yy, xy = (sums / sums[:, :1]).T
    return x - y, xx - x * x, yy - y * y, xy - x * y


def _pearson(sums: np.ndarray) -> np.ndarray:
    _, first, second, shared = _covariances(sums)
    varied = np.minimum(first, second) > 1e-12 * (sums[:, 3] + sums[:, 4]) / sums[:, 0] + 1e-24
    return (shared / np.sqrt(np.where(varied, first * second, np.nan))).clip(-1, 1)


def _concordance(sums: np.ndarray) -> np.ndarray:
    """Lin's."""
    gap, first, second, shared = _covariances(sums)
    total = first + second + gap**2
    return 2 * shared / np.where(total > 0, total, np.nan)
