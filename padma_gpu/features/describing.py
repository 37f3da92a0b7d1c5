"""SIFT descriptors of a batch of registered faces, on the faces' device."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute import kernels
from padma_gpu.compute.arrays import aligned, is_tensor, to_numpy
from padma_gpu.errors import InputError
from padma_gpu.features.appearance import CELL
from padma_gpu.features.registration import BLUR, SIZE
from padma_gpu.options import check_cell

_BATCH = 1024  # faces, whose working memory is 256 KB each


@cache
def _taps(device: torch.device) -> Tensor:
    """Sent once, since sending them waits for all that is queued on the device."""
    return torch.as_tensor(BLUR, device=device)


def describe_batch(faces: Tensor, points: Tensor, cells: Tensor) -> Tensor:
    """Faces (count, 128, 128, 3), points (count, each, 2), cells (each,) → (count, each, 128)."""
    count, each = points.shape[:2]
    out = faces.new_empty(count, each, 128)
    if kernels.uses_kernels(faces):
        pixels, taps = count * SIZE * SIZE, _taps(faces.device)
        half, blurred, gradients = (faces.new_empty(pixels * n) for n in (1, 1, 2))
        kernels.launch("sift.blur_down", pixels, faces, taps, count, half)
        kernels.launch("sift.blur_across", pixels, half, taps, count, blurred)
        kernels.launch("sift.gradients", pixels, blurred, count, gradients)
        kernels.launch("sift.pool", 16 * count * each, gradients, points, cells, each, count, out)
        return out
    from padma_gpu.features.sift import SCRATCH, describe

    work = aligned(SCRATCH)
    for face, at, row in zip(faces.flatten(2).numpy(), points.numpy(), out.numpy(), strict=True):
        describe(face, at, cells.numpy(), BLUR, work, row)
    return out


def sift(faces: Any, points: Any, cell: float = CELL) -> Any:
    """VLFeat's SIFT descriptors (count, each, 128) at scale 3 and orientation 0.

    `faces` are (count, 128, 128) grey or (count, 128, 128, 3) RGB, and `points` (count, each, 2)
    are x and y. A tensor gives a tensor on its device, and an array an array.

    >>> ramp = np.tile(np.arange(128.0), (1, 128, 1))
    >>> sift(ramp, [[(64, 64)]]).reshape(16, 8).argmax(1).tolist() == [0] * 16
    True
    """
    check_cell(cell)
    pictures = torch.as_tensor(faces if is_tensor(faces) else np.array(faces))
    places = torch.as_tensor(to_numpy(points).astype("f4", "C"), device=pictures.device)
    if pictures.shape[1:] not in ((SIZE, SIZE), (SIZE, SIZE, 3)):
        raise InputError(f"faces must be (count, {SIZE}, {SIZE}), not {tuple(pictures.shape)}")
    if places.ndim != 3 or places.shape[::2] != (len(pictures), 2) or not places.isfinite().all():
        raise InputError(f"points must be finite, and ({len(pictures)}, each, 2)")
    colours = pictures if pictures.ndim == 4 else pictures[..., None].expand(-1, -1, -1, 3)
    cells = places.new_full(places.shape[1:2], cell)
    parts = zip(colours.detach().split(_BATCH), places.split(_BATCH), strict=True)
    out = torch.cat([describe_batch(part.float().contiguous(), at, cells) for part, at in parts])
    return out if is_tensor(faces) else out.numpy()
