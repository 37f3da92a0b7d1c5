"""The reasons why a frame with a face should not be trusted."""

from collections.abc import Mapping

import numpy as np

FLAWS = ("dark", "small", "edge", "turned", "frozen", "blurred", "covered")
"""A frame that has several is given the first."""
FLAW_TEXT = np.array(FLAWS).dtype
"""The type of an array of flaws, in which "" is a frame without one."""


def count_flaws(flaw: np.ndarray) -> dict[str, int]:
    """How many frames have each flaw that occurs, the commonest first."""
    names, counts = np.unique(flaw[flaw != ""], return_counts=True)
    return {str(names[n]): int(counts[n]) for n in np.argsort(-counts, kind="stable")}


def in_words(counts: Mapping[str, int], frames: int) -> str:
    """Each flaw with its share of the frames.

    >>> in_words({"frozen": 1, "covered": 150}, 600)
    'covered 25%, frozen <1%'
    """
    shares = {name: counts[name] / frames for name in sorted(counts, key=lambda n: -counts[n])}
    return ", ".join(
        f"{name} {share:.0%}" if share >= 0.01 else f"{name} <1%" for name, share in shares.items()
    )
