"""Model files: safetensors with versioned JSON metadata."""

import dataclasses
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import torch

from padma_gpu import __version__
from padma_gpu.affect.model import PARAMETERS, Model
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, save_arrays
from padma_gpu.files.sources import digest
from padma_gpu.options import OF_THE_MACHINE, Learning

FORMAT = 1
SUFFIX = ".padma"
POOLED = f"pooled{SUFFIX}"
_RESERVED = {
    "pooled",
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{n}" for port in ("com", "lpt") for n in range(10)),
}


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
    if metadata.get("kind") != "model":
        raise InputError(f"{path}: not a model file")
    if metadata["format"] > FORMAT or metadata["options"]["method"] not in PARAMETERS:
        raise InputError(f"{path}: this model needs a newer release of padma-gpu")
    options = Learning(**metadata["options"])
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    parameters = PARAMETERS[options.method](**tensors, **metadata["numbers"])
    return Model(parameters, metadata["affects"], options, metadata["about"])


def model_names(subjects: Iterable[str]) -> dict[str, str]:
    """A file name for each subject that is safe on any system, and is no other subject's."""

    def escaped(subject: str) -> str:
        def safe(n: int, letter: str) -> bool:
            return unicodedata.category(letter)[0] in "LMN" or letter in ("_-. " if n else "_")

        return "".join(
            letter if safe(n, letter) else "".join(f"%{byte:02X}" for byte in letter.encode())
            for n, letter in enumerate(subject)
        )

    names = {subject: escaped(subject) for subject in subjects}
    counts = Counter(name.casefold() for name in names.values())
    for subject, name in names.items():
        if counts[name.casefold()] > 1 or name.casefold() in _RESERVED or len(name.encode()) > 200:
            names[subject] = f"{name[:48]}~{digest(subject)[:8]}"
    return {subject: name + SUFFIX for subject, name in names.items()}
