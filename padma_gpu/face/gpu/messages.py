"""What a decoder and the GPU's owner say to each other. Pixels and answers go by shared memory.

That memory is a tray for frames on their way to the device, and then a ring of slots for answers.

A decoder sends (verb, arguments, the addresses of blocks that it no longer needs):

    store    (address, total, offset, size)  Put `size` bytes of the tray at `offset` in a block.
                                             With no address, take a new one of `total` bytes.
    compute  ({slot: Look or Describe},)     Put each one's answers in that slot.
    free     ()                              Nothing but the blocks.
    leave    ()                              Close the channel.

The owner sends (verb, value):

    welcome   Welcome                        First of all, and followed by the shared memory.
    stored    the address, LATER or NEVER    The tray may be filled again.
    computed  [slot]                         Their answers have arrived.
    failed    why                            Nothing more will be answered.
"""

from typing import NamedTuple

import numpy as np

from padma_gpu.face.following import STRETCH

TRAY = 20 << 20
"""Bytes. A stretch of 640×480 goes over in one piece."""
SLOT = STRETCH * (48 << 10)
"""Bytes. It holds the mesh's answers, or all the descriptors, for a stretch."""
LATER, NEVER = -1, -2
"""There is no room for a block until another is freed, or there is none at all."""
CUT = 6
"""Each row of answers begins with so many floats: the matrix that its crop was cut by."""
LONGEST = {"mesh": STRETCH + 1, "near": STRETCH // 2, "far": 1, "fan": 1}
"""The most frames in one `Look`."""


class Welcome(NamedTuple):
    slots: int
    frame_bytes: int
    """Of the device's memory, which this decoder's stretches may take up while they wait."""
    shapes: dict[str, list[tuple[int, ...]]]
    """Of each network's outputs, which follow each other in a row."""


class Look(NamedTuple):
    """Run a network on a series of frames, which gives a row for each.

    A detector looks in the same window each time. The mesh follows the face: each crop after the
    first is cut where the frame before showed it.
    """

    network: str
    planes: np.ndarray
    layouts: np.ndarray
    """(frames, 12) and (frames, 18), as in `Frame`, with the device's addresses."""
    matrices: tuple[float, ...]
    """Both of the first frame's `Request.matrices`, joined."""


class Describe(NamedTuple):
    """SIFT descriptors (frames, points, 128), with the arguments of `appearance.Describe`."""

    planes: np.ndarray
    layouts: np.ndarray
    matrices: np.ndarray
    points: np.ndarray
    cells: np.ndarray


def shared_bytes(slots: int) -> int:
    return TRAY + slots * SLOT
