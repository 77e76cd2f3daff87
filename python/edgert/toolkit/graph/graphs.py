"""Questions about ONNX graphs, and their upkeep after an edit."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import onnx
from onnx import helper

Graph = onnx.GraphProto
Node = onnx.NodeProto
Outline = tuple[str, str, tuple[int, ...]]  # A tensor's name, type and shape. -1 is free.

_SHAPE_SIZED = 1024  # Larger constants are weights, whose values cannot affect a shape.


def opset_of(model: onnx.ModelProto) -> int:
    return max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=0)


def all_graphs(graph: Graph) -> Iterator[Graph]:
    """`graph` and the bodies of its If, Loop and Scan nodes."""
    yield graph
    for node in graph.node:
        yield from _bodies(node)


def _bodies(node: Node) -> Iterator[Graph]:
    for attribute in node.attribute:
        for body in (attribute.g,) if attribute.HasField("g") else attribute.graphs:
            yield from all_graphs(body)


def inner_nodes(node: Node) -> list[Node]:
    """Those in the bodies of an If, a Loop or a Scan, at any depth."""
    return [inner for body in _bodies(node) for inner in body.node]


def tensors_read_by(node: Node) -> set[str]:
    """With those that its inner nodes read."""
    return {name for each in (node, *inner_nodes(node)) for name in each.input if name}


def names_in(graph: Graph) -> set[str]:
    """Of its nodes and tensors, at any depth."""
    names: set[str] = set()
    for each in all_graphs(graph):
        names.update(value.name for value in each.input)
        names.update(tensor.name for tensor in each.initializer)
        names.update(name for node in each.node for name in (node.name, *node.output))
    return names


def real_inputs(graph: Graph) -> list[onnx.ValueInfoProto]:
    """Old models list their weights as inputs too."""
    constants = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in constants]


def shape_of(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    return tuple(d.dim_value if d.dim_value > 0 else -1 for d in value.type.tensor_type.shape.dim)


def outlines(values: Iterable[onnx.ValueInfoProto]) -> list[Outline]:
    """Of those that hold plain numbers. A type that is not stated is taken for float32."""
    found = []
    for value in values:
        kind = value.type.tensor_type.elem_type or onnx.TensorProto.FLOAT
        dtype = helper.tensor_dtype_to_np_dtype(kind)
        if dtype.isbuiltin == 1 and dtype.kind in "biuf":
            found.append((value.name, dtype.name, shape_of(value)))
    return found


def readers_of(graph: Graph) -> defaultdict[str, list[Node]]:
    readers = defaultdict(list)
    for node in graph.node:
        for name in dict.fromkeys(node.input):
            readers[name].append(node)
    return readers


def int_attribute(node: Node, name: str, default: int) -> int:
    return next((int(each.i) for each in node.attribute if each.name == name), default)


def infer_values(model: onnx.ModelProto) -> dict[str, onnx.ValueInfoProto]:
    """Each tensor's type and shape. The weights stay behind, so this is quick at any model size."""
    graph = model.graph
    small = [t for t in graph.initializer if math.prod(t.dims) <= _SHAPE_SIZED]
    weights = [
        helper.make_tensor_value_info(t.name, t.data_type, list(t.dims))
        for t in graph.initializer
        if math.prod(t.dims) > _SHAPE_SIZED
    ]
    outline = helper.make_model(
        helper.make_graph(
            graph.node,
            "outline",
            [*real_inputs(graph), *weights],
            graph.output,
            small,
            value_info=graph.value_info,
        ),
        opset_imports=model.opset_import,
        functions=model.functions,
        ir_version=max(model.ir_version, 4),
    )
    inferred = onnx.shape_inference.infer_shapes(outline, data_prop=True).graph
    return {v.name: v for v in (*inferred.value_info, *inferred.input, *inferred.output)}


def replace_nodes(graph: Graph, nodes: Iterable[Node]) -> None:
    """Sets the graph's nodes, and drops the constants and shape notes that are left unused."""
    kept = list(nodes)
    del graph.node[:]
    graph.node.extend(kept)
    used = {
        name
        for each in all_graphs(graph)
        for names in (
            *(node.input for node in each.node),
            *(node.output for node in each.node),
            (value.name for value in each.output),
        )
        for name in names
    }
    unused_constants = {tensor.name for tensor in graph.initializer} - used
    for entries in (graph.initializer, graph.value_info):
        for index in reversed(range(len(entries))):
            if entries[index].name not in used:
                del entries[index]
    for index in reversed(range(len(graph.input))):
        if graph.input[index].name in unused_constants:
            del graph.input[index]


def name_nodes(graph: Graph) -> None:
    """Gives each node a name of its own, so that reports and options can point at it."""
    taken: set[str] = set()
    for node in graph.node:
        name = node.name or node.output[0]
        while name in taken:
            name += "_"
        node.name = name
        taken.add(name)


def strip_debug_notes(model: onnx.ModelProto) -> None:
    """Exporters leave stack traces, with local paths, on nodes and values."""
    for graph in all_graphs(model.graph):
        values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
        for part in (graph, *graph.node, *values):
            part.ClearField("doc_string")
            part.ClearField("metadata_props")
