"""The owner of a device: it holds the frames and the networks, and serves the decoders.

It lives in the process that the user started, which is therefore the only one on the GPU. Python
works there for each stretch and each launch, and never for each frame.
"""

import threading
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import Pipe
from typing import Any

import torch
from torch import Tensor

from padma_gpu.compute.channels import Channel, send_memory
from padma_gpu.compute.cuda import copy_later, mark, new_stream, on_stream, pinned, release_cached
from padma_gpu.compute.devices import free_memory
from padma_gpu.face.gpu.messages import LATER, NEVER, TRAY, Welcome, shared_bytes
from padma_gpu.face.gpu.orders import Order
from padma_gpu.face.gpu.rounds import Rounds, failure

_FRAMES_SHARE, _MOST_FRAME_BYTES = 0.6, 24 << 30  # of the device's free memory
_CPU_FRAME_BYTES = 1 << 30
_MOST_SLOTS = 64  # one decoder cannot keep more stretches going


def lanes_for(device: torch.device, landmarker: str) -> dict[str, int]:
    """They depend on the model of card alone, so that the load cannot change a result."""
    lanes = dict.fromkeys(("near", "far", "mesh", "fan"), 1)
    if device.type == "cuda":
        processors = torch.cuda.get_device_properties(device).multi_processor_count
        mesh = 256 if processors >= 100 else 128 if processors >= 60 else 64
        lanes = {"near": mesh // 8, "far": mesh // 32, "mesh": mesh, "fan": mesh // 16}
    return {
        name: count for name, count in lanes.items() if name in ("near", "far", "mesh", landmarker)
    }


class _Frames:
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


class Owner:
    """`decoders` is how many will share the device at a time."""

    def __init__(self, device: str, landmarker: str, decoders: int = 1) -> None:
        place = torch.device(device)
        lanes = lanes_for(place, landmarker)
        self._rounds = Rounds(place, lanes)
        capacity = _CPU_FRAME_BYTES
        if place.type == "cuda":
            capacity = min(int(_FRAMES_SHARE * free_memory(device)), _MOST_FRAME_BYTES)
        self._frames = _Frames(place, capacity)
        # A stretch spends about half of its time in a lane of the mesh. Those that run ahead get
        # half of the memory, so a decoder that waits for room never waits for one that waits too.
        slots = min(max(2, 2 * lanes["mesh"] // decoders), _MOST_SLOTS)
        self._welcome = Welcome(slots, capacity // (2 * decoders), self._rounds.shapes)
        self._threads: list[threading.Thread] = []

    def connect(self) -> Channel:
        """A new decoder's end of a channel, for a `GpuEngine` in any process."""
        ours, theirs = Pipe()
        guest = _Guest(ours, self._rounds, self._frames)
        thread = threading.Thread(
            target=guest.serve, args=(self._welcome,), name="padma-guest", daemon=True
        )
        thread.start()
        self._threads.append(thread)
        return theirs

    def close(self) -> None:
        """Call it once the decoders have left or died."""
        self._rounds.close()
        for thread in self._threads:
            thread.join()
        release_cached(self._frames.device)


class _Guest:
    """One decoder, which has a thread to itself. If it hangs or dies, no other notices."""

    def __init__(self, channel: Channel, rounds: Rounds, frames: _Frames) -> None:
        self._channel, self._rounds, self._frames = channel, rounds, frames
        self._blocks: dict[int, Tensor] = {}
        self._sending, self._answered = threading.Lock(), threading.Condition()
        self._orders = 0

    def serve(self, welcome: Welcome) -> None:
        with self._channel, ExitStack() as stack:
            try:
                stack.enter_context(on_stream(self._frames.stream))
                shared = send_memory(self._channel, shared_bytes(welcome.slots), (None, welcome))
                memory = torch.frombuffer(shared, dtype=torch.uint8)
                stack.enter_context(pinned(memory, self._frames.device))
                stack.callback(self._clear)
                slots = memory[TRAY:].view(torch.float32).chunk(welcome.slots)
                while self._handle(memory[:TRAY], slots, *self._channel.recv()):
                    pass
            except (EOFError, ConnectionError):  # it has died
                pass
            except Exception as error:
                self._reply(None, failure(self._frames.device, error))

    def _handle(
        self, tray: Tensor, slots: tuple[Tensor, ...], ticket: int, verb: str, arguments: Any
    ) -> bool:
        if verb == "compute":
            with self._answered:
                self._orders += 1
            slot, task = arguments
            self._rounds.submit(Order(task, slots[slot], partial(self._done, ticket)))
        elif verb == "reserve":
            self._reply(ticket, self._reserve(*arguments))
        elif verb == "upload":
            address, offset, size = arguments
            copy_later(tray[:size], self._blocks[address][offset : offset + size])
            mark(self._frames.device)()  # so the tray is free again, and any stream may read them
            self._reply(ticket, None)
        elif verb == "free":
            self._free(*arguments)
        return verb != "leave"

    def _reserve(self, size: int) -> int:
        block = self._frames.reserve(size)
        if isinstance(block, int):
            return block
        self._blocks[block.data_ptr()] = block
        return block.data_ptr()

    def _free(self, address: int) -> None:
        self._frames.release(len(self._blocks.pop(address)))

    def _done(self, ticket: int, error: Exception | None) -> None:
        self._reply(ticket, error)
        with self._answered:
            self._orders -= 1
            self._answered.notify()

    def _reply(self, ticket: int | None, value: object) -> None:
        with self._sending, suppress(OSError):
            self._channel.send((ticket, value))

    def _clear(self) -> None:
        """Its frames and slots must outlast the orders that use them."""
        with self._answered:
            self._answered.wait_for(lambda: not self._orders)
        for address in list(self._blocks):
            self._free(address)
