"""How far the brows have risen or fallen from a person's own rest."""

from collections.abc import Mapping

import numpy as np

Columns = Mapping[str, np.ndarray]
Levels = Mapping[str, float]

_ROOM = 0.4  # strengths end at 1, so with less than this above rest, a rise is scaled up to it
_HIGH_BROW = 0.5  # `outer_brow_raise`, above which a brow may come down and still not be low
# Brows look lower as the head tips forward, by about this much strength a degree in real clips.
_PER_DEGREE, _FREE_TILT, _MOST_TILT = 0.02, 3.0, 20.0


def raised(signals: Columns, rest: Levels) -> np.ndarray:
    rise = _over_rest(signals, rest, "brow_raise")
    return rise - _explained(rest["pitch"] - signals["pitch"])


def lowered(signals: Columns, rest: Levels) -> np.ndarray:
    """In a face whose brows rest high, `brow_lower` stays near 0 even in a deep frown.

    There the frown shows as a loss of `outer_brow_raise`, unless a smile is the cause of that.
    """
    fall = _over_rest(signals, rest, "brow_lower")
    if "outer_brow_raise" in signals and "smile" in signals:
        lost = np.fmin(rest["outer_brow_raise"], _HIGH_BROW) - signals["outer_brow_raise"]
        fall += np.nan_to_num(lost.clip(0) * (1 - 2 * signals["smile"]).clip(0))
    return fall - _explained(signals["pitch"] - rest["pitch"])


def _over_rest(signals: Columns, rest: Levels, name: str) -> np.ndarray:
    return (signals[name] - rest[name]) * max(1, _ROOM / (1 - rest[name]))


def _explained(tilt: np.ndarray) -> np.ndarray:
    """The change that tipping the head by so many degrees would account for."""
    return np.nan_to_num(_PER_DEGREE * (tilt.clip(_FREE_TILT, _MOST_TILT) - _FREE_TILT))
