"""The multiply-accumulates and values of one run of an ONNX graph."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import helper

from edgert.toolkit.graph.graphs import (
    Node,
    infer_values,
    inner_nodes,
    int_attribute,
    shape_of,
    tensors_read_by,
)
from edgert.toolkit.measuring.probing import open_session

Shape = tuple[int, ...]
# A node, and the shapes of its inputs and outputs. One that is left out is ().
Rule = Callable[[Node, list[Shape], list[Shape]], int]

# These give another name to the same values, or mark how they are quantized.
_FREE = {
    "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Dropout", "QuantizeLinear",
    "DequantizeLinear",
}  # fmt: skip


@dataclass(frozen=True)
class Counts:
    macs: dict[str, int]  # By operator, largest first.
    weights: int  # Values, as are the next two.
    activations: int  # The inputs, and all that the nodes write.
    peak_activations: int  # The most that are alive at once, with the nodes in the file's order.
    uncounted: list[str]  # Operators that may multiply, but have no rule.


def _convolution(weights: int) -> Rule:
    return lambda _, inputs, outputs: math.prod(outputs[0]) * math.prod(inputs[weights][1:])


def _transposed_convolution(_: Node, inputs: list[Shape], __: list[Shape]) -> int:
    return math.prod(inputs[0]) * math.prod(inputs[1][1:])


def _product(node: Node, inputs: list[Shape], outputs: list[Shape]) -> int:
    transposed = int_attribute(node, "transA", 0) and len(inputs[0]) > 1
    return math.prod(outputs[0]) * inputs[0][-2 if transposed else -1]


def _recurrence(node: Node, inputs: list[Shape], _: list[Shape]) -> int:
    steps_in_batch = math.prod(inputs[0][:2])
    return steps_in_batch * (math.prod(inputs[1]) + math.prod(inputs[2]))


def _attention(node: Node, inputs: list[Shape], outputs: list[Shape]) -> int:
    keys = inputs[1][-2] + (inputs[4][-2] if len(inputs) > 4 and inputs[4] else 0)  # And the past.
    return (math.prod(inputs[0]) + math.prod(outputs[0])) * keys


def _einsum(node: Node, inputs: list[Shape], _: list[Shape]) -> int:
    equation = next(each.s for each in node.attribute if each.name == "equation").decode()
    sides: dict[str | int, int] = {}
    for term, shape in zip(re.sub(r"\s|->.*", "", equation).split(","), inputs, strict=True):
        before, __, after = term.partition("...")
        unnamed = range(len(before) + len(after) - len(shape), 0)  # They line up from the right.
        axes: list[str | int] = [*before, *unnamed, *after]
        for axis, side in zip(axes, shape, strict=True):
            sides[axis] = max(sides.get(axis, 0), side)
    return math.prod(sides.values()) * (len(inputs) - 1)


_RULES: dict[tuple[str, str], Rule] = {
    (domain, operator): rule
    for domain, operators, rule in (
        ("", "Conv ConvInteger DeformConv", _convolution(1)),
        ("", "QLinearConv", _convolution(3)),
        ("", "ConvTranspose", _transposed_convolution),
        ("", "Gemm MatMul MatMulInteger QLinearMatMul", _product),
        ("", "LSTM GRU RNN", _recurrence),
        ("", "Attention", _attention),
        ("", "Einsum", _einsum),
        ("com.microsoft", "FusedConv", _convolution(1)),
        ("com.microsoft", "FusedGemm FusedMatMul QGemm MatMulNBits", _product),
        ("com.microsoft", "DynamicQuantizeMatMul MatMulIntegerToFloat", _product),
    )
    for operator in operators.split()
}


def count(model: onnx.ModelProto, inputs: Mapping[str, NDArray[Any]]) -> Counts:
    """For a run on `inputs`, whose shapes are written into `model`."""
    graph = model.graph
    shapes = _tensor_shapes(model, inputs)
    # What follows from the weights and the inputs' shapes alone is worked out by a compiler.
    varying = set(inputs)
    nodes = []
    for node in graph.node:
        if node.op_type not in ("Shape", "Size") and not varying.isdisjoint(tensors_read_by(node)):
            varying.update(filter(None, node.output))
            nodes.append(node)

    macs: Counter[str] = Counter()
    for node in nodes:
        if rule := _rule(node):
            ends = ([shapes.get(name, ()) for name in side] for side in (node.input, node.output))
            macs[node.op_type] += rule(node, *ends)

    sizes = {name: math.prod(shape) for name, shape in shapes.items()}
    read = {name for node in nodes if node.op_type not in _FREE for name in tensors_read_by(node)}
    activations, peak = _activations(nodes, inputs, graph, sizes)
    return Counts(
        macs=dict(macs.most_common()),
        weights=sum(sizes.get(name, 0) for name in read - varying),
        activations=activations,
        peak_activations=peak,
        uncounted=sorted({node.op_type for node in nodes if _hides_work(node)}),
    )


def node_macs(model: onnx.ModelProto) -> dict[str, int]:
    """By each node's first output, without a run. A node of unknown shapes is left out."""
    shapes = {name: shape_of(value) for name, value in infer_values(model).items()}
    shapes |= {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
    macs = {}
    for node in model.graph.node:
        inputs, outputs = ([shapes.get(n, ()) for n in side] for side in (node.input, node.output))
        is_known = all(min(shape, default=-1) > 0 for shape in (*inputs[:1], *outputs[:1]))
        if is_known and (rule := _rule(node)):
            macs[node.output[0]] = rule(node, inputs, outputs)
    return macs


def _rule(node: Node) -> Rule | None:
    return _RULES.get(("" if node.domain == "ai.onnx" else node.domain, node.op_type))


def _hides_work(node: Node) -> bool:
    is_foreign = node.domain not in ("", "ai.onnx") and node.op_type not in _FREE
    if is_foreign or node.op_type in ("DFT", "STFT"):
        return _rule(node) is None
    return any(_rule(inner) or _hides_work(inner) for inner in inner_nodes(node))


def _activations(
    nodes: list[Node], inputs: Mapping[str, object], graph: onnx.GraphProto, sizes: dict[str, int]
) -> tuple[int, int]:
    """In all, and at the peak."""
    owner = {name: name for name in inputs}  # The tensor in whose memory each one lies.
    first = dict.fromkeys(inputs, 0)
    last = dict(first)
    for step, node in enumerate(nodes):
        last.update({owner[name]: step for name in tensors_read_by(node) if name in owner})
        for name in filter(None, node.output):
            owner[name] = owner.get(node.input[0], name) if node.op_type in _FREE else name
            if owner[name] == name:
                first[name] = last[name] = step
    last.update({owner[each.name]: len(nodes) for each in graph.output if each.name in owner})
    changes: Counter[int] = Counter()
    for name, step in first.items():
        changes[step] += sizes.get(name, 0)
        changes[last[name] + 1] -= sizes.get(name, 0)
    alive = peak = 0
    for step in sorted(changes):
        alive += changes[step]
        peak = max(peak, alive)
    return sum(sizes.get(name, 0) for name in first), peak


def _tensor_shapes(model: onnx.ModelProto, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Shape]:
    """By shape inference. Where that gives up, the model runs once and shows them."""
    graph = model.graph
    for value in graph.input:
        if value.name in inputs:
            tensor = value.type.tensor_type
            value.type.CopyFrom(
                helper.make_tensor_type_proto(tensor.elem_type, inputs[value.name].shape)
            )
    # The file's own notes may be those of another input size.
    del graph.value_info[:]
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")

    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    not_tensors = set()
    for name, value in infer_values(model).items():
        tensor = value.type.tensor_type
        if value.type.WhichOneof("value") not in (None, "tensor_type"):
            not_tensors.add(name)
        elif tensor.HasField("shape") and all(d.HasField("dim_value") for d in tensor.shape.dim):
            shapes[name] = tuple(dim.dim_value for dim in tensor.shape.dim)
    made = (name for node in graph.node for name in node.output)
    unknown = {
        f"{name}/edgert.shape": name
        for name in made
        if name and name not in shapes and name not in not_tensors
    }
    if unknown:
        graph.node.extend(helper.make_node("Shape", [name], [tap]) for tap, name in unknown.items())
        found = open_session(model, unknown).run(inputs)
        del graph.node[-len(unknown) :]
        shapes |= {name: tuple(map(int, found[tap])) for tap, name in unknown.items()}
    return shapes
