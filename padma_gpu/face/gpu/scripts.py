"""Running a script of the tracker against the GPU, with few journeys there and back."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np

from padma_gpu.face.forecasts import Forecasts
from padma_gpu.face.gpu.line import Line
from padma_gpu.face.gpu.messages import CUT, LONGEST, Look
from padma_gpu.face.requests import Request, Script
from padma_gpu.video.frames import Frame, planes_and_layouts

_STRIDES = {"mesh": 1, "near": 4}  # the most frames from one look to the next that make a series


class Runner:
    """One script. Its `future` has the result."""

    def __init__(self, line: Line, frames: list[Frame], script: Script[Any]) -> None:
        self.future = Future[Any]()
        self._line, self._frames, self._script = line, frames, script
        self._forecasts = Forecasts(frames, _STRIDES)

    def advance(
        self, request: Request, numbers: Sequence[int] = (), rows: Future[np.ndarray] | None = None
    ) -> None:
        """Take in the `rows` of some frames, and run the script as far as the answers reach."""
        try:
            if rows:
                self._keep(request, numbers, rows.result())
            while (answer := self._forecasts.answer(request)) is not None:
                request = self._script.send(answer)
            self._ask(request)
        except StopIteration as stop:
            self._frames = []
            self.future.set_result(stop.value)
        except Exception as error:  # whoever waits for the script reports it
            self._frames = []
            self.future.set_exception(error)

    def _ask(self, request: Request) -> None:
        numbers = self._forecasts.series(request)[: LONGEST[request.network]]
        cut, place = request.matrices()
        frames = planes_and_layouts([self._frames[n] for n in numbers])
        width = CUT + sum(map(math.prod, self._line.welcome.shapes[request.network]))
        look = Look(request.network, *frames, (*cut, *place))
        rows = self._line.compute(look, (len(numbers), width))
        rows.add_done_callback(partial(self.advance, request, numbers))

    def _keep(self, request: Request, numbers: Sequence[int], rows: np.ndarray) -> None:
        parts, start = [], CUT
        for shape in self._line.welcome.shapes[request.network]:
            parts.append(rows[:, start : start + math.prod(shape)].reshape(len(rows), *shape))
            start += math.prod(shape)
        self._forecasts.keep(request, numbers, rows[:, :CUT], zip(*parts, strict=True))
