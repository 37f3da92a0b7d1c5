"""The reasons why a frame with a face should not be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

FLAWS = ("dark", "small", "edge", "turned", "frozen", "blurred", "covered")
"""A frame that has several is given the first."""
FLAW_TEXT = np.array(FLAWS).dtype
"""The type of an array of flaws, in which "" is a frame without one."""


def count_flaws(flaw: np.ndarray) -> dict[str, int]:
    """How many frames have each flaw that occurs, the commonest first."""
    names, counts = np.unique(flaw[flaw != ""], return_counts=True)
    return {str(names[n]): int(counts[n]) for n in np.argsort(-counts, kind="stable")}


def in_words(amounts: Mapping[str, float], whole: float) -> str:
    """Each flaw that occurs with its share of the `whole`, in frames or seconds.

    >>> in_words({"frozen": 1, "covered": 150}, 600)
    'covered 25%, frozen <1%'
    """
    names = sorted((name for name in amounts if amounts[name]), key=lambda name: -amounts[name])
    shares = {name: amounts[name] / whole for name in names}
    return ", ".join(
        f"{name} {share:.0%}" if share >= 0.01 else f"{name} <1%" for name, share in shares.items()
    )


def flaw_cells(amounts: Mapping[str, float], whole: float) -> dict[str, Any]:
    """The columns in which a table gives the share that is flawed, and the reasons."""
    share = round(sum(amounts.values()) / whole, 4) if whole else None
    return {"flawed_share": share, "flaws": in_words(amounts, whole) or None}
