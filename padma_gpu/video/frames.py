"""Decoded frames, and the interface of whatever decodes them.

A frame stays as the decoder made it: three planes of bytes. Its layout says how to reach them from
the upright, square-pixel picture, so rotation and colour conversion cost nothing until a crop is
cut, and then only for the crop.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from padma_gpu.errors import InputError

MIN_SIDE, MAX_SIDE = 16, 16384
"""Limits on a picture's sides, in pixels."""
UPRIGHT = np.eye(2)
Pixel = tuple[float, float]
"""A stored pixel's width and height on display."""
SQUARE = (1.0, 1.0)
RGB = np.eye(3, 4) / 255
"""The colour matrix of planes that are already red, green and blue."""


class Frame(NamedTuple):
    time: float
    """Seconds from the first frame."""
    planes: tuple[int, ...]
    """For each of three planes: its address, bytes to the next row, width and height."""
    layout: np.ndarray
    """18 floats: the 2×3 map from the upright picture to the first plane, and the 3×4 map from
    the planes' values to RGB in 0..1."""
    owner: object
    """Keeps the planes' memory alive."""

    @property
    def nbytes(self) -> int:
        return sum(abs(self.planes[n + 1]) * self.planes[n + 3] for n in (0, 4, 8))


def planes_and_layouts(frames: list[Frame]) -> tuple[np.ndarray, np.ndarray]:
    planes = np.array([frame.planes for frame in frames], np.int64)
    return planes, np.array([frame.layout for frame in frames], np.float32)


@dataclass
class Recording:
    """Frames in order. The fields are final once `frames` is exhausted."""

    name: str
    width: int = 0
    height: int = 0
    """The size of the upright picture, known from the first frame on."""
    expected: int = 0
    """How many frames the header suggests. Good for a progress bar, and nothing else."""
    damage: str = ""
    """Why some frames may be missing."""

    def frames(self) -> Iterator[Frame]:
        raise NotImplementedError

    def check_size(self, width: int, height: int) -> None:
        if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
            raise InputError(
                f"{self.name}: the picture is {width}×{height}; "
                f"each side must be {MIN_SIDE} to {MAX_SIDE} pixels"
            )

    def layout(
        self,
        width: int,
        height: int,
        colour: np.ndarray,
        turn: np.ndarray = UPRIGHT,
        pixel: Pixel = SQUARE,
    ) -> np.ndarray:
        """The layout of frames stored at `width`×`height`, which `turn` (2×2) sets upright.

        The first call fixes the picture's size. Frames of another size are fitted into it.
        """
        self.check_size(width, height)
        forward = turn @ np.diag(pixel)
        shown = np.abs(forward) @ (width, height)
        if not self.width:
            self.width, self.height = (round(side) for side in shown)
        else:
            forward = forward * min(self.width / shown[0], self.height / shown[1])
        back = np.linalg.inv(forward)
        centre = np.array([self.width - 1, self.height - 1]) / 2
        shift = np.array([width - 1, height - 1]) / 2 - back @ centre
        return np.append(np.column_stack([back, shift]), colour).astype(np.float32)

    def rgb_frame(self, time: float, picture: np.ndarray, pixel: Pixel = SQUARE) -> Frame:
        """A frame of `picture`, (height, width, 3) bytes."""
        height, width, _ = picture.shape
        layout = self.layout(width, height, RGB, UPRIGHT, pixel)
        planar = np.ascontiguousarray(picture.transpose(2, 0, 1))
        planes = tuple(n for plane in planar for n in (plane.ctypes.data, width, width, height))
        return Frame(time, planes, layout, planar)


def yuv_colour(red: float, blue: float, full_range: bool) -> np.ndarray:
    """The 3×4 colour matrix of a standard whose luma weighs red and blue so."""
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = [luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)]
    matrix = np.linalg.inv(to_yuv) / (255 if full_range else (219, 224, 224))
    return np.column_stack([matrix, -matrix @ (0 if full_range else 16, 128, 128)])
