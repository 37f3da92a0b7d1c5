"""What the GPU's path costs the host, measured without a GPU. It is not a GPU figure.

The real owner and decoders run, but the device's work is replaced: networks by recorded answers,
and the time of a round by a sleep. The stand-ins' own CPU time is taken off, and so are the copies
that a GPU makes by itself. What the CUDA driver costs for each call is therefore not counted.
"""

import ctypes
import resource
import time
import zlib
from contextlib import contextmanager
from functools import wraps

import numpy as np
import pytest
import torch
import videos
from harness import WORK, fresh

import padma_gpu as pg
from padma_gpu.compute.threads import serial_torch
from padma_gpu.extraction.workers import supervisor
from padma_gpu.face.gpu import guests, lanes, owner, rounds, textures
from tests.support.gpus import pretend_gpus

SIZE, UNIQUE = (640, 480), 512  # the videos repeat, so that few answers have to be recorded
ROUNDS = 3
H100 = {"near": 32, "far": 8, "mesh": 256}
TIMING_THE_LEADER = f"""
import pathlib, time
from padma_gpu.extraction import saving
save = saving._save
def timed(*arguments):
    reading = time.thread_time()
    track = save(*arguments)
    times = f"{{reading}} {{time.thread_time() - reading}}"
    pathlib.Path({str(WORK / "ceiling.txt")!r}).write_text(times)
    return track
saving._save = timed
"""
_owners_seconds, _rounds, _recorded = [], [], {}


def _counted(function, sign=1):
    """Its thread's CPU time in it is added to the owner's."""

    @wraps(function)
    def timed(*arguments):
        began = time.thread_time()
        try:
            return function(*arguments)
        finally:
            _owners_seconds.append(sign * (time.thread_time() - began))

    return timed


def _not_counted(function):
    return _counted(function, -1)


class RecordedLanes(lanes.Lanes):
    """An answer that has not been recorded yet comes from the real network, in a single lane."""

    def __init__(self, name, device, count):
        self._single = lanes.Lanes(name, device, 1)
        super().__init__(name, device, count)

    def _outputs(self, places):
        return [torch.zeros(1, *shape) for shape in self._single.shapes]

    @_not_counted
    def _step(self):
        wholes, floats, onward, rows = (
            each.numpy()
            for each in (self._given_wholes, self._given_floats, self._onward, self._rows)
        )
        for lane in np.flatnonzero(wholes[:, 0]):
            given = floats[lane].copy()
            if wholes[lane, lanes._FOLLOWS]:
                given[lanes._MATRICES] = onward[lane]
            address, pitch, _, height = wholes[lane, :4].tolist()
            picture = zlib.crc32(ctypes.string_at(address + height // 2 * pitch, 8 * pitch))
            if (key := (self._name, picture, given.tobytes())) not in _recorded:
                _recorded[key] = self._record(wholes[lane, lanes._PLANES], given)
            rows[wholes[lane, lanes._ROW]], onward[lane] = _recorded[key]

    def _record(self, planes, given):
        single = self._single
        single._given_wholes.numpy()[0, lanes._PLANES] = planes
        single._given_floats.numpy()[0] = given
        single._step()
        return single._rows[0].numpy().copy(), single._onward[0].numpy().copy()


class RecordedTextures(textures.Textures):
    """One face's descriptors stand for all: the host's work does not depend on their values."""

    @_not_counted
    def _describe(self, *given):
        *columns, cells = given
        if "textures" not in _recorded:
            _recorded["textures"] = super()._describe(*(each[:1] for each in columns), cells)
        return _recorded["textures"].repeat(len(columns[0]), 1, 1)


@contextmanager
def recorded_device(round_seconds):
    free_at = 0

    def mark(device):
        nonlocal free_at
        done = free_at = max(free_at, time.monotonic()) + round_seconds
        _rounds.append(done)
        return lambda: time.sleep(max(0, done - time.monotonic()))

    with pytest.MonkeyPatch.context() as patch, serial_torch():
        pretend_gpus(patch)
        patch.setattr(supervisor, "_START", TIMING_THE_LEADER + supervisor._START)
        patch.setattr(owner, "lanes_for", lambda *_: H100)
        patch.setattr(owner, "_CPU_FRAME_BYTES", 8 << 30)
        patch.setattr(rounds, "Lanes", RecordedLanes)
        patch.setattr(rounds, "Textures", RecordedTextures)
        patch.setattr(rounds, "mark", mark)
        patch.setattr(rounds.Rounds, "_serve", _counted(rounds.Rounds._serve))
        patch.setattr(guests.Guest, "_listen", _counted(guests.Guest._listen))
        # A GPU's blocks come from torch's cache. The CPU's are mapped and unmapped by the system.
        patch.setattr(guests.Guest, "_free", _not_counted(guests.Guest._free))
        for module in (guests, lanes, textures):
            patch.setattr(module, "copy_later", _not_counted(module.copy_later))
        yield


def extract(paths, workers):
    """The CPU seconds of all decoders, and of the last file's reading and of its writing."""

    def so_far():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime

    began = so_far()
    result = pg.extract_all(paths, fresh("ceiling"), workers=workers)
    assert not result.errors and result.inputs.face_share.mean() > 0.9
    return np.array([so_far() - began, *np.loadtxt(WORK / "ceiling.txt")])


def decoders(few, many, frames, workers=2):
    """Microseconds for each further frame, so that starting up is left out."""
    spent = (extract(many, workers) - extract(few, workers)) * 1e6 / frames
    names = ("decoders", "leader", "writing") if len(many) == 1 else ("decoders",)
    return dict(zip(names, spent.round(1).tolist(), strict=False))


def the_owner(paths, frames):
    """With the 15 decoders of 16 cores. They are a tenth as fast here, and so are the rounds."""
    with recorded_device(round_seconds=0.1):
        _owners_seconds.clear()
        _rounds.clear()
        extract(paths, workers=16)
    microseconds = round(sum(_owners_seconds) * 1e6 / frames, 1)
    return {"microseconds": microseconds, "frames_a_round": round(frames / len(_rounds))}


def _medians(rounds):
    return {key: float(np.median([each[key] for each in rounds])) for key in rounds[0]}


def host_ceiling():
    files = videos.make("ceiling", 30, 2 * UNIQUE, SIZE, unique=UNIQUE)
    clips = videos.make("ceiling", 70, 90, SIZE, unique=UNIQUE)
    short, long = (videos.make("ceiling", 1, n * UNIQUE, SIZE, unique=UNIQUE) for n in (17, 33))
    pairs = {
        "Files of 1,024 frames": (files[:2], files[:10], 8 * 2 * UNIQUE),
        "Clips of 90 frames": (clips[:10], clips, 60 * 90),
        "One long recording": (short, long, 16 * UNIQUE, 3),
    }
    with recorded_device(round_seconds=0.01):
        extract([files[0], *clips[:6]], 2)  # records the answers
        cases = {
            name: _medians([decoders(*pair) for _ in range(ROUNDS)]) for name, pair in pairs.items()
        }
    owners = [the_owner(files, 30 * 2 * UNIQUE) for _ in range(ROUNDS)]
    each = sorted(run["microseconds"] for run in owners)
    return {"cases": cases, "owner": _medians(owners) | {"range": [each[0], each[-1]]}}
