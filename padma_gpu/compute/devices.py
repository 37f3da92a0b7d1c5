"""What hardware there is, and which of it to use."""

import ctypes
import os
import sys
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from padma_gpu.errors import SetupError
from padma_gpu.options import check_choice, check_count


@dataclass(frozen=True)
class Machine:
    """Where work runs. A command resolves it once, and a cluster's workers each do so again."""

    device: str = "cpu"
    """torch's name for the device here that single jobs run on."""
    cores: int = 1
    gpus: int = 0
    fallback: str = ""
    """Why the CPU was taken where a GPU would have been welcome."""
    idle_gpu: bool = False
    """Whether there is a GPU that something missing keeps us from using."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then extract and learn."""
    request: str = "auto"
    workers: int | None = None
    """The device and the cores that were asked for."""

    @classmethod
    def resolve(
        cls, device: str = "auto", workers: int | None = None, scheduler: str | None = None
    ) -> "Machine":
        """`device` is "auto", "cpu" or "cuda". Asking for a GPU that cannot be used is an error."""
        check_choice("device", device, ("auto", "cpu", "cuda"))
        if workers is not None:
            check_count("workers", workers)
        found = cls() if device == "cpu" else _best()
        if device == "cuda" and not found.gpus and scheduler is None:
            raise SetupError(f"device cuda was asked for, but {found.fallback}")
        asked: Any = {"request": device, "workers": workers, "scheduler": scheduler}
        return replace(found, cores=workers or cores(), **asked)

    @property
    def kind(self) -> str:
        """ "cpu" or "cuda". Results repeat exactly on one kind of device."""
        on_gpu = self.request == "cuda" if self.scheduler else self.gpus > 0
        return "cuda" if on_gpu else "cpu"


def device_for(request: str, data: object) -> str:
    """With "auto", a tensor is worked on where it is, and an array on the best device."""
    # Only a tensor's device has a type; asking so keeps torch and NumPy out of this module.
    device = getattr(data, "device", None)
    if request == "auto" and hasattr(device, "type"):
        return str(device)
    return Machine.resolve(request).device


def _best() -> Machine:
    try:  # asking the driver first spares machines without one the import of torch
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Machine(fallback="no NVIDIA driver is installed")
    import torch

    if torch.version.cuda is None:
        return Machine(fallback="this build of torch has no CUDA support", idle_gpu=True)
    if not torch.cuda.is_available():
        return Machine(fallback="torch finds no usable CUDA device")
    if find_spec("cupy") is None:
        package = f"cupy-cuda{torch.version.cuda.partition('.')[0]}x"
        return Machine(fallback=f"CuPy is not installed (pip install {package})", idle_gpu=True)
    return Machine("cuda:0", gpus=torch.cuda.device_count())


def cores() -> int:
    """The cores that this process may run on, which under SLURM are those it was given."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def free_memory(device: str) -> int:
    """Bytes that torch could still take on a CUDA device, those that it has cached included."""
    import torch

    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def total_memory(device: object) -> int:
    import torch

    return torch.cuda.mem_get_info(str(device))[1]


def check_gpu() -> str:
    """Name the GPUs, and say whether a kernel compiles and runs on the first."""
    import torch

    names = ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))
    try:
        from padma_gpu.compute.kernels import launch

        zeros = torch.zeros(1, dtype=torch.int32, device="cuda")
        total = torch.zeros(1, dtype=torch.int64, device="cuda")
        launch("runs.count_runs", 1, zeros, zeros, 1, total)
        return f"{names}; kernels {'run' if total.item() == 1 else 'give wrong results'}"
    except Exception as error:  # CuPy has many ways of not matching the driver
        return f"{names}; kernels fail ({type(error).__name__}: {error})"
