"""One recording to extract, and the share of a machine that extracts it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from padma_gpu.compute.devices import Machine
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.splitting.parts import Split
from padma_gpu.files.sources import Source

_THREADS = 4  # to a process: with more, they queue for the GIL
_RECORDINGS_A_CORE = 8  # from which little is lost if the last one ends on a single core
_PROCESS_BYTES = 8 << 20  # of video, below which another process costs more time than it saves
_DECODERS = 24  # for each GPU, which could not keep up with more
# A decoder keeps some thirty stretches on its GPU, and a short clip has two or three. Large files
# are read two at a time: each holds a stretch of frames, which may be large too.
_GPU_RECORDINGS, _GPU_BYTES = 10, 16 << 20


@dataclass(frozen=True)
class Job:
    number: int
    fingerprint: Fingerprint
    folder: Path
    wanted: tuple[Source, ...]
    """The faces that are wanted of its recording."""
    split: Split | None = None
    """Where other processes leave parts of the recording that they have tracked."""
    helping: bool = False
    """Whether it is one of those, which make no track."""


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
    """The most that it reads at once."""
    line: int | None = None
    """The handle of the channel to its GPU's owner, if that is another process."""

    def room(self, size: int) -> int:
        """How many recordings it reads at once, when the largest is of `size` bytes."""
        if not self.machine.gpus:
            return self.recordings
        return min(self.recordings, max(2, _GPU_BYTES // (size + 1)))


def most_processes(machine: Machine, landmarker: str) -> int:
    if landmarker == "fan":  # the network is all of the work, and has threads of its own
        return max(1, machine.gpus)
    if machine.gpus:  # one for each core, but for a core that is left to the owners
        return min(max(machine.cores - 1, machine.gpus), _DECODERS * machine.gpus)
    return -(-machine.cores // _THREADS)


def _process_count(sizes: list[int], machine: Machine, landmarker: str) -> int:
    count, total = min(most_processes(machine, landmarker), len(sizes)), sum(sizes) + 1
    if landmarker == "fan":
        return count
    if machine.gpus:
        return min(count, 1 + _THREADS * total // _PROCESS_BYTES)
    if total >= _RECORDINGS_A_CORE * machine.cores * sizes[0]:
        count = machine.cores  # a process that has one core never leaves it idle for the GIL
    return min(count, 1 + total // _PROCESS_BYTES)


def allot(sizes: list[int], machine: Machine, landmarker: str) -> list[Allotment]:
    """Processes for recordings of these `sizes`, falling. Process n begins with recording n."""
    total, gpus, cores = sum(sizes) + 1, machine.gpus, machine.cores
    count = _process_count(sizes, machine, landmarker)
    allotments = []
    for n in range(count):
        threads = max(1, (cores + n) // count, cores * sizes[n] // total)
        recordings = min(_GPU_RECORDINGS if gpus else threads, -(-len(sizes) // count))
        share = replace(machine, device=f"cuda:{n % gpus}" if gpus else "cpu", cores=threads)
        allotments.append(Allotment(share, recordings))
    return allotments
