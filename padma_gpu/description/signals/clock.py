"""When each frame was shown, and sums over time that do not depend on the frame rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SLOWEST_FRAME = 1 / 15
"""Quick movements are averaged over this many seconds, so that all video shows them alike."""
_HOLE = 1.0  # seconds between two frames, past which the recording is taken to have stopped
_LONE = 1 / 30  # seconds for which a photograph stands
_QUARTILE = 0.78  # the lower one, of the size of second differences of unit Gaussian noise
_NEARBY = 4  # frames to each side, over which the frame rate is judged


def noise(values: np.ndarray) -> float:
    """The standard deviation of a signal's jitter, judged from its quietest quarter."""
    bends = np.sort(abs(np.diff(values, 2)))  # NaN comes last
    known = int(np.isfinite(bends).sum())
    return float(bends[known // 4]) / _QUARTILE if known else 0.0


def sums_at_edges(amounts: np.ndarray) -> np.ndarray:
    """The running sum before the first amount and after it, before the second and after it..."""
    sums = np.zeros(len(amounts) + 1)
    amounts.cumsum(out=sums[1:])
    return sums.repeat(2)[1:-1]


@dataclass(frozen=True, eq=False)
class Clock:
    """The frames of one recording. Each stands for the time until the next is shown."""

    times: np.ndarray
    """(frames,) rising seconds."""
    usable: np.ndarray
    """(frames,) whether the frame's measures count."""

    @cached_property
    def step(self) -> float:
        """The usual time from one frame to the next."""
        steps = np.diff(self.times)
        return float(np.median(steps[steps > 0])) if steps.any() else _LONE

    @cached_property
    def ends(self) -> np.ndarray:
        """(frames,) A frame before a hole in the recording does not stand for the hole."""
        steps = np.diff(self.times)
        steps = np.where(steps > max(_HOLE, 3 * self.step), self.step, steps)
        return self.times + np.append(steps, steps[-1] if steps[-1:].any() else self.step)

    @cached_property
    def weights(self) -> np.ndarray:
        """(frames,) the seconds that each counts for: none if it is not usable."""
        return (self.ends - self.times) * self.usable

    @cached_property
    def _rates(self) -> np.ndarray:
        """(frames,) how many come in a second around each."""
        if len(self.times) == 1:
            return np.zeros(1)
        places = np.arange(len(self.times))
        first = np.maximum(places - _NEARBY, 0)
        last = np.minimum(places + _NEARBY + 1, len(places))
        shown = np.append(0, np.cumsum(self.ends - self.times))
        with np.errstate(divide="ignore"):
            return (last - first) / (shown[last] - shown[first])

    def at_least(self, rate: float) -> "Clock":
        """The same frames, usable only where `rate` or more of them come in a second."""
        fast = self._rates >= rate
        return self if fast.all() else Clock(self.times, self.usable & fast)

    @cached_property
    def _knots(self) -> np.ndarray:
        knots = np.column_stack([self.times, self.ends]).ravel()
        return np.maximum.accumulate(knots)  # rounding can put an end past the next start

    def accumulated(self, amounts: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The sum of the frames' `amounts` up to each moment, with a part of the frame on show."""
        return np.interp(moments, self._knots, sums_at_edges(amounts))

    @cached_property
    def _usable_sums(self) -> np.ndarray:
        return sums_at_edges(self.weights)

    def usable_until(self, moments: np.ndarray) -> np.ndarray:
        """The usable seconds before each moment."""
        return np.interp(moments, self._knots, self._usable_sums)

    @cached_property
    def usable_times(self) -> np.ndarray:
        return self.times[self.usable]

    def smoothed(self, values: np.ndarray, seconds: float) -> np.ndarray:
        """Each frame's mean over a window of time around it. NaN where it is unusable or NaN."""
        if seconds not in self._windows:
            self._windows[seconds] = _Windows(self, seconds)
        windows, known = self._windows[seconds], self.usable & np.isfinite(values)
        all_known = np.array_equal(known, self.usable)
        time = windows.usable_seconds if all_known else windows.sums(known)
        means = np.full(len(values), np.nan)
        sums = windows.sums(np.where(known, values, 0))
        return np.divide(sums, time, out=means, where=known & (time > 0))

    @cached_property
    def _windows(self) -> dict[float, "_Windows"]:
        return {}

    def sampled(self, rate: float) -> np.ndarray:
        """The places of frames at even steps of usable time, about `rate` to a second."""
        spent = np.cumsum(self.weights)
        count = min(int(np.ceil(spent[-1] * rate)), 4 * int(self.usable.sum()))
        moments = (np.arange(count) + 0.5) * (spent[-1] / max(count, 1))
        return spent.searchsorted(moments)


class _Windows:
    """A window of time around each frame. Its edges are found once, for all the signals."""

    def __init__(self, clock: Clock, seconds: float) -> None:
        middles, self._weights = (clock.times + clock.ends) / 2, clock.weights
        edges = np.stack([middles - seconds / 2, middles + seconds / 2])
        self._frames = np.maximum(clock.times.searchsorted(edges, "right") - 1, 0)
        shown = np.maximum(edges - clock.times[self._frames], 0)
        self._to_come = np.maximum(self._weights[self._frames] - shown, 0)
        """The usable seconds that are left of the frame that is on show at each edge."""
        self.usable_seconds = self.sums(np.ones(len(middles)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of the frames' values, each times its usable seconds within the window."""
        running = (self._weights * values).cumsum()
        before, after = running.take(self._frames) - self._to_come * values.take(self._frames)
        return after - before
