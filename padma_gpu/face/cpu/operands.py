"""The arithmetic of a layer's matrix product, in the form that this processor does fastest.

On x86-64 its inputs are rounded to 16 bits, a few pixels at a time, at the scale that the largest
of them just fits. So none is ever cut off, and a dim picture is as exact as a bright one. The sums
are floats again before the shortcut is added. Elsewhere it is all floats.
"""

from typing import Any

import numpy as np

from padma_gpu.compute.jit import inner
from padma_gpu.compute.pairs import add_products, to_floats, to_pairs
from padma_gpu.compute.simd import WIDE, fma, full, greatest, where_less
from padma_gpu.face.cpu.instructions import LARGEST, PACKED

GROUP = 8 if WIDE else 4
"""Pixels whose depthwise sums fit in registers."""
_ONE, _LEAST, _LARGEST = np.float32(1), np.float32(1e-20), np.float32(LARGEST)


@inner
def unchanged(tile: Any) -> Any:
    return tile


to_operands: Any = to_pairs if PACKED == 2 else unchanged
multiply_add: Any = add_products if PACKED == 2 else fma
from_sums: Any = to_floats if PACKED == 2 else unchanged


@inner
def unit_for(peaks: Any) -> np.float32:
    """What 1 stands for in operands whose `magnitudes` are these."""
    return (greatest(peaks) + _LEAST) / _LARGEST if PACKED == 2 else _ONE


@inner
def activate(total: Any, slopes: Any) -> Any:
    return where_less(total, full(0, 1, 1), total * slopes, total)
