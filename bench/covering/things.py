"""Synthetic things that people hold before their mouths. Each is drawn about a `place`."""

import numpy as np
from hands import hand

_USUAL = [(0.92, 0.92, 0.92), (0.55, 0.74, 0.87), (0.06, 0.06, 0.07), (0.5, 0.72, 0.66)]


def _colour(canvas):
    random = canvas.random
    chance = random.random()
    if chance < 0.5:
        colour = np.array(_USUAL[random.integers(len(_USUAL))]) * random.uniform(0.7, 1.05)
    elif chance < 0.62:
        colour = canvas.skin()
    else:
        colour = random.random(3) * random.uniform(0.3, 1)
    return (colour * random.lognormal(0, 0.04, 3)).astype(np.float32)


def _material(canvas):
    """Plain, blotched, striped or chequered."""
    random, colour = canvas.random, _colour(canvas)
    chance = random.random()
    if chance < 0.6:
        return colour + np.zeros_like(canvas.pixels)
    if chance < 0.85:
        pattern = canvas.noise(*random.uniform(0.03, 0.25, 2)) - random.uniform(0, 1.2)
    else:
        across, down = canvas.turned(random.random(2), random.uniform(0, np.pi))
        pitch = random.uniform(15, 90)
        pattern = np.sin(pitch * across) * (np.sin(pitch * down) if random.random() < 0.5 else 1)
    return colour + np.clip(pattern * random.uniform(1, 6), 0, 1)[..., None] * (
        _colour(canvas) - colour
    )


def mask(canvas, place):
    """Over the nose, under it, or pulled down to the chin. It has pleats, a seam or creases."""
    random, points = canvas.random, canvas.points
    top = place[1] - random.uniform(0.1, 0.5)
    if place[1] > points[57, 1]:
        top = place[1] - random.uniform(0, 0.1)
    jaw = points[2:15] * (random.uniform(0.92, 1.04), 1) + (0, random.uniform(0, 0.1))
    jaw[:, 1] = np.maximum(jaw[:, 1], top + 0.05)
    middle = points[30, 0]
    shape = canvas.polygon([*jaw, (middle + 0.12, top), (middle - 0.12, top)])
    across, down = canvas.turned((middle, place[1]), random.normal(0, 0.05))
    pleats = (down - random.uniform(-0.2, 0.7) * across**2) / random.uniform(0.09, 0.25)
    light = (
        random.uniform(-0.2, 0.4) * ((pleats + random.random()) % 1 - 0.5) * (random.random() < 0.6)
    )
    light += random.normal(0, 0.1) * np.tanh(across * random.uniform(3, 60))
    light += random.uniform(0, 0.15) * canvas.noise(0.3, 0.1) - random.uniform(0, 1) * across**2
    light -= random.uniform(0, 0.7) * down
    canvas.put(_material(canvas) * np.exp(light)[..., None], shape)


def cup(canvas, place):
    """A mug, a paper cup, a bottle or a glass: upright, or tipped so that its base shows."""
    random = canvas.random
    radius, length, tipped = random.uniform((0.17, 0.2, 0.1), (0.42, 0.9, 0.95))
    across, down = canvas.turned(place - (0, random.uniform(0, 0.12)), random.normal(0, 0.3))
    base = radius * random.uniform(0.75, 1.15)
    width = radius + (base - radius) * np.clip(down / length, 0, 1)
    body = canvas.inside(np.minimum(width - np.abs(across), np.minimum(down, length - down)))
    rim = (1 - np.hypot(across / radius, down / (radius * tipped))) * radius * tipped
    foot = (1 - np.hypot(across / base, (down - length) / (base * tipped))) * base * tipped
    shape = np.maximum(body, canvas.inside(np.maximum(rim, foot)))
    side = across / width - random.normal(0, 0.4)
    light = 1 - random.uniform(0.1, 0.5) * np.minimum(side**2, 1.5)
    light *= 1 + random.normal(-0.15, 0.2) * canvas.inside(rim if tipped < 0.45 else foot)
    light *= 1 + random.normal(0, 0.25) * canvas.inside(0.015 - np.abs(rim))
    shine = random.uniform(0, 0.4) * np.exp(-np.minimum((side / 0.12) ** 2, 30))
    clear = random.uniform(0.7, 0.9) if random.random() < 0.15 else 1
    canvas.put(_material(canvas) * light[..., None] + shine[..., None], shape * clear)
    if random.random() < 0.4:
        hand(canvas, np.add(place, (random.choice([-1, 1]) * radius, 0.35)), curl=0.5)


def microphone(canvas, place):
    """A head of foam or wire on a handle."""
    random = canvas.random
    radius, stretch = random.uniform((0.13, 1), (0.33, 1.5))
    across, down = canvas.turned(place, random.normal(0, 0.8))
    canvas.put(
        _colour(canvas) * 0.3, canvas.inside(np.minimum(0.55 * radius - np.abs(across), down))
    )
    reach = np.hypot(across, down / stretch) / radius
    light = 1.1 - random.uniform(0.2, 0.7) * np.hypot(across - 0.05, down + 0.08) / radius / stretch
    pitch = random.uniform(80, 200)
    light *= 1 + random.uniform(0, 0.5) * np.sin(pitch * across) * np.sin(pitch * down)
    light *= 1 + random.normal(0, 0.3) * canvas.inside(0.015 - np.abs(down))
    colour = np.full(3, random.uniform(0.05, 0.7)) if random.random() < 0.6 else _colour(canvas)
    canvas.put(colour * light.clip(0.1)[..., None], canvas.inside((1 - reach) * radius))


def patch(canvas, place):
    """Anything else: a box or a blob, of cloth or of some other part of the picture."""
    random = canvas.random
    width, height = random.uniform((0.15, 0.1), (0.75, 0.5))
    centre = place + random.uniform((-0.5, -0.3), (0.5, 0.8)) * (width, height)
    across, down = canvas.turned(centre, 0 if random.random() < 0.4 else random.normal(0, 0.6))
    if random.random() < 0.5:
        depth = np.minimum(width - np.abs(across), height - np.abs(down))
    else:
        depth = (1 - np.hypot(across / width, down / height)) * height + 0.04 * canvas.noise(0.3)
    if random.random() < 0.3:  # on its side, so that it holds no upright mouth
        shift = random.integers(canvas.side // 5, 4 * canvas.side // 5, 2)
        colour = np.roll(canvas.pixels.transpose(1, 0, 2), shift, (0, 1))
    else:
        creases = max(0, random.uniform(-0.15, 0.3)) * canvas.noise(*random.uniform(0.06, 0.5, 2))
        colour = _material(canvas) * np.exp(creases)[..., None]
    canvas.put(colour, canvas.inside(depth))
