"""Moving data to a GPU and replaying work on it. On a CPU the same calls do the plain thing."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_loading, _capturing = threading.Lock(), threading.Lock()
_PORTABLE = 1  # cudaHostRegisterPortable


def load_solvers(device: torch.device | str) -> None:
    """torch loads its CUDA linear algebra on first use, and fails if two threads are first."""
    if torch.device(device).type == "cuda":
        with _loading:
            torch.linalg.cholesky(torch.ones(1, 1, device=device))


def new_stream(device: torch.device) -> torch.cuda.Stream | None:
    return torch.cuda.Stream(device) if device.type == "cuda" else None


@contextmanager
def on_stream(stream: torch.cuda.Stream | None) -> Iterator[None]:
    """Make it this thread's stream, and its device this thread's device."""
    if stream is None:
        yield
        return
    # It is not set back, which would start CUDA on the first card even if that is not in use.
    torch.cuda.set_device(stream.device)
    with torch.cuda.stream(stream):
        yield


def mark(device: torch.device) -> Callable[[], None]:
    """A function that waits for all that is queued on this thread's stream at this moment."""
    if device.type != "cuda":
        return lambda: None
    event = torch.cuda.Event(blocking=True)  # it sleeps, which leaves the core to the decoders
    event.record(torch.cuda.current_stream(device))
    return event.synchronize


def copy_later(source: Tensor, target: Tensor) -> None:
    """Queue a copy. The one that is on the host must be left alone until a `mark` has passed."""
    target.copy_(source, non_blocking=True)


def send_later(array: np.ndarray, target: Tensor) -> None:
    """Queue a copy of `array` as it is now. torch keeps its pinned copy until that is read."""
    source = torch.from_numpy(array)
    target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=True)


@contextmanager
def pinned(memory: Tensor, device: torch.device) -> Iterator[None]:
    """Let `device` copy from and to host memory while it computes.

    Where the system refuses, copies are slower and no less right.
    """
    if device.type != "cuda":
        yield
        return
    # CuPy's call, unlike torch's, leaves no error behind for torch's next launch to find.
    from cupy.cuda import runtime

    with suppress(runtime.CUDARuntimeError):
        runtime.hostRegister(memory.data_ptr(), memory.nbytes, _PORTABLE)
    try:
        yield
    finally:
        with suppress(runtime.CUDARuntimeError):
            runtime.hostUnregister(memory.data_ptr())


class ExactConvolutions(TorchFunctionMode):
    """In this block and thread, cuDNN repeats its results and does not round to ten bits.

    The switches in `torch.backends.cudnn` are the whole process's, and so the user's. They are
    neither read nor set: each convolution is told instead.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (_exact_conv2d if func is torch.conv2d else func)(*args, **kwargs or {})


def _exact_conv2d(
    pixels: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: tuple[int, int] = (1, 1),
    padding: tuple[int, int] = (0, 0),
    dilation: tuple[int, int] = (1, 1),
    groups: int = 1,
) -> Tensor:
    return torch._convolution(
        pixels,
        weight,
        bias,
        stride,
        padding,
        dilation,
        transposed=False,
        output_padding=(0, 0),
        groups=groups,
        benchmark=False,
        deterministic=True,
        cudnn_enabled=True,
        allow_tf32=False,
    )


def replayable(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`work`, which reads and writes fixed tensors, as one CUDA graph. Call it `on_stream`."""
    if device.type != "cuda":
        return work
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream(device)
    with _capturing:  # a process may capture only one graph at a time
        work()  # compiles kernels and plans convolutions, which a capture does not allow
        gc.collect()  # an old graph that was collected during the capture would spoil it
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            work()
    return graph.replay


def release_cached(device: torch.device) -> None:
    """Give other programs the memory that torch keeps for later."""
    if device.type == "cuda":
        with _capturing:
            torch.cuda.empty_cache()
