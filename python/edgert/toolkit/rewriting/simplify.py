"""Constant folding and clean-up, by ONNX Script's optimizer."""

import onnx
import onnx_ir as ir
from onnx_ir.passes import common
from onnxscript import optimizer

from edgert._errors import ModelError
from edgert.toolkit.graph.graphs import (
    all_graphs,
    name_nodes,
    opset_of,
    real_inputs,
    strip_debug_notes,
)

# Its default leaves alone whatever is computed from weights. It still folds nothing that would
# make the file much larger.
_LARGEST_FOLDED = 2**31
_FIRST_WITH_ALLOWZERO = 14


def simplify(model: onnx.ModelProto) -> onnx.ModelProto:
    """Folds constants and BatchNorm, and drops what is dead. `model` is used up."""
    # Weights that are also listed as inputs count as variables, which cannot be folded.
    inputs = real_inputs(model.graph)
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    try:
        editable = ir.from_proto(model)
        # BatchNorm folds only into initializers, which the optimizer makes when it is too late.
        common.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(editable)
        optimizer.optimize_ir(editable, input_size_limit=_LARGEST_FOLDED)
    except (ir.passes.PassError, ValueError, RuntimeError) as error:
        raise ModelError(f"cannot simplify the model: {error.__cause__ or error}") from error
    simplified = ir.to_proto(editable)
    _drop_allowzero(simplified)
    strip_debug_notes(simplified)
    name_nodes(simplified.graph)
    return simplified


def _drop_allowzero(model: onnx.ModelProto) -> None:
    """The optimizer gives it to each Reshape that it has found a shape for, whatever the opset."""
    if opset_of(model) < _FIRST_WITH_ALLOWZERO:
        for node in (node for graph in all_graphs(model.graph) for node in graph.node):
            if node.op_type == "Reshape":
                del node.attribute[:]


def sort_nodes(model: onnx.ModelProto) -> onnx.ModelProto:
    editable = ir.from_proto(model)
    editable.graph.sort()
    return ir.to_proto(editable)
