"""Which segments a model has most to learn from."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np


def doubt(scores: np.ndarray) -> tuple[float, list[int]]:
    """The second affect's score over the first's, and those two. With no prediction, it is 1."""
    if np.isnan(scores).any():
        return 1.0, []
    first, second = np.argsort(-scores, kind="stable")[:2].tolist()
    return float(scores[second] / max(scores[first], 1e-30)), [first, second]


def in_turn(doubts: Sequence[float], kinds: Sequence[Hashable]) -> list[int]:
    """Places by falling doubt. Each one of a kind halves the worth of the next of that kind."""
    seen: Counter[Hashable] = Counter()
    worth = {}
    for n in np.argsort(np.negative(doubts), kind="stable").tolist():
        worth[n] = doubts[n] * 0.5 ** seen[kinds[n]]
        seen[kinds[n]] += 1
    return sorted(worth, key=lambda n: -worth[n])
