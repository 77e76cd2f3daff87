"""Rules for an `Editor` that spell an operator in others, which more compilers take."""

import math

import numpy as np

from edgert.toolkit.graph.graphs import Node
from edgert.toolkit.rewriting.editing import Editor, attributes_of

_BOUNDS_AS_INPUTS = 11  # The opset from which Clip takes them so.


def mean_as_pool(edit: Editor, node: Node) -> str | None:
    """A mean over a feature map's height and width, as PyTorch writes its global pool."""
    if node.op_type != "ReduceMean" or len(edit.shape(node.input[0]) or ()) != 4:
        return None
    attributes = attributes_of(node)
    axes = attributes.get("axes", edit.value(node, 1))
    if axes is None or sorted(axis % 4 for axis in axes) != [2, 3]:
        return None
    pooled = edit.add("GlobalAveragePool", node.input[0])
    return pooled if attributes.get("keepdims", 1) else edit.add("Flatten", pooled)


def expand_layer_norm(edit: Editor, node: Node) -> str | None:
    if node.op_type != "LayerNormalization" or any(node.output[1:]):
        return None
    attributes, source = attributes_of(node), node.input[0]
    first = attributes.get("axis", -1)
    if first >= 0:
        if (shape := edit.shape(source)) is None:
            return None
        first -= len(shape)
    axes = list(range(first, 0))
    centred = edit.add("Sub", source, edit.mean(source, axes))
    # With Pow, it is the pattern that compilers know and fuse again.
    variance = edit.mean(edit.add("Pow", centred, edit.number(2, source)), axes)
    floor = edit.number(attributes.get("epsilon", 1e-5), source)
    normed = edit.add("Div", centred, edit.add("Sqrt", edit.add("Add", variance, floor)))
    scaled = edit.add("Mul", normed, node.input[1])
    return edit.add("Add", scaled, node.input[2]) if any(node.input[2:]) else scaled


def expand_activation(edit: Editor, node: Node) -> str | None:
    if node.op_type not in ("Gelu", "Mish"):
        return None
    source = node.input[0]

    def by(kind: str, tensor: str, number: float) -> str:
        return edit.add(kind, tensor, edit.number(number, source))

    if node.op_type == "Mish":
        return edit.add("Mul", source, edit.add("Tanh", edit.add("Softplus", source)))
    if attributes_of(node).get("approximate") == b"tanh":
        cube = edit.add("Mul", source, edit.add("Mul", source, source))
        inner = edit.add("Add", source, by("Mul", cube, 0.044715))
        step = edit.add("Tanh", by("Mul", inner, math.sqrt(2 / math.pi)))
    else:
        step = edit.add("Erf", by("Div", source, math.sqrt(2)))
    return by("Mul", edit.add("Mul", source, by("Add", step, 1)), 0.5)


def expand_hard_gate(edit: Editor, node: Node) -> str | None:
    """HardSigmoid and HardSwish, as a clamp from zero."""
    if node.op_type not in ("HardSigmoid", "HardSwish") or edit.opset < _BOUNDS_AS_INPUTS:
        return None
    source, is_swish = node.input[0], node.op_type == "HardSwish"
    attributes = attributes_of(node)
    slope, middle = attributes.get("alpha", 1 / 6 if is_swish else 0.2), attributes.get("beta", 0.5)
    scaled = edit.add("Mul", source, edit.number(slope, source))
    line = edit.add("Add", scaled, edit.number(middle, source))
    gate = edit.add("Clip", line, edit.number(0, source), edit.number(1, source))
    return edit.add("Mul", source, gate) if is_swish else gate


def division_as_product(edit: Editor, node: Node) -> str | None:
    divisor = edit.value(node, 1) if node.op_type == "Div" else None
    if divisor is None or divisor.dtype != np.float32 or not divisor.all():
        return None
    return edit.add("Mul", node.input[0], edit.constant(np.asarray(1 / divisor, np.float32)))


def strided_slice_as_conv(edit: Editor, node: Node) -> str | None:
    """Every other row or column of a feature map, as in YOLOX's first layer."""
    shape = edit.shape(node.input[0]) if node.op_type == "Slice" else None
    given = [edit.value(node, index) for index in range(1, 5)]
    limits = [each.tolist() for each in given if each is not None]
    if shape is None or len(shape) != 4 or len(limits) < 4 or not edit.is_float32(node.input[0]):
        return None
    strides, taken = [1, 1], [0, 0]
    for start, end, axis, step in zip(*limits, strict=True):
        side = shape[axis]
        if axis % 4 < 2 or not 0 <= start < step or end < side or side < 0 or side % step:
            return None
        strides[axis % 2], taken[axis % 2] = step, start
    if strides == [1, 1] or shape[1] < 0:
        return None
    weights = np.zeros((shape[1], 1, *strides), np.float32)
    weights[:, 0, taken[0], taken[1]] = 1
    settings = {"group": shape[1], "strides": strides, "kernel_shape": strides}
    return edit.add("Conv", node.input[0], edit.constant(weights), **settings)
