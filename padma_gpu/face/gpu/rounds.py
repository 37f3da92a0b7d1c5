"""The one thread that computes on a device.

It works in rounds. In each, every station that has work launches one batch, all on one stream. A
round is queued before the one before it is waited for, so the device does not wait for Python.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue

import torch

from padma_gpu.compute.cuda import mark, new_stream, on_stream
from padma_gpu.errors import PadmaError, SetupError
from padma_gpu.face.gpu.lanes import Lanes
from padma_gpu.face.gpu.messages import Look
from padma_gpu.face.gpu.orders import Order, Station
from padma_gpu.face.gpu.textures import Textures


def failure(device: torch.device, error: Exception) -> PadmaError:
    """What the user is told. No file is to blame, so it ends the run."""
    if isinstance(error, PadmaError):
        return error
    said = f"{type(error).__name__}: {error}".strip().splitlines()[0]
    hint = "; --device cpu does without it" if device.type == "cuda" else ""
    return SetupError(f"the device {device} failed ({said}){hint}")


class Rounds:
    """`lanes` says how many each network has. They are ready when the constructor returns."""

    def __init__(self, device: torch.device, lanes: dict[str, int]) -> None:
        self._device, self._arrivals = device, SimpleQueue[Order | None]()
        self._unanswered: dict[int, Order] = {}
        self._ended: Exception | None = None
        self._gate = threading.Lock()
        ready = Future[dict[str, list[tuple[int, ...]]]]()
        # The networks are made on that thread too, away from the caller's autocast and the like.
        self._thread = threading.Thread(
            target=self._run, args=(lanes, ready), name="padma-device", daemon=True
        )
        self._thread.start()
        try:
            self.shapes = ready.result()
        except BaseException:
            self._arrivals.put(None)
            raise

    def submit(self, order: Order) -> None:
        with self._gate:
            if self._ended is None:
                self._unanswered[id(order)] = order
                self._arrivals.put(order)
                return
        order.done([order.number], self._ended)

    def close(self) -> None:
        """Orders that are not complete fail."""
        self._arrivals.put(None)
        self._thread.join()

    def _run(self, lanes: dict[str, int], ready: Future[dict[str, list[tuple[int, ...]]]]) -> None:
        ended: Exception = SetupError(f"the work on {self._device} was stopped")
        try:
            with on_stream(new_stream(self._device)):
                networks = {name: Lanes(name, self._device, lanes[name]) for name in lanes}
                stations: dict[str, Station] = {**networks, "textures": Textures(self._device)}
                ready.set_result({name: each.shapes for name, each in networks.items()})
                try:
                    self._serve(stations)
                finally:  # nothing may be freed while the device still uses it
                    with suppress(RuntimeError):
                        mark(self._device)()
        except Exception as error:
            ended = failure(self._device, error)
        with self._gate:
            self._ended = ended
        if not ready.done():
            ready.set_exception(ended)
        self._answer(list(self._unanswered.values()), ended)

    def _serve(self, stations: dict[str, Station]) -> None:
        queued = deque[tuple[Callable[[], None], list[Order]]]()
        busy: list[Station] = []
        while True:
            idle = not busy and not queued
            while idle or not self._arrivals.empty():
                if (order := self._arrivals.get()) is None:
                    return
                name = order.task.network if isinstance(order.task, Look) else "textures"
                stations[name].add(order)
                idle = False
            if busy := [station for station in stations.values() if station.busy]:
                completed = [order for station in busy for order in station.launch()]
                queued.append((mark(self._device), completed))
            if len(queued) > 1 or (queued and not busy):
                wait, completed = queued.popleft()
                wait()
                self._answer(completed, None)

    def _answer(self, orders: list[Order], error: Exception | None) -> None:
        """Each decoder is told once a round."""
        numbers = defaultdict(list)
        for order in orders:
            del self._unanswered[id(order)]
            numbers[order.done].append(order.number)
        for done, own in numbers.items():
            done(own, error)
