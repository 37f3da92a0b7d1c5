"""The CPU's work on a series of frames, in one call that does not need Python's lock."""

import numpy as np

from padma_gpu.compute.jit import compiled, inner
from padma_gpu.face import regions
from padma_gpu.face.cpu.runtime import execute
from padma_gpu.features import sift
from padma_gpu.video.crop import crop

_around, _matrix = inner(regions.around), inner(regions.Region.matrix)


@compiled
def look(
    planes: np.ndarray,
    layouts: np.ndarray,
    cuts: np.ndarray,
    black: bool,
    low: float,
    pixels: np.ndarray,
    matrix: np.ndarray,
    program: tuple[np.ndarray, ...],
    rows: np.ndarray,
) -> int:
    """Fill a network's `rows` for some frames, and return how many.

    The first is cropped by `cuts[0]`. Only the mesh may have more: each of its crops is placed by
    the answer before, and noted in `cuts`, for as long as a face is there. `pixels` and `matrix`
    are the places of the `program`'s inputs.
    """
    for n in range(len(rows)):
        if n:
            row = rows[n - 1]
            if not row[0] >= regions.PRESENT:
                return n
            box = np.float64(row[1]), np.float64(row[2]), np.float64(row[3]), np.float64(row[4])
            onward = _matrix(_around(box, np.float64(row[5]), np.float64(row[6])), len(pixels))
            for k in range(6):
                cuts[n, k] = onward[k]
        for k in range(6):
            matrix[k] = cuts[n, k]
        crop(planes[n], layouts[n], cuts[n], black, low, pixels)
        execute(*program, rows[n])
    return len(rows)


@compiled
def describe(
    planes: np.ndarray,
    layouts: np.ndarray,
    matrices: np.ndarray,
    points: np.ndarray,
    cells: np.ndarray,
    taps: np.ndarray,
    face: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """`sift.describe` of the face that each frame's matrix cuts out."""
    for n in range(len(out)):
        crop(planes[n], layouts[n], matrices[n], False, 0.0, face)
        sift.describe(face, points[n], cells, taps, work, out[n])
