"""A canvas as another camera would have filmed it, ready for the mesh."""

import io
from typing import NamedTuple

import kornia
import numpy as np
import torch
from canvas import SURROUND
from PIL import Image
from torch.nn.functional import interpolate

from padma_gpu.face.requests import INPUTS

CROP = INPUTS["mesh"].size


class Camera(NamedTuple):
    format: str
    qualities: tuple[int, int]
    raw: float
    """The share of its pictures that are not compressed."""
    dim: float
    """And that are taken in a dim room."""


PHOTOGRAPHS = Camera("jpeg", (20, 95), raw=0.35, dim=0.1)
CALLS = Camera("webp", (0, 60), raw=0.1, dim=0.2)
"""WebP is a video codec's key frame, and smears detail as video does."""


class Filmed(NamedTuple):
    crop: np.ndarray
    """(192, 192, 3) from 0 to 1."""
    blur: float
    """The standard deviation of all the blur that was added, in the crop's pixels."""


def _framed(picture, nose, side, random):
    """The crop, a little off and maybe mirrored, with the head turned by pushing at its middle."""
    steps = (torch.arange(side) + 0.5) * (2 / side) - 1
    scale, stretch, angle, shear = random.normal(0, (0.06, 0.08, 0.06, 0.03))
    linear = np.exp(scale) * np.array([[np.exp(stretch), angle + shear], [-angle, 1]])
    linear[:, 0] *= random.choice([-1, 1])
    matrix = np.column_stack([linear, random.normal(0, 0.035, 2)]).tolist()
    x, y = (row[0] * steps + row[1] * steps[:, None] + row[2] for row in matrix)
    middle = torch.exp(-(((x - nose[0]) / 0.55) ** 2) - ((y - nose[1] - 0.1) / 0.8) ** 2)
    across, down = random.normal(0, (0.13, 0.07)).tolist()
    x, y = ((x + across * middle) / SURROUND)[None], ((y + down * middle) / SURROUND)[None]
    return kornia.geometry.remap(picture, x, y, "bilinear", "border", False, True)


def _blurred(crop, random):
    """Out of focus or moving. Also returns the standard deviation in the mesh's pixels."""
    chance, per_pixel = random.random(), CROP / crop.shape[-1]
    if chance > 0.33:
        return crop, 0.0
    blur = random.uniform(2, 9) if chance < 0.08 else random.uniform(0.5, 2.5)
    if random.random() < 0.3:
        length = 2 * max(1, round(1.7 * blur / per_pixel)) + 1
        crop = kornia.filters.motion_blur(crop, length, random.uniform(0, 180), 0.0, "replicate")
        return crop, 0.7 * length * per_pixel / 12**0.5  # it is sharp across the motion
    sigma = blur / per_pixel
    length = 2 * int(np.ceil(2.5 * sigma)) + 1
    return kornia.filters.gaussian_blur2d(crop, length, (sigma, sigma), "replicate"), blur


def _exposed(crop, camera, random):
    grey = kornia.color.rgb_to_grayscale(crop)
    crop = grey + (crop - grey) * (0 if random.random() < 0.08 else random.uniform(0.4, 1.4))
    tint = torch.tensor(random.lognormal(0, 0.06, (3, 1, 1)), dtype=torch.float32)
    gamma, gain = random.lognormal(0, 0.3), random.uniform(0.55, 1.35)
    crop = kornia.enhance.adjust_gamma((crop * tint).clamp(1e-4, 1), gamma, gain)
    crop = crop + random.uniform(0, 0.55) ** 2 * (random.uniform(0.3, 0.8) - crop)
    grain = random.uniform(0, 0.03) if random.random() < 0.4 else 0
    if random.random() < camera.dim:
        crop, grain = crop * np.exp(random.uniform(np.log(0.06), np.log(0.5))), grain / 3
    if grain:
        crop = crop + grain * torch.from_numpy(random.standard_normal(crop.shape[2:], np.float32))
    return crop


def _stored(crop, camera, random):
    pixels = (255 * crop[0].clamp(0, 1)).round().byte().permute(1, 2, 0).contiguous().numpy()
    if random.random() < camera.raw:
        return pixels
    quality = int(random.uniform(*camera.qualities if pixels.mean() > 50 else (75, 95)))
    Image.fromarray(pixels).save(file := io.BytesIO(), camera.format, quality=quality, method=0)
    return np.array(Image.open(file))


def filmed(canvas, camera):
    random, side = canvas.random, round(canvas.side / SURROUND)
    shadows = np.exp(random.uniform(0, 0.3) * canvas.noise(*random.uniform(0.4, 1.2, 2)))
    picture = torch.from_numpy(canvas.pixels * shadows[..., None]).float().permute(2, 0, 1)[None]
    crop, blur = _blurred(_framed(picture, canvas.points[30].tolist(), side, random), random)
    pixels = torch.from_numpy(_stored(_exposed(crop, camera, random), camera, random))
    crop = interpolate(pixels.permute(2, 0, 1)[None] / 255, CROP, mode="bilinear")
    return Filmed(crop[0].permute(1, 2, 0).numpy(), blur)
