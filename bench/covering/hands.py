"""Hands: a jointed synthetic one in any pose, and real ones cut from the clips of signing."""

import numba
import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

# In centimetres, with the wrist at the origin, the fingers along y and the palm facing z.
_KNUCKLES = [(-2.8, 9.0), (-0.9, 9.4), (1.0, 9.0), (2.7, 8.2)]
_FINGERS = [(4.2, 2.5, 2.0), (4.6, 2.9, 2.1), (4.3, 2.7, 2.1), (3.4, 2.0, 1.8)]
_TONES = np.array([(0.2, 0.12, 0.09), (0.5, 0.33, 0.23), (0.78, 0.57, 0.45), (0.93, 0.76, 0.68)])


def _digit(start, lengths, bends, splay, radius):
    bones, angle = [], 0
    for length, bend in zip(lengths, bends, strict=True):
        angle += bend
        step = np.sin(splay) * np.cos(angle), np.cos(splay) * np.cos(angle), np.sin(angle)
        end = start + length * np.array(step)
        bones.append([(*start, radius), (*end, 0.91 * radius)])
        start, radius = end, 0.91 * radius
    return bones


def _bones(random, curl):
    """(bones, 2 ends, x y z and radius). The first is the forearm."""
    bones, spread = [[(0, -25, 0, 4), (0, -1, 0, 2.6)]], random.uniform(-0.04, 0.12)
    for n, ((x, y), lengths) in enumerate(zip(_KNUCKLES, _FINGERS, strict=True)):
        bones.append([(x / 2, 1, 0, 1.9), (x, y, 0, 1.25)])
        bent = random.random() if random.random() < 0.25 else curl + random.normal(0, 0.05)
        bends = bent * np.array([random.uniform(0.9, 1.5), 1.7, 1.0])
        bones += _digit(np.array([x, y, 0]), lengths, bends, spread * (n - 1.5), 1.05)
    bends = random.uniform(0, (1.0, 0.5, 0.5))
    bones += _digit(
        np.array([-1.8, 1.5, 0.5]), (4.5, 3.3, 2.7), bends, random.uniform(-0.9, 0), 1.4
    )
    return np.array(bones)


@numba.njit(cache=True)
def _surface(bones, side):
    """The height of the nearest bone at each pixel, and how much of the pixel is filled."""
    height, filled = np.full((side, side), -1e4, np.float32), np.zeros((side, side), np.float32)
    for bone in bones:
        (x0, y0, z0, r0), (x1, y1, z1, r1) = bone[0], bone[1]
        dx, dy, reach = x1 - x0, y1 - y0, max(r0, r1) + 2
        for y in range(max(0, int(min(y0, y1) - reach)), min(side, int(max(y0, y1) + reach))):
            for x in range(max(0, int(min(x0, x1) - reach)), min(side, int(max(x0, x1) + reach))):
                along = ((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy + 1e-6)
                along = min(max(along, 0.0), 1.0)
                radius = r0 + along * (r1 - r0)
                away = np.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2)
                if away < radius + 0.5:
                    top = z0 + along * (z1 - z0) + np.sqrt(max(radius**2 - away**2, 0.0))
                    height[y, x] = max(height[y, x], top)
                    filled[y, x] = max(filled[y, x], min(radius + 0.5 - away, 1.0))
    return height, filled


def _tone(canvas):
    """Mostly the face's own, which is the hardest to see."""
    random = canvas.random
    if random.random() < 0.8:
        tone = canvas.skin() * random.lognormal(0.03, 0.17)
    else:
        lightness = random.uniform(0, len(_TONES) - 1)
        tone = np.array([np.interp(lightness, range(len(_TONES)), each) for each in _TONES.T])
    return (tone * random.lognormal(0, (0.035, 0.02, 0.03))).astype(np.float32)


def _shading(canvas, height, filled):
    random = canvas.random
    floor = np.median(height[filled > 0]) - 0.15 * canvas.per_unit
    height = canvas.blurred(np.where(filled > 0, height, floor), random.uniform(0.004, 0.016))
    down, across = np.gradient(height)
    x, y = random.normal((0, -0.4), 0.5).tolist()
    facing = (1 - across * x - down * y) / np.sqrt((1 + across**2 + down**2) * (1 + x * x + y * y))
    hollow = (canvas.blurred(height, 0.035) - height).clip(0) / (0.04 * canvas.per_unit)
    light = 1 + random.uniform(0.15, 0.8) * (facing.clip(0) - 0.75)
    return light * (1 - random.uniform(0.1, 0.6) * hollow.clip(0, 1))


