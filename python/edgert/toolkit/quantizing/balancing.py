"""Changes that leave a float model's answers as they are, but make better use of 8 bits."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgert.toolkit.graph.graphs import (
    Graph,
    Node,
    inner_nodes,
    int_attribute,
    readers_of,
    replace_nodes,
)
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.quantizing.calibration import Calibration
from edgert.toolkit.quantizing.layers import Layer, find_layers
from edgert.toolkit.quantizing.names import Names
from edgert.toolkit.quantizing.weights import Floats, along_channels

# Beyond these, a sigmoid is within 0.00005 of its end, and x * sigmoid(x) within 0.003 of zero.
_SIGMOID_END, _SILU_END, _HARD_SWISH_END = 10.0, -8.0, -3.0
_RESHAPES = ("Reshape", "Transpose", "Flatten")
_HEADROOM = 2  # One channel's extremes are less sure than a whole tensor's.
_MOST_INNER_GAIN = 32  # A channel that was nearly dead on this data may not be on other data.
_MOST_LAST_GAIN = 1024  # Scores beside coordinates in pixels.


def without_flat_ends(graph: Graph, calibration: Calibration) -> Calibration:
    """Narrows each range to where the activation that reads it is not yet flat."""
    readers, pinned = readers_of(graph), _pinned(graph)

    def useful(tensor: str) -> tuple[float, float]:
        following = [node for node in readers[tensor] if node.op_type != "Shape"]
        kinds = sorted(node.op_type for node in following)
        if tensor in pinned:
            return -np.inf, np.inf
        if len(kinds) == 1 and kinds[0] in _RESHAPES:
            return useful(following[0].output[0])
        if kinds == ["Mul", "Sigmoid"]:
            product, gate = sorted(following, key=lambda node: node.op_type)
            is_silu = gate.output[0] in product.input and len(readers[gate.output[0]]) == 1
            return _SILU_END if is_silu else -np.inf, np.inf
        if kinds == ["Sigmoid"]:
            return -_SIGMOID_END, _SIGMOID_END
        return _HARD_SWISH_END if kinds == ["HardSwish"] else -np.inf, np.inf

    ranges = {
        name: (max(low, useful(name)[0]), min(high, useful(name)[1]))
        for name, (low, high) in calibration.ranges.items()
    }
    return replace(calibration, ranges=ranges)


@dataclass(frozen=True)
class _Link:
    """A convolution's result, whose channels can be scaled because all that follows can undo it."""

    source: Layer
    tensor: str  # After its ReLU, if it has one.
    readers: list[Layer]  # Empty if no layer follows, so that a float Mul undoes it.


def equalized(
    model: onnx.ModelProto,
    calibration: Calibration,
    static: Collection[str],
    batches: Iterable[Tensors],
    *,
    last: bool,
) -> tuple[onnx.ModelProto, Calibration] | None:
    """Stretches each small channel to fill its tensor's range. None if there is no place to.

    That is done around depthwise layers, or else for the `last` layers, where it gives scores and
    coordinates a scale each.
    """
    links = [link for link in _links(model.graph, static) if last != bool(link.readers)]
    if not links:
        return None
    extremes = _channel_extremes(model, [link.tensor for link in links], batches)
    result = onnx.ModelProto()
    result.CopyFrom(model)
    editor = _Editor(result.graph)
    ranges, means = dict(calibration.ranges), dict(calibration.channel_means)
    for link in links:
        gains = _gains(link, extremes[link.tensor], ranges[link.tensor])
        editor.scale_outputs(link.source.name, gains)
        for reader in link.readers:
            editor.scale_inputs(reader.name, 1 / gains)
        if link.readers:
            means[link.tensor] = means[link.tensor] * gains
        else:
            rank = len(link.source.stored_weights.dims)
            stretched = editor.multiply(link.tensor, (1 / gains).reshape(-1, *(1,) * (rank - 2)))
            ranges[stretched] = ranges[link.tensor]
    editor.finish()
    return result, replace(calibration, ranges=ranges, channel_means=means)


def _pinned(graph: Graph) -> set[str]:
    """The tensors that are read from outside the list of nodes."""
    inner = (name for node in graph.node for each in inner_nodes(node) for name in each.input)
    return {*inner, *(value.name for value in graph.output)}


