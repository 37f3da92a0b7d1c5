"""What the fused method sees of a face, frame by frame and in windows of a quarter of a second.

A vector has three blocks: geometry (with the head's pose, if known), how much each of those moves,
and texture (if known). Nothing here depends on a label, or on another segment.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.segments import Segments

WINDOW, _MOTION = 0.25, 0.5  # seconds
_BLOCK_WEIGHTS = (0.7, 0.5, 1.0)
_MOST = 24_000  # windows in a training set; beyond that, each segment gives an even sample
_CHUNK = 2048  # frames of texture that are floats at a time


def _rates(segments: Segments) -> np.ndarray:
    return np.nan_to_num(segments.rates, nan=30.0).round(2)


def smooth(values: Tensor, segments: Segments, seconds: float) -> Tensor:
    """The running mean of rows that stand for the frames with a face. It never crosses a gap."""
    faces = segments.faces
    halves = torch.as_tensor((_rates(segments) * seconds / 2).round(), device=values.device)
    at, half = torch.arange(len(values), device=values.device), halves.long()[faces.segments]
    low = torch.maximum(at - half, torch.searchsorted(faces.pieces, faces.pieces))
    high = torch.minimum(at + half + 1, torch.searchsorted(faces.pieces, faces.pieces, right=True))
    sums = torch.nn.functional.pad(values.double().cumsum(0), (0, 0, 1, 0))
    return (sums[high] - sums[low]) / (high - low)[:, None]


def geometry(segments: Segments, posed: bool) -> Tensor:
    """The first two blocks, for each frame that has a face."""
    shape = segments.faces.features
    if posed:
        pose = torch.as_tensor(np.concatenate([extra.pose for extra in segments.extras]))
        shape = torch.cat([shape, pose.to(shape)[segments.faces.frames].nan_to_num()], 1)
    centred = shape.double() - shape[:1]
    means = smooth(torch.cat([centred, centred.square()], 1), segments, _MOTION).chunk(2, 1)
    return torch.cat([shape, (means[1] - means[0].square()).clamp_(min=0).sqrt_().float()], 1)


def own_frames(segments: Segments) -> list[np.ndarray]:
    """For each segment, which of its frames have a face."""
    parts = np.split(segments.faces.frames.cpu().numpy(), segments.face_counts.cumsum()[:-1])
    return [part - start for part, start in zip(parts, segments.offsets, strict=False)]


def texture(stored: Any, frames: np.ndarray, device: torch.device) -> Iterator[Tensor]:
    """The third block for these frames of one segment, in chunks."""
    for start in range(0, len(frames), _CHUNK):
        yield torch.from_numpy(stored[frames[start : start + _CHUNK]]).to(device).float()


class Windows(NamedTuple):
    vectors: Tensor
    """(windows, width), segment after segment."""
    counts: list[int]
    """Each segment's windows."""
    edges: tuple[int, int]
    """The columns at which the second and third blocks begin."""

    @classmethod
    def of(cls, segments: Segments, posed: bool, textured: bool, cache: dict) -> "Windows":
        """`cache` spares models that share a segment from reading its texture again."""
        shape, device = geometry(segments, posed), segments.features.device
        whole = (segments.face_counts / (_rates(segments) * WINDOW).clip(1)).round().clip(1)
        stride, parts = -(-int(whole.sum()) // _MOST), []
        shapes = shape.split(segments.face_counts.tolist())
        for n, (own, frames) in enumerate(zip(shapes, own_frames(segments), strict=True)):
            window = np.arange(len(frames)) * int(whole[n]) // len(frames)
            kept = np.flatnonzero(window % stride == 0)
            lengths = np.bincount(window[kept] // stride)
            blocks = [_means([own[torch.as_tensor(kept, device=device)].double()], lengths)]
            if textured:
                stored = segments.extras[n].appearance
                if (key := (id(stored), stride)) not in cache:
                    cache[key] = _means(texture(stored, frames[kept], device), lengths)
                blocks.append(cache[key])
            parts.append(torch.cat(blocks, 1))
        edges = shape.shape[1] // 2, shape.shape[1]
        return cls(torch.cat(parts), [len(part) for part in parts], edges)

    def balance(self, variance: Tensor, emphasis: Tensor | float = 1.0) -> Tensor:
        """Gains that standardise each column, scale it by `emphasis`, and even out the blocks."""
        padded = variance.clone()
        padded[self.edges[1] :] += 0.1 * variance[self.edges[1] :].mean()  # near-empty bins
        gains = torch.where(padded > 1e-12, emphasis / padded.sqrt(), 0)
        blocks = gains.tensor_split(self.edges), variance.tensor_split(self.edges), _BLOCK_WEIGHTS
        for own, spread, weight in zip(*blocks, strict=True):
            own *= (weight / (own.square() @ spread).clamp(min=1e-12)).sqrt()
        return gains


def _means(chunks: Any, lengths: np.ndarray) -> Tensor:
    """Of each run of rows, from sums that no order of addition can change by a float's step."""
    owners, sums, done = torch.as_tensor(np.repeat(np.arange(len(lengths)), lengths)), None, 0
    for chunk in chunks:
        sums = chunk.new_zeros(len(lengths), chunk.shape[1]) if sums is None else sums
        sums.index_add_(0, owners[done : done + len(chunk)].to(chunk.device), chunk)
        done += len(chunk)
    assert sums is not None
    return sums.div_(torch.as_tensor(lengths[:, None]).to(sums)).float()
