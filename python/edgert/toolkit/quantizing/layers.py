"""The layers of a float graph that have weights to quantize."""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from edgert._errors import ModelError
from edgert.toolkit.graph.graphs import Graph, Node, int_attribute
from edgert.toolkit.quantizing.weights import Floats

_NORMS = ("LayerNormalization", "RMSNormalization", "ReduceMean")
_SMALLEST_TABLE = 1 << 16


@dataclass(frozen=True)
class Layer:
    node: Node
    stored_weights: onnx.TensorProto
    stored_bias: onnx.TensorProto | None
    channels_first: bool  # Whether the stored weights have output channels along axis 0.

    @property
    def name(self) -> str:
        return str(self.node.name)

    @property
    def is_conv(self) -> bool:
        return bool(self.node.op_type == "Conv")

    @property
    def is_depthwise(self) -> bool:
        channels, inputs_each = self.stored_weights.dims[:2]
        return bool(inputs_each == 1 and int_attribute(self.node, "group", 1) == channels > 1)

    @property
    def size(self) -> int:
        return int(math.prod(self.stored_weights.dims))

    def weights(self) -> Floats:
        """With output channels along axis 0."""
        weights = numpy_helper.to_array(self.stored_weights)
        if not np.isfinite(weights).all():
            raise ModelError(f"the weights of node {self.name!r} hold NaN or infinity")
        return weights if self.channels_first else weights.T

    def is_tied_to(self, table: onnx.TensorProto) -> bool:
        """By value, since an exporter may store a transposed copy."""
        same_size = sorted(self.stored_weights.dims) == sorted(table.dims)
        return same_size and np.array_equal(self.weights(), numpy_helper.to_array(table))

    def bias(self) -> Floats:
        channels = self.stored_weights.dims[0 if self.channels_first else 1]
        if self.stored_bias is None:
            return np.zeros(channels, np.float32)
        return np.broadcast_to(numpy_helper.to_array(self.stored_bias).ravel(), channels)


def find_layers(graph: Graph) -> list[Layer]:
    constants = {t.name: t for t in graph.initializer if t.data_type == onnx.TensorProto.FLOAT}
    # A projection that is tied to an embedding reads it through a Transpose.
    transposed = {
        node.output[0]: constants[node.input[0]]
        for node in graph.node
        if node.op_type == "Transpose"
        and node.input[0] in constants
        and all(list(each.ints) == [1, 0] for each in node.attribute)
    }
    layers = []
    for node in graph.node:
        if node.op_type not in ("Conv", "Gemm", "MatMul") or node.input[0] in constants:
            continue
        weights_name, bias_name = node.input[1], "".join(node.input[2:])
        weights = constants.get(weights_name) or transposed.get(weights_name)
        bias = constants.get(bias_name)
        if weights is None or (bias_name and bias is None):
            continue
        if node.op_type != "Conv" and not _is_plain_product(node, weights, bias):
            continue
        first = node.op_type == "Conv" or bool(int_attribute(node, "transB", 0))
        layers.append(Layer(node, weights, bias, first != (weights_name in transposed)))
    return layers


def is_lookup(node: Node) -> bool:
    return bool(node.op_type == "Gather") and int_attribute(node, "axis", 0) == 0


def find_tables(graph: Graph) -> dict[str, onnx.TensorProto]:
    """The embeddings that are large enough to be worth storing as int8."""
    looked_up = {node.input[0] for node in graph.node if is_lookup(node)}
    return {
        tensor.name: tensor
        for tensor in graph.initializer
        if tensor.name in looked_up
        and tensor.data_type == onnx.TensorProto.FLOAT
        and len(tensor.dims) == 2
        and math.prod(tensor.dims) >= _SMALLEST_TABLE
    }


def is_transformer(graph: Graph) -> bool:
    """It has attention (a softmax that weights other activations) and normalises its tokens."""
    kinds = {node.op_type for node in graph.node}
    constants = {tensor.name for tensor in graph.initializer}
    mixes = any(
        n.op_type in ("MatMul", "Einsum") and constants.isdisjoint(n.input) for n in graph.node
    )
    attends = "Attention" in kinds or (mixes and "Softmax" in kinds)
    return attends and not kinds.isdisjoint(_NORMS)


def _is_plain_product(node: Node, weights: onnx.TensorProto, bias: onnx.TensorProto | None) -> bool:
    return (
        len(weights.dims) == 2
        and not int_attribute(node, "transA", 0)
        and all(each.f == 1 for each in node.attribute if each.name in ("alpha", "beta"))
        and (bias is None or math.prod(bias.dims[:-1]) == 1)
    )
