"""Synthetic changes to a face that hide nothing: beards, glasses, skin, lips and open mouths."""

import numpy as np
from canvas import INNER_LIPS, LIPS

_HAIR = [(0.04, 0.035, 0.03), (0.16, 0.1, 0.07), (0.42, 0.22, 0.1), (0.45, 0.44, 0.42), (0.8,) * 3]


def beard(canvas):
    """From stubble to a full beard, or a goatee, or a moustache that may hang over the lip."""
    points, random = canvas.points, canvas.random
    droop, length = random.uniform(-0.015, 0.03), random.uniform(0, 0.3)
    corners = points[[54, 48]] + [(0.05, 0.04), (-0.05, 0.04)]
    moustache = [
        *np.add(points[31:36], (0, 0.015)),
        corners[0],
        *np.add(points[53:48:-1], (0, droop)),
        corners[1],
    ]
    style = random.choice(["full", "goatee", "moustache"], p=(0.6, 0.2, 0.2))
    shape = np.zeros_like(canvas.hidden)
    if style != "moustache":
        first = 1 if style == "full" else 6
        jaw = points[first : 17 - first].copy()
        jaw[:, 1] += length * np.sin(np.linspace(0, np.pi, len(jaw)))
        upper = [corners[0] - (0, 0.1), points[35], points[31], corners[1] - (0, 0.1)]
        lips = canvas.mouth + (points[LIPS] - canvas.mouth) * random.uniform(0.95, 1.3)
        shape = canvas.polygon([*jaw, *upper]) * (1 - canvas.polygon(lips))
    shape = canvas.blurred(
        np.maximum(shape, canvas.polygon(moustache)), random.uniform(0.008, 0.025)
    )
    strands = canvas.noise(random.uniform(0.008, 0.02), random.uniform(0.015, 0.08))
    shape = np.clip(shape * random.uniform(0.5, 1.4) * (1 + 0.25 * strands), 0, 1)
    colour = np.array(_HAIR[random.choice(5, p=(0.35, 0.25, 0.12, 0.16, 0.12))], np.float32)
    light = np.exp(random.uniform(0.1, 0.35) * strands + 0.15 * canvas.noise(0.12))
    canvas.paint(light[..., None] * colour, shape)


def glasses(canvas):
    random = canvas.random
    width, height, thickness = random.uniform((0.17, 0.1, 0.006), (0.23, 0.19, 0.025))
    colour, shade = random.uniform(0, 0.5) * random.uniform(0.6, 1, 3), random.uniform(0, 1) ** 3
    for x, y in canvas.points[36:48].reshape(2, 6, 2).mean(1).tolist():
        across, down = np.square((canvas.x - x) / width), np.square((canvas.y - y - 0.02) / height)
        reach = (np.sqrt(np.sqrt(across * across + down * down)) - 1) * height
        canvas.paint((0.05, 0.05, 0.06), 0.9 * shade * canvas.inside(-reach))
        canvas.paint(colour, canvas.inside(thickness - np.abs(reach)))


def darker_skin(canvas):
    """The face alone is darkened, as where a camera exposes for a bright room."""
    forehead = canvas.points[[26, 24, 19, 17]] - (0, 0.3)
    face = canvas.blurred(canvas.polygon([*canvas.points[:17] * 1.05, *forehead]), 0.03)
    canvas.paint(canvas.pixels**1.3 * canvas.random.uniform(0.3, 0.8), face)


def other_lips(canvas):
    """Lipstick, or lips that are hardly darker than the skin."""
    random, points = canvas.random, canvas.points
    lips = canvas.blurred(canvas.polygon(points[LIPS]) - canvas.polygon(points[INNER_LIPS]), 0.006)
    grey = canvas.pixels.mean(2, keepdims=True)
    if random.random() < 0.4:
        canvas.paint(grey * random.uniform((0.6, 0.15, 0.25), (1.7, 0.6, 0.8)), lips * 0.8)
    else:
        skin = canvas.skin()
        pale = skin * (grey / (skin.mean() + 1e-3)) ** random.uniform(0.5, 1)
        canvas.paint(pale, lips * random.uniform(0.5, 1))


def open_mouth(canvas):
    """Drop the jaw, and fill the gap with darkness, teeth and a tongue."""
    random, points = canvas.random, canvas.points
    drop, (centre, _) = random.uniform(0.05, 0.3), canvas.mouth
    lower = points[[60, 67, 66, 65, 64]]
    line = np.interp(canvas.x[0], *lower[lower[:, 0].argsort()].T)[None]
    half = abs(points[54, 0] - points[48, 0]) / 2 + 1e-3
    gap = drop * np.sqrt(np.clip(1 - ((canvas.x - centre) / half) ** 2, 0, 1))
    jaw = drop * np.exp(-(((canvas.x - centre) / 0.5) ** 2))
    below = canvas.y - line
    shift = np.where(below > 0, gap + (jaw - gap) * np.clip((below - gap) / 0.4, 0, 1), 0)
    rows = (np.arange(canvas.side)[:, None] - shift * canvas.per_unit).round().astype(int)
    canvas.pixels = canvas.pixels[rows.clip(0, canvas.side - 1), np.arange(canvas.side)]
    cavity, light = canvas.inside(np.minimum(below, gap - below)) * (gap > 0), canvas.skin().max()
    canvas.paint(np.array([1, 0.4, 0.4]) * random.uniform(0.03, 0.3) * light, cavity)
    tongue = np.exp(
        -(((canvas.x - centre) / half / 0.7) ** 2) - ((below / drop - 0.85) / 0.35) ** 2
    )
    canvas.paint(np.array([0.85, 0.42, 0.44]) * light, cavity * tongue * random.random())
    teeth = canvas.inside(random.uniform(-0.02, 0.06) - below)
    teeth += canvas.inside(below - gap + random.uniform(-0.03, 0.03))
    white = np.array([1, 0.95, 0.85]) * random.uniform(0.7, 1.1) * light
    between = 1 - 0.4 * np.cos((canvas.x - centre) * 60) ** 8
    canvas.paint(white, cavity * teeth.clip(0, 1) * between * gap / drop)
    points[[*range(6, 11), *range(55, 60), 65, 66, 67], 1] += 0.9 * drop


def pressed_lips(canvas):
    """Draw the lips in towards the line between them."""
    (x, y), squeeze = canvas.points[[62, 66]].mean(0), canvas.random.uniform(0.5, 2)
    below = canvas.y - y
    shift = squeeze * below * np.exp(-np.abs(below) / 0.07 - ((canvas.x - x) / 0.3) ** 4)
    rows = (np.arange(canvas.side)[:, None] + shift * canvas.per_unit).round().astype(int)
    canvas.pixels = canvas.pixels[rows.clip(0, canvas.side - 1), np.arange(canvas.side)]


CHANCES = {
    pressed_lips: 0.1,
    other_lips: 0.2,
    open_mouth: 0.13,
    darker_skin: 0.15,
    beard: 0.25,
    glasses: 0.15,
}
