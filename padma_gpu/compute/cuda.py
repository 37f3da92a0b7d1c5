"""Moving data to a GPU and replaying work on it. On a CPU the same calls do the plain thing."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor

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


def replayable(work: Callable[[], T], device: torch.device) -> Callable[[], T]:
    """`work` as one CUDA graph. It must read fixed tensors; each replay overwrites its results."""
    if device.type != "cuda":
        return work
    graph = torch.cuda.CUDAGraph()
    exact = torch.backends.cudnn.flags(
        enabled=True, benchmark=False, deterministic=True, allow_tf32=False
    )
    with exact, own_stream(device):
        work()  # compiles kernels and plans convolutions, which a capture does not allow
        stream = torch.cuda.current_stream()
        gc.collect()  # an old graph that was collected during the capture would spoil it
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            results = work()

    def replay() -> T:
        graph.replay()
        return results

    return replay
