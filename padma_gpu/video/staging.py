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
            on_device = torch.empty(size, dtype=torch.uint8, device=device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(f"the frames do not fit on {device}") from error
        on_host = host_buffer((size,), torch.uint8, device)
        host, base, offset, moved = on_host.data_ptr(), on_device.data_ptr(), 0, []
        for frame in frames:
            planes: tuple[int, ...] = ()
            for n in (0, 4, 8):
                address, pitch, width, height = frame.planes[n : n + 4]
                lowest = min(0, pitch * (height - 1))  # rows may be stored from the bottom up
                ctypes.memmove(host + offset, address + lowest, abs(pitch) * (height - 1) + width)
                planes += (base + offset - lowest, pitch, width, height)
                offset += abs(pitch) * height
            moved.append(Frame(frame.time, planes, frame.layout, on_device))
        on_device.copy_(on_host, non_blocking=True)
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

    batch = planes.numpy(), layouts.numpy(), matrices.numpy(), out.flatten(2).numpy()
    for frame_planes, layout, matrix, pixels in zip(*batch, strict=True):
        if frame_planes[0]:
            crop(frame_planes, layout, matrix, black, low, pixels)
