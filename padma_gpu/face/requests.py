"""What the tracker asks of the networks, and the interface of the engines that answer."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from padma_gpu.face.detections import regions
from padma_gpu.face.regions import Face, Region
from padma_gpu.video.frames import Frame

SIZES = {"near": 128, "far": 192, "mesh": 192, "fan": 256}
"""The side of each network's input."""
DETECTORS = ("near", "far")


class Request(NamedTuple):
    """Run `network` on `region` of the frame at index `frame` of a stretch."""

    network: str
    frame: int
    region: Region

    def answer(self, outputs: Sequence[np.ndarray]) -> Face | list[Region]:
        """Read the network's outputs for this request. Maps have their channels last."""
        if self.network in DETECTORS:
            return regions(self.network, outputs, self.region, SIZES[self.network])
        return Face.from_row(outputs[0].flatten())


T = TypeVar("T")
Script = Generator[Request, Any, T]
"""Yields requests, is sent each one's answer, and returns a result."""


class Engine(Protocol):
    """Runs scripts. An answer depends on its request and frame alone, never on what else runs."""

    recordings: int
    """How many recordings it takes to keep the engine busy."""

    def stage(self, frames: list[Frame]) -> list[Frame]:
        """Put frames where the engine can read them. Raises MemoryError if they do not fit."""

    def lookahead(self, frames: list[Frame]) -> int:
        """How many stretches like this one to have under way, over all recordings."""

    def submit(self, frames: list[Frame], script: Script[Any], first: Request) -> Future[Any]:
        """Run to its end a script that has yielded `first`."""

    def to_device(self, array: np.ndarray) -> Any:
        """The array, where the engine computes."""

    def close(self) -> None:
        """Drop the scripts that have not finished, and free the engine's threads."""
