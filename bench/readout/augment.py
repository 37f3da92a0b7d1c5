"""Other faces, lights and cameras, made from one picture of a face.

Nothing here needs to keep the expression, since the teacher labels what comes out. Places are in
units that run from -1 to 1 across the face's crop.
"""

import io
from typing import NamedTuple

import kornia
import numpy as np
import torch
from PIL import Image

SIZE = 256
SURROUND = 1.25
"""The side of a stored picture over the side of the crop at its centre."""
_STEPS = torch.linspace(-1, 1, SIZE)


class Move(NamedTuple):
    """A patch of skin on each side of the face, which can be pushed about."""

    vertices: tuple[int, int]
    """At its centre, on the person's right and left."""
    width: float
    height: float
    outwards: float
    """The standard deviation of its travel."""
    down: float


_MOVES = {
    "inner brow": Move((107, 336), 0.11, 0.08, 0.015, 0.03),
    "outer brow": Move((63, 293), 0.11, 0.07, 0.008, 0.025),
    "whole brow": Move((105, 334), 0.2, 0.08, 0.005, 0.025),
    "upper lid": Move((159, 386), 0.07, 0.03, 0.0, 0.012),
    "lower lid": Move((145, 374), 0.07, 0.03, 0.0, 0.008),
    "iris": Move((468, 473), 0.04, 0.04, 0.008, 0.004),
    "eye": Move((468, 473), 0.15, 0.12, 0.012, 0.012),
    "lip corner": Move((61, 291), 0.09, 0.09, 0.025, 0.025),
    "upper lip": Move((37, 267), 0.1, 0.05, 0.005, 0.01),
    "lower lip": Move((84, 314), 0.1, 0.05, 0.005, 0.012),
    "mouth": Move((78, 308), 0.2, 0.15, 0.015, 0.015),
    "nostril": Move((98, 327), 0.1, 0.1, 0.015, 0.012),
    "chin": Move((176, 400), 0.25, 0.18, 0.02, 0.025),
    "jaw": Move((172, 397), 0.2, 0.25, 0.03, 0.015),
    "temple": Move((162, 389), 0.2, 0.25, 0.02, 0.015),
    "forehead": Move((109, 338), 0.3, 0.15, 0.01, 0.02),
}
_NOSE = 4


class _Spot(NamedTuple):
    centre: np.ndarray
    width: float
    height: float
    amount: tuple[float, ...]


def _field(spots):
    """The sum of Gaussian spots, (SIZE, SIZE, the length of an amount)."""
    centre, width, height, amount = (
        torch.tensor(np.array(each), dtype=torch.float32) for each in zip(*spots, strict=True)
    )
    across = torch.exp(-0.5 * ((_STEPS - centre[:, :1]) / width[:, None]).square().clamp(max=40))
    down = torch.exp(-0.5 * ((_STEPS - centre[:, 1:]) / height[:, None]).square().clamp(max=40))
    return torch.tensordot(down.T, across[..., None] * amount[:, None], 1)


def _pushes(points, random):
    """Changes of expression and of build, mostly alike on both sides, and a turn of the head."""
    spots, strength = [], random.uniform(0, 1.3)
    for move in _MOVES.values():
        outwards, down = strength * random.normal(0, (move.outwards, move.down))
        for vertex, side in zip(move.vertices, (-1, 1), strict=True):
            gain = random.normal(1, 0.35)
            push = side * outwards * gain, down * gain
            spots.append(_Spot(points[vertex], move.width, move.height, push))
    turn = random.normal(0, (0.06, 0.045))
    spots.append(_Spot(points[_NOSE], 0.4, 0.5, tuple(turn)))
    spots.append(_Spot(points[_NOSE], 0.1, 0.14, tuple(turn / 2)))
    return _field(spots)


