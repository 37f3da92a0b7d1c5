"""A decoder's end of its channel to the GPU's owner."""

import itertools
import math
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.compute.channels import Channel, receive_memory
from padma_gpu.errors import SetupError
from padma_gpu.face.gpu.messages import TRAY, Describe, Look, Welcome, shared_bytes

_GONE = "the GPU's owner has ended"


class _Awaited(NamedTuple):
    future: Future[Any]
    slot: int | None = None
    shape: tuple[int, ...] = ()


class Line:
    """Any thread may use it. Futures are finished on the line's own thread."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        try:
            _, welcome = channel.recv()
            if isinstance(welcome, Exception):
                raise welcome
            memory = np.frombuffer(receive_memory(channel, shared_bytes(welcome.slots)), np.uint8)
        except (EOFError, OSError) as error:
            raise SetupError(_GONE) from error
        self.welcome: Welcome = welcome
        self._why_closed = _GONE
        self.tray = memory[:TRAY]
        self._slots = memory[TRAY:].view(np.float32).reshape(welcome.slots, -1)
        self._vacant = list(range(welcome.slots))
        self._queued = deque[tuple[Look | Describe, _Awaited]]()
        self._awaited: dict[int, _Awaited] = {}
        self._tickets, self._lock, self._open = itertools.count(), threading.Lock(), True
        self._unused = SimpleQueue[int | None]()
        for work in (self._receive, self._free_unused):
            threading.Thread(target=work, name="padma-line", daemon=True).start()

    def call(self, verb: str, *arguments: int) -> Any:
        """Wait for the reply."""
        future = Future[Any]()
        with self._lock:
            self._check_open()
            self._ask(_Awaited(future), verb, *arguments)
        return future.result()

    def compute(self, task: Look | Describe, shape: tuple[int, ...]) -> Future[np.ndarray]:
        """The task's answers, as floats of that shape. It is sent as soon as a slot is vacant."""
        future = Future[np.ndarray]()
        with self._lock:
            self._check_open()
            self._queued.append((task, _Awaited(future, shape=shape)))
            self._send_queued()
        return future

    def free(self, address: int) -> None:
        """It takes no lock, so the garbage collector may call it at any moment."""
        self._unused.put(address)

    def close(self) -> None:
        """What has not been answered by the time the owner lets go will fail."""
        with self._lock:
            self._send(None, "leave")
            self._open = False

    def _check_open(self) -> None:
        if not self._open:
            raise SetupError(self._why_closed)

    def _send(self, ticket: int | None, verb: str, *arguments: Any) -> None:
        if self._open:
            with suppress(OSError):  # `_receive` learns of it too, and fails what is awaited
                self._channel.send((ticket, verb, arguments))

    def _ask(self, awaited: _Awaited, verb: str, *arguments: Any) -> None:
        ticket = next(self._tickets)
        self._awaited[ticket] = awaited
        self._send(ticket, verb, *arguments)

    def _send_queued(self) -> None:
        while self._queued and self._vacant:
            (task, awaited), slot = self._queued.popleft(), self._vacant.pop()
            self._ask(awaited._replace(slot=slot), "compute", slot, task)

    def _free_unused(self) -> None:
        for address in iter(self._unused.get, None):
            with self._lock:
                self._send(None, "free", address)

    def _receive(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    self._deliver(*self._channel.recv())
        finally:
            with self._lock:
                self._open = False
                self._channel.close()
            self._unused.put(None)
            for awaited in [*self._awaited.values(), *(each for _, each in self._queued)]:
                awaited.future.set_exception(SetupError(self._why_closed))

    def _deliver(self, ticket: int | None, value: Any) -> None:
        if ticket is None:  # the owner's last words
            self._why_closed = str(value)
            return
        with self._lock:
            future, slot, shape = self._awaited.pop(ticket)
        if slot is not None:
            value = value or self._slots[slot, : math.prod(shape)].reshape(shape).copy()
            with self._lock:
                self._vacant.append(slot)
                self._send_queued()
        if isinstance(value, Exception):
            future.set_exception(value)
        else:
            future.set_result(value)
