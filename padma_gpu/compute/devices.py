"""What hardware there is, and which of it to use."""

import ctypes
import os
import sys
from dataclasses import dataclass
from importlib.util import find_spec

from padma_gpu.errors import InputError, SetupError


@dataclass(frozen=True)
class Device:
    kind: str
    """"cpu" or "cuda"."""
    reason: str = ""
    """Why the CPU was taken where a GPU would have been welcome."""
    gpus: int = 0
    overlooked: bool = False
    """Whether the machine has a GPU that something missing keeps us from using."""

    @property
    def first(self) -> str:
        """torch's name for the device that single jobs run on."""
        return "cuda:0" if self.gpus else "cpu"


def choose_device(request: str = "auto") -> Device:
    """Resolve "auto", "cpu" or "cuda". Asking for a GPU that cannot be used is an error."""
    if request not in ("auto", "cpu", "cuda"):
        raise InputError(f"device must be auto, cpu or cuda, not {request!r}")
    device = Device("cpu") if request == "cpu" else _best()
    if request == "cuda" and device.kind != "cuda":
        raise SetupError(f"device cuda was asked for, but {device.reason}")
    return device


def device_for(request: str, data: object) -> str:
    """With "auto", a tensor is worked on where it is, and an array on the best device."""
    # Only a tensor's device has a type; asking so keeps torch and NumPy out of this module.
    own = getattr(data, "device", None)
    return str(own) if request == "auto" and hasattr(own, "type") else choose_device(request).first


def _best() -> Device:
    try:  # asking the driver first spares machines without one the import of torch
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Device("cpu", "no NVIDIA driver is installed")
    import torch

    if torch.version.cuda is None:
        return Device("cpu", "this build of torch has no CUDA support", overlooked=True)
    if not torch.cuda.is_available():
        return Device("cpu", "torch finds no usable CUDA device")
    if find_spec("cupy") is None:
        package = f"cupy-cuda{torch.version.cuda.partition('.')[0]}x"
        return Device("cpu", f"CuPy is not installed (pip install {package})", overlooked=True)
    return Device("cuda", gpus=torch.cuda.device_count())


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
