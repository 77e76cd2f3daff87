"""Constant folding and clean-up, by ONNX Script's optimizer."""

import onnx
import onnx_ir as ir
from onnxscript import optimizer

from edgert._errors import ModelError
from edgert.toolkit.graph.graphs import name_nodes, real_inputs, strip_debug_notes

# Its default leaves alone whatever is computed from weights. It still folds nothing that would
# make the file much larger.
_LARGEST_FOLDED = 2**31


def simplify(model: onnx.ModelProto) -> onnx.ModelProto:
    """Folds constants and BatchNorm, and drops what is dead. `model` is used up."""
    # Weights that are also listed as inputs count as variables, which cannot be folded.
    inputs = real_inputs(model.graph)
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    try:
        editable = ir.from_proto(model)
        optimizer.optimize_ir(editable, input_size_limit=_LARGEST_FOLDED)
    except (ir.passes.PassError, ValueError, RuntimeError) as error:
        raise ModelError(f"cannot simplify the model: {error.__cause__ or error}") from error
    simplified = ir.to_proto(editable)
    strip_debug_notes(simplified)
    name_nodes(simplified.graph)
    return simplified


def sort_nodes(model: onnx.ModelProto) -> onnx.ModelProto:
    editable = ir.from_proto(model)
    editable.graph.sort()
    return ir.to_proto(editable)
