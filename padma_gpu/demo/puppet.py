"""A synthetic face: matplotlib's public-domain portrait of Grace Hopper, warped."""

from functools import cache

import numpy as np
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image
from torch import Tensor
from torch.nn import functional

LEVELS = 16
"""Steps from neutral to a full expression."""
_BOX = (0, 40, 512, 440)  # the part of the portrait that is used
_CENTRE, _SHOWN = (264, 225), 380  # the point at a picture's centre, and the pixels across it
_LIP_LINE = 278

# Each action moves a few soft patches: x, y, radius, and the move across and down, in the
# portrait's pixels.
ACTIONS = {
    "smile": [(231, 281, 20, -9, -11), (303, 277, 20, 9, -11)],
    "frown": [(231, 281, 18, -1, 12), (303, 277, 18, 1, 12)],
    "pucker": [(231, 281, 22, 12, 0), (303, 277, 22, -12, 0)],
    "stretch": [(231, 281, 20, -12, 3), (303, 277, 20, 12, 3)],
    "sneer": [(266, 266, 18, 0, -9)],
    "raise brows": [(207, 163, 20, 0, -13), (320, 157, 20, 0, -13)],
    "raise inner brows": [(245, 167, 15, 1, -11), (285, 162, 15, -1, -11)],
    "lower brows": [(238, 168, 18, 7, 8), (292, 163, 18, -7, 8)],
    "drop jaw": [(268, 310, 42, 0, 17)],
}


@cache
def _portrait() -> Tensor:
    """(1, 3, height, width): luma and chroma in video's limited range."""
    with Image.open(str(get_sample_data("grace_hopper.jpg", asfileobj=False))) as image:
        planes = np.asarray(image.crop(_BOX).convert("YCbCr")) * (219 / 255, 224 / 255, 224 / 255)
    return torch.tensor(planes + np.array([16, 15.56, 15.56])).float().permute(2, 0, 1)[None]


def _normalised(points: np.ndarray) -> np.ndarray:
    """From the whole portrait's pixels to `grid_sample`'s -1..1 over the part that is used."""
    low, high = np.reshape(_BOX, (2, 2))
    return ((points - low) * (2 / (high - low)) - 1).astype(np.float32)


def _sample(picture: Tensor, grid: np.ndarray) -> Tensor:
    pictures, points = picture.expand(len(grid), -1, -1, -1), torch.from_numpy(grid)
    return functional.grid_sample(pictures, points, padding_mode="border", align_corners=False)


class Puppet:
    """One synthetic person: a build of face, as small `resting` actions, and their expressions."""

    def __init__(self, resting: dict[str, float], size: tuple[int, int]) -> None:
        axes = (np.arange(_BOX[n], _BOX[n + 2]) + 0.5 for n in range(2))
        self._size, self._pixels = size, np.stack(np.meshgrid(*axes), -1)
        self._resting = self._pixels - self._shift(resting)

    def _shift(self, actions: dict[str, float]) -> np.ndarray:
        shift = np.zeros_like(self._pixels)
        for action, strength in actions.items():
            for x, y, radius, *move in ACTIONS[action]:
                weight = np.exp(np.square(self._pixels - (x, y)).sum(-1) / -(2 * radius**2))
                if action == "drop jaw":  # the upper lip stays, so the line between the lips opens
                    weight *= ((self._pixels[..., 1] - _LIP_LINE) / move[1]).clip(0, 1)
                shift += weight[..., None] * move * strength
        return shift

    def poses(self, actions: dict[str, float]) -> Tensor:
        """The portrait at each level of an expression, from none to full."""
        strengths = np.linspace(0, 1, LEVELS + 1)[:, None, None, None]
        return _sample(_portrait(), _normalised(self._resting - strengths * self._shift(actions)))

    def picture(self, pose: Tensor, x: float, y: float, roll: float, zoom: float) -> np.ndarray:
        """One of `poses` with the head moved, as a YUV 4:2:0 frame in PyAV's packing."""
        cos, sin = np.array([np.cos(roll), np.sin(roll)]) * _SHOWN / min(self._size) / zoom
        centre, planes = np.subtract(_CENTRE, (x, y)), []
        for channels, step in ((slice(1), 1), (slice(1, 3), 2)):
            across, down = (np.arange(0, n, step)[:, None] + (step - n) / 2 for n in self._size)
            line = _normalised(centre + across * (cos, -sin))
            rows = _normalised(down * (sin, cos)) - _normalised(np.zeros(2))
            grid = (rows.view(np.complex64) + line.view(np.complex64).T).view(np.float32)
            planes.append(_sample(pose[None, channels], grid.reshape(1, len(down), -1, 2)).numpy())
        return (np.concatenate(planes, None) + 0.5).astype(np.uint8).reshape(-1, self._size[0])
