"""Which tensors to quantize, so that integer layers hand on to each other without a float step."""

from collections.abc import Collection
from dataclasses import dataclass, field

from edgert.toolkit.graph.graphs import Graph, Node, readers_of

# These move values without changing them. All but their first input are sizes and indices.
_MOVERS = {
    "MaxPool", "Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Split", "Slice",
    "Resize", "DepthToSpace",
}  # fmt: skip
_ARITHMETIC = {
    "Add", "Mul", "Concat", "AveragePool", "GlobalAveragePool", "Sigmoid", "LeakyRelu",
}  # fmt: skip
_CLAMPS = ("Relu", "Clip")


@dataclass
class Placement:
    ranges: dict[str, str] = field(default_factory=dict)  # Tensor -> the one whose range it takes.
    nodes: set[str] = field(default_factory=set)  # Those that read quantized inputs.
    results: set[str] = field(default_factory=set)  # Tensors that integer kernels produce.


def place(graph: Graph, layers: Collection[str]) -> Placement:
    """Quantizes around `layers`, and the operators that join them.

    What follows the last layer stays float. That is where heads join values of different ranges,
    such as coordinates and scores, and it is little of the work.
    """
    readers = readers_of(graph)
    outputs = {value.name for value in graph.output}
    leads_to_layer: set[str] = set()
    for node in reversed(graph.node):
        if node.name in layers or not leads_to_layer.isdisjoint(node.output):
            leads_to_layer.update(node.input)

    def after_clamp(tensor: str) -> str:
        """Quantizing to a clamp's range does the clamp's work, so the two fuse."""
        following = readers[tensor]
        fuses = len(following) == 1 and following[0].op_type in _CLAMPS and tensor not in outputs
        return str(following[0].output[0]) if fuses else tensor

    placement = Placement()
    ranges = placement.ranges
    ranges.update((n.input[0], n.input[0]) for n in graph.node if n.name in layers)
    conv_inputs = {n.input[0] for n in graph.node if n.name in layers and n.op_type == "Conv"}

    def add(node: Node, results: dict[str, str]) -> None:
        placement.nodes.add(node.name)
        placement.results.update(results)
        ranges.update(results)

    def is_integer(tensor: str) -> bool:
        return tensor in placement.results or tensor in conv_inputs

    for node in graph.node:
        result = after_clamp(node.output[0])
        if node.name in layers:
            # Products have kernels that give floats, which are the more exact. Conv has none.
            add(node, {result: result} if node.op_type == "Conv" or result in ranges else {})
        elif leads_to_layer.isdisjoint(node.output):
            continue
        elif _only_moves(node) and is_integer(node.input[0]):
            add(node, dict.fromkeys(node.output, ranges[node.input[0]]))
        elif node.op_type in _ARITHMETIC and all(map(is_integer, node.input)):
            add(node, {result: result})
    return placement


def _only_moves(node: Node) -> bool:
    if node.op_type == "Resize":
        return all(each.s == b"nearest" for each in node.attribute if each.name == "mode")
    return node.op_type in _MOVERS and (node.op_type == "Split" or len(node.output) == 1)
