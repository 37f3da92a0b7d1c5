"""Reading Google's TFLite files into the parameters of our torch networks."""

from collections.abc import Iterator

import numpy as np
import tflite

from padma_gpu.face.architectures import NETWORKS

# Taking the operators that each of these tensors still needs, in turn, gives the parameters in
# the order in which the torch modules declare them. The files' hashes fix the numbers.
_MILESTONES = {
    "mesh": (186, 710, 684, 687, 690, 693, 696),
    "near": (160, 166, 163, 169),
    "far": (396, 297, 455, 217, 514, 137, 559, 573),
}


def convert(name: str, data: bytes) -> dict[str, np.ndarray]:
    """The state dictionary of network `name`, from the bytes of its TFLite file."""
    wanted = NETWORKS[name]().state_dict()
    found = _Graph(data).parameters(_MILESTONES[name])
    state = {}
    for key, value in wanted.items():
        if name == "far" and key.startswith(("logits.1.pointwise", "offsets.1.pointwise")):
            # These heads end on a bare depthwise layer, so their 1×1 convolution is the identity.
            array = np.eye(len(value)) if key.endswith("weight") else np.zeros(len(value))
        else:
            array = next(found)
        state[key] = array.astype(np.float32).reshape(value.shape)
    return state


class _Graph:
    def __init__(self, data: bytes) -> None:
        self.model = tflite.Model.GetRootAsModel(data, 0)
        self.graph = self.model.Subgraphs(0)
        operators = map(self.graph.Operators, range(self.graph.OperatorsLength()))
        self.makers = {operator.Outputs(0): operator for operator in operators}

    def parameters(self, milestones: tuple[int, ...]) -> Iterator[np.ndarray]:
        taken: set[int] = set()
        for milestone in milestones:
            needed, pending = set(), [milestone]
            while pending:
                tensor = pending.pop()
                if tensor in self.makers and tensor not in taken:
                    taken.add(tensor)
                    needed.add(tensor)
                    pending.extend(self.makers[tensor].InputsAsNumpy().tolist())
            for tensor, operator in self.makers.items():
                if tensor in needed:
                    yield from self._parameters_of(operator)

    def _parameters_of(self, operator: tflite.Operator) -> Iterator[np.ndarray]:
        kind = tflite.opcode2name(self.model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        if kind == "PRELU":
            yield self._constant(operator.Inputs(1))
        elif kind in ("CONV_2D", "DEPTHWISE_CONV_2D"):
            axes = (0, 3, 1, 2) if kind == "CONV_2D" else (3, 0, 1, 2)
            yield self._constant(operator.Inputs(1)).transpose(axes)
            yield self._constant(operator.Inputs(2))

    def _constant(self, index: int) -> np.ndarray:
        while index in self.makers:  # through DEQUANTIZE and DENSIFY, to the stored values
            index = self.makers[index].Inputs(0)
        tensor = self.graph.Tensors(index)
        half = tensor.Type() == tflite.TensorType.FLOAT16
        values = self.model.Buffers(tensor.Buffer()).DataAsNumpy().view("<f2" if half else "<f4")
        shape = tensor.ShapeAsNumpy()
        if tensor.Sparsity() is None:
            return values.reshape(shape)
        return _densify(values, shape, tensor.Sparsity())


def _densify(
    values: np.ndarray, shape: np.ndarray, sparsity: tflite.SparsityParameters
) -> np.ndarray:
    """Expand a 1×1 convolution's weights, stored as compressed sparse rows."""
    axis = sparsity.DimMetadata(3)
    starts = _integers(axis.ArraySegments(), axis.ArraySegmentsType())
    columns = _integers(axis.ArrayIndices(), axis.ArrayIndicesType())
    dense = np.zeros(shape, values.dtype)
    dense[np.repeat(np.arange(shape[0]), np.diff(starts)), 0, 0, columns] = values
    return dense


def _integers(table: tflite.Int32Vector, kind: int) -> np.ndarray:
    vector = (tflite.Int32Vector, tflite.Uint16Vector, tflite.Uint8Vector)[kind - 1]()
    vector.Init(table.Bytes, table.Pos)
    return vector.ValuesAsNumpy()
