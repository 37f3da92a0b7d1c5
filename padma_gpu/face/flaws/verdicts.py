"""Each frame's flaw, from all of one person's evidence.

docs/flaws.md gives the errors that were measured on either side of each limit.
"""

import numpy as np

from padma_gpu.face.flaws.evidence import Evidence
from padma_gpu.face.flaws.freezes import frozen
from padma_gpu.face.flaws.series import runs, steadied
from padma_gpu.features.flaws import FLAWS

LEAST_LIGHT = 0.022
LEAST_SPAN = 12
MOST_OUTSIDE = 0.05
MOST_YAW, MOST_PITCH = 40, 35
MOST_BLUR = 2.5
"""These are in the units of `Evidence`."""

SURELY_COVERED = 1.5
"""The `cover` from which a mouth is covered, whatever the person's other frames show."""
_PERHAPS_COVERED = -1.0  # and from which it is, if it is also `_RISE` above their clear frames
_RISE = 8.0
_LINGER = 1.5  # how much lower it may be in the rest of a run of covered frames
_DIM, _GLOOM = 0.1, 4.0  # the light under which lips fade, and the `cover` that black would add
_CLEAR = 0.2  # the quantile of a person's frames that stands for the clear ones
_STEADY = 0.07  # seconds on each side of a frame that have a say in it


def flaws_of(rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(frames,) text, from the `evidence_of` all a person's frames and their times in seconds."""
    if not len(rows):
        return np.array(FLAWS)[:0]
    evidence = Evidence(*rows.T)

    def steady(values: np.ndarray) -> np.ndarray:
        return steadied(values, times, _STEADY)

    dimness = (1 - evidence.light / _DIM).clip(0)
    cases = {
        "dark": steady(evidence.light) < LEAST_LIGHT,
        "small": steady(evidence.span) < LEAST_SPAN,
        "edge": steady(evidence.outside) > MOST_OUTSIDE,
        "turned": (steady(abs(evidence.yaw)) > MOST_YAW)
        | (steady(abs(evidence.pitch)) > MOST_PITCH),
        "frozen": frozen(evidence, times),
        "blurred": steady(evidence.blur) > MOST_BLUR,
        "covered": _covered(steady(evidence.cover - _GLOOM * dimness)),
    }
    return np.select([cases[name] for name in FLAWS], FLAWS, "")


def _covered(cover: np.ndarray) -> np.ndarray:
    """A full beard looks a little like a cover in every frame, and so raises the bar."""
    covered = np.zeros(len(cover), bool)
    if np.isnan(cover).all():
        return covered
    bar = np.clip(np.nanquantile(cover, _CLEAR) + _RISE, _PERHAPS_COVERED, SURELY_COVERED)
    for run in runs(cover > bar - _LINGER):
        covered[run] = cover[run].max() > bar
    return covered
