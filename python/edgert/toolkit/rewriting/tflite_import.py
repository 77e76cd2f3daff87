"""Converts the float TFLite operators that MediaPipe's face models use to ONNX, NHWC to NCHW."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edgert._errors import ModelError

_OPSET = 17
_IR_VERSION = 8  # Loads in every ONNX Runtime that edgert supports.
_TO_NCHW = [0, 3, 1, 2]
_TO_NHWC = [0, 2, 3, 1]
_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}


def convert(
    flatbuffer: bytes, outputs: Mapping[str, str], inputs: Mapping[str, str] | None = None
) -> onnx.ModelProto:
    """The part of a model from `inputs` to `outputs`, which give new names to any of its tensors.

    Without `inputs` it starts at the model's own input, and calls that "input".
    """
    return _Converter(tflite.Model.GetRootAs(flatbuffer), outputs, inputs).run()


class _Converter:
    """Four-dimensional tensors are NCHW throughout; the others keep TFLite's order."""

    def __init__(
        self, model: Any, outputs: Mapping[str, str], inputs: Mapping[str, str] | None
    ) -> None:
        self._model = model
        self._graph = model.Subgraphs(0)
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[onnx.TensorProto] = []
        self._widened: dict[int, NDArray[Any]] = {}
        tensors = range(self._graph.TensorsLength())
        indices = {self._graph.Tensors(index).Name().decode(): index for index in tensors}
        self._outputs = {indices[theirs]: ours for theirs, ours in outputs.items()}
        self._inputs = {indices[theirs]: ours for theirs, ours in (inputs or {}).items()}
        self._inputs = self._inputs or {self._graph.Inputs(0): "input"}
        self._names = self._inputs | self._outputs

    def run(self) -> onnx.ModelProto:
        handlers: dict[str, Callable[[Any], None]] = {
            "ADD": self._add,
            "CONCATENATION": self._concatenation,
            "CONV_2D": self._conv,
            "DEPTHWISE_CONV_2D": self._depthwise_conv,
            "DEQUANTIZE": self._dequantize,
            "MAX_POOL_2D": self._max_pool,
            "PAD": self._pad,
            "PRELU": self._prelu,
            "RELU": lambda operator: self._emit("Relu", operator),
            "RESHAPE": self._reshape,
        }
        for operator in self._needed_operators():
            kind = tflite.opcode2name(
                self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
            )
            if kind not in handlers:
                raise ModelError(f"the TFLite operator {kind} cannot be converted")
            handlers[kind](operator)
        graph = helper.make_graph(
            self._nodes,
            "converted",
            [self._describe(index) for index in self._inputs],
            [self._describe(index) for index in self._outputs],
            self._initializers,
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="edgert"
        )

    def _needed_operators(self) -> list[Any]:
        wanted, operators = set(self._outputs), []
        for position in reversed(range(self._graph.OperatorsLength())):
            operator = self._graph.Operators(position)
            if operator.Outputs(0) in wanted and operator.Outputs(0) not in self._inputs:
                wanted.update(operator.InputsAsNumpy())
                operators.append(operator)
        return operators[::-1]

    def _add(self, operator: Any) -> None:
        _options(operator, tflite.AddOptions)
        self._emit("Add", operator, self._name(operator.Inputs(1)))

    def _concatenation(self, operator: Any) -> None:
        axis = _options(operator, tflite.ConcatenationOptions).Axis()
        if len(self._shape(operator.Outputs(0))) == 4:
            axis = _TO_NHWC[axis]
        others = [self._name(index) for index in operator.InputsAsNumpy()[1:]]
        self._emit("Concat", operator, *others, axis=axis)

    def _conv(self, operator: Any) -> None:
        weights = self._value(operator.Inputs(1)).transpose(_TO_NCHW)  # OHWI to OIHW
        self._emit_conv(operator, _options(operator, tflite.Conv2DOptions), weights)

    def _depthwise_conv(self, operator: Any) -> None:
        weights = self._value(operator.Inputs(1)).transpose(3, 0, 1, 2)  # 1HWC to C1HW
        self._emit_conv(operator, _options(operator, tflite.DepthwiseConv2DOptions), weights)

    def _emit_conv(self, operator: Any, options: Any, weights: NDArray[Any]) -> None:
        if (options.DilationHFactor(), options.DilationWFactor()) != (1, 1):
            raise ModelError("a dilated TFLite convolution cannot be converted")
        self._emit(
            "Conv",
            operator,
            self._constant(weights),
            self._constant(self._value(operator.Inputs(2))),
            group=self._shape(operator.Inputs(0))[3] // weights.shape[1],
            **self._window(operator, options, list(weights.shape[2:])),
        )

    def _dequantize(self, operator: Any) -> None:
        self._widened[operator.Outputs(0)] = self._value(operator.Inputs(0)).astype(np.float32)

    def _max_pool(self, operator: Any) -> None:
        options = _options(operator, tflite.Pool2DOptions)
        kernel = [options.FilterHeight(), options.FilterWidth()]
        self._emit("MaxPool", operator, **self._window(operator, options, kernel))

    def _pad(self, operator: Any) -> None:
        amounts = self._value(operator.Inputs(1))[_TO_NCHW].T.reshape(-1)
        self._emit("Pad", operator, self._constant(amounts.astype(np.int64)))

    def _prelu(self, operator: Any) -> None:
        self._emit(
            "PRelu", operator, self._constant(self._value(operator.Inputs(1)).reshape(-1, 1, 1))
        )

    def _reshape(self, operator: Any) -> None:
        source, result = self._name(operator.Inputs(0)), self._name(operator.Outputs(0))
        before, after = self._shape(operator.Inputs(0)), self._shape(operator.Outputs(0))
        if len(after) == 4:
            raise ModelError("a TFLite reshape to four dimensions cannot be converted")
        if len(before) == 4 and before[1:3] != [1, 1]:
            self._nodes.append(
                helper.make_node("Transpose", [source], [f"{result}/nhwc"], perm=_TO_NHWC)
            )
            source = f"{result}/nhwc"
        shape = self._constant(np.array(after, np.int64))
        self._nodes.append(helper.make_node("Reshape", [source, shape], [result]))

    def _window(self, operator: Any, options: Any, kernel: list[int]) -> dict[str, list[int]]:
        """Padding follows from the two shapes. An odd pixel goes at the bottom and right."""
        strides = [options.StrideH(), options.StrideW()]
        before, after = self._shape(operator.Inputs(0))[1:3], self._shape(operator.Outputs(0))[1:3]
        totals = [max((after[i] - 1) * strides[i] + kernel[i] - before[i], 0) for i in range(2)]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
        return {"kernel_shape": kernel, "strides": strides, "pads": pads}

    def _emit(self, kind: str, operator: Any, *more_inputs: str, **attributes: Any) -> None:
        inputs = [self._name(operator.Inputs(0)), *more_inputs]
        self._nodes.append(
            helper.make_node(kind, inputs, [self._name(operator.Outputs(0))], **attributes)
        )

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._initializers)}"
        self._initializers.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name

    def _describe(self, index: int) -> onnx.ValueInfoProto:
        shape = self._shape(index)
        ordered = [shape[axis] for axis in _TO_NCHW] if len(shape) == 4 else shape
        return helper.make_tensor_value_info(self._name(index), onnx.TensorProto.FLOAT, ordered)

    def _name(self, index: int) -> str:
        return self._names.get(index, f"tensor{index}")

    def _shape(self, index: int) -> list[int]:
        return [int(side) for side in self._graph.Tensors(index).ShapeAsNumpy()]

    def _value(self, index: int) -> NDArray[Any]:
        if index in self._widened:
            return self._widened[index]
        tensor = self._graph.Tensors(index)
        data: NDArray[np.uint8] = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        return data.view(_DTYPES[tensor.Type()]).reshape(self._shape(index))


def _options(operator: Any, kind: Any) -> Any:
    options, table = kind(), operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    if options.FusedActivationFunction() != tflite.ActivationFunctionType.NONE:
        raise ModelError("a TFLite operator with a fused activation cannot be converted")
    return options
