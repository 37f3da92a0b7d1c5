"""Trains the signature that tells the people of one recording apart:  python bench/signatures.py

It is a linear discriminant of the portraits' and the acted clips' people, each seen under synthetic
changes of size, light, viewpoint, cover and compression. The signing clips are left for testing.
"""

import io
import itertools
from typing import NamedTuple

import av
import numpy as np
import scipy.linalg
from harness import DATA, WORK
from PIL import Image, ImageDraw

from padma_gpu.face import signatures
from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.regions import MARGIN, Region
from padma_gpu.face.requests import Request
from padma_gpu.video.frames import Recording

SIZE, SHRINKAGE = 40, 0.5
COLOUR = 5  # the weight of the maps' means, which are few beside their patterns
_EVERY, _COPIES = 10, 14  # frames between an acted clip's examples, and copies of a portrait


class Examples(NamedTuple):
    grids: np.ndarray
    people: np.ndarray
    clips: np.ndarray
    plain: np.ndarray
    """Whether each is the picture as it was."""


def _shifted(picture, region, random):
    """The hair and the room move behind the face, as they do when the head turns."""
    shift = random.normal(0, (0.045, 0.035)) * region.side

    def source(x, y):
        away = ((x - region.x) / 0.3) ** 2 + ((y - region.y) / 0.36) ** 2
        return (x, y) + shift * (1 - np.exp(-((away / region.side**2) ** 1.5)))

    xs, ys = (np.linspace(0, side, 13).round().astype(int).tolist() for side in picture.size)
    cells = [
        ((a, c, b, d), np.ravel([source(a, c), source(a, d), source(b, d), source(b, c)]).tolist())
        for a, b in itertools.pairwise(xs)
        for c, d in itertools.pairwise(ys)
    ]
    ground = picture.getpixel((2, 2))
    return picture.transform(picture.size, Image.MESH, cells, Image.BILINEAR, fillcolor=ground)


def _varied(picture, region, random):
    scale = min(1, random.uniform(50, 200) * MARGIN / region.side)
    picture = picture.resize([round(side * scale) for side in picture.size], Image.BILINEAR)
    region = Region(region.x * scale, region.y * scale, region.side * scale, region.angle)
    picture = _shifted(picture, region, random)
    if random.random() < 0.15:  # something before the mouth
        centre = np.add(region[:2], random.normal((0, 0.22), 0.04) * region.side)
        reach = random.uniform(0.1, 0.25, 2) * region.side
        colour = tuple(random.integers(30, 230, 3).tolist())
        ImageDraw.Draw(picture).ellipse([*(centre - reach), *(centre + reach)], colour)
    down, across = np.ogrid[: picture.height, : picture.width]
    slope = random.normal(0, 0.15) * (across - region.x) + random.normal(0, 0.1) * (down - region.y)
    gain = np.exp(random.normal(0, 0.15) + random.normal(0, 0.02, 3))
    lit = np.asarray(picture) / 255 * (1 + slope[..., None] / region.side) * gain
    lit = 255 * lit.clip(0, 1) ** np.exp(random.normal(0, 0.06))
    Image.fromarray(lit.astype("u1")).save(
        file := io.BytesIO(), "JPEG", quality=int(random.integers(25, 90))
    )
    x, y = random.normal(region[:2], 0.015 * region.side)
    return Image.open(file), Region(x, y, region.side, random.normal(region.angle, 0.03))


def _pictures():
    for path in sorted(DATA.glob("portraits/*/*.jpg")):
        yield f"portrait {path.stem}", path, Image.open(path).convert("RGB").resize((384, 384))
    for path in sorted(DATA.glob("acted-emotions/videos/*.mp4")):
        with av.open(path) as video:
            for frame in itertools.islice(video.decode(video=0), 0, None, _EVERY):
                yield f"actor {path.name[:2]}", path, frame.to_image()


def examples():
    if (stored := WORK / "signature-examples.npz").exists():
        return Examples(**np.load(stored))
    networks = {name: CompiledNetwork(name) for name in ("near", "mesh")}
    random, rows = np.random.default_rng(0), []

    def ask(name, picture, region):
        frame = Recording("").rgb_frame(0, np.asarray(picture))
        return networks[name].answer(frame, Request(name, 0, region))

    for person, path, picture in _pictures():
        whole = Region(picture.width / 2, picture.height / 2, max(picture.size))
        for region, _ in ask("near", picture, whole)[:1]:
            face = ask("mesh", picture, ask("mesh", picture, region).region)
            copies = range(_COPIES if "portrait" in person else 1)
            faces = [face, *(ask("mesh", *_varied(picture, face.region, random)) for _ in copies)]
            rows += [
                (signatures.grids_of(each), person, str(path.relative_to(DATA)), each is face)
                for each in faces
                if each.confidence > 0.5
            ]
    found = Examples(*map(np.array, zip(*rows, strict=True)))
    WORK.mkdir(exist_ok=True)
    np.savez(stored, **found._asdict())
    return found


def fit(grids, people):
    """A person's signatures then vary by about 1 from their mean."""
    grids = signatures.levelled(grids)
    spread = grids.std(0) + 0.1 * grids.std(0).mean()
    spread[-(32 + 64) :] /= COLOUR
    scaled, (names, owners) = grids / spread, np.unique(people, return_inverse=True)
    means = np.stack([scaled[owners == n].mean(0) for n in range(len(names))])
    within = np.cov((scaled - means[owners]).T)
    root = np.linalg.cholesky(within + SHRINKAGE * within.diagonal().mean() * np.eye(len(within)))
    between = scipy.linalg.solve_triangular(root, (means - means.mean(0)).T, lower=True)
    axes = np.linalg.svd(between, full_matrices=False)[0][:, :SIZE]
    matrix = scipy.linalg.solve_triangular(root.T, axes).T / spread / np.sqrt(SIZE)
    return signatures.Projection(np.float32(means.mean(0) * spread), np.float32(matrix))


def held_out_distances(data):
    """Between two-second pieces of different clips, by a read-out that saw neither person."""
    actors = sorted({person for person in data.people if "actor" in person})
    portraits = sorted(set(data.people) - set(actors))
    found = {}
    for n, pair in enumerate(itertools.combinations(actors, 2)):
        out = np.isin(data.people, [*pair, *portraits[n % 5 :: 5]])
        projection = fit(data.grids[~out], data.people[~out])
        clips = [
            np.flatnonzero(data.plain & (data.clips == c))[:6] for c in np.unique(data.clips[out])
        ]
        for a, b in itertools.combinations(clips, 2):
            first, second = data.people[a[0]], data.people[b[0]]
            if (source := first.split()[0]) == second.split()[0]:
                gap = signatures.distance(projection(data.grids[a]), projection(data.grids[b]))
                found.setdefault((source, first == second), []).append(gap)
    return {key: np.array(gaps) for key, gaps in found.items()}


if __name__ == "__main__":
    data = examples()
    centre, matrix = fit(data.grids, data.people)
    np.savez(signatures.WEIGHTS, centre=centre, matrix=matrix.astype(np.float16))
