"""Turning a torch network into a program for the CPU runtime.

The network is run once, and each layer that it calls becomes one instruction with its weights
repacked. `instructions` documents the result.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from padma_gpu.face.cpu import instructions as ins
from padma_gpu.face.layers import Conv, Separable, UpsampleAdd
from padma_gpu.face.mesh import Average, Frame, Locate, Place, Refine, Sample

_KINDS = {
    Conv: ins.CONV,
    Separable: ins.SEPARABLE,
    UpsampleAdd: ins.UPSAMPLE_ADD,
    Frame: ins.FRAME,
    Sample: ins.SAMPLE,
    Refine: ins.REFINE,
    Locate: ins.LOCATE,
    Place: ins.PLACE,
    Average: ins.AVERAGE,
}
_WIDEST = 64  # channels in a panel
_DUMP = 2048  # floats at the arena's start, where the spare rows of a tile are written


def _round_up(n: int, multiple: int = ins.LANES) -> int:
    return -(-n // multiple) * multiple


@dataclass
class _Map:
    """An activation in the arena: size × size pixels of `pitch` floats, inside a zero border."""

    size: int
    channels: int
    pitch: int
    border: int
    start: int = _DUMP

    @property
    def row(self) -> int:
        return (self.size + 2 * self.border) * self.pitch

    @property
    def length(self) -> int:
        return _round_up(self.row * (self.size + 2 * self.border))

    @property
    def origin(self) -> int:
        return self.start + self.border * (self.row + self.pitch)

    def describe(self) -> list[int]:
        return [self.origin, self.size, self.channels, self.pitch, self.row]


class _Call(NamedTuple):
    layer: nn.Module
    operands: list[Tensor]
    result: Tensor


class _Pool:
    """Arrays laid end to end, each starting on a vector boundary."""

    def __init__(self, dtype: type) -> None:
        self.dtype = dtype
        self.parts: list[np.ndarray] = []
        self.starts: dict[bytes, int] = {}
        self.length = 0

    def add(self, values: Any) -> int:
        flat: np.ndarray = np.asarray(values, self.dtype).ravel()
        if flat.tobytes() not in self.starts:
            self.starts[flat.tobytes()] = self.length
            self.parts.append(np.pad(flat, (0, -len(flat) % ins.LANES)))
            self.length += len(self.parts[-1])
        return self.starts[flat.tobytes()]


@torch.no_grad()
def lower(
    network: nn.Module, *examples: Tensor, floats_up_to: int = 1
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the layout of a program that computes `network` for one input.

    Layers whose maps have a side of up to `floats_up_to` multiply floats on every processor.
    """
    calls, outputs = _trace(network, examples)
    maps = _allocate(calls, examples, outputs)
    weights, tables = _Pool(np.float32), _Pool(np.int32)
    code = np.zeros(len(calls), ins.INSTRUCTION)
    for step, (layer, tensors, result) in zip(code, calls, strict=True):
        operands = [maps[tensor] for tensor in tensors]
        step["kind"] = _KINDS[type(layer)]
        step["out"] = maps[result].describe()
        for field, operand in zip("abc", operands, strict=False):
            step[field] = operand.describe()
        if isinstance(layer, Conv | Separable):
            step["paired"] = ins.PACKED == 2 and maps[result].size > floats_up_to
            _convolution(step, layer, maps[result], operands, weights, tables)
        elif isinstance(layer, Average):
            step["count"] = layer.cells
        elif isinstance(layer, Frame | Refine | Place):
            step["subset"], step["count"] = tables.add(layer.subset.numpy()), len(layer.subset)
            step["ends"] = getattr(layer, "ends", (0, 0))
    arrays = {
        "code": code.view(np.int64),
        "weights": np.concatenate(weights.parts),
        "tables": np.concatenate(tables.parts),
    }
    layout = {
        "arena": max(each.start + each.length for each in maps.values()) + ins.LANES,
        "inputs": [maps[tensor].describe() for tensor in examples],
        "outputs": [maps[tensor].describe() for tensor in outputs],
    }
    return arrays, layout


def _trace(network: nn.Module, examples: Sequence[Tensor]) -> tuple[list[_Call], Sequence[Tensor]]:
    calls: list[_Call] = []

    def record(layer: nn.Module, arguments: tuple[Tensor | None, ...], result: Tensor) -> None:
        calls.append(_Call(layer, [each for each in arguments if each is not None], result))

    with ExitStack() as hooks:
        for layer in network.modules():
            if type(layer) in _KINDS:
                hooks.enter_context(layer.register_forward_hook(record))
        return calls, network(*examples)


