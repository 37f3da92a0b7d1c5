"""The owner of a device: it holds the frames and the networks, and serves the decoders.

It lives in the process that the user started, which is therefore the only one on the GPU. Python
works there for each stretch and each launch, and never for each frame.
"""

import threading
from multiprocessing import Pipe

import torch

from padma_gpu.compute.channels import Channel
from padma_gpu.compute.cuda import release_cached
from padma_gpu.face.gpu.guests import FrameMemory, Guest
from padma_gpu.face.gpu.messages import Welcome
from padma_gpu.face.gpu.rounds import Rounds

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


class Owner:
    """`decoders` is how many will share the device at a time."""

    def __init__(self, device: str, landmarker: str, decoders: int = 1) -> None:
        place = torch.device(device)
        lanes = lanes_for(place, landmarker)
        self._rounds = Rounds(place, lanes)
        capacity = _CPU_FRAME_BYTES
        if place.type == "cuda":
            release_cached(place)  # what torch then still holds is the graphs' working memory
            free, _ = torch.cuda.mem_get_info(place)
            capacity = min(int(_FRAMES_SHARE * free), _MOST_FRAME_BYTES)
        self._frames = FrameMemory(place, capacity)
        # A stretch spends about half of its time in a lane of the mesh. Those that run ahead get
        # half of the memory, so a decoder that waits for room never waits for one that waits too.
        slots = min(max(2, 2 * lanes["mesh"] // decoders), _MOST_SLOTS)
        self._welcome = Welcome(slots, capacity // (2 * decoders), self._rounds.shapes)
        self._threads: list[threading.Thread] = []

    def connect(self) -> Channel:
        """A new decoder's end of a channel, for a `GpuEngine` in any process."""
        ours, theirs = Pipe()
        guest = Guest(ours, self._rounds, self._frames)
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
