"""Launching the CUDA C in `kernels/` on torch's tensors and stream, through CuPy."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

BLOCK = 256
"""Threads in a block, for every kernel."""

_PACKAGE = Path(__file__).resolve().parents[1]
SOURCES = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"
"""Inside the package when installed from a wheel, beside it in a checkout."""


def uses_kernels(tensor: Tensor) -> bool:
    """Whether work on this tensor goes to a CUDA kernel and not to its portable twin."""
    return tensor.is_cuda


def launch(kernel: str, threads: int, *arguments: Tensor | int | float, **constants: int) -> None:
    """Run `kernel`, named "file.function", in at least `threads` threads on torch's stream.

    Tensors are passed by address, with no copy; ints as `long long` and floats as `float`.
    `constants` are defined as macros.
    """
    tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
    if not all(tensor.is_contiguous() and tensor.device == tensors[0].device for tensor in tensors):
        raise ValueError(f"kernel {kernel} needs contiguous tensors on one device")
    if threads:
        macros = {"BLOCK": BLOCK, **constants}
        options = tuple(f"-D{name}={value}" for name, value in macros.items())
        values = tuple(_by_value(argument) for argument in arguments)
        _start(kernel, options, -(-threads // BLOCK), values, tensors[0].device)


def _by_value(argument: Tensor | int | float) -> np.generic:
    if isinstance(argument, Tensor):
        return np.uint64(argument.data_ptr())
    return np.float32(argument) if isinstance(argument, float) else np.int64(argument)


def _start(
    kernel: str, options: tuple[str, ...], blocks: int, values: tuple, device: torch.device
) -> None:
    import cupy

    handle = torch.cuda.current_stream(device).cuda_stream
    stream = SimpleNamespace(__cuda_stream__=lambda: (0, handle))
    with cupy.cuda.Device(device.index), cupy.cuda.Stream.from_external(stream):
        _compile(kernel, options)((blocks,), (BLOCK,), values)


@cache
def _compile(kernel: str, options: tuple[str, ...]) -> Any:
    import cupy

    file, function = kernel.split(".")
    return cupy.RawKernel((SOURCES / f"{file}.cu").read_text("utf-8"), function, options)
