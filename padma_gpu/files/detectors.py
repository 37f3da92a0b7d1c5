"""Files of action-unit detectors: safetensors with versioned JSON metadata."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from padma_gpu import __version__
from padma_gpu.errors import InputError
from padma_gpu.files.arrays import load_arrays, pack_arrays

FORMAT = 1


class Detectors(NamedTuple):
    weights: np.ndarray
    """(units, features + 1). The bias is last, and has the threshold in it: above 0 is present."""
    units: list[str]
    features: str
    """"sift" or "shape"."""
    cell: float
    landmarker: str | None
    about: dict[str, Any]
    """Each unit's `cost`, `threshold` and held-out `auc`; `subjects`, `frames` and `seed`."""

    def to_bytes(self) -> bytes:
        fields = self._asdict() | {"kind": "detectors", "format": FORMAT, "release": __version__}
        del fields["weights"]
        return pack_arrays({"weights": self.weights}, fields)

    @classmethod
    def load(cls, path: Path) -> "Detectors":
        arrays, metadata = load_arrays(path, "a detectors")
        if metadata.get("kind") != "detectors":
            raise InputError(f"{path}: not action-unit detectors, which `padma au fit` makes")
        if metadata["format"] > FORMAT:
            raise InputError(f"{path}: these detectors need a newer release of padma-gpu")
        return cls(arrays["weights"], *(metadata[name] for name in cls._fields[1:]))
