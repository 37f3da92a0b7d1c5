"""Finding out, before any work, whether this machine's GPUs can do it."""

import ctypes
import re
import sys
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from typing import NamedTuple


class Gpus(NamedTuple):
    names: tuple[str, ...] = ()
    """Of the GPUs, if they work."""
    fault: str = ""
    """Otherwise, why there are none to use."""
    present: bool = True
    """Whether there is a GPU at all."""


@cache
def find_gpus() -> Gpus:
    """GPUs count only once a kernel and a convolution have run on each model of them."""
    if (driver := driver_cuda()) is None:  # asking the driver first spares the import of torch
        return Gpus(fault="no NVIDIA driver is installed", present=False)
    import torch

    if torch.version.cuda is None:
        return Gpus(fault="this build of torch has no CUDA support")
    built_for = int(torch.version.cuda.partition(".")[0])
    if not torch.cuda.is_available():
        if 0 < driver < built_for:
            return Gpus(fault=f"torch is built for CUDA {built_for}, and the driver for {driver}")
        return Gpus(fault="torch finds no usable CUDA device", present=False)
    if find_spec("cupy") is None:
        return Gpus(fault=f'CuPy is not installed (pip install ".[cuda{built_for}]")')
    device = "cuda"
    try:
        names = tuple(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))
        for name in dict.fromkeys(names):
            device = f"cuda:{names.index(name)}"
            try_out(device)
    except Exception as error:  # the libraries have many ways of not matching the driver
        said = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        return Gpus(fault=mismatch() or f"kernels cannot run on {device} ({said})")
    return Gpus(names)


def driver_cuda() -> int | None:
    """The newest CUDA that the driver runs, as in 13. It is 0 if the driver does not say."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000


def try_out(device: str) -> None:
    """Use each library that the work needs. Raises whatever it raises."""
    import torch

    from padma_gpu.compute.cuda import ExactConvolutions
    from padma_gpu.compute.kernels import launch

    zeros = torch.zeros(1, dtype=torch.int32, device=device)
    runs = torch.zeros(1, dtype=torch.int64, device=device)
    launch("runs.count_runs", 1, zeros, zeros, 1, runs)
    ones = torch.ones(1, 2, 3, 3, dtype=torch.float32, device=device)
    with ExactConvolutions():
        total = torch.conv2d(ones, ones)
    if (runs.item(), total.item()) != (1, 18):
        raise RuntimeError("the results are wrong")


def mismatch() -> str:
    """Says so if the installed CuPy, cuML or torch are built for different versions of CUDA."""
    import torch

    if torch.version.cuda is None:
        return ""
    built_for = torch.version.cuda.partition(".")[0]
    for name in sorted({str(each.name).replace("_", "-") for each in metadata.distributions()}):
        found = re.fullmatch(r"(?:cupy-cuda|cuml-cu)(\d+)x?", name)
        if found and found[1] != built_for:
            right = name.replace(found[1], built_for)
            return (
                f"{name} is built for CUDA {found[1]}, and torch for {built_for} "
                f"(pip uninstall {name} {right}, and then pip install {right})"
            )
    return ""
