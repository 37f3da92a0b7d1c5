"""The torch engine: many scripts advance in lock step, and their requests form batches.

It is the GPU's engine, and the CPU's for FAN. Decoders upload frames on their own streams while
one thread drives the networks.
"""

import queue
import threading
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute.cuda import host_buffer, load_solvers, own_stream, replayable
from padma_gpu.compute.executors import InlineExecutor
from padma_gpu.face.networks import load_network
from padma_gpu.face.requests import DETECTORS, INPUTS, Request, Script
from padma_gpu.features.appearance import Texture
from padma_gpu.features.describing import describe_batch
from padma_gpu.features.registration import SIZE
from padma_gpu.video.frames import Frame
from padma_gpu.video.staging import crop_batch, upload

# A network always runs at one size, padded if need be. So it is a single CUDA graph, and cuDNN
# cannot pick other arithmetic for another load.
GPU_BATCHES = {"mesh": 64, "near": 16, "far": 8, "fan": 16}


@dataclass
class _Lane:
    frames: list[Frame]
    script: Script[Any]
    request: Request
    future: Future[Any]


class BatchedNetwork:
    """Crops, colour conversion and one network, from frames on the device to answers."""

    def __init__(self, name: str, device: torch.device, batch: int) -> None:
        self.device, self.batch = device, batch
        network: Any = load_network(name).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        halve = device.type == "cuda" and name not in DETECTORS
        dtype = network.halve() if halve else torch.float32
        size, black, low = INPUTS[name]
        shapes = [((batch, 12), torch.int64), ((batch, 18), torch.float32)]
        shapes += [((batch, 6), torch.float32)] * 2
        self._host = [host_buffer(*shape, device).zero_() for shape in shapes]
        self._inputs = [tensor.to(device, copy=True) for tensor in self._host]
        planes, layouts, cuts, places = self._inputs
        pixels = torch.zeros(batch, size, size, 3, device=device)

        def work() -> list[Tensor]:
            crop_batch(planes, layouts, cuts, black, low, pixels)
            crops = pixels.permute(0, 3, 1, 2).to(dtype)
            if name in DETECTORS:
                return [maps.permute(0, 2, 3, 1).contiguous() for maps in network(crops)]
            parts = network(crops, places.unflatten(1, (2, 3)))
            return [torch.cat([part.flatten(1) for part in parts], 1)]  # one copy to the host

        self._work = work  # a graph holds only the addresses of the weights and buffers
        self._run = replayable(work, device)

    def answer(self, lanes: list[_Lane]) -> list[Any]:
        count = len(lanes)
        frames = [lane.frames[lane.request.frame] for lane in lanes]
        planes, layouts, cuts, places = (tensor.numpy() for tensor in self._host)
        planes[count:] = 0
        planes[:count] = [frame.planes for frame in frames]
        layouts[:count] = [frame.layout for frame in frames]
        cuts[:count], places[:count] = zip(
            *(lane.request.matrices() for lane in lanes), strict=True
        )
        with own_stream(self.device):
            for there, here in zip(self._inputs, self._host, strict=True):
                there.copy_(here, non_blocking=True)
            outputs = [output[:count].to("cpu", non_blocking=True) for output in self._run()]
        rows = zip(*(output.numpy() for output in outputs), strict=True)
        return [lane.request.answer(row) for lane, row in zip(lanes, rows, strict=True)]


class BatchedEngine:
    """See `requests.Engine`. `memory` is how many bytes of frames may wait on the device."""

    def __init__(
        self, device: str, landmarker: str, memory: int, batches: dict[str, int] = GPU_BATCHES
    ) -> None:
        self.device, self._memory = torch.device(device), memory
        load_solvers(device)  # each recording's thread aligns its own landmarks
        self._networks = {
            name: BatchedNetwork(name, self.device, batches[name])
            for name in dict.fromkeys([*DETECTORS, "mesh", landmarker])
        }
        self._lanes = 2 * batches["mesh"]
        self._arrivals: queue.SimpleQueue[_Lane | None] = queue.SimpleQueue()
        self._closed, self._gate = False, threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="padma-device", daemon=True)
        self._thread.start()

    def stage(self, frames: list[Frame]) -> list[Frame]:
        try:
            return upload(frames, self.device)
        except MemoryError:
            self._memory //= 2
            raise

    def lookahead(self, frames: list[Frame]) -> int:
        return min(self._lanes, self._memory // sum(frame.nbytes for frame in frames))

    def submit(self, frames: list[Frame], script: Script[Any], first: Request) -> Future[Any]:
        future: Future[Any] = Future()
        with self._gate:
            if self._closed:
                raise CancelledError
            self._arrivals.put(_Lane(frames, script, first, future))
        return future

    def describe(
        self, frames: list[Frame], landmarks: np.ndarray, texture: Texture
    ) -> Future[dict[str, np.ndarray]]:
        """It runs in the caller's thread and stream, beside the networks."""

        def sift(found: np.ndarray, *given: np.ndarray) -> np.ndarray:
            planes = np.array([frames[n].planes for n in found])
            layouts = np.array([frames[n].layout for n in found])
            with own_stream(self.device):
                *cut, points, cells = map(self.to_device, (planes, layouts, *given))
                faces = torch.empty(len(found), SIZE, SIZE, 3, device=self.device)
                crop_batch(cut[0], cut[1], cut[2], False, 0.0, faces)
                return describe_batch(faces, points, cells).to("cpu", non_blocking=True).numpy()

        return InlineExecutor().submit(texture.measure, landmarks, sift)

    def to_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def close(self) -> None:
        with self._gate:
            self._closed = True
            self._arrivals.put(None)
        self._thread.join()

    def _serve(self) -> None:
        lanes: list[_Lane] = []
        while True:
            while not lanes or not self._arrivals.empty():
                arrival = self._arrivals.get()
                if arrival is None:
                    for lane in lanes:
                        lane.future.cancel()
                    return
                lanes.append(arrival)
            for name, network in self._networks.items():
                waiting = [lane for lane in lanes if lane.request.network == name]
                # A detector costs as much half empty, so it waits while the mesh has a full batch.
                if name in DETECTORS and len(waiting) < network.batch and self._mesh_is_fed(lanes):
                    continue
                self._step(network, waiting[: network.batch])
                lanes = [lane for lane in lanes if not lane.future.done()]

    def _mesh_is_fed(self, lanes: list[_Lane]) -> bool:
        return sum(lane.request.network == "mesh" for lane in lanes) >= self._networks["mesh"].batch

    def _step(self, network: BatchedNetwork, lanes: list[_Lane]) -> None:
        if not lanes:
            return
        try:
            for lane, answer in zip(lanes, network.answer(lanes), strict=True):
                try:
                    lane.request = lane.script.send(answer)
                except StopIteration as stop:
                    lane.frames = []
                    lane.future.set_result(stop.value)
        except Exception as error:  # whoever waits on these lanes reports it
            for lane in lanes:
                if not lane.future.done():
                    lane.future.set_exception(error)
