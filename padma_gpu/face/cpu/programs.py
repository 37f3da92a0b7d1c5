"""Programs for the CPU runtime, cached so that extraction on a CPU never has to import torch."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from padma_gpu.errors import InputError, OutputError
from padma_gpu.face.cpu.instructions import PACKED
from padma_gpu.face.requests import DETECTORS, INPUTS
from padma_gpu.face.weights import SOURCES, cache_folder
from padma_gpu.files.arrays import load_arrays, save_arrays

_FACE = Path(__file__).parents[1]
_DEFINITIONS = (
    "layers",
    "mesh",
    "detector",
    "vertices",
    "convert",
    "cpu/instructions",
    "cpu/lowering",
    "cpu/programs",
)
# One pixel is a network's result, and a few huge values in the near detector's coarse maps would
# leave the others too few of 16 bits.
_FLOATS_UP_TO = {"mesh": 1, "near": 8, "far": 1}


@cache
def load_program(name: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and layout of network `name`, lowered again whenever its definition changes."""
    digest = hashlib.sha256(f"{SOURCES[name][1]}{PACKED}".encode())
    for module in _DEFINITIONS:
        digest.update((_FACE / f"{module}.py").read_bytes())
    path = cache_folder() / "programs" / f"{name}-{digest.hexdigest()[:16]}.safetensors"
    with suppress(InputError):
        return load_arrays(path, "a program")

    import torch

    from padma_gpu.face.cpu.lowering import lower
    from padma_gpu.face.networks import load_network

    pixels = torch.zeros(1, 3, INPUTS[name].size, INPUTS[name].size)
    examples = [pixels] if name in DETECTORS else [pixels, torch.eye(2, 3)[None]]
    program = lower(load_network(name), *examples, floats_up_to=_FLOATS_UP_TO[name])
    with suppress(OutputError):  # with no cache, the next run is only slower to start
        save_arrays(path, *program)
    return program
