"""What `Padma` takes as segments and labels, in the form that the methods use."""

import math
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.affect.kmeans.solver import MAX_FEATURES
from padma_gpu.affect.segments import Segments, frame_rate
from padma_gpu.compute.devices import device_for
from padma_gpu.compute.threads import serial_torch
from padma_gpu.errors import InputError
from padma_gpu.extraction.commands import extract
from padma_gpu.features.geometry import FEATURE_NAMES
from padma_gpu.files.study import spellings, split_affects
from padma_gpu.files.track import Track, lack_of_landmarks
from padma_gpu.labelling.predictions import extra_of
from padma_gpu.study.segments import without_flawed


def as_list(segments: Any, appearance: bool) -> list[Any]:
    """One segment or many, with paths extracted."""
    alone = isinstance(segments, Track | str | Path) or getattr(segments, "ndim", 0) == 2
    if not (items := [segments] if alone else list(segments)):
        raise InputError("there are no segments")
    return [extract(s, appearance=appearance) if isinstance(s, str | Path) else s for s in items]


def landmarker_of(items: list[Any]) -> str | None:
    names = {item.metadata.get("landmarker") for item in items if isinstance(item, Track)} - {None}
    if len(names) > 1:
        raise InputError("the tracks come from different landmarkers, which do not mix")
    return next(iter(names), None)


@serial_torch()
def as_batch(items: list[Any], device: str, fps: float, keep_flawed: bool) -> Segments:
    device, parts, rates, extras = device_for(device, items[0]), [], [], []
    for n, item in enumerate(items):
        rate = fps
        if isinstance(item, Track):
            if lack := lack_of_landmarks(item.metadata):
                name = item.metadata.get("source", {}).get("name", f"segment {n}")
                raise InputError(f"{name}: {lack}")
            extras.append(extra_of(item, item.metadata, item.appearance))
            rate = frame_rate(item.time)
            item = without_flawed(item.features, item.flaw, keep_flawed)
        elif set(FEATURE_NAMES) <= set(getattr(item, "columns", ())):
            rate = frame_rate(item["time"].to_numpy()) if "time" in item else rate
            # pandas reads the empty text of a CSV file as NaN.
            flaw = item["flaw"].fillna("").to_numpy() if "flaw" in item else np.full(len(item), "")
            item = without_flawed(item[list(FEATURE_NAMES)].to_numpy(), flaw, keep_flawed)
        if not isinstance(item, Tensor):
            item = torch.from_numpy(np.require(item, np.float32, ["C", "W"]))
        parts.append(item.detach().to(device, torch.float32))
        rates.append(rate)
        alike = item.ndim == 2 and item.shape[1] == parts[0].shape[1]
        if not alike or not 0 < item.shape[1] <= MAX_FEATURES:
            raise InputError(f"segment {n} has shape {tuple(item.shape)}, not (frames, features)")
    return Segments.join(parts, rates, extras if len(extras) == len(parts) else [])


def as_labels(affects: Iterable[Any]) -> list[list[Hashable]]:
    """Each segment's affects, each spelt in one way."""
    if getattr(affects, "ndim", 1) == 2:  # a column, or a column for each of several
        affects = np.asarray(affects, object).tolist()
    labels = [_split(affect) for affect in affects]
    spelling = spellings(a for label in labels for a in label if isinstance(a, str))
    return [[spelling[a.casefold()] if isinstance(a, str) else a for a in row] for row in labels]


def plain(value: Any) -> Any:
    """A NumPy or torch scalar as Python's own."""
    return value.item() if isinstance(value, np.generic | Tensor) else value


def _split(affect: Any) -> list[Hashable]:
    affect = plain(affect)
    if isinstance(affect, str):
        return list(split_affects(affect))
    if isinstance(affect, list | tuple | set | frozenset):
        return [label for each in affect for label in _split(each)]
    return [affect] if isinstance(affect, int | float) and not math.isnan(affect) else []