def _allocate(
    calls: list[_Call], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> dict[Tensor, _Map]:
    """Place each activation at the lowest address that is free, so that few stay out of cache."""
    last_use = {tensor: n for n, call in enumerate(calls) for tensor in call.operands}
    last_use |= dict.fromkeys([*inputs, *outputs], len(calls))  # inputs keep their zero border
    maps: dict[Tensor, _Map] = {}
    for n, tensor in enumerate([*inputs, *(call.result for call in calls)], -len(inputs)):
        if tensor.dim() < 4:
            new = _Map(1, tensor.numel(), _round_up(tensor.numel()), 0)
        else:
            _, channels, size, _ = tensor.shape
            if n < 0:
                new = _Map(size, channels, channels, 2)
            elif size > 1:
                new = _Map(size, channels, _round_up(channels), 1)
            else:
                new = _Map(size, channels, _round_up(channels, _WIDEST), 0)
        live = [old for other, old in maps.items() if last_use[other] >= n]
        for old in sorted(live, key=lambda old: old.start):
            if new.start + new.length > old.start:
                new.start = max(new.start, old.start + old.length)
        maps[tensor] = new
    return maps


def _convolution(
    step: np.void,
    layer: Conv | Separable,
    out: _Map,
    operands: list[_Map],
    weights: _Pool,
    tables: _Pool,
) -> None:
    source = operands[0]

    def pixels(of: _Map, stride: int = 1, before: int = 0) -> int:
        """Table of where each output pixel's data begin, padded so that every tile is full."""
        steps = np.arange(out.size) * stride - before
        offsets = (steps[:, None] * of.row + steps * of.pitch).ravel()
        spare = -of.origin if of is out else 0
        return tables.add(np.pad(offsets, (0, -len(offsets) % ins.BLOCK), constant_values=spare))

    def per_channel(values: Tensor, pitch: int) -> np.ndarray:
        return nn.functional.pad(values, (0, pitch - values.shape[-1])).numpy()

    mix: Any
    slopes: Tensor
    if isinstance(layer, Separable):
        mix = layer.pointwise
        runs = mix.weight.flatten(1).T[None]
        weight, bias = layer.depthwise.parameters()
        taps = torch.cat([weight.flatten(1).T, bias[None]])
        step["taps"] = weights.add(_panels(per_channel(taps, source.pitch), ins.LANES))
        step["reads"] = pixels(source, layer.stride, int(layer.centred))
        step["kernel"], step["stride"] = 3, layer.stride
        step["window"] = [
            source.origin + n // 3 * source.row + n % 3 * source.pitch for n in range(9)
        ]
        if len(operands) > 1:
            step["shortcuts"] = pixels(operands[1], layer.stride)
    else:
        mix = layer.conv
        runs = mix.weight.permute(2, 3, 1, 0).flatten(1, 2)
        step["reads"] = pixels(source, mix.stride[0], layer.padding[0])
        step["kernel"], step["stride"] = mix.kernel_size[0], mix.stride[0]
    if isinstance(layer.activation, nn.PReLU):
        slopes = layer.activation.weight
    else:
        slopes = torch.full((out.channels,), float(isinstance(layer.activation, nn.Identity)))
    matrix, units = per_channel(runs, out.pitch), np.ones(out.pitch, np.float32)
    if step["paired"]:
        matrix, units = _in_pairs(matrix)
    matrix = matrix.reshape(-1, out.pitch)
    step["depth"] = len(matrix)
    step["writes"] = pixels(out)
    biases = per_channel(mix.bias, out.pitch)
    columns = np.vstack([biases, units, per_channel(slopes, out.pitch), matrix])
    step["width"] = next(width for width in (_WIDEST, 32, 16) if out.pitch % width == 0)
    step["weights"] = weights.add(_panels(columns, step["width"]))


def _in_pairs(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (runs, inputs, outputs) as 16-bit integers, with those of two inputs in the room of
    one float; and what 1 stands for in each output's.

    They are as large as they can be while no inputs can overflow a sum of 32 bits.
    """
    count, inputs, outputs = runs.shape
    sizes, most_in_all = np.abs(runs), 2**16 - count * inputs  # which leaves room for rounding
    units = np.maximum(sizes.max((0, 1)) / ins.LARGEST, sizes.sum((0, 1)) / most_in_all).clip(1e-20)
    whole = np.pad((runs / units).round(), ((0, 0), (0, inputs % 2), (0, 0))).astype(np.int16)
    pairs = np.ascontiguousarray(whole.reshape(count, -1, 2, outputs).swapaxes(2, 3))
    return pairs.view(np.float32)[..., 0], units


def _panels(matrix: np.ndarray, width: int) -> np.ndarray:
    """Cut a matrix into panels of `width` columns, each contiguous."""
    return matrix.reshape(len(matrix), -1, width).transpose(1, 0, 2)
