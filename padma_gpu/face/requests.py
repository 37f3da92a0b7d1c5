"""What the tracker asks of the networks, and the interface of the engines that answer."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from padma_gpu.face.detections import Detection, detections
from padma_gpu.face.regions import Face, Region
from padma_gpu.features.appearance import Texture
from padma_gpu.video.frames import Frame


class Input(NamedTuple):
    """How a network wants its crop."""

    size: int
    black: bool
    """Whether the outside of the picture is black, and not a repeat of its edge."""
    low: float
    """The value of black; white is 1."""


INPUTS = {
    "near": Input(128, black=True, low=-1.0),
    "far": Input(192, black=True, low=-1.0),
    "mesh": Input(192, black=False, low=0.0),
    "fan": Input(256, black=True, low=0.0),
}
DETECTORS = ("near", "far")


class Request(NamedTuple):
    """Run `network` on `region` of the frame at index `frame` of a stretch."""

    network: str
    frame: int
    region: Region

    def matrices(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The maps from crop to picture that pixels are cut by, and that results are placed by."""
        size = INPUTS[self.network].size
        exact = self.region.matrix(size)
        return self.region.snapped_matrix(size) if self.network == "fan" else exact, exact

    def answer(self, outputs: Sequence[np.ndarray]) -> Face | list[Detection]:
        """Read the network's outputs for this request. Maps have their channels last."""
        if self.network in DETECTORS:
            return detections(self.network, outputs, self.region, INPUTS[self.network].size)
        return Face.from_row(np.concatenate(outputs, axis=None) if outputs[1:] else outputs[0])


T = TypeVar("T")
Script = Generator[Request, Any, T]
"""Yields requests, is sent each one's answer, and returns a result."""


class Engine(Protocol):
    """Runs scripts. An answer depends on its request and frame alone, never on what else runs."""

    def stage(self, frames: list[Frame]) -> list[Frame]:
        """Put frames where the engine can read them. Raises MemoryError if they do not fit."""

    def lookahead(self, frames: list[Frame]) -> int:
        """How many stretches like this one to have under way, over all recordings."""

    def submit(self, frames: list[Frame], script: Script[Any], first: Request) -> Future[Any]:
        """Run to its end a script that has yielded `first`."""

    def describe(
        self, frames: list[Frame], landmarks: np.ndarray, texture: Texture
    ) -> Future[dict[str, np.ndarray]]:
        """`texture.measure` of the faces that have these landmarks."""

    def to_device(self, array: np.ndarray) -> Any:
        """The array, where the engine computes."""

    def close(self) -> None:
        """Drop the scripts that have not finished, and free the engine's threads."""
