"""The engine of a process that decodes for a GPU. The device itself is its owner's."""

import ctypes
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from padma_gpu.compute.channels import Channel
from padma_gpu.face.gpu.line import Line
from padma_gpu.face.gpu.messages import LATER, NEVER, TRAY, Describe
from padma_gpu.face.gpu.scripts import Runner
from padma_gpu.face.requests import Request, Script
from padma_gpu.features.appearance import Texture
from padma_gpu.video.frames import Frame, planes_and_layouts

_PAUSE, _PATIENCE = 0.01, 90  # seconds; a decoder that hangs has given up its frames before that
_DESCRIBING = 8  # threads, which mostly wait for the device


class _Block:
    """Memory on the device, which is freed when no frame refers to it any more."""

    def __init__(self, line: Line, address: int) -> None:
        self.address = address
        weakref.finalize(self, line.free, address)


class GpuEngine:
    """See `requests.Engine`. `on_close` ends an owner that serves this engine alone."""

    def __init__(self, channel: Channel, on_close: Callable[[], None] = lambda: None) -> None:
        self._line, self._on_close = Line(channel), on_close
        self._tray_in_use = threading.Lock()
        self._describing = ThreadPoolExecutor(_DESCRIBING, "padma-texture")

    def stage(self, frames: list[Frame]) -> list[Frame]:
        """The planes go over as they are, still in YUV."""
        spans = [_span(*frame.planes[n : n + 4]) for frame in frames for n in (0, 4, 8)]
        with self._tray_in_use:
            trays, total = self._trays(spans), sum(size for _, size in spans)
            block = self._new_block(total, next(trays))
            for n, size in enumerate(trays, 1):
                self._line.store(block.address, total, n * TRAY, size)
        there, remaining, staged = block.address, iter(spans), []
        for frame in frames:
            planes = list(frame.planes)
            for n in (0, 4, 8):
                here, size = next(remaining)
                planes[n] += there - here
                there += size
            staged.append(Frame(frame.time, tuple(planes), frame.layout, block))
        return staged

    def lookahead(self, frames: list[Frame]) -> int:
        welcome = self._line.welcome
        return min(welcome.slots, welcome.frame_bytes // sum(frame.nbytes for frame in frames))

    def submit(self, frames: list[Frame], script: Script[Any], first: Request) -> Future[Any]:
        runner = Runner(self._line, frames, script)
        runner.advance(first)
        return runner.future

    def describe(
        self, frames: list[Frame], landmarks: np.ndarray, texture: Texture
    ) -> Future[dict[str, np.ndarray]]:
        return self._describing.submit(texture.measure, landmarks, partial(self._sift, frames))

    def to_device(self, array: np.ndarray) -> np.ndarray:
        return array

    def close(self) -> None:
        self._line.close()
        self._on_close()
        self._describing.shutdown(cancel_futures=True)

    def _trays(self, spans: list[tuple[int, int]]) -> Iterator[int]:
        """Fill the tray with one span after another. Yields its bytes when full, and at the end."""
        tray, filled = self._line.tray.ctypes.data, 0
        for start, size in spans:
            while size:
                if filled == TRAY:
                    yield filled
                    filled = 0
                step = min(size, TRAY - filled)
                ctypes.memmove(tray + filled, start, step)
                start, size, filled = start + step, size - step, filled + step
        yield filled

    def _new_block(self, total: int, size: int) -> _Block:
        """It begins with `size` bytes of the tray. If others hold the memory, this waits."""
        for _ in range(round(_PATIENCE / _PAUSE)):
            address = self._line.store(None, total, 0, size)
            if address == NEVER:
                break
            if address != LATER:
                return _Block(self._line, address)
            time.sleep(_PAUSE)
        raise MemoryError(f"{total / 1e6:,.0f} MB of frames do not fit on the GPU")

    def _sift(
        self,
        frames: list[Frame],
        found: np.ndarray,
        matrices: np.ndarray,
        points: np.ndarray,
        cells: np.ndarray,
    ) -> np.ndarray:
        task = Describe(*planes_and_layouts([frames[n] for n in found]), matrices, points, cells)
        return self._line.compute(task, (*points.shape[:2], 128)).result()


def _span(address: int, pitch: int, width: int, height: int) -> tuple[int, int]:
    """Where a plane's bytes begin, and how many there are. Its rows may run from the bottom up."""
    return address + min(0, pitch * (height - 1)), abs(pitch) * (height - 1) + width
