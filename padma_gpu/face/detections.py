"""From a detector's maps to the regions where faces may be."""

import cmath
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from padma_gpu.face.regions import MARGIN, Region

_THRESHOLDS = {"near": 0.5, "far": 0.6}
_OVERLAP = 0.3
MAX_FACES = 32
"""Faces past this many in one picture are ignored, the least certain first."""


class Detection(NamedTuple):
    region: Region
    score: float


@cache
def _anchors(detector: str) -> np.ndarray:
    """The anchors' centres as shares of the input's side, in the order of the detector's maps."""

    def grid(cells: int) -> np.ndarray:
        return (np.indices((cells, cells))[::-1].transpose(1, 2, 0) + 0.5) / cells

    if detector == "near":
        return np.concatenate([grid(n).reshape(-1, 2).repeat(k, 0) for n, k in ((16, 2), (8, 6))])
    return grid(48).reshape(24, 2, 24, 2, 2).transpose(0, 2, 1, 3, 4).reshape(-1, 2)


def detections(
    detector: str, maps: Sequence[np.ndarray], window: Region, size: int
) -> list[Detection]:
    """Decode one picture's `maps`, each (rows, columns, channels), into crops for the landmarker.

    `window` is the part of the picture that the detector saw, at `size` pixels. Boxes that overlap
    are averaged, weighted by their scores.
    """
    logits = np.concatenate([part.ravel() for part in maps[::2]])
    threshold = _THRESHOLDS[detector]
    kept = np.flatnonzero(logits > math.log(threshold / (1 - threshold)))
    if not len(kept):
        return []
    kept = kept[np.argsort(-logits[kept], kind="stable")]
    scores = 1 / (1 + np.exp(-logits[kept].astype(np.float64)))
    # Each row: the box's centre, its size, and the two eyes.
    boxes = np.concatenate([part.reshape(-1, 16) for part in maps[1::2]])[kept, :8] / np.float64(
        size
    )
    boxes[:, :2] += _anchors(detector)[kept]
    found: list[Detection] = []
    while len(boxes) and len(found) < MAX_FACES:
        low, high = boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(1)
        areas = boxes[:, 2:4].prod(1)
        alike = shared > _OVERLAP * (areas + areas[0] - shared)
        alike[0] = True
        mean = scores[alike] @ boxes[alike] / scores[alike].sum() * window.side
        x, y, width, height, right_x, right_y, left_x, left_y = mean.tolist()
        centre = complex(x - window.side / 2, y - window.side / 2) * cmath.rect(1, window.angle)
        angle = window.angle + math.atan2(left_y - right_y, left_x - right_x)
        side = max(width, height, 1.0) * MARGIN
        region = Region(window.x + centre.real, window.y + centre.imag, side, angle)
        found.append(Detection(region, float(scores[0])))
        boxes, scores = boxes[~alike], scores[~alike]
    return found
