"""For code that serves tensors and NumPy arrays alike, without importing torch for the latter."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

Array = Any
"""A torch tensor on any device, or a NumPy array."""


def is_tensor(array: object) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(array, getattr(torch, "Tensor", ()))


def namespace(array: Array) -> ModuleType:
    """The library that `array` belongs to."""
    return sys.modules["torch"] if is_tensor(array) else np


def to_numpy(array: Array) -> np.ndarray:
    return array.detach().cpu().numpy() if is_tensor(array) else np.asarray(array)
