"""The CPU engine: each thread takes a script to its end, one crop at a time, in its own cache."""

import math
import os
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from padma_gpu.compute.arrays import aligned
from padma_gpu.face.cpu import series
from padma_gpu.face.cpu.convolve import SCRATCH
from padma_gpu.face.cpu.instructions import INSTRUCTION
from padma_gpu.face.cpu.programs import load_program
from padma_gpu.face.cpu.runtime import execute
from padma_gpu.face.forecasts import Forecasts, Outputs
from padma_gpu.face.requests import DETECTORS, INPUTS, Request, Script
from padma_gpu.features import sift
from padma_gpu.features.appearance import Texture
from padma_gpu.features.registration import BLUR, SIZE
from padma_gpu.video.frames import Frame, planes_and_layouts

_FRAME_MEMORY = 500 << 20  # bytes of decoded frames that may wait, for each thread


def _lower_priority() -> None:
    """Of this thread, so that the decoder's thread runs first and keeps it supplied."""
    if sys.platform == "linux":  # elsewhere, a priority is the whole process's
        with suppress(OSError):
            os.nice(4)


@cache
def _weights(name: str) -> np.ndarray:
    stored = load_program(name)[0]["weights"]
    weights = aligned(len(stored))
    weights[:] = stored
    return weights


class CompiledNetwork:
    """One network and the memory that it runs in. For one thread at a time."""

    def __init__(self, name: str) -> None:
        arrays, layout = load_program(name)
        arena = aligned(layout["arena"])
        code, outputs = arrays["code"].view(INSTRUCTION), np.array(layout["outputs"])
        self._arguments = code, arena, aligned(SCRATCH), _weights(name), arrays["tables"], outputs
        _, self._black, self._low = INPUTS[name]
        origin, size, _, _, row = layout["inputs"][0]
        self.pixels = arena[origin : origin + size * row].reshape(size, row)
        if name in DETECTORS:
            self.matrix = np.empty(6, np.float32)
        else:
            self.matrix = arena[layout["inputs"][1][0] :][:6]
        self._detects = name in DETECTORS
        self._shapes = [(size, size, channels) for _, size, channels, _, _ in layout["outputs"]]
        self._ends = np.cumsum([0, *map(math.prod, self._shapes)]).tolist()

    def run(self) -> list[np.ndarray]:
        """The outputs for `pixels` and `matrix`."""
        row = np.empty(self._ends[-1], np.float32)
        execute(*self._arguments, row)
        return self._maps(row)

    def look(self, frames: list[Frame], request: Request) -> tuple[np.ndarray, list[Outputs]]:
        """The crops' matrices and the outputs for a series of frames, or for its first ones."""
        rows, cuts = (np.empty((len(frames), n), np.float32) for n in (self._ends[-1], 6))
        cuts[0] = request.matrices()[0]
        inputs = self._black, self._low, self.pixels, self.matrix
        count = series.look(*planes_and_layouts(frames), cuts, *inputs, self._arguments, rows)
        return cuts, [self._maps(row) if self._detects else [row] for row in rows[:count]]

    def answer(self, frame: Frame, request: Request) -> Any:
        _, (outputs,) = self.look([frame], request)
        return request.answer(outputs)

    def _maps(self, row: np.ndarray) -> list[np.ndarray]:
        places = zip(pairwise(self._ends), self._shapes, strict=True)
        return [row[start:stop].reshape(shape) for (start, stop), shape in places]


class CpuEngine:
    """See `requests.Engine`."""

    def __init__(self, threads: int) -> None:
        for name in ("mesh", *DETECTORS):
            _weights(name)
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "padma-face", _lower_priority)
        self._local = threading.local()

    def stage(self, frames: list[Frame]) -> list[Frame]:
        return frames

    def lookahead(self, frames: list[Frame]) -> int:
        fit = self._threads * _FRAME_MEMORY // sum(frame.nbytes for frame in frames)
        return min(3 * self._threads, fit)

    def submit(self, frames: list[Frame], script: Script[Any], first: Request) -> Future[Any]:
        return self._pool.submit(self._run, frames, script, first)

    def describe(
        self, frames: list[Frame], landmarks: np.ndarray, texture: Texture
    ) -> Future[dict[str, np.ndarray]]:
        return self._pool.submit(texture.measure, landmarks, partial(self._sift, frames))

    def to_device(self, array: np.ndarray) -> np.ndarray:
        return array

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _sift(
        self,
        frames: list[Frame],
        found: np.ndarray,
        matrices: np.ndarray,
        points: np.ndarray,
        cells: np.ndarray,
    ) -> np.ndarray:
        if not hasattr(self._local, "sift"):
            self._local.sift = aligned(SIZE, 3 * SIZE), aligned(sift.SCRATCH)
        (face, work), out = self._local.sift, np.empty((*points.shape[:2], 128), np.float32)
        seen = planes_and_layouts([frames[n] for n in found])
        series.describe(*seen, matrices, points, cells, BLUR, face, work, out)
        return out

    def _run(self, frames: list[Frame], script: Script[Any], request: Request) -> Any:
        networks, forecasts = vars(self._local), Forecasts(frames, {"mesh": 1})
        try:
            while True:
                while (answer := forecasts.answer(request)) is not None:
                    request = script.send(answer)
                if request.network not in networks:
                    networks[request.network] = CompiledNetwork(request.network)
                numbers = forecasts.series(request)
                looked = networks[request.network].look([frames[n] for n in numbers], request)
                forecasts.keep(request, numbers, *looked)
        except StopIteration as stop:
            return stop.value
