"""A track's measures, from the mesh's answers."""

from collections.abc import Sequence

import numpy as np

from padma_gpu.face.details import Details
from padma_gpu.face.readout import Inputs, load_readout
from padma_gpu.face.regions import Face
from padma_gpu.features.gaze import gaze
from padma_gpu.features.measures import EXPRESSIONS, MEASURE_NAMES, SHUT


def measures_of(faces: Sequence[Face | None]) -> np.ndarray:
    """(frames, measures) in the order of `MEASURE_NAMES`, NaN where there is no face."""
    measures = np.full((len(faces), len(MEASURE_NAMES)), np.nan, np.float32)
    found = {n: face for n, face in enumerate(faces) if face}
    if not found:
        return measures
    details = Details.up_to([face.details for face in found.values()], "activations")
    landmarks = np.array([face.landmarks for face in found.values()]).reshape(-1, 68, 3)
    strengths = load_readout()(Inputs.of(details))
    angles = gaze(landmarks, details.irises_in_picture()[:, :, 0])
    angles[strengths["eye_closure"] > SHUT] = np.nan  # the mesh guesses at an iris it cannot see
    measures[list(found)] = np.column_stack([*(strengths[name] for name in EXPRESSIONS), angles])
    return measures
