"""The float model that quantization starts from."""

import difflib
from collections.abc import Collection

import onnx

from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.graph.graphs import name_nodes, opset_of
from edgert.toolkit.quantizing.layers import find_layers
from edgert.toolkit.rewriting.simplify import simplify
from edgert.toolkit.rewriting.widening import widen_halves

# Scales for each channel came with 13. Simplifying writes Reshape's `allowzero`, which needs 14.
_LEAST_OPSET = 14
_QUANTIZERS = ("QuantizeLinear", "DynamicQuantizeLinear")


def prepare(model: onnx.ModelProto, keep_float: Collection[str]) -> onnx.ModelProto:
    """Folds BatchNorm and constants, so that each layer's weights are in plain sight."""
    if any(node.op_type in _QUANTIZERS for node in model.graph.node):
        raise ModelError("the model is already quantized; start from the float model")
    if opset_of(model) < _LEAST_OPSET:
        try:
            model = onnx.version_converter.convert_version(model, _LEAST_OPSET)
        except (RuntimeError, onnx.version_converter.ConvertError) as error:
            raise ModelError(
                f"quantizing needs opset {_LEAST_OPSET}, and the model cannot be converted "
                f"from {opset_of(model)}: {error}"
            ) from error
        model.ir_version = max(model.ir_version, 7)
    widen_halves(model)
    model = _simplify_keeping_names(model)
    names = [layer.name for layer in find_layers(model.graph)]
    if not names:
        raise ModelError(
            "there is nothing to quantize: no Conv, Gemm or MatMul with float32 weights"
        )
    for name in keep_float:
        if name not in names:
            close = ", ".join(difflib.get_close_matches(name, names, cutoff=0))
            raise InvalidInput(
                f"keep_float names {name!r}, which is no layer; the nearest: {close}"
            )
    return model


def _simplify_keeping_names(model: onnx.ModelProto) -> onnx.ModelProto:
    """Folding makes new nodes, but reports and keep_float use the names in the user's file."""
    name_nodes(model.graph)
    names = {}  # By the tensor that a layer gives, which outlives the node.
    for node in model.graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            names[node.output[0]] = node.name
        elif node.op_type == "BatchNormalization" and node.input[0] in names:
            names[node.output[0]] = names[node.input[0]]
    model = simplify(model)
    for layer in find_layers(model.graph):
        layer.node.name = names.get(layer.node.output[0], layer.name)
    name_nodes(model.graph)
    return model
