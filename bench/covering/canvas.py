"""Drawing on a picture of a face.

Places are in units that run from -1 to 1 across the face's crop, and a centimetre is about 0.07.
"""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

SURROUND = 1.25
"""The side of a canvas over the side of the crop at its centre."""
LIPS, INNER_LIPS = slice(48, 60), slice(60, 68)


class Canvas:
    """A face, its 68 points, and how much of each pixel has been `hidden` by things before it."""

    def __init__(self, picture, points, random):
        """`picture` is RGB bytes, and `points` run from 0 to 1 across it."""
        self.pixels = picture.astype(np.float32) / 255
        self.points, self.random, self.side = (2 * points - 1) * SURROUND, random, len(picture)
        self.hidden = np.zeros((self.side, self.side), np.float32)
        self.per_unit = self.side / (2 * SURROUND)
        steps = (np.arange(self.side, dtype=np.float32) + 0.5) / self.per_unit - SURROUND
        self.x, self.y = steps[None], steps[:, None]

    @property
    def mouth(self):
        return self.points[LIPS].mean(0)

    def in_pixels(self, points):
        return (np.asarray(points) + SURROUND) * self.per_unit - 0.5

    def turned(self, centre, angle):
        """Each pixel's place across and along an axis through `centre`."""
        x, y = self.x - float(centre[0]), self.y - float(centre[1])
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return x * cos + y * sin, y * cos - x * sin

    def blurred(self, values, width):
        return ndimage.gaussian_filter(values, width * self.per_unit, truncate=2, axes=(0, 1))

    def polygon(self, points):
        image = Image.new("L", (2 * self.side, 2 * self.side))
        ImageDraw.Draw(image).polygon((2 * self.in_pixels(points) + 0.5).ravel().tolist(), 255)
        return np.asarray(image.reduce(2), np.float32) / 255

    def inside(self, depth):
        """A shape with a smooth edge, from each pixel's distance inside it."""
        return np.clip(depth * self.per_unit + 0.5, 0, 1).astype(np.float32)

    def noise(self, width, height=None):
        """Blotches of about this size, with a standard deviation near 1."""
        counts = [
            int(np.clip(2 * SURROUND / each, 2, self.side)) for each in (height or width, width)
        ]
        coarse = Image.fromarray(self.random.standard_normal(counts, np.float32))
        return np.asarray(coarse.resize((self.side, self.side), Image.Resampling.BICUBIC))

    def skin(self):
        """The colour of the cheeks and nose."""
        cheeks = (self.points[[2, 14, 29]] + 2 * self.points[[31, 35, 29]]) / 3
        across, down = self.in_pixels(cheeks).round().astype(int).clip(0, self.side - 1).T
        return self.pixels[down, across].mean(0)

    def paint(self, colour, shape):
        self.pixels += shape[..., None] * (np.asarray(colour, np.float32) - self.pixels)

    def put(self, colour, shape):
        """Hold something before the face. It may cast a shadow."""
        if self.random.random() < 0.6:
            shift = (self.random.normal((0.03, 0), 0.04) * self.per_unit).round().astype(int)
            shadow = np.roll(self.blurred(shape, self.random.uniform(0.01, 0.04)), shift, (0, 1))
            self.pixels *= 1 - self.random.uniform(0.1, 0.55) * shadow[..., None]
        self.paint(colour, shape)
        self.hidden = np.maximum(self.hidden, shape)

    def hidden_share(self):
        """Of the lips and what lies between them."""
        lips = self.polygon(self.points[LIPS])
        return float((lips * self.hidden).sum() / max(lips.sum(), 1e-6))
