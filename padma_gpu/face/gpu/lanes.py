"""One network on the device, which advances many stretches by a frame with each launch."""

import heapq
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute.cuda import ExactConvolutions, copy_later, replayable, send_later
from padma_gpu.face.gpu.messages import CUT, LONGEST
from padma_gpu.face.gpu.orders import Order
from padma_gpu.face.networks import load_network
from padma_gpu.face.regions import MARGIN
from padma_gpu.face.requests import DETECTORS, INPUTS
from padma_gpu.video.staging import crop_batch

# A lane's inputs for one launch are a row of whole numbers and a row of floats.
_PLANES, _ROW, _FOLLOWS, _WHOLES = slice(0, 12), 12, 13, 14
_LAYOUT, _MATRICES, _FLOATS = slice(0, 18), slice(18, 30), 30


class Lanes:
    """A `Station` for `Look`s. Each takes a lane, and keeps it for one launch a frame.

    The network always runs on all the lanes. So it is a single CUDA graph, and cuDNN cannot pick
    other arithmetic for another load. Answers stay on the device until their `Look` is complete.
    """

    def __init__(self, name: str, device: torch.device, count: int) -> None:
        self._name, self._depth = name, LONGEST[name]
        self._network: Any = load_network(name).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        halve = device.type == "cuda" and name not in DETECTORS
        self._precision = self._network.halve() if halve else torch.float32

        # On the host: every step of every lane, and how far each has come.
        self._wholes = np.zeros((count, self._depth, _WHOLES), np.int64)
        self._wholes[..., _ROW] = np.arange(count * self._depth).reshape(count, -1)
        self._wholes[:, 1:, _FOLLOWS] = name == "mesh"
        self._floats = np.zeros((count, self._depth, _FLOATS), np.float32)
        self._steps, self._lengths = np.zeros(count, int), np.zeros(count, int)
        self._vacant, self._waiting = list(range(count)), deque[Order]()
        self._orders: dict[int, Order] = {}

        # On the device. A graph holds only the addresses of these.
        floats: Any = {"dtype": torch.float32, "device": device}
        size = INPUTS[name].size
        self._given_wholes = torch.tensor(self._wholes[:, 0], device=device)
        self._given_floats = torch.zeros(count, _FLOATS, **floats)
        self._pixels = torch.zeros(count, size, size, 3, **floats)
        self._onward = torch.zeros(count, 2 * CUT, **floats)
        outputs = self._outputs(self._onward[:, CUT:])
        self.shapes = [tuple(output.shape[1:]) for output in outputs]
        width = CUT + sum(output[0].numel() for output in outputs)
        self._rows = torch.zeros(count * self._depth, width, **floats)
        self._run = replayable(self._step, device)

    @property
    def busy(self) -> bool:
        return bool(self._orders or self._waiting)

    def add(self, order: Order) -> None:
        self._waiting.append(order)

    def launch(self) -> list[Order]:
        while self._waiting and self._vacant:
            self._seat(heapq.heappop(self._vacant), self._waiting.popleft())
        lanes, seated = np.arange(len(self._steps)), self._lengths > 0
        wholes = self._wholes[lanes, self._steps]
        wholes[~seated, _PLANES] = 0  # no crop is cut: their frames may have been freed
        send_later(wholes, self._given_wholes)
        send_later(self._floats[lanes, self._steps], self._given_floats)
        self._run()
        self._steps += seated
        ended = np.flatnonzero(seated & (self._steps == self._lengths))
        return [self._unseat(lane) for lane in ended.tolist()]

    def _seat(self, lane: int, order: Order) -> None:
        look, length = order.task, len(order.task.planes)
        self._wholes[lane, :length, _PLANES] = look.planes
        self._floats[lane, :length, _LAYOUT] = look.layouts
        self._floats[lane, :length, _MATRICES] = look.matrices
        self._orders[lane], self._lengths[lane] = order, length

    def _unseat(self, lane: int) -> Order:
        """The copy is queued before the next launch, which may write over the lane's rows."""
        order, width = self._orders.pop(lane), self._rows.shape[1]
        start, count = lane * self._depth * width, len(order.task.planes) * width
        copy_later(self._rows.view(-1)[start : start + count], order.slot[:count])
        self._steps[lane] = self._lengths[lane] = 0
        heapq.heappush(self._vacant, lane)
        return order

    def _step(self) -> None:
        """All that the device does in a launch. Nothing in it waits for the host."""
        wholes, floats = self._given_wholes, self._given_floats
        matrices = torch.where(wholes[:, _FOLLOWS, None] > 0, self._onward, floats[:, _MATRICES])
        cuts, places = matrices[:, :CUT].contiguous(), matrices[:, CUT:].contiguous()
        size, black, low = INPUTS[self._name]
        planes, layouts = wholes[:, _PLANES].contiguous(), floats[:, _LAYOUT].contiguous()
        crop_batch(planes, layouts, cuts, black, low, self._pixels)
        outputs = self._outputs(places)
        rows = torch.cat([cuts, *(output.flatten(1) for output in outputs)], 1)
        self._rows.index_copy_(0, wholes[:, _ROW].contiguous(), rows)
        if self._name == "mesh":
            self._onward.copy_(onward_matrices(outputs[0], size).repeat(1, 2))

    def _outputs(self, places: Tensor) -> list[Tensor]:
        """As `Request.answer` takes them."""
        crops = self._pixels.permute(0, 3, 1, 2).to(self._precision)
        with ExactConvolutions():
            if self._name in DETECTORS:
                return [maps.permute(0, 2, 3, 1) for maps in self._network(crops)]
            parts = self._network(crops, places.unflatten(1, (2, 3)))
        return [torch.cat([part.flatten(1) for part in parts], 1)]


def onward_matrices(rows: Tensor, size: int) -> Tensor:
    """For each of the mesh's rows, a forecast of `Face.from_row(row).region.matrix(size)`.

    It takes the same steps in double precision, so that it nearly always rounds to the same floats.
    """
    left, top, right, bottom, dx, dy = rows[:, 1:7].double().unbind(1)
    side = torch.maximum(right - left, bottom - top).clamp(min=1.0) * MARGIN
    angle = torch.atan2(dy, dx)
    cos, sin = angle.cos() * side, angle.sin() * side
    x, y = (left + right) / 2 - (cos - sin) / 2, (top + bottom) / 2 - (sin + cos) / 2
    return torch.stack([cos / size, -sin / size, x, sin / size, cos / size, y], 1).float()
