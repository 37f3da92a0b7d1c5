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


def _sample(picture: Tensor, points: Tensor) -> Tensor:
    """`picture` at `points` (n, rows, columns, 2), given in the whole portrait's pixels."""
    low, high = torch.tensor(_BOX).reshape(2, 2)
    grid = (points - low) * (2 / (high - low)) - 1
    pictures = picture.expand(len(points), -1, -1, -1)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def _grid(across: Tensor, down: Tensor) -> Tensor:
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)


class Puppet:
    """One synthetic person: a build of face, as small `resting` actions, and their expressions."""

    def __init__(self, resting: dict[str, float], size: tuple[int, int]) -> None:
        self._pixels = _grid(*(torch.arange(_BOX[n], _BOX[n + 2]) + 0.5 for n in range(2)))
        self._resting = self._shift(resting)
        width, height = size
        self._views = [  # for luma, and for chroma at half the size
            _grid(*((torch.arange(0, side, step) + (step - side) / 2) for side in (width, height)))
            * (_SHOWN / min(size))
            for step in (1, 2)
        ]

    def _shift(self, actions: dict[str, float]) -> Tensor:
        shift = torch.zeros_like(self._pixels)
        for action, strength in actions.items():
            for x, y, radius, *move in ACTIONS[action]:
                weight = (
                    (self._pixels - torch.tensor([x, y])).square().sum(-1) / -(2 * radius**2)
                ).exp()
                if action == "drop jaw":  # the upper lip stays, so the line between the lips opens
                    weight *= ((self._pixels[..., 1] - _LIP_LINE) / move[1]).clamp(0, 1)
                shift += weight[..., None] * torch.tensor(move) * strength
        return shift

    def poses(self, actions: dict[str, float]) -> Tensor:
        """The portrait at each level of an expression, from none to full."""
        strengths = torch.linspace(0, 1, LEVELS + 1)[:, None, None, None]
        return _sample(_portrait(), self._pixels - self._resting - strengths * self._shift(actions))

    def picture(self, pose: Tensor, x: float, y: float, roll: float, zoom: float) -> np.ndarray:
        """One of `poses` with the head moved, as a YUV 4:2:0 frame in PyAV's packing."""
        cos, sin = np.cos(roll) / zoom, np.sin(roll) / zoom
        turn = torch.tensor([[cos, -sin], [sin, cos]], dtype=torch.float32)
        centre = torch.tensor([_CENTRE[0] - x, _CENTRE[1] - y], dtype=torch.float32)
        planes = [
            _sample(pose[None, channels], (view @ turn + centre)[None]).flatten()
            for channels, view in zip((slice(1), slice(1, 3)), self._views, strict=True)
        ]
        return torch.cat(planes).round().byte().numpy().reshape(-1, self._views[0].shape[1])
