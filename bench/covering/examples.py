"""What the mesh computes for many synthetic scenes, and what each scene holds."""

from typing import NamedTuple

import av
import numpy as np
from canvas import SURROUND
from filming import CROP
from hands import cut_hands
from pictures import upright_faces
from scenes import PIXEL_BLUR, scene

from padma_gpu.face.cpu.engine import CompiledNetwork
from padma_gpu.face.details import Details
from padma_gpu.face.regions import Region
from padma_gpu.face.requests import Request


class Material(NamedTuple):
    files: str
    step: int
    """Every so many frames are used."""
    share: float
    """Of the scenes."""


MATERIALS = {
    "acted-emotions": Material("videos/*.mp4", 7, 0.35),
    "portraits": Material("*/*.jpg", 1, 0.47),
    "gestures": Material("*", 2, 0.18),
}
KEPT_FOR_TESTING = "bird.mkv"
PART = 4000
"""Scenes that are tried for one set. Those where the mesh sees no face are dropped."""
PLAIN = -1
"""The `occluder` of a face as it was recorded."""
STORED = round(CROP * SURROUND)
MIDDLE = (slice((STORED - CROP) // 2, (STORED + CROP) // 2),) * 2
"""The crop in a stored picture."""
_CHIN = 125  # the row of the clips of signing above which the faces are


class Examples(NamedTuple):
    lip_grid: np.ndarray
    activations: np.ndarray
    source: np.ndarray
    """The number of the source in `MATERIALS`."""
    recording: np.ndarray
    """The number of the file in its source."""
    occluder: np.ndarray
    hidden: np.ndarray
    blur: np.ndarray
    """These three are a `scenes.Scene`'s."""

    def only(self, chosen):
        return Examples(*(field[chosen] for field in self))


def files_of(data, name):
    paths = sorted((data / name).glob(MATERIALS[name].files))
    return [path for path in paths if path.name != KEPT_FOR_TESTING]


def real_hands(data):
    cuts = []
    for path in files_of(data, "gestures"):
        if path.suffix == ".mkv":
            with av.open(path) as file:
                pictures = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
            cuts += cut_hands(pictures[::2], _CHIN)
    return cuts


def looked_at(mesh, crop, *truth):
    """One example in a list, or none."""
    mesh.pixels[:, : 3 * CROP] = crop.reshape(CROP, -1)
    mesh.matrix[:] = np.eye(2, 3).ravel()
    face = Request("mesh", 0, Region(0, 0, CROP)).answer(mesh.run())
    details = Details.from_rows(face.details[None].astype(np.float16))
    example = Examples(details.lip_grid[0], details.activations[0], *truth)
    return [example] if face.confidence > 0.5 else []


def stacked(rows):
    return Examples(*map(np.array, zip(*rows, strict=True)))


def make_examples(data, cameras):
    """Yields the sources' faces as they are, and then a set of scenes from each of `cameras`."""
    mesh, originals, chances, rows = CompiledNetwork("mesh"), [], [], []
    for source, (name, material) in enumerate(MATERIALS.items()):
        for recording, path in enumerate(files_of(data, name)):
            for face in upright_faces(path, material.step, mesh, STORED, SURROUND):
                originals.append((face, source, recording))
                crop, blur = face.picture[MIDDLE] / 255, PIXEL_BLUR * max(1, CROP / face.side)
                rows += looked_at(mesh, crop, source, recording, PLAIN, 0.0, blur)
        count = len(originals) - len(chances)
        chances += [material.share / count] * count
    yield stacked(rows)
    cuts = real_hands(data)
    for seed, camera in enumerate(cameras):
        random, rows = np.random.default_rng(seed), []
        for n in random.choice(len(originals), PART, p=chances):
            face, source, recording = originals[n]
            crop, *truth = scene(face, cuts, camera, random)
            rows += looked_at(mesh, crop, source, recording, *truth)
        yield stacked(rows)
