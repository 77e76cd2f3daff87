"""Replacing single nodes of a graph by several."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edgert.toolkit.graph.graphs import (
    Node,
    infer_values,
    names_in,
    opset_of,
    replace_nodes,
    shape_of,
)

_AXES_AS_INPUT = 18  # The opset from which ReduceMean takes them so.


def attributes_of(node: Node) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def constants_of(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    """Its initializers, and what its Constant nodes give."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            stored[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Constant" and node.attribute[0].name == "value_ints":
            stored[node.output[0]] = numpy_helper.from_array(np.array(node.attribute[0].ints))
        elif node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    return stored


class Editor:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self.opset = opset_of(model)
        self._values = infer_values(model)
        self._constants = constants_of(model.graph)
        self._names = names_in(model.graph)
        self._nodes: list[Node] = []
        self._stem = ""

    def apply(self, rule: Callable[["Editor", Node], str | None]) -> int:
        """`rule` adds nodes and returns the last one's tensor, or None to keep the node.

        Returns the number replaced.
        """
        self._nodes, count = [], 0
        for node in self._model.graph.node:
            self._stem = node.name or node.output[0]
            if node.domain not in ("", "ai.onnx") or rule(self, node) is None:
                self._nodes.append(node)
            else:
                self._nodes[-1].output[0] = node.output[0]
                count += 1
        if count:
            replace_nodes(self._model.graph, self._nodes)
        return count

    def shape(self, tensor: str) -> tuple[int, ...] | None:
        value = self._values.get(tensor)
        return shape_of(value) if value and value.type.tensor_type.HasField("shape") else None

    def is_float32(self, tensor: str) -> bool:
        value = self._values.get(tensor)
        return value is not None and value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT

    def value(self, node: Node, index: int) -> NDArray[Any] | None:
        """None unless that input is there, and constant."""
        tensor = self._constants.get("".join(node.input[index : index + 1]))
        return None if tensor is None else numpy_helper.to_array(tensor)

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = self._new_name(kind)
        self._nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, values: NDArray[Any]) -> str:
        name = self._new_name("constant")
        self._model.graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def number(self, value: float, like: str) -> str:
        """In the type of the tensor `like`."""
        known = self._values.get(like)
        kind = (known and known.type.tensor_type.elem_type) or onnx.TensorProto.FLOAT
        return self.constant(np.array(value, helper.tensor_dtype_to_np_dtype(kind)))

    def mean(self, tensor: str, axes: list[int]) -> str:
        if self.opset < _AXES_AS_INPUT:
            return self.add("ReduceMean", tensor, axes=axes)
        return self.add("ReduceMean", tensor, self.constant(np.array(axes, np.int64)))

    def _new_name(self, ending: str) -> str:
        name = f"{self._stem}/{ending}"
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name
