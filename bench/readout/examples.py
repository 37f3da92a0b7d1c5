"""Pairs of what our mesh computes and what the teacher's mesh finds, on the same crops."""

from typing import NamedTuple

import augment
import numpy as np
import torch
from pictures import upright_faces
from teacher import CROP, READ

from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.regions import Region
from padma_gpu.face.requests import INPUTS, Request


class Material(NamedTuple):
    files: str
    step: int
    """Every so many frames are used."""
    share: float
    """Of the varied examples."""


MATERIALS = {
    "acted-emotions": Material("videos/*.mp4", 3, 0.4),
    "portraits": Material("*/*.jpg", 1, 0.45),
    "gestures": Material("*", 1, 0.15),
}
PART = 4000
"""Variations that are tried for one set. A few are dropped, where a mesh sees no face."""
_STORED = round(augment.SIZE * augment.SURROUND)
_BORDER = (_STORED - augment.SIZE) // 2


class Examples(NamedTuple):
    details: np.ndarray
    """(count, ...) as `Face.details`."""
    shapes: np.ndarray
    """(count, 146, 2): the teacher's `READ` vertices, in the pixels of its crop."""
    source: np.ndarray
    """(count,) the number of the source in `MATERIALS`."""
    recording: np.ndarray
    """(count,) the number of the file in its source."""
    plain: np.ndarray
    """(count,) whether the crop is as it was recorded."""


def _resized(pixels, side):
    tensor = torch.tensor(pixels).permute(2, 0, 1)[None] / 255
    return (
        torch.nn.functional.interpolate(tensor, side, mode="bilinear")[0].permute(1, 2, 0).numpy()
    )


def _looked_at(pixels, mesh, teacher):
    """Our details and the teacher's vertices, or None unless both see a face."""
    side = INPUTS["mesh"].size
    mesh.pixels[:, : 3 * side] = _resized(pixels, side).reshape(side, -1)
    mesh.matrix[:] = np.eye(2, 3).ravel()
    face = Request("mesh", 0, Region(0, 0, side)).answer(mesh.run())
    vertices, present = teacher.mesh(_resized(pixels, CROP))
    return (face.details, vertices) if present and face.confidence > 0.5 else None


def _chances(scores):
    """Unusual expressions, such as a blink, are drawn more often than usual ones."""
    unusual = np.square(scores - scores.mean(0)).sum(1)
    weights = unusual + unusual.mean() / 2
    return weights / weights.sum()


class _Original(NamedTuple):
    picture: np.ndarray
    points: np.ndarray
    """(478, 2): the teacher's vertices, in the pixels of its crop."""
    source: int
    recording: int


def _stacked(rows):
    return Examples(*map(np.array, zip(*rows, strict=True)))


def make_examples(data, teacher, parts):
    """Yields the sources' faces as they are, and then `parts` sets of variations on them."""
    mesh, originals, chances, rows = CompiledNetwork("mesh"), [], [], []
    for source, (name, material) in enumerate(MATERIALS.items()):
        found = []
        for recording, path in enumerate(sorted((data / name).glob(material.files))):
            for picture, *_ in upright_faces(path, material.step, mesh, _STORED, augment.SURROUND):
                if seen := _looked_at(picture[_BORDER:-_BORDER, _BORDER:-_BORDER], mesh, teacher):
                    details, vertices = seen
                    rows.append(Examples(details, vertices[READ, :2], source, recording, True))
                    found.append(_Original(picture, vertices[:, :2], source, recording))
        scores = teacher.blendshapes([original.points[READ] for original in found])
        chances.extend(material.share * _chances(scores.astype(float)))
        originals += found
    yield _stacked(rows)
    for seed in range(parts):
        random, rows = np.random.default_rng(seed), []
        for n in random.choice(len(originals), PART, p=chances):
            picture, points, source, recording = originals[n]
            pixels = augment.varied(picture, points * (2 / CROP) - 1, random)
            if seen := _looked_at(pixels, mesh, teacher):
                details, vertices = seen
                rows.append(Examples(details, vertices[READ, :2], source, recording, False))
        yield _stacked(rows)
