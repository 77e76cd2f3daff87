"""Rules for an `Editor` that spell an operator in others, which more compilers take."""

import math

from edgert.toolkit.graph.graphs import Node
from edgert.toolkit.rewriting.editing import Editor, attributes_of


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
