"""ONNX to TFLite, for the operators of the raced networks, so that XNNPACK can run them."""

import math
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edgert.toolkit.graph.graphs import infer_values

TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)
UNARY = {"Relu": "RELU", "Sigmoid": "LOGISTIC", "HardSwish": "HARD_SWISH", "Exp": "EXP"}
BINARY = {"Add": "ADD", "Sub": "SUB", "Mul": "MUL", "Div": "DIV", "PRelu": "PRELU"}


class Writer:
    """A TFLite graph, whose tensors go by their numbers."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )

    def shape(self, tensor: int) -> list[int]:
        return list(self.graph.tensors[tensor].shape)

    def tensor(self, shape: Sequence[int], kind: int = schema.TensorType.FLOAT32) -> int:
        self.graph.tensors.append(schema.TensorT(shape=list(shape), type=kind))
        return len(self.graph.tensors) - 1

    def constant(self, values: Any) -> int:
        whole = np.asarray(values).dtype.kind == "i"
        array = np.ascontiguousarray(values, np.int32 if whole else np.float32)
        made = self.tensor(array.shape, getattr(schema.TensorType, array.dtype.name.upper()))
        self.graph.tensors[made].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=array.reshape(-1).view(np.uint8)))
        return made

    def emit(self, name: str, inputs: list[int], shape: Sequence[int], options: Any = None) -> int:
        code = getattr(schema.BuiltinOperator, name)
        result = self.tensor(shape)
        operator = schema.OperatorT(len(self.model.operatorCodes), inputs, [result])
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(
                schema.BuiltinOptions, type(options).__name__[:-1]
            )
        self.graph.operators.append(operator)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        return result

    def reshape(self, tensor: int, shape: Sequence[int]) -> int:
        return self.emit("RESHAPE", [tensor, self.constant(shape)], shape)

    def transpose(self, tensor: int, order: Sequence[int]) -> int:
        shape = [self.shape(tensor)[axis] for axis in order]
        return self.emit("TRANSPOSE", [tensor, self.constant(order)], shape)

    def pad(self, tensor: int, pads: Sequence[tuple[int, int]]) -> int:
        shape = [side + sum(pad) for side, pad in zip(self.shape(tensor), pads, strict=True)]
        return self.emit("PAD", [tensor, self.constant(pads)], shape)

    def slice(self, tensor: int, axis: int, taken: range) -> int:
        shape = self.shape(tensor)
        result = [*shape[:axis], len(taken), *shape[axis + 1 :]]
        if taken.step > 1:  # XNNPACK takes no strided slice, so this keeps it the whole graph.
            folded = [math.prod(result[: axis + 1]), taken.step, math.prod(shape[axis + 1 :])]
            one = range(taken.start, taken.start + 1)
            return self.reshape(self.slice(self.reshape(tensor, folded), 1, one), result)
        start = [taken.start if each == axis else 0 for each in range(len(shape))]
        return self.emit("SLICE", [tensor, self.constant(start), self.constant(result)], result)

    def finish(self, source: int, results: list[int]) -> bytes:
        self.graph.inputs, self.graph.outputs = [source], results
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


class Converter(Writer):
    """Maps stay NHWC until an operator needs ONNX's order. The input is NHWC too."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self.source = model.graph
        self.constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
        self.shapes = {
            name: [side.dim_value for side in value.type.tensor_type.shape.dim]
            for name, value in infer_values(model).items()
        }
        self.maps: dict[str, int] = {}  # NHWC.
        self.plain: dict[str, int] = {}  # In ONNX's order.

    def run(self) -> bytes:
        name = self.source.input[0].name
        self.maps[name] = self.tensor(self.map_shape(name))
        nodes = list(self.source.node)
        while nodes:
            node = nodes.pop(0)
            if node.op_type == "Reshape" and len(self.shapes[node.output[0]]) == 5:
                _, last = nodes.pop(0), nodes.pop(0)
                self.shuffle(node, last.output[0])
                continue
            values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            if not (self.on_maps(node, values) or self.in_either_order(node, values)):
                self.plain[node.output[0]] = self.in_onnx_order(node, values)
        return self.finish(self.maps[name], [self.as_plain(o.name) for o in self.source.output])

    def map_shape(self, name: str) -> list[int]:
        return [self.shapes[name][axis] for axis in TO_NHWC]

    def as_plain(self, name: str) -> int:
        if name in self.constants:
            return self.constant(self.constants[name])
        if name not in self.plain:
            source, shape = self.maps[name], self.shapes[name]
            is_vector = shape[2:] == [1, 1]
            made = self.reshape(source, shape) if is_vector else self.transpose(source, TO_NCHW)
            self.plain[name] = made
        return self.plain[name]

    def as_map(self, name: str) -> int:
        if name in self.constants:
            return self.constant(np.array(self.constants[name], ndmin=4).transpose(TO_NHWC))
        return self.maps[name]

    def shuffle(self, first: onnx.NodeProto, result: str) -> None:
        _, groups, each, height, width = self.shapes[first.output[0]]
        grouped = self.reshape(self.maps[first.input[0]], [height * width, groups, each])
        self.maps[result] = self.reshape(self.transpose(grouped, [0, 2, 1]), self.map_shape(result))

    def padded(self, node: onnx.NodeProto, values: dict[str, Any]) -> tuple[int, dict[str, int]]:
        """The input of a sliding window, and the options for its padding and strides."""
        source, pads = self.maps[node.input[0]], values.get("pads", [0] * 4)
        down, across = values.get("strides", [1, 1])
        (_, _, height, width), result = self.shapes[node.input[0]], self.shapes[node.output[0]]
        reach = (np.array(values["kernel_shape"]) - 1) * values.get("dilations", 1) + 1
        needed = (np.array(result[2:]) - 1) * (down, across) + reach - (height, width)
        same = result[2:] == [-(-height // down), -(-width // across)]
        same = same and pads[:2] == list(np.maximum(needed, 0) // 2)
        if any(pads) and not same:
            source = self.pad(source, [(0, 0), (pads[0], pads[2]), (pads[1], pads[3]), (0, 0)])
        padding = schema.Padding.SAME if same else schema.Padding.VALID
        return source, {"padding": padding, "strideH": down, "strideW": across}

    def convolve(self, node: onnx.NodeProto, values: dict[str, Any]) -> int:
        values["kernel_shape"] = self.constants[node.input[1]].shape[2:]
        source, window = self.padded(node, values)
        window["dilationHFactor"], window["dilationWFactor"] = values.get("dilations", [1, 1])
        weights: NDArray[Any] = self.constants[node.input[1]]
        bias = self.constants[node.input[2]] if node.input[2:] else np.zeros(len(weights))
        if values.get("group", 1) == 1:
            name, order, options = "CONV_2D", TO_NHWC, schema.Conv2DOptionsT(**window)
        else:
            name, order = "DEPTHWISE_CONV_2D", (1, 2, 3, 0)
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **window)
        inputs = [source, self.constant(weights.transpose(order)), self.constant(bias)]
        return self.emit(name, inputs, self.map_shape(node.output[0]), options)

    def on_maps(self, node: onnx.NodeProto, values: dict[str, Any]) -> bool:
        kind, result = node.op_type, node.output[0]
        if kind == "Conv":
            self.maps[result] = self.convolve(node, values)
        elif kind == "MaxPool":
            source, window = self.padded(node, values)
            window["filterHeight"], window["filterWidth"] = values["kernel_shape"]
            options = schema.Pool2DOptionsT(**window)
            self.maps[result] = self.emit("MAX_POOL_2D", [source], self.map_shape(result), options)
        elif kind in ("GlobalAveragePool", "ReduceMean"):
            inputs = [self.maps[node.input[0]], self.constant([1, 2])]
            kept = len(self.shapes[result]) == 4
            shape = self.map_shape(result) if kept else self.shapes[result]
            made = self.emit("MEAN", inputs, shape, schema.ReducerOptionsT(keepDims=kept))
            (self.maps if kept else self.plain)[result] = made
        elif kind == "Pad":
            pads = self.constants[node.input[1]].reshape(2, 4).T[list(TO_NHWC)]
            self.maps[result] = self.pad(self.maps[node.input[0]], pads.tolist())
        elif kind == "Resize":
            shape = self.map_shape(result)
            inputs = [self.maps[node.input[0]], self.constant(shape[1:3])]
            options = schema.ResizeNearestNeighborOptionsT()
            self.maps[result] = self.emit("RESIZE_NEAREST_NEIGHBOR", inputs, shape, options)
        return result in self.maps or result in self.plain

    def in_either_order(self, node: onnx.NodeProto, values: dict[str, Any]) -> bool:
        kind, result = node.op_type, node.output[0]
        is_map = len(self.shapes[result]) == 4 and any(name in self.maps for name in node.input)
        read, made = (self.as_map, self.maps) if is_map else (self.as_plain, self.plain)
        shape = self.map_shape(result) if is_map else self.shapes[result]
        axes = TO_NCHW if is_map else range(len(shape))
        if kind in UNARY or kind in BINARY:
            made[result] = self.emit((UNARY | BINARY)[kind], list(map(read, node.input)), shape)
        elif kind == "Clip":
            made[result] = self.emit("RELU6", [read(node.input[0])], shape)
        elif kind == "HardSigmoid":
            clipped = schema.AddOptionsT(schema.ActivationFunctionType.RELU6)
            raised = self.emit("ADD", [read(node.input[0]), self.constant(3.0)], shape, clipped)
            made[result] = self.emit("MUL", [raised, self.constant(1 / 6)], shape)
        elif kind == "Concat":
            options = schema.ConcatenationOptionsT(axes[values["axis"]])
            made[result] = self.emit("CONCATENATION", list(map(read, node.input)), shape, options)
        elif kind == "Slice":
            given = [self.constants[name] for name in node.input[1:]]
            given = given or [values[name] for name in ("starts", "ends", "axes")]
            start, end, axis, step = [*(int(each[0]) for each in given), 1][:4]
            taken = range(self.shapes[node.input[0]][axis])[start:end:step]
            made[result] = self.slice(read(node.input[0]), axes[axis], taken)
        return result in made

    def in_onnx_order(self, node: onnx.NodeProto, values: dict[str, Any]) -> int:
        kind, source, shape = node.op_type, node.input[0], self.shapes[node.output[0]]
        if kind == "Transpose" and source in self.maps and tuple(values["perm"]) == TO_NHWC:
            return self.maps[source]
        if kind == "Transpose":
            return self.transpose(self.as_plain(source), values["perm"])
        if kind in ("Reshape", "Flatten"):
            return self.reshape(self.as_plain(source), shape)
        inputs = list(map(self.as_plain, node.input))
        if kind == "Gemm":
            return self.emit("FULLY_CONNECTED", inputs, shape, schema.FullyConnectedOptionsT())
        if kind == "Softmax":
            return self.emit("SOFTMAX", inputs, shape, schema.SoftmaxOptionsT(beta=1.0))
        raise NotImplementedError(kind)


def to_tflite(model: onnx.ModelProto) -> bytes:
    """`model` is simplified and has fixed shapes. Attributes go unchecked: check the outputs."""
    return Converter(model).run()