def _links(graph: Graph, static: Collection[str]) -> list[_Link]:
    readers, pinned = readers_of(graph), _pinned(graph)
    convs = {e.name: e for e in find_layers(graph) if e.is_conv and e.name in static}
    leads_to_layer: set[str] = set()
    for node in reversed(graph.node):
        if node.name in static or not leads_to_layer.isdisjoint(node.output):
            leads_to_layer.update(node.input)
    links = []
    for layer in convs.values():
        tensor = layer.node.output[0]
        sole = [node.op_type for node in readers[tensor] if tensor not in pinned]
        if sole == ["Clip"]:
            continue  # Its bounds are the same for all channels.
        if sole == ["Relu"]:
            tensor = readers[tensor][0].output[0]
        following = [convs[node.name] for node in readers[tensor] if node.name in convs]
        can_be_undone = tensor not in pinned and len(following) == len(readers[tensor])
        if tensor not in leads_to_layer:
            links.append(_Link(layer, tensor, []))
        elif can_be_undone and any(each.is_depthwise for each in (layer, *following)):
            links.append(_Link(layer, tensor, following))
    return links


def _channel_extremes(
    model: onnx.ModelProto, tensors: list[str], batches: Iterable[Tensors]
) -> dict[str, tuple[Floats, Floats]]:
    session = open_session(model, tensors)
    extremes: dict[str, tuple[Floats, Floats]] = {}
    for batch in batches:
        values = session.run(batch)
        for name in tensors:
            others = (0, *range(2, values[name].ndim))
            lows, highs = values[name].min(others, initial=0), values[name].max(others, initial=0)
            before = extremes.get(name, (lows, highs))
            extremes[name] = np.minimum(before[0], lows), np.maximum(before[1], highs)
    return extremes


def _gains(link: _Link, extremes: tuple[Floats, Floats], whole: tuple[float, float]) -> Floats:
    shares = (
        np.abs(channels) / max(abs(limit), 1e-20)
        for channels, limit in zip(extremes, whole, strict=True)
    )
    most = _MOST_INNER_GAIN if link.readers else _MOST_LAST_GAIN
    gains: Floats = 1 / np.clip(_HEADROOM * np.maximum(*shares), 1 / most, 1)
    # A dense reader has one scale for the weights of all these channels, so it meets them halfway.
    return gains if all(each.is_depthwise for each in link.readers) else np.sqrt(gains)


class _Editor:
    """Gives each changed layer constants of its own, since layers may share them."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._names = graph, Names(graph)
        self._layers = {layer.name: layer for layer in find_layers(graph)}
        self._changed: dict[str, tuple[Floats, Floats]] = {}
        self._nodes = list(graph.node)

    def scale_outputs(self, name: str, gains: Floats) -> None:
        weights, bias = self._current(name)
        self._changed[name] = weights * along_channels(gains, weights), bias * gains

    def scale_inputs(self, name: str, gains: Floats) -> None:
        weights, bias = self._current(name)
        groups = int_attribute(self._layers[name].node, "group", 1)
        by_output = np.repeat(gains.reshape(groups, -1), len(weights) // groups, axis=0)
        by_weight = by_output.reshape(*by_output.shape, *(1,) * (weights.ndim - 2))
        self._changed[name] = weights * by_weight, bias

    def multiply(self, tensor: str, factors: Floats) -> str:
        """Makes `tensor` the product of `factors` and what it was, whose new name is returned."""
        before = self._names.new(f"{tensor}/stretched")
        index = next(at for at, node in enumerate(self._nodes) if tensor in node.output)
        self._nodes[index].output[0] = before
        inputs = [before, self._constant(f"{tensor}/steps", factors)]
        product: Node = helper.make_node("Mul", inputs, [tensor], self._names.new(f"{tensor}/Mul"))
        self._nodes.insert(index + 1, product)
        return before

    def finish(self) -> None:
        for name, (weights, bias) in self._changed.items():
            self._layers[name].node.input[1:] = [
                self._constant(f"{name}/equalized", weights),
                self._constant(f"{name}/equalized_bias", bias),
            ]
        replace_nodes(self._graph, self._nodes)

    def _current(self, name: str) -> tuple[Floats, Floats]:
        return self._changed.get(name) or (self._layers[name].weights(), self._layers[name].bias())

    def _constant(self, name: str, values: Floats) -> str:
        name = self._names.new(name)
        self._graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name
