"""Frames on a torch device: getting them there, and cutting batches of crops from them."""

import ctypes

import torch
from torch import Tensor

from padma_gpu.compute import kernels
from padma_gpu.compute.cuda import host_buffer, own_stream
from padma_gpu.video.frames import Frame


def upload(frames: list[Frame], device: torch.device) -> list[Frame]:
    """Copy the frames' planes to `device` in one transfer, still as YUV."""
    size = sum(frame.nbytes for frame in frames)
    with own_stream(device):
        try:
            there = torch.empty(size, dtype=torch.uint8, device=device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(f"the frames do not fit on {device}") from error
        here = host_buffer((size,), torch.uint8, device)
        host, base, offset, moved = here.data_ptr(), there.data_ptr(), 0, []
        for frame in frames:
            planes: tuple[int, ...] = ()
            for n in (0, 4, 8):
                address, pitch, width, height = frame.planes[n : n + 4]
                lowest = min(0, pitch * (height - 1))  # rows may be stored from the bottom up
                ctypes.memmove(host + offset, address + lowest, abs(pitch) * (height - 1) + width)
                planes += (base + offset - lowest, pitch, width, height)
                offset += abs(pitch) * height
            moved.append(Frame(frame.time, planes, frame.layout, there))
        there.copy_(here, non_blocking=True)
    return moved


def crop_batch(
    planes: Tensor, layouts: Tensor, matrices: Tensor, black: bool, low: float, out: Tensor
) -> None:
    """Fill `out` (batch, size, size, 3) as `crop.crop` does. Rows of zero `planes` are skipped."""
    count, size = out.shape[:2]
    if kernels.uses_kernels(out):
        arguments = planes, layouts, matrices, int(black), float(low), size, count, out
        kernels.launch("crop.crop", count * size * size, *arguments)
        return
    from padma_gpu.video.crop import crop

    for row in zip(*(t.numpy() for t in (planes, layouts, matrices, out.flatten(2))), strict=True):
        if row[0][0]:
            crop(*row[:3], black, low, row[3])
