"""Model files: safetensors with versioned JSON metadata."""

import dataclasses
from pathlib import Path

import torch

from padma_gpu import __version__
from padma_gpu.affect.methods import Learning
from padma_gpu.affect.model import PARAMETERS, Model
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, pack_arrays

FORMAT = 2
_FIRST_FORMAT = 1
"""A model that needs no measures is still written in it, so that earlier releases open it."""


def model_bytes(model: Model) -> bytes:
    fields, options = vars(model.parameters), dataclasses.asdict(model.options)
    del options["kmeans"]  # so that it opens on a machine that lacks that back end
    arrays = {name: value.cpu().numpy() for name, value in fields.items() if torch.is_tensor(value)}
    numbers = {name: value for name, value in fields.items() if name not in arrays}
    if not model.measures:
        numbers.pop("measures", None)
    metadata = {
        "kind": "model",
        "format": FORMAT if model.measures else _FIRST_FORMAT,
        "release": __version__,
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
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    parameters = PARAMETERS[options.method](**tensors, **metadata["numbers"])
    return Model(parameters, metadata["affects"], options, metadata["about"])
