"""For code that serves tensors and NumPy arrays alike, without importing torch for the latter."""

import math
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


def aligned(*shape: int) -> np.ndarray:
    """Float32 zeros that begin on a cache line."""
    length = math.prod(shape)
    array = np.zeros(length + 16, np.float32)
    return array[-array.ctypes.data // 4 % 16 :][:length].reshape(shape)


def to_numpy(array: Array) -> np.ndarray:
    return array.detach().cpu().numpy() if is_tensor(array) else np.asarray(array)
