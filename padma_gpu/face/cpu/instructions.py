"""The instruction set of the CPU runtime.

A program is a list of instructions, one for each layer, with a pool of weights and a pool of
integer tables. It works on one picture at a time, in one arena of floats that stays in cache.
Activations are stored pixel by pixel, their channels padded to whole vectors, inside a zero border.
"""

import platform

import numpy as np

CONV, SEPARABLE, UPSAMPLE_ADD, FRAME, SAMPLE, REFINE, LOCATE, PLACE, AVERAGE = range(9)

LANES = 16
"""Floats in a vector."""
BLOCK = 24
"""Pixels that a convolution takes through all its steps at once."""

PACKED = 2 if platform.machine().lower() in ("x86_64", "amd64") else 1
"""Operands of a product in 32 bits: two 16-bit integers on x86-64, and one float elsewhere."""
LARGEST = 2**15 - 1
"""Of those integers."""

BIASES, UNITS, SLOPES, FACTORS = range(4)
"""The rows of a panel of weights: biases, what 1 in the matrix stands for, the slopes below zero,
and from there on `depth` rows of the matrix."""

ORIGIN, SIZE, CHANNELS, PITCH, ROW = range(5)
"""An operand: where its first pixel is, its side, its channels, and floats to the next pixel and
to the next row. An absent operand has size 0."""

INSTRUCTION = np.dtype(
    [
        ("kind", "i8"),
        ("out", "i8", 5),
        ("a", "i8", 5),
        ("b", "i8", 5),
        ("c", "i8", 5),
        # Convolutions
        ("kernel", "i8"),
        ("stride", "i8"),
        ("window", "i8", 9),  # where the depthwise taps read, from a pixel's entry in `reads`
        ("depth", "i8"),  # rows of the product's matrix
        ("paired", "i8"),  # whether each holds two rows of 16-bit integers
        ("width", "i8"),  # output channels in each panel of that product
        ("taps", "i8"),  # weights: for each vector of channels, nine depthwise taps and a bias
        ("weights", "i8"),  # weights: the panels
        ("reads", "i8"),  # tables: for each output pixel, an offset into a,
        ("shortcuts", "i8"),  # into b,
        ("writes", "i8"),  # and into out
        # The mesh's geometry
        ("subset", "i8"),  # tables: `count` vertices
        ("count", "i8"),
        ("ends", "i8", 2),
    ]
)
