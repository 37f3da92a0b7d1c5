"""Moving data to a GPU and replaying work on it. On a CPU the same calls do the plain thing."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

T = TypeVar("T")
_streams = threading.local()
_loading = threading.Lock()


def load_solvers(device: torch.device | str) -> None:
    """torch loads its CUDA linear algebra on first use, and fails if two threads are first."""
    if torch.device(device).type == "cuda":
        with _loading:
            torch.linalg.cholesky(torch.ones(1, 1, device=device))


@contextmanager
def own_stream(device: torch.device) -> Iterator[None]:
    """Queue the block's work on this thread's own stream, and wait for it at the end."""
    if device.type != "cuda":
        yield
        return
    streams = vars(_streams)
    if str(device) not in streams:
        streams[str(device)] = torch.cuda.Stream(device)
    with torch.cuda.device(device), torch.cuda.stream(streams[str(device)]):
        yield
        done = torch.cuda.Event(blocking=True)  # sleeps, which leaves the core to the decoders
        done.record()
        done.synchronize()


def host_buffer(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Uninitialised host memory that `device` can copy from and to while it computes."""
    return torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")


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


def replayable(work: Callable[[], T], device: torch.device) -> Callable[[], T]:
    """`work` as one CUDA graph. It must read fixed tensors; each replay overwrites its results."""
    if device.type != "cuda":
        return work
    graph = torch.cuda.CUDAGraph()
    with ExactConvolutions(), own_stream(device):
        work()  # compiles kernels and plans convolutions, which a capture does not allow
        stream = torch.cuda.current_stream()
        gc.collect()  # an old graph that was collected during the capture would spoil it
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            results = work()

    def replay() -> T:
        graph.replay()
        return results

    return replay
