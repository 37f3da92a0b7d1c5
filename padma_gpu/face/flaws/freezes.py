"""Finding where a living picture stops.

A freeze is known by contrast. The picture hardly changes and the face goes nowhere, between frames
that plainly live. Someone who keeps still drifts. A picture that stops for very long needs no
such contrast.
"""

import numpy as np

from padma_gpu.face.flaws.evidence import Evidence
from padma_gpu.face.flaws.series import neighbours, runs, steadied

_SHORTEST = {0.01: 0.6, 0.003: 1.0}
"""For a `change` under which a frame may be a repeat that was encoded again, the seconds that a
freeze must last. The first allows for poor encoding. The second is for someone so quiet that their
living frames are under the first, and whom a codec may hold for a while."""
_FEWEST = 5  # frames
_LIVELIER = 5  # how many times more a living frame changes than a freeze's usual one
_LIVE_SHARES = {0.5: 0.7, 10: 0.4}  # of the frames within so many seconds of a freeze
_ABRUPT = {0.5: 0.9}  # or else, in a call that freezes again and again
_LIFELESS = 10  # seconds without a blink or a drift, which no living face keeps up
_BLIP = 0.15  # seconds for which a key frame may disturb a freeze
_DRIFT, _CREEP = 0.006, 0.0006  # spans in a whole freeze, and in its usual fifth of a second


def frozen(evidence: Evidence, times: np.ndarray) -> np.ndarray:
    """(frames,) whether each is part of a freeze."""
    # Doubled and tripled frames are alive: the picture moves on within a tenth of a second.
    liveliness = neighbours(evidence.change, times, 0.07).max(1)
    result = np.zeros(len(times), bool)
    for still in _SHORTEST:
        for stop in _stops(evidence, times, still):
            alive = max(still, _LIVELIER * float(np.median(evidence.change[stop])))
            pictured = np.isfinite(evidence.light[stop.start])
            lifeless = pictured and times[stop.stop - 1] - times[stop.start] >= _LIFELESS
            result[stop] |= lifeless or _is_amid_life(liveliness, times, stop, alive)
    return result


def _stops(evidence: Evidence, times: np.ndarray, still: float) -> list[slice]:
    """The runs in which the picture hardly changes, and the face goes nowhere."""
    return [
        run
        for run in _still_runs(evidence.change, times, still)
        if np.median(evidence.change[run]) < still / 2 and _stays_put(evidence, times, run)
    ]


def _still_runs(change: np.ndarray, times: np.ndarray, still: float) -> list[slice]:
    """Those that are long enough, with the blips in them. Tripled frames make no run."""
    joined: list[slice] = []
    for run in runs(change < still):
        if run.stop - run.start < 3:
            continue
        gap = slice(joined[-1].stop if joined else 0, run.start)
        brief = times[gap.stop] - times[gap.start] < _BLIP
        if joined and brief and not np.isnan(change[gap]).any():
            run = slice(joined.pop().start, run.stop)
        joined.append(run)
    return [
        run
        for run in joined
        if run.stop - run.start >= _FEWEST
        and times[run.stop - 1] - times[max(run.start - 1, 0)] >= _SHORTEST[still]
    ]


def _stays_put(evidence: Evidence, times: np.ndarray, run: slice) -> bool:
    """The mesh takes some frames to settle on a picture, and a key frame nudges it. So neither the
    ends of the face's range count, nor its few large steps."""
    places = np.array([steadied(each[run], times[run], 0.2) for each in (evidence.x, evidence.y)])
    places = places / np.median(evidence.span[run])
    drift = np.hypot(*np.ptp(np.quantile(places, (0.15, 0.85), axis=1), axis=0))
    # An even number of frames, because the crop may swing between two places for ever.
    lag = min(2 * int((times[run] < times[run.start] + 0.09).sum()), places.shape[1] - 1)
    creep = np.median(np.hypot(*(places[:, lag:] - places[:, :-lag])))
    return bool(drift < _DRIFT and creep < _CREEP)


def _is_amid_life(liveliness: np.ndarray, times: np.ndarray, run: slice, alive: float) -> bool:
    def live_share(seconds: float) -> float:
        window = times[run.start] - seconds, times[run.stop - 1] + seconds
        first, last = times.searchsorted(window)
        near = np.concatenate([liveliness[first : run.start], liveliness[run.stop : last]])
        known = near[~np.isnan(near)]
        return float((known > alive).mean()) if len(known) > 2 else 0.0

    def meets(shares: dict[float, float]) -> bool:
        return all(live_share(seconds) >= share for seconds, share in shares.items())

    return meets(_LIVE_SHARES) or meets(_ABRUPT)
