"""The same graph at another opset.

ONNX's own converter raises an opset well, but has no way down for most of what exporters write.
"""

import numpy as np
import onnx
from onnx import defs, helper

from edgert._errors import ModelError
from edgert.toolkit.graph.graphs import Node, all_graphs, opset_of, replace_nodes
from edgert.toolkit.rewriting.editing import Editor, attributes_of
from edgert.toolkit.rewriting.expansions import expand_activation, expand_layer_norm

# These only say what the operator did before it had them, or concern types that no NPU has.
_HARMLESS = {"saturate", "round_mode"}


def at_opset(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    """A copy, or `model` if it has that opset. It goes no lower than 15. Raises ModelError."""
    if opset == opset_of(model):
        return model
    if opset < opset_of(model):
        return _lowered(model, opset)
    try:
        raised = onnx.version_converter.convert_version(model, opset)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise ModelError(str(error)) from error
    lowest = helper.find_min_ir_version_for([helper.make_opsetid("", opset)])
    raised.ir_version = max(raised.ir_version, lowest)
    return raised


def _lowered(source: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.CopyFrom(source)
    for kind, rule in (
        ("LayerNormalization", expand_layer_norm),
        ("Gelu", expand_activation),
        ("Mish", expand_activation),
    ):
        if not defs.has(kind, opset) and any(node.op_type == kind for node in model.graph.node):
            Editor(model).apply(rule)
    edit = Editor(model)
    for graph in all_graphs(model.graph):
        for node in graph.node:
            is_standard = node.domain in ("", "ai.onnx") and defs.has(node.op_type)
            if is_standard and not _lower(edit, node, opset_of(source), opset):
                raise ModelError(
                    f"node {node.name or node.output[0]!r} ({node.op_type}) has no form at "
                    f"opset {opset}"
                )
    replace_nodes(model.graph, model.graph.node)
    for each in model.opset_import:
        if each.domain in ("", "ai.onnx"):
            each.version = opset
    return model


def _default(schema: defs.OpSchema, name: str) -> object:
    attribute = schema.attributes.get(name)
    return helper.get_attribute_value(attribute.default_value) if attribute else None


def _lower(edit: Editor, node: Node, before: int, after: int) -> bool:
    """In place. False if the older operator cannot do the same."""
    kind = node.op_type
    if not defs.has(kind, after):
        return False
    new, old = defs.get_schema(kind, before), defs.get_schema(kind, after)
    if new.since_version == old.since_version:
        return True
    attributes = attributes_of(node)
    if kind.startswith("Reduce") and "axes" in old.attributes and any(node.input[1:]):
        if (axes := edit.value(node, 1)) is None:
            return False
        attributes |= {"axes": axes.tolist()} if axes.size else {}
        del node.input[1:]
    if kind.startswith("Reduce") and "axes" in attributes:
        attributes.pop("noop_with_empty_axes", None)
    if kind == "Split" and "num_outputs" not in old.attributes and "num_outputs" in attributes:
        count, shape = attributes.pop("num_outputs"), edit.shape(node.input[0])
        length = shape[attributes.get("axis", 0)] if shape else -1
        if length < 0:
            return False
        sizes = np.diff(np.minimum(np.arange(count + 1) * -(-length // count), length))
        node.input[1:] = [edit.constant(sizes.astype(np.int64))]
    mapping = "coordinate_transformation_mode"
    is_old_roi = kind == "RoiAlign" and mapping not in old.attributes  # Its default has changed.
    if is_old_roi and attributes.pop(mapping, None) != b"output_half_pixel":
        return False
    if kind == "AveragePool" and set(attributes.get("dilations", ())) == {1}:
        del attributes["dilations"]
    for name in set(attributes) - set(old.attributes):
        if name not in _HARMLESS and attributes[name] != _default(new, name):
            return False
        del attributes[name]
    is_newer_mode = attributes.get("mode") == b"wrap"
    is_newer_mode |= attributes.get(mapping) == b"half_pixel_symmetric"
    is_redefined = kind in ("GridSample", "GroupNormalization", "DFT")
    is_redefined |= kind.startswith("Scatter") and attributes.get("reduction") in (b"max", b"min")
    if is_newer_mode or is_redefined or any(node.input[old.max_input :]):
        return False
    del node.input[old.max_input :]
    kept = [each for each in node.attribute if each.name in attributes]
    added = [name for name in attributes if all(each.name != name for each in kept)]
    del node.attribute[:]
    node.attribute.extend([*kept, *(helper.make_attribute(n, attributes[n]) for n in added)])
    return True
