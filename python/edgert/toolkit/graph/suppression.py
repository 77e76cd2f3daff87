"""Non-maximum suppression inside a graph, after which an output is a list of any length."""

from pathlib import Path

from onnx import numpy_helper

from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import inner_nodes, tensors_read_by

_SCORE_THRESHOLD = 4  # Its place among the operator's inputs.


def after_suppression(path: Path) -> tuple[frozenset[str], float | None]:
    """The outputs that follow one, and the least score that it lets through, if that is stored."""
    graph = onnx_files.load(path, weights=False).graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    following: set[str] = set()
    thresholds = []
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
        suppressing = [n for n in (node, *inner_nodes(node)) if n.op_type == "NonMaxSuppression"]
        if suppressing or not following.isdisjoint(tensors_read_by(node)):
            following.update(node.output)
        for each in suppressing:
            stored = constants.get("".join(each.input[_SCORE_THRESHOLD:]))
            if stored is not None and not stored.external_data:
                thresholds.append(float(numpy_helper.to_array(stored).ravel()[0]))
    outputs = frozenset(value.name for value in graph.output if value.name in following)
    return outputs, min((each for each in thresholds if 0 <= each <= 1), default=None)
