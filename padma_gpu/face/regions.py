"""Square regions of a picture, and what a landmark network says of one."""

import math
from typing import NamedTuple

import numpy as np

MARGIN = 1.5
"""A crop's side over the side of the box that it surrounds."""
SAME, NEARBY = 0.5, 1.0
"""The distances within which two regions, a moment apart, are one face, and one place."""
PRESENT = 0.5
"""The confidence from which a crop holds a face."""
_DETAILS = 7 + 68 * 3  # where they begin in a row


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

    def snapped_matrix(self, size: int) -> tuple[float, ...]:
        """As `matrix`, but for the unturned box of whole pixels that face-alignment would cut."""
        x, y = self.x - self.side / 2, self.y - self.side / 2
        left, top = int(x + self.side / size), int(y + self.side / size)
        across, down = (int(x + self.side) - left) / size, (int(y + self.side) - top) / size
        return across, 0.0, left + (across - 1) / 2, 0.0, down, top + (down - 1) / 2

    def distance(self, other: "Region") -> float:
        """How unlike two regions are: the offset in mean sides, plus the log of the size ratio."""
        offset = math.hypot(self.x - other.x, self.y - other.y)
        return 2 * offset / (self.side + other.side) + abs(math.log(self.side / other.side))


def around(box: tuple[float, float, float, float], dx: float, dy: float) -> Region:
    """The mesh's crop, for a face's box and the line from eye to eye."""
    left, top, right, bottom = box
    side = max(right - left, bottom - top, 1.0) * MARGIN
    return Region((left + right) / 2, (top + bottom) / 2, side, math.atan2(dy, dx))


def fan_region(left: float, top: float, right: float, bottom: float) -> Region:
    """The crop that FAN was trained on, for a face's box."""
    width, height = right - left, bottom - top
    return Region(left + width / 2, top + 0.38 * height, (width + height) * 200 / 195)


class Face(NamedTuple):
    """One answer of a landmark network."""

    confidence: float
    region: Region
    """Where to crop this face in the next frame."""
    landmarks: np.ndarray
    """x, y and z of the 68 points in pixels, flat."""
    box: tuple[float, float, float, float]
    """Left, top, right and bottom."""
    details: np.ndarray | None = None
    """The rest of the row: from the mesh, its `details.Details`."""

    @classmethod
    def from_row(cls, row: np.ndarray) -> "Face":
        """Read a row: confidence, box (2 corners), eye-to-eye vector, landmarks, details."""
        confidence, left, top, right, bottom, dx, dy = row[:7].tolist()
        box = left, top, right, bottom
        landmarks, details = row[7:_DETAILS], row[_DETAILS:]
        return cls(confidence, around(box, dx, dy), landmarks, box, details)
