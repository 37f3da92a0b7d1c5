"""What detectors see of a segment's frames."""

from typing import Any

import numpy as np

from padma_gpu.errors import InputError
from padma_gpu.features.shape import canonical
from padma_gpu.files.descriptors import Gathered
from padma_gpu.options import Extraction, check_choice
from padma_gpu.study.segments import Segment, landmarks_of, with_landmarks


def extraction_for(features: str, options: dict[str, Any]) -> dict[str, Any]:
    check_choice("features", features, ("sift", "shape"))
    return {**options, "appearance": False, "sift": features == "sift"}


def face_values(segments: list[Segment], options: Extraction) -> list[Any]:
    """For each of one recording's segments, the SIFT or shape of the frames that have a face."""
    if errors := with_landmarks(segments).errors:
        raise InputError(errors[0])
    if not options.sift:
        pairs = zip(segments, landmarks_of(segments), strict=True)
        return [canonical(landmarks[segment.found]) for segment, landmarks in pairs]
    outcome = segments[0].outcome
    if segments[0].descriptors is None or outcome.metadata.get("cell") != options.cell:
        cause = "has no pixels" if outcome.source.is_table else "has no SIFT of this cell size"
        raise InputError(f"{outcome.file}: {cause}; give the video, or use --features shape")
    return [Gathered.of(each.descriptors, np.flatnonzero(each.found)) for each in segments]
