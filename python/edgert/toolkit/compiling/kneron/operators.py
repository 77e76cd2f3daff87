"""The nodes of a graph that a Kneron NPU lacks."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from edgert.toolkit.compiling.kneron.chips import OPERATORS
from edgert.toolkit.compiling.sources import describe
from edgert.toolkit.graph.graphs import (
    Node,
    infer_values,
    int_attribute,
    readers_of,
    shape_of,
    tensors_read_by,
)
from edgert.toolkit.rewriting.editing import constants_of

# Not in the table, but a special case of an operator that is. The toolchain has the last word.
_MADE_OF = {
    "HardSwish": "HardSigmoid",
    "Split": "Slice",
    "Squeeze": "Reshape",
    "Unsqueeze": "Reshape",
}
_RESHAPES = ("Flatten", "Reshape", "Squeeze")


class OperatorCheck:
    """Looks only at what is left after the toolchain's optimizer, which folds constants."""

    def __init__(self, model: onnx.ModelProto, chip: str) -> None:
        self._model, self._chip = model, chip
        graph = model.graph
        self._values = infer_values(model)
        self._readers = readers_of(graph)
        self._stored = constants_of(graph)
        self._constants = {"", *self._stored}
        for node in graph.node:
            # Every shape is fixed, so asking for one gives a constant too.
            if node.op_type in ("Shape", "Size") or self._constants.issuperset(
                tensors_read_by(node)
            ):
                self._constants.update(node.output)
        self._doubtful: set[str] = set()

    def problems(self, allowed: Collection[str]) -> dict[str, str]:
        """By the first output of the node at fault."""
        has, found = OPERATORS[self._chip], {}
        for node in self._live_nodes():
            kind = node.op_type
            if kind in allowed or self._vanishes(node):
                continue
            if kind in has and node.domain in ("", "ai.onnx"):
                if limit := self._broken_limit(node):
                    found[node.output[0]] = f"{describe(node)}: the chip runs it only {limit}"
            elif _MADE_OF.get(kind) in has:
                self._doubtful.add(kind)
            else:
                others = [chip for chip, kinds in OPERATORS.items() if kind in kinds]
                elsewhere = f" (it is on {', '.join(others)})" if others else ""
                found[node.output[0]] = f"{describe(node)}: the chip lacks this operator{elsewhere}"
        return found

    def doubts(self) -> Iterator[str]:
        """After `problems`."""
        if kinds := ", ".join(sorted(self._doubtful)):
            yield (
                f"the chip runs {kinds} only if the toolchain rewrites it; "
                "look for CPU nodes in the evaluation"
            )

    def _live_nodes(self) -> list[Node]:
        graph = self._model.graph
        needed, live = {value.name for value in graph.output}, []
        for node in reversed(graph.node):
            if needed.intersection(node.output) - self._constants:
                live.append(node)
                needed.update(tensors_read_by(node))
        return live[::-1]

    def _vanishes(self, node: Node) -> bool:
        if node.op_type == "Cast":
            known = self._values.get(node.input[0])
            return known is not None and known.type.tensor_type.elem_type == int_attribute(
                node, "to", 0
            )
        if node.op_type in _RESHAPES:  # A dense layer reads a feature map as it is.
            readers = self._readers[node.output[0]]
            return bool(readers) and all(reader.op_type == "Gemm" for reader in readers)
        return node.op_type in ("Identity", "Dropout")

    def _broken_limit(self, node: Node) -> str | None:
        """A value that cannot be read here passes."""
        kind = node.op_type
        mode = next((each.s for each in node.attribute if each.name == "mode"), b"constant")
        if kind == "Resize" and mode == b"cubic":
            return "with nearest or linear interpolation"
        if kind == "Pad" and (mode != b"constant" or self._differs(node, 2, 0)):
            return "with zeros"
        if kind == "Clip" and self._differs(node, 1, 0):
            return "with a minimum of 0"
        if kind == "Pow" and self._differs(node, 1, 2):
            return "with a power of 2"
        if kind == "Slice" and self._differs(node, 4, 1):
            return "with steps of 1"
        if kind == "GlobalAveragePool" and node.input[0] in self._values:
            most = 256 if self._chip == "kl520" else 16384
            area = abs(math.prod(shape_of(self._values[node.input[0]])[2:]))
            return f"over at most {most} pixels, not {area}" if area > most else None
        return None

    def _differs(self, node: Node, index: int, needed: int) -> bool:
        tensor = self._stored.get("".join(node.input[index : index + 1]))
        if tensor is None:
            return False
        values: NDArray[Any] = numpy_helper.to_array(tensor)
        return bool((values != needed).any())
