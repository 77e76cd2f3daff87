"""Writes the quantized graph that a plan describes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgert._core import Manifest
from edgert._errors import ModelError
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import Node, int_attribute, replace_nodes
from edgert.toolkit.quantizing import weights as arithmetic
from edgert.toolkit.quantizing.calibration import Calibration
from edgert.toolkit.quantizing.layers import Layer, find_layers, find_tables, is_lookup
from edgert.toolkit.quantizing.names import Names
from edgert.toolkit.quantizing.placement import place
from edgert.toolkit.quantizing.weights import Floats

# How each layer runs, by node name. One that is left out stays float32.
Treatment = Literal["static", "dynamic", "fp16"]
Plan = Mapping[str, Treatment]


@dataclass(frozen=True)
class _Quantized:
    scale: float
    dequantized: str


def write_plan(
    source: onnx.ModelProto, plan: Plan, calibration: Calibration, *, tables: bool = False
) -> onnx.ModelProto:
    """A quantized copy of `source`. With `tables`, large embeddings are stored as int8 too."""
    writer = _Writer(source, plan, calibration, tables=tables)
    model = onnx.ModelProto()
    model.CopyFrom(source)
    model.graph.initializer.extend(writer.constants)
    replace_nodes(model.graph, writer.nodes)
    if writer.harmful_optimizers:
        names = ",".join(sorted(writer.harmful_optimizers))
        options = {"optimization.disable_specified_optimizers": names}
        onnx_files.update_manifest(model, Manifest(session_options=options))
    return model


class _Writer:
    def __init__(
        self, source: onnx.ModelProto, plan: Plan, calibration: Calibration, *, tables: bool
    ) -> None:
        graph = source.graph
        self.nodes: list[Node] = []
        self.constants: list[TensorProto] = []
        self.harmful_optimizers: set[str] = set()
        self._calibration = calibration
        self._names = Names(graph)
        self._exact: dict[str, str] = {}
        self._tables: dict[str, tuple[str, str]] = {}  # The integers and their steps.
        self._placement = place(graph, {name for name, how in plan.items() if how == "static"})
        self._quantized: dict[str, _Quantized] = {}
        layers = {layer.name: layer for layer in find_layers(graph)}
        embeddings = find_tables(graph) if tables else {}
        tied = {layer.stored_weights.name for layer in layers.values() if layer.name in plan}

        for table in embeddings.values():
            self._store_table(table)
        for name in self._placement.ranges:
            if any(name == value.name for value in graph.input):
                self._quantize(name)
        for original in graph.node:
            transposes_weights = original.op_type == "Transpose" and original.input[0] in tied
            if transposes_weights and not _read_beside(graph, original.output[0], plan):
                continue
            node = self._rewired(original)
            how = plan.get(node.name)
            if how is not None:
                write = {"static": self._static, "dynamic": self._dynamic, "fp16": self._half}[how]
                write(node, layers[node.name])
            elif is_lookup(node) and node.input[0] in embeddings:
                self._widen(node.input[0], node.output[0], rows=node.input[1])
            else:
                self._read_tables(node, layers.get(node.name), embeddings)
                self.nodes.append(node)
                if node.name in layers and node.input[0] in self._placement.results:
                    # It would quantize this layer's weights as the model loads.
                    self.harmful_optimizers.add("WeightBiasQuantization")
            for name in original.output:
                if name in self._placement.ranges:
                    self._quantize(name)

    def _rewired(self, original: Node) -> Node:
        node = Node()
        node.CopyFrom(original)
        if node.name in self._placement.nodes:
            node.input[:] = [
                self._quantized[name].dequantized if name in self._quantized else name
                for name in node.input
            ]
        node.output[:] = [self._before_rounding(name) for name in node.output]
        return node

    def _before_rounding(self, tensor: str) -> str:
        """An integer kernel's result exists only rounded, so that form takes over its name."""
        if tensor in self._placement.results and tensor not in self._exact:
            self._exact[tensor] = self._names.new(f"{tensor}/exact")
        return self._exact.get(tensor, tensor)

    def _constant(self, name: str, values: NDArray[Any]) -> str:
        name = self._names.new(name)
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def _add(self, kind: str, inputs: list[str], wanted: str, **attributes: Any) -> str:
        """Returns the name of the new tensor."""
        return self._give(kind, inputs, self._names.new(wanted), **attributes)

    def _give(self, kind: str, inputs: list[str], output: str, **attributes: Any) -> str:
        """For an `output` whose name is settled."""
        name = self._names.new(f"{output}/{kind}")
        self.nodes.append(helper.make_node(kind, inputs, [output], name, **attributes))
        return output

    def _quantize(self, tensor: str) -> None:
        low, high = self._calibration.ranges[self._placement.ranges[tensor]]
        scale, zero = arithmetic.activation_parameters(low, high)
        parameters = (
            self._constant(f"{tensor}/scale", np.array(scale, np.float32)),
            self._constant(f"{tensor}/zero", np.array(zero, np.uint8)),
        )
        exact = self._before_rounding(tensor)
        rounded = self._names.new(f"{tensor}/rounded") if exact == tensor else tensor
        integers = self._add("QuantizeLinear", [exact, *parameters], f"{tensor}/uint8")
        self._give("DequantizeLinear", [integers, *parameters], rounded)
        self._quantized[tensor] = _Quantized(float(np.float32(scale)), rounded)

    def _dequantized(self, name: str, integers: NDArray[Any], scales: Floats, axis: int) -> str:
        inputs = [self._constant(f"{name}/int", integers), self._constant(f"{name}/scale", scales)]
        if integers.dtype == np.int8:  # Kernels are matched on this input, though it is optional.
            inputs.append(self._constant(f"{name}/zero", np.zeros(len(scales), np.int8)))
        return self._add("DequantizeLinear", inputs, name, axis=axis)

    def _static(self, node: Node, layer: Layer) -> None:
        source = layer.node.input[0]
        input_scale = self._quantized[source].scale
        weights, bias = layer.weights(), layer.bias()
        scales = arithmetic.weight_scales(weights, paired=not layer.is_depthwise)
        scales = arithmetic.with_room_for_bias(scales, bias, input_scale)
        integers = arithmetic.to_int8(weights, scales)
        first = layer.is_conv or int_attribute(node, "transB", 0)
        stored, axis = (integers, 0) if first else (integers.T, 1)
        node.input[1:] = [self._dequantized(f"{node.name}/weights", stored, scales, axis)]
        if node.op_type == "MatMul":
            # It would merge this with its bias into a float Gemm.
            self.harmful_optimizers.add("MatMulAddFusion")
        else:
            means = self._calibration.channel_means.get(source)
            bias = bias - arithmetic.mean_shift(weights, scales, means)
            scales = scales * np.float32(input_scale)
            node.input.append(
                self._dequantized(f"{node.name}/bias", arithmetic.to_int32(bias, scales), scales, 0)
            )
        self.nodes.append(node)

    def _dynamic(self, node: Node, layer: Layer) -> None:
        """The pattern that ONNX Runtime fuses into one kernel, which finds its own input range."""
        name, weights = node.name, layer.weights()
        scales = arithmetic.weight_scales(weights)
        stored = self._constant(f"{name}/weights", arithmetic.to_int8(weights, scales).T)
        zeros = self._constant(f"{name}/weights/zero", np.zeros(len(scales), np.int8))
        integers, scale, zero = (
            self._names.new(f"{name}/input/{part}") for part in ("uint8", "scale", "zero")
        )
        self.nodes.append(
            helper.make_node("DynamicQuantizeLinear", node.input[:1], [integers, scale, zero])
        )
        sums = self._add("MatMulInteger", [integers, stored, zero, zeros], f"{name}/int32")
        floats = self._add("Cast", [sums], f"{name}/float", to=TensorProto.FLOAT)
        step = self._add("Mul", [scale, self._constant(f"{name}/scale", scales)], f"{name}/step")
        if layer.stored_bias is None:
            self._give("Mul", [floats, step], node.output[0])
        else:
            product = self._add("Mul", [floats, step], f"{name}/product")
            self._give("Add", [product, node.input[2]], node.output[0])

    def _half(self, node: Node, layer: Layer) -> None:
        """An island: casts on both sides keep every scale around it in float32."""
        weights = layer.weights()
        if max(np.abs(weights).max(), np.abs(layer.bias()).max()) > np.finfo(np.float16).max:
            raise ModelError(f"node {node.name!r} has weights that are too large for float16")
        first = layer.is_conv or int_attribute(node, "transB", 0)
        parts = {"weights": weights if first else weights.T}
        if layer.stored_bias is not None:
            parts["bias"] = layer.bias()
        result = node.output[0]
        node.input[:] = [
            self._add("Cast", node.input[:1], f"{node.name}/input", to=TensorProto.FLOAT16),
            *(self._constant(f"{node.name}/{k}", v.astype(np.float16)) for k, v in parts.items()),
        ]
        node.output[0] = self._names.new(f"{node.name}/half")
        self.nodes.append(node)
        self._give("Cast", node.output[:], result, to=TensorProto.FLOAT)

    def _store_table(self, table: TensorProto) -> None:
        rows = numpy_helper.to_array(table)
        scales = arithmetic.weight_scales(rows, paired=False)
        self._tables[table.name] = (
            self._constant(f"{table.name}/int8", arithmetic.to_int8(rows, scales)),
            self._constant(f"{table.name}/steps", scales[:, np.newaxis]),
        )

    def _read_tables(
        self, node: Node, layer: Layer | None, tables: Mapping[str, TensorProto]
    ) -> None:
        """So that no float copy stays in the file. ONNX Runtime widens these once, as it loads."""
        for index, name in enumerate(node.input):
            if name in tables:
                node.input[index] = self._widen(name, self._names.new(f"{node.name}/table{index}"))
        if layer is None or layer.stored_weights.name in tables:
            return
        for name, table in tables.items():
            if layer.is_tied_to(table):
                node.input[1] = self._widen(name, self._names.new(f"{node.name}/{name}"))
                if not int_attribute(node, "transB", 0):
                    node.input[1] = self._add("Transpose", node.input[1:2], f"{node.input[1]}/T")

    def _widen(self, table: str, result: str, rows: str | None = None) -> str:
        """The floats of a stored table, or of the `rows` that are looked up."""
        integers, steps = self._tables[table]
        if rows is not None:
            integers = self._add("Gather", [integers, rows], f"{result}/int8_rows")
            steps = self._add("Gather", [steps, rows], f"{result}/steps")
        floats = self._add("Cast", [integers], f"{result}/float", to=TensorProto.FLOAT)
        return self._give("Mul", [floats, steps], result)


def _read_beside(graph: onnx.GraphProto, tensor: str, plan: Plan) -> bool:
    """Whether anything needs `tensor` but layers whose weights are being replaced."""
    return any(value.name == tensor for value in graph.output) or any(
        tensor in node.input and node.name not in plan for node in graph.node
    )
