"""The float32 graph behind an FP16 or a QDQ one, for a compiler that chooses its own types."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgert._errors import ModelError
from edgert.toolkit.graph.graphs import (
    Node,
    all_graphs,
    infer_values,
    int_attribute,
    readers_of,
    real_inputs,
    replace_nodes,
)
from edgert.toolkit.rewriting.editing import constants_of

_SUMS = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Add", "BatchNormalization")


@dataclass(frozen=True)
class WeightSteps:
    scales: NDArray[np.float32]
    axis: int | None  # None for one scale.


@dataclass
class Steps:
    """How a QDQ model was quantized, by the names in its float graph."""

    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    weights: dict[str, WeightSteps] = field(default_factory=dict)  # Those in symmetric int8.
    bits: int = 8  # Of its widest activations.


def widen_halves(model: onnx.ModelProto) -> bool:
    """Makes all float16 inside the graph float32, in place. Returns whether there was any.

    A model that takes or gives float16 is left as it is, since its callers would notice.
    """
    ends = (*real_inputs(model.graph), *model.graph.output)
    if any(value.type.tensor_type.elem_type == TensorProto.FLOAT16 for value in ends):
        return False
    found = False
    for graph in all_graphs(model.graph):
        attributes = [each for node in graph.node for each in node.attribute]
        for tensor in (*graph.initializer, *(each.t for each in attributes if each.HasField("t"))):
            if tensor.data_type == TensorProto.FLOAT16:
                values = numpy_helper.to_array(tensor).astype(np.float32)
                tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
                found = True
        for each in attributes:
            if each.name in ("to", "dtype") and each.i == TensorProto.FLOAT16:
                each.i, found = TensorProto.FLOAT, True
        for value in (*graph.input, *graph.output, *graph.value_info):
            if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
                value.type.tensor_type.elem_type = TensorProto.FLOAT
    return found


def is_wholly_quantized(model: onnx.ModelProto) -> bool:
    """Whether every node of a QDQ model computes between integers."""
    graph = model.graph
    readers, constants = readers_of(graph), constants_of(graph)
    known, outputs = infer_values(model), {value.name for value in graph.output}

    def is_float(name: str) -> bool:
        floats = (TensorProto.FLOAT, TensorProto.FLOAT16)
        return name in known and known[name].type.tensor_type.elem_type in floats

    def is_rounded(name: str) -> bool:
        return name not in outputs and all(
            node.op_type == "QuantizeLinear"
            or (node.op_type in ("Relu", "Clip") and is_rounded(node.output[0]))
            for node in readers[name]
        )

    for node in graph.node:
        if node.op_type in ("DequantizeLinear", "Constant"):
            continue
        reads_floats = node.op_type in _SUMS and not constants.keys().isdisjoint(node.input[:2])
        if reads_floats or not all(map(is_rounded, filter(is_float, node.output))):
            return False
    return all(is_rounded(value.name) for value in real_inputs(graph) if is_float(value.name))


def without_rounding(source: onnx.ModelProto) -> tuple[onnx.ModelProto, Steps]:
    """A copy with no QuantizeLinear or DequantizeLinear, and what those said.

    Weights keep their rounded values, so that the same steps give the same integers again.
    """
    model, steps = onnx.ModelProto(), Steps()
    model.CopyFrom(source)
    graph = model.graph
    constants, readers = constants_of(graph), readers_of(graph)
    outputs = {value.name for value in graph.output}
    rounded: dict[str, Node] = {}  # By the integers that each QuantizeLinear gives.
    plain: dict[str, str] = {}  # For a DequantizeLinear's result, the tensor that was rounded.
    sums = {node.output[0] for node in graph.node if node.op_type in _SUMS}
    nodes = []
    for node in graph.node:
        node.input[:] = [plain.get(name, name) for name in node.input]
        if node.op_type == "DynamicQuantizeLinear":
            raise ModelError(f"the range of {node.input[0]!r} is found as it runs")
        if node.op_type == "QuantizeLinear":
            rounded[node.output[0]] = node
            kinds = {each.op_type for each in readers[node.output[0]]}
            if kinds != {"DequantizeLinear"} or node.output[0] in outputs:
                raise ModelError(f"{node.output[0]!r} is read as integers")
        elif node.op_type != "DequantizeLinear":
            nodes.append(node)
        elif (first := rounded.get(node.input[0], node).input[0]) in constants:
            is_stored = node.input[0] in constants
            weights = _weights(node, constants[first], constants, steps, is_stored=is_stored)
            graph.initializer.append(numpy_helper.from_array(weights, node.output[0]))
        elif node.input[0] in rounded:
            low, _ = _note_range(first, node, constants, steps)
            # Other quantizers leave a ReLU out, and let the rounding do its work.
            clamps = low == 0 and first in sums
            if clamps or node.output[0] in outputs:
                kind = "Relu" if clamps else "Identity"
                nodes.append(helper.make_node(kind, [first], node.output, node.name))
                _note_range(node.output[0], node, constants, steps)
            else:
                plain[node.output[0]] = first
        else:
            raise ModelError(f"{node.input[0]!r} comes as integers")
    replace_nodes(graph, nodes)
    del graph.value_info[:]
    return model, steps


def _parameters(node: Node, constants: dict[str, TensorProto]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The scales and the zero points."""
    if not constants.keys() >= set(filter(None, node.input[1:])):
        raise ModelError(f"the steps of {node.input[0]!r} are found as it runs")
    if int_attribute(node, "block_size", 0):
        raise ModelError(f"{node.input[0]!r} is quantized in blocks")
    scales = numpy_helper.to_array(constants[node.input[1]]).astype(np.float32)
    if any(node.input[2:]):
        return scales, numpy_helper.to_array(constants[node.input[2]])
    return scales, np.zeros(scales.shape, np.uint8)


def _note_range(
    name: str, node: Node, constants: dict[str, TensorProto], steps: Steps
) -> tuple[float, float]:
    scale, zero = _parameters(node, constants)
    if scale.size != 1 or zero.dtype.kind not in "iu":
        raise ModelError(f"the activations {name!r} do not have one range of integers")
    limits = np.iinfo(zero.dtype)
    low, high = ((end - zero.item()) * scale.item() for end in (limits.min, limits.max))
    steps.ranges.setdefault(name, (low, high))
    steps.bits = max(steps.bits, limits.bits)
    return low, high


def _weights(
    node: Node,
    stored: TensorProto,
    constants: dict[str, TensorProto],
    steps: Steps,
    *,
    is_stored: bool,
) -> NDArray[np.float32]:
    """Unless `is_stored`, the file has floats and rounds them as it loads."""
    scales, zeros = _parameters(node, constants)
    values = numpy_helper.to_array(stored)
    axis = int_attribute(node, "axis", 1) % values.ndim if scales.size > 1 else None
    along = [-1 if index == axis else 1 for index in range(values.ndim)]
    step, zero = scales.reshape(along), zeros.reshape(along).astype(np.float64)
    kind = values.dtype if is_stored else zeros.dtype
    if not is_stored:
        values = np.clip(np.rint(values / step) + zero, np.iinfo(kind).min, np.iinfo(kind).max)
    if kind == np.int8 and not zero.any():
        steps.weights[node.output[0]] = WeightSteps(scales.ravel(), axis)
    return np.asarray((values.astype(np.float64) - zero) * step, np.float32)