def _shaded(picture, points, random):
    """With shadows, fainter or darker brows, a dark chin, and sometimes the rims of glasses."""
    spots = [
        _Spot(random.uniform(-0.8, 0.8, 2), *random.uniform(0.15, 0.8, 2), (random.normal(0, 0.3),))
        for _ in range(4)
    ]
    for name in ("whole brow", "eye", "chin", "upper lip"):
        move, amount = _MOVES[name], (random.normal(-0.03, 0.18),)
        spots += [_Spot(points[n], move.width, move.height, amount) for n in move.vertices]
    picture = picture * _field(spots)[..., 0].exp()
    if random.random() < 0.15:
        width, height = random.uniform(0.17, 0.23), random.uniform(0.1, 0.17)
        thickness, grey, drop = random.uniform((0.03, 0, 0), (0.12, 0.5, 0.04))
        for x, y in points[list(_MOVES["eye"].vertices)]:
            reach = ((_STEPS - x) / width) ** 4 + ((_STEPS[:, None] - y - drop) / height) ** 4
            rim = (1.5 - (reach.sqrt().sqrt() - 1).abs() / thickness).clamp(0, 1)
            picture = picture + rim * (grey - picture)
    return picture.clamp(0, 1)


def _warped(picture, points, random):
    """The crop of a picture (3, side, side), pushed about, framed a little off, maybe mirrored."""
    scale, stretch, angle, shear = random.normal(0, (0.04, 0.09, 0.035, 0.02))
    linear = np.exp(scale) * np.array([[np.exp(stretch - 0.04), angle + shear], [-angle, 1]])
    shift = random.normal(0, 0.025, 2)
    points = (points - shift) @ np.linalg.inv(linear).T
    matrix = torch.tensor(np.column_stack([linear, shift]) / SURROUND, dtype=torch.float32)
    pushes = _pushes(points, random)
    across, down = _STEPS - pushes[..., 0], _STEPS[:, None] - pushes[..., 1]
    x, y = (row[0] * across + row[1] * down + row[2] for row in matrix)
    crop = kornia.geometry.remap(
        picture[None], x[None], y[None], "bilinear", "border", False, normalized_coordinates=True
    )
    crop = _shaded(crop, points, random)
    return kornia.geometry.hflip(crop) if random.random() < 0.5 else crop


def _filmed(crop, random):
    """As a worse camera would have it: small, blurred, discoloured, noisy and compressed."""
    side = min(SIZE, round(np.exp(random.uniform(np.log(64), np.log(330)))))
    crop = torch.nn.functional.interpolate(crop, side, mode="bilinear", antialias=True)
    if random.random() < 0.35:
        crop = kornia.filters.gaussian_blur2d(crop, 5, tuple(random.uniform(0.3, 1.3, 2).tolist()))
    grey = kornia.color.rgb_to_grayscale(crop)
    crop = grey + (crop - grey) * (0 if random.random() < 0.06 else random.uniform(0.5, 1.4))
    tint = torch.tensor(random.lognormal(0, 0.07, (3, 1, 1)), dtype=torch.float32)
    gamma, gain = random.lognormal(0, 0.3), random.uniform(0.6, 1.25)
    crop = kornia.enhance.adjust_gamma((crop * tint).clamp(0, 1), gamma, gain)
    crop = crop + random.uniform(0, 0.15) * (0.5 - crop)
    if random.random() < 0.4:
        noise = random.standard_normal((side, side), np.float32) * random.uniform(0, 0.03)
        crop = crop + torch.from_numpy(noise)
    pixels = (255 * crop[0].clamp(0, 1)).round().byte().permute(1, 2, 0).contiguous().numpy()
    if random.random() < 0.3:
        return pixels
    Image.fromarray(pixels).save(
        stored := io.BytesIO(), "jpeg", quality=int(random.uniform(20, 90))
    )
    return np.asarray(Image.open(stored))


def varied(picture, points, random):
    """Another crop, as RGB bytes of any size, from a stored picture and its vertices (478, 2)."""
    tensor = torch.from_numpy(picture).permute(2, 0, 1) / 255
    return _filmed(_warped(tensor, points, random), random)
