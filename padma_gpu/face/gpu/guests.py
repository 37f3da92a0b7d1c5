"""The owner's end of each decoder's channel, and the device's memory for their frames."""

import threading
from contextlib import ExitStack, suppress

import torch
from torch import Tensor

from padma_gpu.compute.channels import Channel, send_memory
from padma_gpu.compute.cuda import copy_later, mark, new_stream, on_stream, pinned
from padma_gpu.face.gpu.messages import LATER, NEVER, TRAY, Describe, Look, Welcome, shared_bytes
from padma_gpu.face.gpu.orders import Order
from padma_gpu.face.gpu.rounds import Rounds, failure


class FrameMemory:
    """The device's memory for frames, which the decoders share."""

    def __init__(self, device: torch.device, capacity: int) -> None:
        self.device, self.capacity, self.stream = device, capacity, new_stream(device)
        self._held, self._lock = 0, threading.Lock()

    def reserve(self, size: int) -> Tensor | int:
        """A block, or else `LATER` or `NEVER`. One block alone may be of any size that fits."""
        with self._lock:
            if self._held and self._held + size > self.capacity:
                return LATER
            try:
                block = torch.empty(size, dtype=torch.uint8, device=self.device)
            except torch.OutOfMemoryError:  # another program has taken memory meanwhile
                return LATER if self._held else NEVER
            self._held += size
            return block

    def release(self, size: int) -> None:
        with self._lock:
            self._held -= size


class Guest:
    """One decoder, which has a thread to itself. If it hangs or dies, no other notices."""

    def __init__(self, channel: Channel, rounds: Rounds, frames: FrameMemory) -> None:
        self._channel, self._rounds, self._frames = channel, rounds, frames
        self._blocks: dict[int, Tensor] = {}
        self._sending, self._answered = threading.Lock(), threading.Condition()
        self._orders = 0

    def serve(self, welcome: Welcome) -> None:
        with self._channel, ExitStack() as stack:
            try:
                stack.enter_context(on_stream(self._frames.stream))
                size = shared_bytes(welcome.slots)
                shared = send_memory(self._channel, size, ("welcome", welcome))
                memory = torch.frombuffer(shared, dtype=torch.uint8)
                stack.enter_context(pinned(memory, self._frames.device))
                stack.callback(self._clear)
                self._listen(memory[:TRAY], memory[TRAY:].view(torch.float32).chunk(welcome.slots))
            except (EOFError, ConnectionError):  # it has died
                pass
            except Exception as error:
                self._send("failed", str(failure(self._frames.device, error)))

    def _listen(self, tray: Tensor, slots: tuple[Tensor, ...]) -> None:
        while True:
            verb, arguments, unused = self._channel.recv()
            if verb == "leave":
                return
            for address in unused:
                self._free(address)
            if verb == "store":
                self._send("stored", self._store(tray, *arguments))
            elif verb == "compute":
                self._compute(slots, *arguments)

    def _store(self, tray: Tensor, address: int | None, total: int, offset: int, size: int) -> int:
        if address is None:
            block = self._frames.reserve(total)
            if isinstance(block, int):
                return block
            address = block.data_ptr()
            self._blocks[address] = block
        copy_later(tray[:size], self._blocks[address][offset : offset + size])
        mark(self._frames.device)()  # then the tray is free again, and any stream may read them
        return address

    def _free(self, address: int) -> None:
        self._frames.release(len(self._blocks.pop(address)))

    def _compute(self, slots: tuple[Tensor, ...], tasks: dict[int, Look | Describe]) -> None:
        with self._answered:
            self._orders += len(tasks)
        for number, task in tasks.items():
            self._rounds.submit(Order(task, number, slots[number], self._done))

    def _done(self, numbers: list[int], error: Exception | None) -> None:
        self._send(*(("failed", str(error)) if error else ("computed", numbers)))
        with self._answered:
            self._orders -= len(numbers)
            self._answered.notify()

    def _send(self, verb: str, value: object) -> None:
        with self._sending, suppress(OSError):
            self._channel.send((verb, value))

    def _clear(self) -> None:
        """Its frames and slots must outlast the orders that use them."""
        with self._answered:
            self._answered.wait_for(lambda: not self._orders)
        for address in list(self._blocks):
            self._free(address)
