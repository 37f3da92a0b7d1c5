"""Synthetic ways of spoiling a picture of a face, each by a stated amount.

Each takes RGB bytes, the face's 68 points in pixels, the amount, and a random generator.
"""

import numpy as np
from PIL import Image, ImageFilter
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

_GRAIN = 1.5  # the standard deviation of a camera's noise, in levels of 255


def _eye_span(points):
    return float(np.linalg.norm(points[45] - points[36]))


def smaller(picture, points, span, random):
    """With `span` pixels between the eyes' outer corners."""
    scale = span / _eye_span(points)
    size = [round(scale * side) for side in picture.shape[1::-1]]
    small = Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS)
    return np.asarray(small)


def darker(picture, points, gain, random):
    """With `gain` times the light, and the camera's noise unchanged."""
    grain = _GRAIN * random.standard_normal((*picture.shape[:2], 1), np.float32)
    return (gain * picture + grain).round().clip(0, 255).astype(np.uint8)


def blurred(picture, points, width, random):
    """By a Gaussian whose standard deviation is `width` eye spans."""
    blur = ImageFilter.GaussianBlur(width * _eye_span(points))
    return np.asarray(Image.fromarray(picture).filter(blur))


def cut_below(picture, points, depth, random):
    """The picture ends `depth` eye spans above the bottom of the lips."""
    return picture[: round(points[48:, 1].max() - depth * _eye_span(points))]


def cut_beside(picture, points, depth, random):
    """The picture ends `depth` eye spans inside the end of a brow."""
    return picture[:, : round(points[17:, 0].max() - depth * _eye_span(points))]


def _turned(picture, points, rotation):
    """The picture is draped over the face's points, turned, and drawn from back to front."""
    span, centre = _eye_span(points), points.mean(0)
    height, width = picture.shape[:2]
    surface = RBFInterpolator(points[:, :2], points[:, 2], smoothing=span)
    across, down = (np.linspace(-1.3 * span, 1.3 * span, 40) + each for each in centre[:2])
    coarse = surface(np.stack(np.meshgrid(across, down), -1).reshape(-1, 2)).reshape(40, 40)
    fine = round(6 * span)
    depth = Image.fromarray(coarse.astype(np.float32)).resize(
        (fine, fine), Image.Resampling.BICUBIC
    )
    x, y = np.meshgrid(*(np.linspace(each[0], each[-1], fine) for each in (across, down)))
    colours = picture[
        y.round().astype(int).clip(0, height - 1), x.round().astype(int).clip(0, width - 1)
    ]
    solid = np.stack([x, y, np.minimum(depth, points[:, 2].max() + 0.2 * span)], -1).reshape(-1, 3)
    solid = (solid - centre) @ rotation.as_matrix().T + centre
    order = np.argsort(-solid[:, 2])
    x, y = solid[order, :2].round().astype(int).clip(0, (width - 1, height - 1)).T
    result = np.full_like(picture, 128)
    result[y, x] = colours.reshape(-1, 3)[order]
    return result


def turned_aside(picture, points, degrees, random):
    return _turned(picture, points, Rotation.from_euler("y", degrees, degrees=True))


def turned_down(picture, points, degrees, random):
    return _turned(picture, points, Rotation.from_euler("x", degrees, degrees=True))
