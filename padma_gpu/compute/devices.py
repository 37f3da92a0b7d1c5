"""What hardware there is, and which of it to use."""

import logging
import os
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from padma_gpu.compute.probing import find_gpus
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
        machine = replace(found, cores=workers or cores(), **asked)
        if machine.warning:
            _warn_once(machine.warning)
        return machine

    @property
    def warning(self) -> str:
        """What to tell a user whose GPU is left idle."""
        idle = self.idle_gpu and not self.scheduler
        return f"This machine's GPU is not used: {self.fallback}" if idle else ""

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


@cache
def _warn_once(message: str) -> None:
    """Before the work, so that nobody waits for a run that they would stop."""
    logging.getLogger("padma_gpu").warning(message)


def _best() -> Machine:
    found = find_gpus()
    if found.names:
        return Machine("cuda:0", gpus=len(found.names))
    return Machine(fallback=found.fault, idle_gpu=found.present)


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
