"""A simulation of extraction on more cores than we have. It is no measurement of them.

The processes, their threads and the parts of a long recording are the product's own. The costs are
those that `stages.py` measured. Cores are taken not to slow each other, though real ones share
their memory and their power.
"""

import heapq
import json
from typing import NamedTuple

import numpy as np
from harness import ROOT

from padma_gpu.compute.devices import Machine
from padma_gpu.extraction.jobs import allot, most_processes
from padma_gpu.extraction.splitting.member import RUN_UP, parts_of
from padma_gpu.face.following import STRETCH
from padma_gpu.video.pyav import decoder_threads
from padma_gpu.video.ranges import Index

FRAMES, KEY_FRAMES = 810_000, 250
_LOCKED = ("rules", "measures", "gathering", "writing")  # taken to hold Python's lock throughout
_THREADED = 1.4  # the most that FFmpeg's own threads were seen to add to its work


class Work(NamedTuple):
    profile: str
    files: int
    pixels: int
    frame_bytes: int


WORK = {
    "9,000 clips of 3 s": Work("clips", 9_000, 640 * 480, 1_200),
    "275 files of 98 s": Work("long", 275, 640 * 480, 1_200),
    "One file of 7.5 hours": Work("long", 1, 640 * 480, 1_200),
    "The same at 1920×1080": Work("large", 1, 1920 * 1080, 6_000),
}


def _paces(work, spent, machine, jobs):
    """Seconds a frame for each recording that is read at one time, when all are busy."""
    locked, paces = sum(spent[stage] for stage in _LOCKED), []
    for share in allot([FRAMES // work.files * work.frame_bytes] * jobs, machine, "mesh"):
        threads = decoder_threads(max(1, share.machine.cores // share.recordings), work.pixels)
        decoding = spent["decoding"] * (_THREADED if threads > 1 else 1)
        total = sum(spent.values()) - spent["decoding"] + decoding
        by_cores = max(total / share.machine.cores, locked) * share.recordings
        by_reader = max(decoding / threads, locked) if threads > 1 else decoding + locked
        paces += [1e-6 * max(by_cores, by_reader)] * share.recordings
    return paces


def _ends(lengths, paces):
    """When each piece of work is done, if each goes to the reader that is free first."""
    free, ends = [(0.0, pace) for pace in paces], []
    for length in lengths:
        now, pace = heapq.heappop(free)
        ends.append(now + length * pace)
        heapq.heappush(free, (ends[-1], pace))
    return ends


def seconds(work, cores, measured):
    machine, spent = Machine.resolve("cpu", cores), measured[work.profile]["spent"]
    serial = measured["start"] + work.files * measured["each_file"]
    if work.files > 1 or (processes := most_processes(machine, "mesh")) < 2:
        paces = _paces(work, spent, machine, work.files)
        return serial + max(_ends([FRAMES / work.files] * work.files, paces))
    index, helpers = Index(np.arange(FRAMES), np.arange(0, FRAMES, KEY_FRAMES)), 2 * processes - 1
    parts, paces = parts_of(index, helpers), _paces(work, spent, machine, helpers + 1)
    # The leader takes the parts over in order, each read back and spooled, and then writes.
    now, lengths = 0.0, [len(part) + RUN_UP + STRETCH for part in parts]
    for part, end in zip(parts, _ends(lengths, paces[1:]), strict=True):
        now = max(now, end) + 2e-6 * spent["gathering"] * len(part)
    return serial + now + 1e-6 * spent["writing"] * FRAMES


def many_cores():
    measured = json.loads((ROOT / "bench/results/cpu.json").read_text())["stages"]
    return {
        name: {cores: round(FRAMES / seconds(work, cores, measured)) for cores in (2, 16, 64)}
        for name, work in WORK.items()
    }
