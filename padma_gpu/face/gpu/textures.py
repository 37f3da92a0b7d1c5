"""SIFT descriptors on the device, for many stretches at once."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from padma_gpu.compute.cuda import copy_later, send_later
from padma_gpu.face.gpu.orders import Order
from padma_gpu.features.describing import describe_batch
from padma_gpu.features.registration import SIZE
from padma_gpu.video.staging import crop_batch

_FACES = 512  # after which a batch is full; each needs about half a megabyte


class Textures:
    """A `Station` for `Describe`s. Our own kernels give the same result in a batch of any size."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._waiting = device, deque[Order]()

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def add(self, order: Order) -> None:
        self._waiting.append(order)

    def launch(self) -> list[Order]:
        orders = self._batch()
        *columns, cells = zip(*(order.task for order in orders), strict=True)
        given = [self._sent(np.concatenate(column)) for column in columns]
        described, start = self._describe(*given, self._sent(cells[0])).view(-1), 0
        for order in orders:
            count = order.task.points[..., 0].size * 128
            copy_later(described[start : start + count], order.slot[:count])
            start += count
        return orders

    def _batch(self) -> list[Order]:
        """The first that wait, as long as they want the same points."""
        orders, faces, cells = [], 0, self._waiting[0].task.cells.tobytes()
        while self._waiting and faces < _FACES and self._waiting[0].task.cells.tobytes() == cells:
            orders.append(self._waiting.popleft())
            faces += len(orders[-1].task.planes)
        return orders

    def _sent(self, array: np.ndarray) -> Tensor:
        there = torch.empty_like(torch.from_numpy(array), device=self._device)
        send_later(array, there)
        return there

    def _describe(self, *given: Tensor) -> Tensor:
        planes, layouts, matrices, points, cells = given
        faces = points.new_empty(len(planes), SIZE, SIZE, 3)
        crop_batch(planes, layouts, matrices, False, 0.0, faces)
        return describe_batch(faces, points, cells)
