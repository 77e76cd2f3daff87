"""Graph rewrites that keep a model's outputs and make it faster."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgert.toolkit.graph.graphs import infer_values, replace_nodes


def expand_prelu(model: onnx.ModelProto) -> int:
    """Rewrites each per-channel PRelu on a float NCHW map as a*x + (1-a)*relu(x), in place.

    ONNX Runtime has no fast PRelu, and leaves its blocked layout for each one. Depthwise 1x1
    convolutions stay in that layout. Returns the number rewritten.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    shapes = {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in infer_values(model).values()
    }
    nodes: list[onnx.NodeProto] = []
    count = 0
    for node in graph.node:
        slope = constants.get(node.input[1]) if node.op_type == "PRelu" else None
        shape = shapes.get(node.input[0], []) if slope else []
        if (
            slope is None
            or slope.data_type != onnx.TensorProto.FLOAT
            or len(shape) != 4
            or list(slope.dims) not in ([shape[1], 1, 1], [1, shape[1], 1, 1])
        ):
            nodes.append(node)
            continue
        source, result = node.input[0], node.output[0]
        leak = numpy_helper.to_array(slope).reshape(-1, 1, 1, 1)
        nodes.append(helper.make_node("Relu", [source], [f"{result}/relu"]))
        for part, operand, weights in (
            ("leak", source, leak),
            ("rest", f"{result}/relu", 1 - leak),
        ):
            name = f"{result}/{part}"
            graph.initializer.append(
                numpy_helper.from_array(np.asarray(weights), f"{name}/weights")
            )
            nodes.append(
                helper.make_node("Conv", [operand, f"{name}/weights"], [name], group=shape[1])
            )
        nodes.append(helper.make_node("Add", [f"{result}/leak", f"{result}/rest"], [result]))
        count += 1
    replace_nodes(graph, nodes)
    return count
