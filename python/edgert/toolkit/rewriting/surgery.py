"""Edits to a model's boundary: fixing input shapes, renaming, clamping and cutting."""

import difflib
import math
from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.graph.graphs import (
    all_graphs,
    infer_values,
    real_inputs,
    replace_nodes,
    tensors_read_by,
)
from edgert.toolkit.graph.shapes import Shapes


def fix_shapes(model: onnx.ModelProto, shapes: Shapes) -> None:
    """A named dimension that one shape sets is set wherever else it appears."""
    graph = model.graph
    named: dict[str, int] = {}
    for value in real_inputs(graph):
        shape, dims = shapes.get(value.name), value.type.tensor_type.shape.dim
        if shape is None:
            continue
        if len(shape) != len(dims) or any(
            dim.dim_value > 0 and dim.dim_value != side
            for dim, side in zip(dims, shape, strict=True)
        ):
            declared = tuple(dim.dim_value or dim.dim_param or "?" for dim in dims)
            raise InvalidInput(
                f"the shape {shape} does not fit input {value.name!r}, which is {declared}; "
                "only free dimensions can be set"
            )
        for dim, side in zip(dims, shape, strict=True):
            if dim.dim_param.isidentifier() and named.setdefault(dim.dim_param, side) != side:
                raise InvalidInput(
                    f"the dimension {dim.dim_param!r} is set to {named[dim.dim_param]} and {side}"
                )
            dim.dim_value = side
    for value in (*graph.input, *graph.value_info, *graph.output):
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in named:
                dim.dim_value = named[dim.dim_param]


def rename_tensors(model: onnx.ModelProto, names: Mapping[str, str]) -> None:
    for graph in all_graphs(model.graph):
        for value in (*graph.input, *graph.output, *graph.value_info):
            value.name = names.get(value.name, value.name)
        for tensor in graph.initializer:
            tensor.name = names.get(tensor.name, tensor.name)
        for node in graph.node:
            for listed in (node.input, node.output):
                listed[:] = [names.get(name, name) for name in listed]


def clamp_outputs(model: onnx.ModelProto, limits: Mapping[str, Sequence[float]]) -> None:
    """Ends each named output in a Clip. The model's opset is 11 or later."""
    graph = model.graph
    floats = [
        v.name for v in graph.output if v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    ]
    for name, bounds in limits.items():
        if name not in floats:
            raise InvalidInput(f"cannot clamp {name!r}; the float outputs are: {', '.join(floats)}")
        if len(bounds) != 2 or not -math.inf < bounds[0] < bounds[1] < math.inf:
            raise InvalidInput(f"cannot clamp {name!r} to {bounds}: give a low and a higher number")
        inputs = [f"{name}/unclamped", f"{name}/low", f"{name}/high"]
        rename_tensors(model, {name: inputs[0]})
        next(value for value in graph.output if value.name == inputs[0]).name = name
        for bound, constant in zip(bounds, inputs[1:], strict=True):
            graph.initializer.append(
                onnx.numpy_helper.from_array(np.array(bound, np.float32), constant)
            )
        graph.node.append(onnx.helper.make_node("Clip", inputs, [name], f"{name}/clamp"))


def describe_tensors(model: onnx.ModelProto, names: Sequence[str]) -> list[onnx.ValueInfoProto]:
    known = infer_values(model)
    produced = [name for node in model.graph.node for name in node.output]
    for name in names:
        if name in known and known[name].type.tensor_type.HasField("shape"):
            continue
        if name in produced:
            raise ModelError(f"cannot cut at {name!r}: its shape cannot be inferred")
        close = difflib.get_close_matches(name, produced)
        hint = f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise InvalidInput(f"the model has no tensor {name!r}{hint}")
    return [known[name] for name in dict.fromkeys(names)]


def cut(model: onnx.ModelProto, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Keeps what lies between. Any of the model's own inputs that is still needed stays."""
    graph = model.graph
    starts = describe_tensors(model, inputs)
    ends = describe_tensors(model, outputs) or list(graph.output)
    needed = {value.name for value in ends}
    kept = []
    for node in reversed(graph.node):
        if needed.intersection(node.output).difference(inputs):
            if set(node.output).intersection(inputs):
                raise InvalidInput(f"cut at all the outputs of node {node.name!r}, or at none")
            kept.append(node)
            needed.update(tensors_read_by(node))
    for name in inputs:
        if name not in needed:
            raise InvalidInput(f"the outputs do not depend on {name!r}, so it cannot be an input")
    starts += [v for v in real_inputs(graph) if v.name in needed and v.name not in inputs]
    boundary = {value.name for value in (*starts, *ends)}
    inner = [value for value in graph.value_info if value.name not in boundary]
    for field, values in ((graph.input, starts), (graph.output, ends), (graph.value_info, inner)):
        del field[:]
        field.extend(values)
    replace_nodes(graph, reversed(kept))
