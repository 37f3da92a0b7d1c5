"""Cutting batches of crops from frames that lie on a torch device."""

from torch import Tensor

from padma_gpu.compute import kernels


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
