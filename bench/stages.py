"""Where one core's time goes in extraction, and how far the hardware would allow it to fall."""

import threading
import time
from collections import Counter
from contextlib import closing

import pytest
import videos
from harness import PADMA, command, fresh
from numba import njit
from throughput import HD, VGA

import padma_gpu as pg
from padma_gpu.compute.arrays import aligned
from padma_gpu.compute.devices import Machine
from padma_gpu.compute.simd import WIDE, fma, full, load, store
from padma_gpu.extraction import saving
from padma_gpu.extraction.extractor import Extractor, Watch
from padma_gpu.extraction.fingerprint import Fingerprint
from padma_gpu.extraction.jobs import Allotment, Job
from padma_gpu.extraction.video import VideoReading
from padma_gpu.face.cpu import engine, instructions, series
from padma_gpu.face.cpu.operands import multiply_add
from padma_gpu.face.cpu.programs import load_program
from padma_gpu.face.requests import INPUTS
from padma_gpu.face.tracking import Tracker
from padma_gpu.face.watching import Watcher
from padma_gpu.features.registration import REACH, SIZE
from padma_gpu.files.sources import Source
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.video.pyav import PyAVRecording

TIMED = [
    ("decoding", PyAVRecording, "_decode_packet"),
    ("networks", series, "look"),
    ("sift", series, "describe"),
    ("measures", Tracker, "_settle"),
    ("gathering", Watcher, "add"),
    ("gathering", VideoReading, "_store"),
    ("writing", saving, "_save"),
]
_ROWS, _STEPS = 16 if WIDE else 5, 2_000_000
_PER_PIXEL = 3 * 3 + 9  # multiply-adds to blend three planes and mix their colours
_SIFT = 2 * (2 * REACH + 1) * SIZE**2 + 15 * 2 * 8 * 45 * 36  # the blur, and 15 points' windows


def _products_a_second(add):
    """With all operands in the first cache, and enough sums to keep every multiplier busy."""

    @njit
    def spin(values):
        sums = full(0, _ROWS, 16)
        for step in range(_STEPS):
            factors = load(values, step & 16, 0, 1, 16)
            sums = add(load(values, step & 16, 1, _ROWS, 1), factors, sums)
        store(values, 64, 16, sums)

    values = aligned(64 + 16 * _ROWS)
    return _STEPS * _ROWS * 16 / _least_seconds(lambda: spin(values))


def _least_seconds(call):
    def once():
        began = time.thread_time()
        call()
        return time.thread_time() - began

    return min(once() for _ in range(6))


def rates():
    """Of one core: multiply-adds of floats and of 16-bit integers."""
    return {
        "floats": _products_a_second(fma),
        "pairs": instructions.PACKED * _products_a_second(multiply_add),
    }


def _network_limit(name, rate):
    """Seconds for its multiply-adds alone."""
    total = 0
    for step in load_program(name)[0]["code"].view(instructions.INSTRUCTION):
        pixels, outputs = step["out"][[instructions.SIZE, instructions.CHANNELS]] ** (2, 1)
        products = pixels * outputs * step["depth"]
        total += 2 * products / rate["pairs"] if step["paired"] else products / rate["floats"]
        if step["kind"] == instructions.SEPARABLE:
            total += 9 * pixels * step["a"][instructions.CHANNELS] / rate["floats"]
    return total


def profile(paths, rate):
    """Microseconds of each stage for a frame, on one core, and the limits of some."""
    spent, looks, local = Counter(), Counter(), threading.local()

    def timing(stage, function):
        def timed(*arguments):
            inside = vars(local).setdefault("inside", [0])
            inside.append(0)
            began = time.thread_time()
            result = function(*arguments)
            took = time.thread_time() - began
            spent[stage] += took - inside.pop()
            inside[-1] += took
            return result

        return timed

    def counting(network, frames, request, look=engine.CompiledNetwork.look):
        cuts, outputs = look(network, frames, request)
        looks[request.network] += len(outputs)
        return cuts, outputs

    with closing(Extractor(Extraction(), Allotment(Machine.resolve("cpu", 1)))) as extractor:
        _extract(extractor, videos.make("clips", 1, 30, VGA))
        with pytest.MonkeyPatch.context() as patch:
            for stage, owner, name in TIMED:
                patch.setattr(owner, name, timing(stage, getattr(owner, name)))
            patch.setattr(engine.CompiledNetwork, "look", counting)
            began = time.process_time()
            frames = _extract(extractor, paths)
            spent["rules"] = time.process_time() - began - spent.total()
    crop = _PER_PIXEL / rate["floats"]
    each = {name: _network_limit(name, rate) + crop * INPUTS[name].size ** 2 for name in looks}
    limits = {
        "networks": sum(count * each[name] for name, count in looks.items()),
        "sift": frames * (_SIFT / rate["floats"] + crop * SIZE**2),
    }
    return {
        kind: {stage: round(1e6 * float(total) / frames, 1) for stage, total in seconds.items()}
        for kind, seconds in (("spent", spent), ("limits", limits))
    }


def _extract(extractor, paths):
    """As a worker does. Returns the number of frames."""
    frames = 0
    with OutputFolder(fresh("tracks"), print) as folder:
        for path in paths:
            source = Source(path, path.relative_to(path.parent))
            job = Job(0, Fingerprint(source), folder.path, (source,))
            frames += saving.extract_job(extractor, job, folder, Watch())[0].metadata["frames"]
    return frames


def _main_process(paths):
    """Its own seconds, without those of the workers."""
    began = time.process_time()
    pg.extract_all(paths, fresh("tracks"), device="cpu")
    return time.process_time() - began


def stages():
    rate, clips = rates(), videos.make("clips", 300, 90, VGA)
    inputs = {
        "long": videos.make("long", 1, 8_000, VGA),
        "clips": clips[:40],
        "large": videos.make("large", 1, 1_500, HD, unique=750),
    }
    figures = {name: profile(paths, rate) for name, paths in inputs.items()}
    _main_process(clips[:1])
    each_file = (_main_process(clips[:84]) - _main_process(clips[:4])) / 80
    (short,) = videos.make("clips", 1, 30, VGA)
    start = command(*PADMA, "extract", short, "-o", fresh("tracks"), "--device", "cpu")
    return figures | {"rates": rate, "each_file": each_file, "start": start["cpu_seconds"]}
