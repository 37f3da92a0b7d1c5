"""Model files: safetensors with versioned JSON metadata."""

import dataclasses
from pathlib import Path
from typing import Any

import torch

from padma_gpu import __version__
from padma_gpu.affect.fused.familiarity import Familiar
from padma_gpu.affect.fused.rating import Rater
from padma_gpu.affect.fused.reader import Reader
from padma_gpu.affect.fused.strangers import Strangers
from padma_gpu.affect.fused.typicality import Typical
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.model import PARAMETERS, Model
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, pack_arrays

FORMAT = 2
_FIRST_FORMAT = 1
"""It lacks the fields of a fused model that have defaults. Other models are still written in it."""
_PARTS: dict[str, Any] = {"familiar": Familiar, "typical": Typical, "strangers": Strangers}


def model_bytes(model: Model) -> bytes:
    options, arrays, numbers = dataclasses.asdict(model.options), {}, {}
    del options["kmeans"]  # so that it opens on a machine that lacks that back end
    del options["borrow"]  # `about` says from whom
    for name, value in vars(model.to("cpu").parameters).items():
        if torch.is_tensor(value):
            arrays[name] = value.numpy()
        elif name in _PARTS and value:
            arrays |= {f"{name}.{key}": tensor.numpy() for key, tensor in value._asdict().items()}
        elif value is not None:
            numbers[name] = value
    metadata = {
        "kind": "model",
        "format": FORMAT if isinstance(model.parameters, Reader) else _FIRST_FORMAT,
        "release": __version__,
        "rating": model.rates,
        "affects": model.affects,
        "options": options,
        "numbers": numbers,
        "about": model.about,
    }
    return pack_arrays(arrays, metadata)


def load_model(path: Path) -> Model:
    arrays, metadata = load_arrays(path, "a model")
    if metadata.get("kind") == "detectors":
        raise InputError(f"{path}: holds action-unit detectors; use `padma au predict`")
    if metadata.get("kind") != "model":
        raise InputError(f"{path}: not a model file")
    if metadata["format"] > FORMAT or metadata["options"]["method"] not in PARAMETERS:
        raise InputError(f"{path}: this model needs a newer release of padma-gpu")
    options = Learning(**metadata["options"])
    fields: dict[str, Any] = {name: torch.tensor(array) for name, array in arrays.items()}
    for name, part in _PARTS.items():
        if f"{name}.{part._fields[0]}" in fields:
            fields[name] = part(*(fields.pop(f"{name}.{key}") for key in part._fields))
    kind = Rater if metadata.get("rating") else PARAMETERS[options.method]
    parameters = kind(**fields, **metadata["numbers"])
    return Model(parameters, metadata["affects"], options, metadata["about"])
