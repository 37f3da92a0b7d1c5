"""Answering a script's requests before it makes them.

A script asks for one frame at a time. Once it is seen to go from frame to frame, an engine goes on
by itself to the end of the stretch. Those answers are only foreseen. Each comes with the matrix
that its crop was cut by, and is used only if the script then asks for exactly that crop. So the
scripts remain the only rules, and a wrong forecast can cost nothing but time.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from padma_gpu.face.regions import Region
from padma_gpu.face.requests import DETECTORS, Request
from padma_gpu.video.frames import Frame

Outputs = Sequence[np.ndarray]
"""A network's, for one crop."""


class Forecasts:
    """For one script. `strides` has the most frames from one look to the next that make a series,
    for each network that the engine can run in series."""

    def __init__(self, frames: list[Frame], strides: dict[str, int]) -> None:
        self._strides = strides
        self._continues = frames[-1].time < frames[0].time
        """Whether the list ends with frame -1, the last of the stretch before."""
        self._length = len(frames) - self._continues
        self._outputs: dict[tuple[str, int, bytes], Outputs] = {}
        self._leads: dict[tuple[str, Region], int] = {}
        """Where each answer would have its network look next, and the frame that it was of."""

    def answer(self, request: Request) -> Any:
        """None if it is not known yet."""
        if (outputs := self._outputs.get(_key(request))) is None:
            return None
        answer: Any = request.answer(outputs)
        network, frame, region = request
        self._leads[network, region if network in DETECTORS else answer.region] = frame
        return answer

    def series(self, request: Request) -> list[int]:
        """The frame that is asked for, and those that seem to be next."""
        network, first, region = request
        if (before := self._leads.get((network, region))) is None:
            return [first]
        if network == "mesh" and first == before == 0:  # a second look, from which following begins
            # After another stretch, the rules look a third time, for the crop to settle.
            settling = [0] if self._continues else []
            return [*settling, *range(self._length)]
        stride = first - before
        if first < 0 or not 0 < stride <= self._strides.get(network, 0):
            return [first]
        return list(range(first, self._length, stride))

    def keep(
        self, request: Request, series: Sequence[int], cuts: np.ndarray, outputs: Iterable[Outputs]
    ) -> None:
        """Take in the answers for the first frames of a series, and the matrices of their crops."""
        self._outputs[_key(request)], *foreseen = outputs
        for frame, cut, each in zip(series[1:], cuts[1:], foreseen, strict=False):
            self._outputs[request.network, frame, cut.tobytes()] = each


def _key(request: Request) -> tuple[str, int, bytes]:
    return request.network, request.frame, array("f", request.matrices()[1]).tobytes()
