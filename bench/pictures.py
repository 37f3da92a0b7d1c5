"""Upright pictures of the faces in a file, which the read-outs' examples are made from."""

from typing import NamedTuple

import numpy as np

import padma_gpu as pg
from padma_gpu.extraction.extractor import open_recording
from padma_gpu.face.regions import MARGIN, Region
from padma_gpu.face.requests import Request
from padma_gpu.files.sources import Source
from padma_gpu.options import Extraction
from padma_gpu.video.crop import crop


class Upright(NamedTuple):
    picture: np.ndarray
    """RGB bytes, with the mesh's crop at the centre."""
    points: np.ndarray
    """(68, 2) from 0 to 1 across the picture."""
    side: float
    """Of the crop, in the recording's pixels."""


def _first_region(landmarks):
    points = landmarks[:, :2]
    across, side = points[45] - points[36], 1.2 * MARGIN * np.ptp(points, axis=0).max()
    return Region(*points[29].tolist(), float(side), float(np.arctan2(across[1], across[0])))


def upright_faces(path, step, mesh, size, surround):
    """Of every `step`-th frame, `size` pixels across and `surround` times as wide as the crop."""
    for rule in ("left", "right") if path.name == "pair.gif" else ("largest",):
        track = pg.extract(path, device="cpu", workers=1, appearance=False, face=rule)
        recording = open_recording(Source(path, path), Extraction(), threads=1)
        for n, frame in enumerate(recording.frames()):
            if n % step or not track.found[n]:
                continue
            region = _first_region(track.landmarks[n])
            for _ in range(2):  # the mesh settles on the crop that it would track with
                face = mesh.answer(frame, Request("mesh", 0, region))
                region = face.region
            matrix = np.array(region._replace(side=region.side * surround).matrix(size), np.float32)
            picture = np.empty((size, 3 * size), np.float32)
            crop(np.array(frame.planes), frame.layout, matrix, False, 0.0, picture)
            pixels = (255 * picture).round().astype(np.uint8).reshape(size, size, 3)
            linear, shift = np.split(matrix.reshape(2, 3), [2], axis=1)
            points = np.linalg.solve(linear, face.landmarks.reshape(68, 3).T[:2] - shift).T
            yield Upright(pixels, (points + 0.5) / size, region.side)
