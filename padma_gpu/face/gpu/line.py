"""A decoder's end of its channel to the GPU's owner."""

import math
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from padma_gpu.compute.channels import Channel, receive_memory
from padma_gpu.errors import SetupError
from padma_gpu.face.gpu.messages import TRAY, Describe, Look, Welcome, shared_bytes

_GONE = "the GPU's owner has ended"
_LINGER = 0.2  # seconds that unused blocks may wait for a message to go with


class _Awaited(NamedTuple):
    task: Look | Describe
    shape: tuple[int, ...]
    future: Future[np.ndarray]


class Line:
    """Any thread may use it. Futures are finished on the line's own thread."""

    def __init__(self, channel: Channel) -> None:
        try:
            verb, welcome = channel.recv()
            if verb == "failed":
                raise SetupError(welcome)
            memory = np.frombuffer(receive_memory(channel, shared_bytes(welcome.slots)), np.uint8)
        except (EOFError, OSError) as error:
            raise SetupError(_GONE) from error
        self.welcome: Welcome = welcome
        self.tray = memory[:TRAY]
        self._slots = memory[TRAY:].view(np.float32).reshape(welcome.slots, -1)
        self._vacant, self._queued = list(range(welcome.slots)), deque[_Awaited]()
        self._awaited: dict[int, _Awaited] = {}
        self._stored: Future[int] | None = None
        self._unused = deque[int]()
        self._channel, self._lock = channel, threading.Lock()
        self._closed, self._why_closed = threading.Event(), _GONE
        self._receiver = threading.Thread(target=self._receive, name="padma-line", daemon=True)
        self._receiver.start()
        threading.Thread(target=self._free_unused, name="padma-free", daemon=True).start()

    def store(self, address: int | None, total: int, offset: int, size: int) -> int:
        """Send the tray over, and wait. It is for one thread at a time."""
        with self._lock:
            self._check_open()
            stored = self._stored = Future[int]()
            self._send("store", address, total, offset, size)
        return stored.result()

    def compute(self, task: Look | Describe, shape: tuple[int, ...]) -> Future[np.ndarray]:
        """The task's answers, as floats of that shape. It is sent once a slot is vacant."""
        future = Future[np.ndarray]()
        with self._lock:
            self._check_open()
            self._queued.append(_Awaited(task, shape, future))
            if threading.current_thread() is not self._receiver:  # which sends several at once
                self._send_queued()
        return future

    def free(self, address: int) -> None:
        """It takes no lock, so the garbage collector may call it at any moment."""
        self._unused.append(address)

    def close(self) -> None:
        """What has not been answered by the time the owner lets go will fail."""
        with self._lock:
            self._send("leave")
            self._closed.set()

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise SetupError(self._why_closed)

    def _send(self, verb: str, *arguments: Any) -> None:
        if not self._closed.is_set():
            unused = [self._unused.popleft() for _ in range(len(self._unused))]
            with suppress(OSError):  # `_receive` learns of it too, and fails what is awaited
                self._channel.send((verb, arguments, unused))

    def _send_queued(self) -> None:
        tasks = {}
        while self._queued and self._vacant:
            slot = self._vacant.pop()
            self._awaited[slot] = self._queued.popleft()
            tasks[slot] = self._awaited[slot].task
        if tasks:
            self._send("compute", tasks)

    def _free_unused(self) -> None:
        while not self._closed.wait(_LINGER):
            with self._lock:
                if self._unused:
                    self._send("free")

    def _receive(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while self._take(*self._channel.recv()):
                    pass
        finally:
            with self._lock:
                self._send("leave")
                self._closed.set()
                self._channel.close()
            left = [each.future for each in (*self._awaited.values(), *self._queued)]
            for future in filter(None, [self._stored, *left]):
                future.set_exception(SetupError(self._why_closed))

    def _take(self, verb: str, value: Any) -> bool:
        """Returns whether more may come."""
        if verb == "failed":
            self._why_closed = value
            return False
        if verb == "stored":
            assert self._stored is not None
            stored, self._stored = self._stored, None
            stored.set_result(value)
            return True
        for slot in value:
            self._deliver(slot)
        with self._lock:
            self._send_queued()
        return True

    def _deliver(self, slot: int) -> None:
        _, shape, future = self._awaited[slot]
        answers = self._slots[slot, : math.prod(shape)].reshape(shape).copy()
        with self._lock:
            del self._awaited[slot]
            self._vacant.append(slot)
        future.set_result(answers)
