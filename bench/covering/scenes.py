"""One synthetic scene: a face, changed, perhaps with something before it or beside it."""

from typing import NamedTuple

import looks
import numpy as np
import things
from canvas import SURROUND, Canvas
from filming import CROP, filmed
from hands import hand, real_hand
from PIL import Image

OCCLUDERS = {
    "nothing": 0.3,
    "hand": 0.28,
    "real hand": 0.1,
    "mask": 0.08,
    "cup": 0.08,
    "microphone": 0.07,
    "patch": 0.09,
}
"""The share of scenes that has each."""
PIXEL_BLUR = 0.5
"""The standard deviation of a sharp picture's blur, in its own pixels."""


class Scene(NamedTuple):
    crop: np.ndarray
    occluder: int
    """Its number in `OCCLUDERS`."""
    hidden: float
    """The share of the lips that it hides."""
    blur: float
    """The standard deviation of the blur in the crop's pixels, that of few pixels included."""


def _place(canvas):
    """On the mouth, or else near it: on the chin, a cheek or the nose."""
    random = canvas.random
    if random.random() < 0.75:
        return canvas.mouth + random.normal(0, (0.08, 0.05))
    angle = random.normal(0, 1.1)
    return canvas.mouth + random.uniform(0.6, 1.3) * np.array(
        [0.6 * np.sin(angle), 0.4 * np.cos(angle)]
    )


def occlude(canvas, name, place, cuts):
    if name == "real hand":
        real_hand(canvas, place, cuts[canvas.random.integers(len(cuts))])
    elif name == "hand":
        hand(canvas, place)
    elif name != "nothing":
        getattr(things, name)(canvas, place)


def scene(original, cuts, camera, random):
    """`original` is an `pictures.Upright`, and `cuts` are real hands."""
    # No finer than the original, or what is drawn would be known by its sharpness.
    side = min(CROP, original.side, np.exp(random.uniform(np.log(52), np.log(260))))
    size = (round(side * SURROUND),) * 2
    picture = Image.fromarray(original.picture).resize(size, Image.Resampling.BICUBIC)
    canvas = Canvas(np.asarray(picture), original.points, random)
    for change, chance in looks.CHANCES.items():
        if random.random() < chance:
            change(canvas)
    number = random.choice(len(OCCLUDERS), p=list(OCCLUDERS.values()))
    occlude(canvas, list(OCCLUDERS)[number], _place(canvas), cuts)
    crop, blur = filmed(canvas, camera)
    coarseness = PIXEL_BLUR * CROP / side
    return Scene(crop, number, canvas.hidden_share(), float(np.hypot(blur, coarseness)))
