"""Square regions of a picture, and what a landmark network says of one."""

import math
from typing import NamedTuple

import numpy as np

MARGIN = 1.5
"""A crop's side over the side of the box that it surrounds."""
ROW = 7 + 68 * 3
"""Numbers that a landmark network returns for one crop."""


class Region(NamedTuple):
    """A square in the upright picture: its centre and side in pixels, and its turn in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def matrix(self, size: int) -> tuple[float, ...]:
        """The 2×3 map, row by row, from the pixels of a `size`×`size` crop to the picture's."""
        cos, sin = math.cos(self.angle) * self.side, math.sin(self.angle) * self.side
        x, y = self.x - (cos - sin) / 2, self.y - (sin + cos) / 2
        return cos / size, -sin / size, x, sin / size, cos / size, y

    def distance(self, other: "Region") -> float:
        """How unlike two regions are: the offset in mean sides, plus the log of the size ratio."""
        offset = math.hypot(self.x - other.x, self.y - other.y)
        return 2 * offset / (self.side + other.side) + abs(math.log(self.side / other.side))


class Face(NamedTuple):
    """One answer of a landmark network."""

    confidence: float
    region: Region
    """Where to crop this face in the next frame."""
    landmarks: np.ndarray
    """x, y and z of the 68 points in pixels, flat."""

    @classmethod
    def from_row(cls, row: np.ndarray) -> "Face":
        """Read a network's row: confidence, box (2 corners), eye-to-eye vector, landmarks."""
        confidence, left, top, right, bottom, dx, dy = row[:7].tolist()
        side = max(right - left, bottom - top, 1.0) * MARGIN
        region = Region((left + right) / 2, (top + bottom) / 2, side, math.atan2(dy, dx))
        return cls(confidence, region, row[7:])
