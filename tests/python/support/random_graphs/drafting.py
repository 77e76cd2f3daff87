"""A graph in the making, in the manner of one exporter and one opset."""

import math
import random
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MOST_ELEMENTS = 200_000


class Misfit(Exception):
    """What was drawn does not suit its input, or the opset."""


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]


def need(condition):
    if not condition:
        raise Misfit


class Draft:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.opset = self.pick(9, 9, 10, 11, 11, 12, 13, 13, 14, 16, 17, 17, 18, 19, 20, 21)
        self.weights_in_nodes = self.chance(0.25)
        self.raw_data = self.chance(0.8)
        self.nodes, self.initializers, self.inputs = [], [], []
        self.maps = []  # The images so far, which later layers may read again.
        self.finite_only = False  # Else an answer would turn on the order of a sum or a maximum.
        self._types, self._constants = {}, {}

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def between(self, least, most):
        return self.random.randint(least, most)

    def channels(self):
        return self.pick(self.between(1, 67), self.between(1, 20), self.pick(8, 16, 24, 32, 48, 64))

    def _value(self, shape, element=TensorProto.FLOAT):
        name = f"t{len(self._types)}"
        self._types[name] = helper.make_tensor_type_proto(element, shape)
        return Value(name, tuple(shape))

    def input(self, shape):
        self.inputs.append(self._value(shape))
        return self.inputs[-1]

    def constant(self, array, dtype=np.float32):
        array = np.asarray(array, dtype)
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        value = self._value(array.shape, element)
        if self.raw_data or array.size > 500:
            tensor = numpy_helper.from_array(array, value.name)
        else:
            tensor = helper.make_tensor(value.name, element, array.shape, array.ravel())
        self._constants[value.name] = tensor
        if self.weights_in_nodes:
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.initializers.append(tensor)
        return value

    def integers(self, numbers):
        return self.constant(numbers, np.int64)

    def weights(self, *shape, fan_in=1):
        return self.constant(self.rng.normal(size=shape) * math.sqrt(1.5 / fan_in))

    def factors(self, *shape):
        return self.constant(self.rng.uniform(0.5, 1.5, shape))

    def add(self, operator, *inputs, shape=None, outputs=1, **attributes):
        """`shape` is for a result whose shape ONNX cannot infer from this node alone."""
        names = [each.name if each else "" for each in inputs]
        while names and not names[-1]:
            names.pop()
        domain, _, operator = operator.rpartition(":")
        given = {key: value for key, value in attributes.items() if value is not None}
        made = [f"t{len(self._types) + i}" for i in range(outputs)]
        node = helper.make_node(operator, names, made, f"n{len(self.nodes)}", None, domain, **given)
        values = (
            [self._value(shape)] if shape else [self._value(*each) for each in self._infer(node)]
        )
        need(all(0 < math.prod(value.shape) <= MOST_ELEMENTS for value in values))
        need(all(side > 0 for value in values for side in value.shape))
        self.nodes.append(node)
        return values[0] if outputs == 1 else values

    def _infer(self, node):
        types = {name: self._types[name] for name in node.input if name}
        data = {name: self._constants[name] for name in types if name in self._constants}
        try:
            schema = onnx.defs.get_schema(node.op_type, self.opset)
            found = onnx.shape_inference.infer_node_outputs(schema, node, types, data)
        except (onnx.defs.SchemaError, onnx.shape_inference.InferenceError) as error:
            raise Misfit from error
        tensors = [found[name].tensor_type for name in node.output]
        return [([side.dim_value for side in each.shape.dim], each.elem_type) for each in tensors]

    def listing(self, operator, x, name, numbers, input_since, **attributes):
        """For a list that was an attribute, and is an input from the opset `input_since` on."""
        if self.opset >= input_since:
            return self.add(operator, x, self.integers(numbers), **attributes)
        return self.add(operator, x, **{name: list(numbers)}, **attributes)

    def attempt(self, layer, x):
        """None if it does not fit, and then it leaves nothing behind."""
        lists = self.nodes, self.initializers, self.inputs, self.maps
        lengths = [len(each) for each in lists]
        try:
            return layer(self, x)
        except Misfit:
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]
            return None

    def model(self, outputs, free_axes):
        def port(value, shape):
            return helper.make_tensor_value_info(value.name, TensorProto.FLOAT, shape)

        inputs = [
            port(x, [f"side{i}" if i in free_axes else side for i, side in enumerate(x.shape)])
            for x in self.inputs
        ]
        old = self.opset <= 10 and self.chance(0.5)  # IR 3 lists the weights among the inputs.
        if old:
            inputs += [
                helper.make_value_info(w.name, self._types[w.name]) for w in self.initializers
            ]
        ports = [port(y, [None] * len(y.shape) if free_axes else y.shape) for y in outputs]
        graph = helper.make_graph(self.nodes, "random", inputs, ports, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(name, 1) for name in {n.domain for n in self.nodes} if name]
        ir_version = 3 if old else max(4, helper.find_min_ir_version_for(opsets[:1]))
        return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
