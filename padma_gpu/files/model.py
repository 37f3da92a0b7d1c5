"""Model files: safetensors with versioned JSON metadata."""

import dataclasses
from pathlib import Path

import torch

from padma_gpu import __version__
from padma_gpu.affect.model import PARAMETERS, Model
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, save_arrays
from padma_gpu.options import OF_THE_MACHINE, Learning

FORMAT = 1


def save_model(path: Path, model: Model) -> None:
    fields, options = vars(model.parameters), dataclasses.asdict(model.options)
    arrays = {name: value.cpu().numpy() for name, value in fields.items() if torch.is_tensor(value)}
    metadata = {
        "kind": "model",
        "format": FORMAT,
        "release": __version__,
        "affects": model.affects,
        "options": {name: options[name] for name in options if name not in OF_THE_MACHINE},
        "numbers": {name: value for name, value in fields.items() if name not in arrays},
        "about": model.about,
    }
    save_arrays(path, arrays, metadata)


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
