"""Finding where a living picture stops.

A freeze is known by contrast. The picture hardly changes and the face goes nowhere, between frames
that plainly live. A photograph has no such frames, and someone who keeps still drifts.
"""

import numpy as np

from padma_gpu.face.flaws.evidence import Evidence
from padma_gpu.face.flaws.series import neighbours, runs, steadied

SHORTEST = 0.6
"""Seconds. Heavy compression holds a face that hardly moves for nearly as long."""
_FEWEST = 5  # frames
_STILL = 0.01  # the `change` up to which a frame may be a repeat that was encoded again
_REPEAT = 0.005  # and under which most of a freeze's frames are
_LIVELIER = 5  # how many times more than that the frames beside a freeze change
_BLIP = 0.15  # seconds for which a key frame may disturb a freeze
_LIVE_SHARES = {0.5: 0.7, 10: 0.4}  # of the frames within so many seconds of a freeze
_DRIFT = 0.006  # spans


def frozen(evidence: Evidence, times: np.ndarray) -> np.ndarray:
    """(frames,) whether each is part of a freeze."""
    change = evidence.change
    # Doubled and tripled frames are alive: the picture moves on within a tenth of a second.
    liveliness = neighbours(change, times, 0.07).max(1)
    result = np.zeros(len(times), bool)
    for run in _still_runs(change, times):
        if _is_held(evidence, times, run):
            result[run] = _is_amid_life(liveliness, times, run, float(np.median(change[run])))
    return result


def _still_runs(change: np.ndarray, times: np.ndarray) -> list[slice]:
    """With the blips in them. A frame that is only doubled or tripled makes no run."""
    joined: list[slice] = []
    for run in runs(change < _STILL):
        if run.stop - run.start < 3:
            continue
        gap = slice(joined[-1].stop if joined else 0, run.start)
        if (
            joined
            and times[gap.stop] - times[gap.start] < _BLIP
            and not np.isnan(change[gap]).any()
        ):
            run = slice(joined.pop().start, run.stop)
        joined.append(run)
    return [run for run in joined if run.stop - run.start >= _FEWEST]


def _is_held(evidence: Evidence, times: np.ndarray, run: slice) -> bool:
    if times[run.stop - 1] - times[max(run.start - 1, 0)] < SHORTEST:
        return False
    if np.median(evidence.change[run]) > _REPEAT:
        return False
    # The mesh takes some frames to settle on a picture, so the ends of the range do not count.
    ranges = [
        np.ptp(np.quantile(steadied(place[run], times[run], 0.2), (0.15, 0.85)))
        for place in (evidence.x, evidence.y)
    ]
    return bool(np.hypot(*ranges) < _DRIFT * np.median(evidence.span[run]))


def _is_amid_life(liveliness: np.ndarray, times: np.ndarray, run: slice, floor: float) -> bool:
    def live_share(seconds: float) -> float:
        first, last = times.searchsorted(
            [times[run.start] - seconds, times[run.stop - 1] + seconds]
        )
        near = np.concatenate([liveliness[first : run.start], liveliness[run.stop : last]])
        known = near[~np.isnan(near)]
        return float((known > max(_STILL, _LIVELIER * floor)).mean()) if len(known) > 2 else 0.0

    return all(live_share(seconds) >= share for seconds, share in _LIVE_SHARES.items())
