"""One recording to extract, and the share of a machine that extracts it."""

from dataclasses import dataclass
from pathlib import Path

from padma_gpu.compute.devices import Device
from padma_gpu.files.store import Fingerprint

_THREADS = 4  # to a process: with more, they queue for the GIL
_PROCESS_BYTES = (
    8 << 20
)  # of video, below which another process takes longer to start than it saves
_GPU_RECORDINGS = 32  # a short clip is two or three stretches, and a batch wants 64


@dataclass(frozen=True)
class Job:
    number: int
    fingerprint: Fingerprint
    folder: Path


@dataclass(frozen=True)
class Seat:
    """The share of the machine that one process has."""

    device: str
    threads: int
    recordings: int = 1
    """How many it reads at once."""
    neighbours: int = 1
    """Processes on the device, this one included."""


def plan_seats(sizes: list[int], workers: int, device: Device, landmarker: str) -> list[Seat]:
    """Processes for recordings of these `sizes`, falling. Seat n begins with recording n."""
    total = sum(sizes) + 1
    if landmarker == "fan":  # the network is all of the work, and has threads of its own
        count = min(max(1, device.gpus), len(sizes))
    else:
        wanted = max(-(-workers // _THREADS), device.gpus)
        count = min(wanted, len(sizes), 1 + total // _PROCESS_BYTES)
    seats = []
    for n in range(count):
        threads = max(1, (workers + n) // count, workers * sizes[n] // total)
        recordings = min(_GPU_RECORDINGS if device.gpus else threads, -(-len(sizes) // count))
        if device.gpus:
            seats.append(
                Seat(f"cuda:{n % device.gpus}", threads, recordings, -(-count // device.gpus))
            )
        else:
            seats.append(Seat("cpu", threads, recordings))
    return seats
