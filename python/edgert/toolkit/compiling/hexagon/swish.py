"""Keeps the HTP from fusing x * sigmoid(x) at 16 bits.

In QNN 2.51's emulator the fused kernel gives a following 3x3 convolution wrong rows at some
heights, such as the 10 of a YOLO's last map at 320 pixels.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgert.toolkit.graph.graphs import Node, readers_of, replace_nodes


def unfuse_swish(model: onnx.ModelProto, ranges: dict[str, tuple[float, float]]) -> None:
    """In place, as h + h * tanh(h) with h = x / 2. `ranges` gains the new tensors'."""
    graph = model.graph
    readers, outputs = readers_of(graph), {value.name for value in graph.output}
    gates = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Sigmoid"
        and node.output[0] not in outputs
        and [(each.op_type, set(each.input)) for each in readers[node.output[0]]]
        == [("Mul", {node.input[0], node.output[0]})]
    }
    nodes: list[Node] = []
    for node in graph.node:
        if not gates.keys().isdisjoint(node.output):
            continue
        gate = next((name for name in node.input if name in gates), None)
        if gate is None:
            nodes.append(node)
            continue
        factor, half, tanh, rest = (f"{gate}/{part}" for part in ("factor", "half", "tanh", "rest"))
        low, high = (limit / 2 for limit in ranges[gates[gate]])
        added = {half: (low, high), tanh: (-1.0, 1.0), rest: (0.0, max(-low, high))}
        ranges.update(added)
        graph.value_info.extend(
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in added
        )
        graph.initializer.append(numpy_helper.from_array(np.array(0.5, np.float32), factor))
        nodes += [
            helper.make_node("Mul", [gates[gate], factor], [half], half),
            helper.make_node("Tanh", [half], [tanh], tanh),
            helper.make_node("Mul", [half, tanh], [rest], rest),
            helper.make_node("Add", [rest, half], node.output, node.name),
        ]
    replace_nodes(graph, nodes)
