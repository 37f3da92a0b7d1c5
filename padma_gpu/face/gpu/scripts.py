"""Running a script of the tracker against the GPU, with few journeys there and back.

A script asks for one frame at a time. Once it is seen to go from frame to frame, the device is
asked to go on by itself to the end of the stretch. Those answers are only foreseen. Each comes with
the matrix that its crop was cut by, and is used only if the script then asks for exactly that crop.
So the scripts remain the only rules, and a wrong forecast can cost nothing but time.
"""

import math
from array import array
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from padma_gpu.face.gpu.line import Line
from padma_gpu.face.gpu.messages import CUT, LONGEST, Look
from padma_gpu.face.regions import Region
from padma_gpu.face.requests import DETECTORS, Request, Script
from padma_gpu.video.frames import Frame

_STRIDES = {"mesh": 1, "near": 4}  # the most frames from one look to the next that make a series


def planes_and_layouts(frames: list[Frame]) -> tuple[np.ndarray, np.ndarray]:
    planes = np.array([frame.planes for frame in frames], np.int64)
    return planes, np.array([frame.layout for frame in frames], np.float32)


class Runner:
    """One script. Its `future` has the result."""

    def __init__(self, line: Line, frames: list[Frame], script: Script[Any]) -> None:
        self.future = Future[Any]()
        self._line, self._frames, self._script = line, frames, script
        self._outputs: dict[tuple[str, int, bytes], tuple[np.ndarray, ...]] = {}
        self._leads: dict[tuple[str, Region], int] = {}
        """Where each answer would have its network look next, and the frame that it was of."""

    def advance(
        self, request: Request, numbers: Sequence[int] = (), rows: Future[np.ndarray] | None = None
    ) -> None:
        """Take in the `rows` of some frames, and run the script as far as the answers reach."""
        try:
            if rows:
                self._keep(request, numbers, rows.result())
            while outputs := self._outputs.get(_key(request)):
                answer: Any = request.answer(outputs)
                network, frame, region = request
                onward = region if network in DETECTORS else answer.region
                self._leads[network, onward] = frame
                request = self._script.send(answer)
            self._ask(request)
        except StopIteration as stop:
            self._frames = []
            self.future.set_result(stop.value)
        except Exception as error:  # whoever waits for the script reports it
            self._frames = []
            self.future.set_exception(error)

    def _ask(self, request: Request) -> None:
        numbers, (cut, place) = self._forecast(request), request.matrices()
        frames = planes_and_layouts([self._frames[n] for n in numbers])
        width = CUT + sum(map(math.prod, self._line.welcome.shapes[request.network]))
        look = Look(request.network, *frames, (*cut, *place))
        rows = self._line.compute(look, (len(numbers), width))
        rows.add_done_callback(partial(self.advance, request, numbers))

    def _forecast(self, request: Request) -> list[int]:
        """The frame that is asked for, and those that seem to be next."""
        network, first, region = request
        if (before := self._leads.get((network, region))) is None:
            return [first]
        stride = first - before
        if network == "mesh" and first == before == 0:  # a second look, from which following begins
            stride = 1
        if not 0 < stride <= _STRIDES.get(network, 0):
            return [first]
        frames = self._frames  # the last may be frame -1
        later = range(first, len(frames), stride)[: LONGEST[network]]
        return [n for n in later if frames[n].time >= frames[first].time]

    def _keep(self, request: Request, numbers: Sequence[int], rows: np.ndarray) -> None:
        parts, start = [], CUT
        for shape in self._line.welcome.shapes[request.network]:
            parts.append(rows[:, start : start + math.prod(shape)].reshape(len(rows), *shape))
            start += math.prod(shape)
        asked, *foreseen = zip(*parts, strict=True)
        self._outputs[_key(request)] = asked
        for frame, cut, outputs in zip(numbers[1:], rows[1:, :CUT], foreseen, strict=True):
            self._outputs[request.network, frame, cut.tobytes()] = outputs


def _key(request: Request) -> tuple[str, int, bytes]:
    return request.network, request.frame, array("f", request.matrices()[1]).tobytes()
