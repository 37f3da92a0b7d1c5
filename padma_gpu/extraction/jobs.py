"""One recording to extract, and the share of a machine that extracts it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from padma_gpu.compute.devices import Machine
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.files.sources import Source

_THREADS = 4  # to a process: with more, they queue for the GIL
_PROCESS_BYTES = 8 << 20  # of video, below which another process costs more time than it saves
_GPU_RECORDINGS = 32  # a short clip is two or three stretches, and a batch wants 64


@dataclass(frozen=True)
class Job:
    number: int
    fingerprint: Fingerprint
    folder: Path
    wanted: tuple[Source, ...]
    """The faces that are wanted of its recording."""


class JobState(NamedTuple):
    frames: int
    share: float
    decoding: int | None
    """While the decoder is being waited for, the number of the frame that is wanted."""


@dataclass(frozen=True)
class Allotment:
    """The share of the machine that one process has."""

    machine: Machine
    recordings: int = 1
    """How many it reads at once."""
    neighbours: int = 1
    """Processes on the device, this one included."""


def allot(sizes: list[int], machine: Machine, landmarker: str) -> list[Allotment]:
    """Processes for recordings of these `sizes`, falling. Process n begins with recording n."""
    total, gpus, cores = sum(sizes) + 1, machine.gpus, machine.cores
    if landmarker == "fan":  # the network is all of the work, and has threads of its own
        count = min(max(1, gpus), len(sizes))
    else:
        count = min(max(-(-cores // _THREADS), gpus), len(sizes), 1 + total // _PROCESS_BYTES)
    allotments = []
    for n in range(count):
        threads = max(1, (cores + n) // count, cores * sizes[n] // total)
        recordings = min(_GPU_RECORDINGS if gpus else threads, -(-len(sizes) // count))
        share = replace(machine, device=f"cuda:{n % gpus}" if gpus else "cpu", cores=threads)
        allotments.append(Allotment(share, recordings, -(-count // gpus) if gpus else 1))
    return allotments