def hand(canvas, place, curl=None):
    """Flat, cupped, pointing or a fist, from any side, with some part of it at `place`."""
    random = canvas.random
    curl = random.choice([0.05, 0.2, 0.5, 0.95]) if curl is None else curl
    bones = _bones(random, curl)
    bones[..., 0] *= random.choice([-1, 1])
    bones[..., 3] *= random.uniform(0.95, 1.3)
    twist = random.choice([0, np.pi, random.uniform(0, 2 * np.pi)]) + random.normal(0, 0.3)
    angles = twist, random.normal(0, 0.45), np.pi + random.uniform(-1.8, 1.8)
    turned = Rotation.from_euler("yxz", angles).apply(bones[..., :3].reshape(-1, 3))
    bones[..., :3] = turned.reshape(-1, 2, 3)
    bones[..., :3] -= bones[random.integers(1, len(bones), 2), 1, :3].mean(0)
    bones *= random.uniform(0.06, 0.095) * canvas.per_unit
    bones[..., :2] += canvas.in_pixels(place)
    height, filled = _surface(bones, canvas.side)
    if not filled.any():
        return
    light = _shading(canvas, height, filled)
    light *= np.exp(random.uniform(0, 0.1) * canvas.noise(0.15) + 0.03 * canvas.noise(0.02, 0.04))
    redness = np.array([1, 1, 1]) + random.uniform(0, 0.4) * np.array([0, 1, 1.1])  # of shadows
    colour = _tone(canvas) * light.clip(0.02)[..., None] ** redness.astype(np.float32)
    if random.random() < 0.3:  # it is moving
        reach = [*np.maximum(1, random.uniform(0, 0.1, 2) * canvas.per_unit).astype(int)]
        colour = ndimage.uniform_filter(colour, [*reach, 1])
        filled = ndimage.uniform_filter(filled, reach)
    canvas.put(colour, filled)


def cut_hands(pictures, chin):
    """The patches of skin below the row `chin` that are the size of a hand, as RGBA.

    A hand that rests is taken once.
    """
    cuts = {}
    for whole in pictures:
        picture = whole[chin:]
        red, green, blue = picture.astype(np.float32).transpose(2, 0, 1)
        skin = (red > green + 10) & (red > 90) & (blue > 0.55 * red) & (blue < green + 12)
        labels, _ = ndimage.label(
            ndimage.binary_opening(ndimage.binary_closing(skin, iterations=2))
        )
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            shape = ndimage.binary_fill_holes(labels[rows, columns] == label)
            patch, in_view = picture[rows, columns], rows.start > 2 and rows.stop < len(picture) - 3
            sized = 900 < shape.sum() < 3600 and max(shape.shape) < 100
            if in_view and sized and patch[shape].mean(1).std() > 12:
                place = rows.start // 8, columns.start // 8
                cuts[place] = np.dstack([patch, 255 * shape.astype(np.uint8)])
    return list(cuts.values())


def real_hand(canvas, place, cut):
    """One of `cut_hands`, turned, and tinted like any other hand."""
    random = canvas.random
    image = Image.fromarray(cut[:, :: random.choice([-1, 1])].copy())
    scale = random.uniform(0.9, 1.5) * canvas.per_unit / max(image.size)
    image = image.resize([round(scale * side) for side in image.size], Image.Resampling.BICUBIC)
    image = image.rotate(random.uniform(0, 360), Image.Resampling.BILINEAR, expand=True)
    corner = canvas.in_pixels(place + random.normal(0, 0.12, 2)) - np.array(image.size) / 2
    layer = Image.new("RGBA", (canvas.side, canvas.side))
    layer.paste(image, tuple(corner.round().astype(int).tolist()))
    values = np.asarray(layer, np.float32)
    tint = _tone(canvas) / cut[cut[..., 3] > 0, :3].mean(0, dtype=np.float32)
    canvas.put(values[..., :3] * tint, values[..., 3] / 255)
