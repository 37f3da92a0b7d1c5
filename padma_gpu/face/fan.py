"""face-alignment's 3D FAN and depth networks, with everything around them batched."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from padma_gpu.errors import SetupError
from padma_gpu.face.layers import transform
from padma_gpu.face.weights import models_folder
from padma_gpu.features.alignment import MIRROR

WEIGHTS = ("3DFAN-4", "depth")
_CELLS, _SIZE = 64, 256  # the sides of a heat map and of the crop
_RADIUS, _SIGMA = 6, 3.25  # of the spots that tell the depth network where the points are


class Fan(nn.Module):
    """Face crops → landmarks, with the arguments and result of `mesh.FaceMesh` but at 256×256.

    The numbers are face-alignment's own with its defaults: heat maps are summed with those of the
    mirror image, and x and y are whole pixels.
    """

    mirror: Tensor

    def __init__(self, heat_maps: nn.Module, depth: nn.Module) -> None:
        super().__init__()
        self.heat_maps, self.depth = heat_maps, depth
        self.register_buffer("mirror", torch.tensor(MIRROR), persistent=False)

    def halve(self) -> torch.dtype:
        """FAN stays in single precision: half precision is untried with the trained weights."""
        return torch.float32

    def forward(self, pixels: Tensor, crops: Tensor) -> tuple[Tensor]:
        plain, mirrored = self.heat_maps(torch.cat([pixels, pixels.flip(3)]))[-1].chunk(2)
        points, peaks = _peaks(plain + mirrored.flip(3)[:, self.mirror])
        depth = self.depth(torch.cat([pixels, _spots(points)], 1)) * crops[:, :1, 0]
        points = transform(points, crops).trunc()
        low, high = points.aminmax(dim=1)
        landmarks = torch.cat([points, depth[..., None]], -1).flatten(1)
        score = peaks.mean(1, keepdim=True) / 2
        return (torch.cat([score, low, high, points[:, 45] - points[:, 36], landmarks], 1),)


def _peaks(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Each map's peak in crop pixels, moved a quarter cell towards its higher neighbours."""
    flat = maps.flatten(2)
    heights, at = flat.max(2, keepdim=True)
    cell = torch.cat([at % _CELLS, at // _CELLS], 2)
    interior = ((cell > 0) & (cell < _CELLS - 1)).all(2, keepdim=True)
    step = torch.cat([interior.long(), interior * _CELLS], 2)
    slope = flat.gather(2, at + step) - flat.gather(2, at - step)
    return (cell + 0.5 + slope.sign() / 4) * (_SIZE / _CELLS), heights[..., 0]


def _spots(points: Tensor) -> Tensor:
    """A Gaussian spot at each point, (batch, 68, 256, 256), as face-alignment draws them."""
    pixel = torch.arange(1, _SIZE + 1, device=points.device)
    first = points.floor()[..., None] - _RADIUS
    # Where the top or left edge cuts a spot, it moves the spot by up to two pixels; so do we.
    offset = pixel - first.clamp(min=1) + (-first).clamp(min=1) - 1 - _RADIUS
    inside = (pixel >= first) & (pixel <= first + 2 * _RADIUS)
    profile = torch.exp(-(offset**2) / (2 * _SIGMA**2)) * inside
    return profile[:, :, 1, :, None] * profile[:, :, 0, None, :]


def load_fan() -> Fan:
    """FAN with the weights in the models folder, or else those that face-alignment fetches."""
    from face_alignment.models import FAN, ResNetDepth

    heat_maps, depth = FAN(4), ResNetDepth()
    for network, name in zip((heat_maps, depth), WEIGHTS, strict=True):
        _load(network, name)
    return Fan(heat_maps, depth)


def weights_file(name: str) -> Path:
    from face_alignment.api import models_urls
    from face_alignment.utils import load_file_from_url

    url = models_urls[name]
    supplied = models_folder() / url.rpartition("/")[2]
    if supplied.is_file():
        return supplied
    try:
        return Path(load_file_from_url(url, check_hash=True))
    except (OSError, RuntimeError) as error:
        raise SetupError(
            f"FAN's weights could not be fetched ({error}). Download {url} into {models_folder()}."
        ) from error


def _load(network: nn.Module, name: str) -> None:
    path = weights_file(name)
    try:
        stored: Any = torch.load(path, map_location="cpu", weights_only=True)
        state = stored.get("state_dict", stored)
        network.load_state_dict({key.removeprefix("module."): state[key] for key in state})
    except Exception as error:  # unpickling fails in many ways
        raise SetupError(f"{path}: damaged, or not FAN's weights ({error})") from error
