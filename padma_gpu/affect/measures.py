"""A track's measures, such as expression strengths or action units, made ready to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from padma_gpu.affect.segments import Extra


def log_odds(strengths: np.ndarray) -> np.ndarray:
    """On that scale a faint smile is as far from none as from a broad one."""
    strengths = strengths.clip(1e-3, 1 - 1e-3)
    return np.log(strengths / (1 - strengths))


def without_gaps(measures: Mapping[str, np.ndarray], found: np.ndarray) -> dict[str, np.ndarray]:
    """One segment's measures, with a value in every frame in which a face was `found`.

    A gap is bridged from the segment's other frames. A measure that is all gap is left out.
    """
    filled = {}
    for name, values in measures.items():
        known = found & np.isfinite(values)
        if known.sum() == found.sum():
            filled[name] = values
        elif known.any():
            bridged = np.interp(np.arange(len(values)), np.flatnonzero(known), values[known])
            filled[name] = bridged.astype(values.dtype)
    return filled


def shared_measures(extras: Sequence[Extra]) -> list[str]:
    """The names that every segment has, in an order that no file's columns can change."""
    names = [set(extra.measures) for extra in extras]
    return sorted(set.intersection(*names)) if names else []


def unshared_measures(extras: Sequence[Extra]) -> list[str]:
    """The names that some segments have, and others lack."""
    names = {name for extra in extras for name in extra.measures}
    return sorted(names.difference(shared_measures(extras)))


def with_shared_measures(extras: Sequence[Extra]) -> list[Extra]:
    """So that a model which is fitted to some of these segments can be tested on the others."""
    names = shared_measures(extras)
    return [
        replace(extra, measures={name: extra.measures[name] for name in names}) for extra in extras
    ]
