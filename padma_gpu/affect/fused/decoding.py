"""Reading a segment's frames as a few episodes, and not one by one."""

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.fused.windows import WINDOW
from padma_gpu.compute.arrays import to_numpy
from padma_gpu.compute.jit import compiled

_LONGEST_FRAME = 0.5  # seconds for which one frame may speak


def decode(
    logits: Tensor, rate: float, switching: float, surest: float
) -> tuple[Tensor, np.ndarray]:
    """Each frame's logits as their mean over its episode, and where each episode starts.

    A frame counts for as long as it is shown, and each change of state costs `switching`. So an
    episode must lead by twice that, in logits times seconds, to interrupt another. A long
    episode is surer than one frame, by up to `surest` times.
    """
    if not switching or not len(logits):
        return logits, np.zeros(1, int)
    values = to_numpy(logits).astype(np.float64)
    states = _best_path(values, switching / min(1 / rate, _LONGEST_FRAME))
    starts = np.flatnonzero(np.diff(states, prepend=-1))
    lengths = np.diff(starts, append=len(states))
    means = np.add.reduceat(values, starts) / lengths[:, None]
    means *= np.sqrt(lengths / rate / WINDOW).clip(1, surest)[:, None]
    return torch.as_tensor(means.repeat(lengths, 0)).to(logits), starts


@compiled
def _best_path(logits: np.ndarray, cost: float) -> np.ndarray:
    """Viterbi's algorithm, where every change of state has the same cost."""
    frames, count = logits.shape
    totals, leaders = np.zeros(count), np.zeros(frames, np.int64)
    switched = np.zeros((frames, count), np.bool_)
    for frame in range(frames):
        leaders[frame] = totals.argmax()
        from_leader = totals[leaders[frame]] - cost
        for n in range(count):
            switched[frame, n] = from_leader > totals[n]
            totals[n] = max(from_leader, totals[n]) + logits[frame, n]
    states, state = np.empty(frames, np.int64), int(totals.argmax())
    for frame in range(frames - 1, -1, -1):
        states[frame] = state
        if switched[frame, state]:
            state = leaders[frame]
    return states
