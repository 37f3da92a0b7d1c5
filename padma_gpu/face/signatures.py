"""Signatures: a few numbers that tell the people of one recording apart.

A signature is a linear read-out of two early maps of the mesh, scaled by how much one person's
varies. It sees hair, clothes and background as well as the face, so it does not recognise anyone
on another day. `bench/signatures.py` makes its weights, and docs/people.md is its model card.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from padma_gpu.compute.jit import compiled
from padma_gpu.face.details import span_of
from padma_gpu.face.limits import LIMIT
from padma_gpu.face.readout import affine
from padma_gpu.face.regions import MARGIN, Face

WEIGHTS = Path(__file__).with_name("signature.npz")
_GRIDS = slice(span_of("fine_grid").start, span_of("coarse_grid").stop)
_FINE = span_of("fine_grid").stop - _GRIDS.start
_THUMBNAIL = span_of("thumbnail")

# From one frame to the next at a cut: the least change in both halves of the crop, and in the
# landmarks as a share of the face's width.
_CUT_PIXELS, _CUT_LANDMARKS = 0.02, 0.012
# And in the signature, as a share of its limit, by how well the two crops correlate.
_CORRELATIONS, _CUT_SIGNATURES = (0.85, 0.92, 0.97), (0.85, 1.25, 2.0)


class Projection(NamedTuple):
    centre: np.ndarray
    matrix: np.ndarray

    def __call__(self, grids: np.ndarray) -> np.ndarray:
        rows = (levelled(grids) - self.centre).reshape(-1, len(self.centre))
        projected = affine(rows, self.matrix.T, np.zeros(len(self.matrix)))
        return projected.reshape(*grids.shape[:-1], -1)


def levelled(grids: np.ndarray) -> np.ndarray:
    """The maps' patterns at one contrast, and then their means, which hold the colours.

    Without that, the faces in a dim or hazy picture all look alike.
    """
    rows, (fine, coarse) = grids.shape[:-1], np.split(grids, [_FINE], -1)
    maps = fine.reshape(*rows, 6 * 6, -1), coarse.reshape(*rows, 3 * 3, -1)
    patterns = [(each - each.mean(-2, keepdims=True)).reshape(*rows, -1) for each in maps]
    contrast = patterns[0].std(-1, keepdims=True) + 1e-6
    parts = [each / contrast for each in patterns] + [each.mean(-2) for each in maps]
    return np.concatenate(parts, -1)


@cache
def load_projection() -> Projection:
    with np.load(WEIGHTS) as stored:
        return Projection(stored["centre"], stored["matrix"].astype(np.float32, order="F"))


def grids_of(face: Face) -> np.ndarray:
    assert face.details is not None
    return face.details[_GRIDS]


def signatures(faces: Sequence[Face], frames: int = 1) -> np.ndarray:
    """(signatures, 40): one for every so many frames of one person."""
    grids = np.array([grids_of(face) for face in faces])
    means = [grids[n : n + frames].mean(0) for n in range(0, len(faces), frames)]
    return load_projection()(np.array(means))


def distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between two sets of signatures, at the moments when they are most alike.

    A turned head or a grimace moves a signature as far as another person would. So each of the
    smaller set is paired with its nearest in the other, and the lower quartile is taken.
    """
    few, many = (each.astype(float) for each in sorted((first, second), key=len))
    squares = np.vecdot(few, few)[:, None] + np.vecdot(many, many) - 2 * few @ many.T
    nearest = np.sort(squares.min(1))
    return math.sqrt(max(nearest[len(nearest) // 4], 0))


def is_cut(before: Face, after: Face) -> bool:
    """Whether the face may have given way to another between two frames.

    A mask or a hand leaves half of the crop as it was, a lamp leaves the landmarks, and a new
    background leaves the middle.
    """
    if before.details is None or after.details is None:
        return False
    thumbnails = before.details[_THUMBNAIL], after.details[_THUMBNAIL]
    if _lesser_change(*thumbnails) < _CUT_PIXELS:
        return False
    side, moved = after.region.side, (after.landmarks - before.landmarks).reshape(68, 3)[:, :2]
    if np.linalg.norm(moved, axis=1).mean() < _CUT_LANDMARKS * side / MARGIN:
        return False
    crops = np.reshape(thumbnails, (2, 24, 24, 3))
    if _correlation(crops[:, 6:18, 6:18]) > _CORRELATIONS[-1]:
        return False
    needed = np.interp(_correlation(crops), _CORRELATIONS, _CUT_SIGNATURES)
    return bool(np.linalg.norm(np.subtract(*signatures([before, after]))) > needed * LIMIT)


@partial(compiled, nogil=False, fastmath={"reassoc"})  # over before another thread could begin
def _lesser_change(first: np.ndarray, second: np.ndarray) -> float:
    """The mean change in the half that changes less. It is asked of every frame."""
    half, upper, lower = len(first) // 2, 0.0, 0.0
    for n in range(half):
        upper += abs(first[n] - second[n])
        lower += abs(first[half + n] - second[half + n])
    return min(upper, lower) / half


def _correlation(pair: np.ndarray) -> float:
    with np.errstate(invalid="ignore"):  # a blank crop correlates with nothing
        return float(np.nan_to_num(np.corrcoef(pair.reshape(2, -1))[0, 1]))
