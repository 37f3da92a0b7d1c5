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
H100 = {"near": 32, "far": 8, "mesh": 256}
ROUND = 0.02  # seconds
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
_spent, _recorded = [], {}


def _not_counted(function):
    @wraps(function)
    def timed(*arguments):
        began = time.thread_time()
        result = function(*arguments)
        _spent.append(time.thread_time() - began)
        return result

    return timed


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
def recorded_device():
    free_at = 0

    def mark(device):
        nonlocal free_at
        done = free_at = max(free_at, time.monotonic()) + ROUND
        return lambda: time.sleep(max(0, done - time.monotonic()))

    with pytest.MonkeyPatch.context() as patch, serial_torch():
        pretend_gpus(patch)
        patch.setattr(supervisor, "_START", TIMING_THE_LEADER + supervisor._START)
        patch.setattr(owner, "lanes_for", lambda *_: H100)
        patch.setattr(owner, "_CPU_FRAME_BYTES", 3 << 30)
        patch.setattr(rounds, "Lanes", RecordedLanes)
        patch.setattr(rounds, "Textures", RecordedTextures)
        patch.setattr(rounds, "mark", mark)
        # A GPU's blocks come from torch's cache. The CPU's are mapped and unmapped by the system.
        patch.setattr(guests.Guest, "_free", _not_counted(guests.Guest._free))
        for module in (guests, lanes, textures):
            patch.setattr(module, "copy_later", _not_counted(module.copy_later))
        yield


def cpu_seconds(paths, workers):
    """Of the owner's process, of all decoders, and of the last file's reading and its writing."""

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.process_time() - sum(_spent), children.ru_utime + children.ru_stime])

    began = now()
    result = pg.extract_all(paths, fresh("ceiling"), workers=workers)
    assert not result.errors and result.inputs.face_share.mean() > 0.9
    return np.append(now() - began, np.loadtxt(WORK / "ceiling.txt"))


def microseconds(few, many, frames, workers=2):
    """For each further frame, so that starting up is left out."""
    spent = (cpu_seconds(many, workers) - cpu_seconds(few, workers)) * 1e6 / frames
    names = ("owner", "decoders", *("leader", "writing") * (len(many) == 1))
    return dict(zip(names, spent.round(1).tolist(), strict=False))


def host_ceiling():
    files = videos.make("ceiling", 7, 6 * UNIQUE, SIZE, unique=UNIQUE)
    clips = videos.make("ceiling", 110, 90, SIZE, unique=UNIQUE)
    short, long = (videos.make("ceiling", 1, n * UNIQUE, SIZE, unique=UNIQUE) for n in (17, 41))
    with recorded_device():
        cpu_seconds([files[0], *clips[:6]], 2)  # records the answers
        return {
            "Files of 3,072 frames": microseconds(files[:1], files, 6 * 6 * UNIQUE),
            "Clips of 90 frames": microseconds(clips[:10], clips, 100 * 90),
            "One long recording": microseconds(short, long, 24 * UNIQUE, workers=3),
        }
