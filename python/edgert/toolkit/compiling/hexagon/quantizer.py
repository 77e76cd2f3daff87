"""QDQ models in the form that Hexagon's tensor processor (HTP) takes.

It has no float path beside the integer one, so every tensor is quantized. ONNX Runtime's quantizer
knows each operator's rules and writes the graph. The ranges come from our calibration.
"""

import contextlib
import logging
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.calibrate import TensorData, TensorsData
from onnxruntime.quantization.execution_providers import qnn

from edgert._errors import ModelError
from edgert.toolkit.compiling.hexagon.swish import unfuse_swish
from edgert.toolkit.compiling.tails import MOVERS
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.graphs import infer_values, name_nodes, readers_of, real_inputs
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.quantizing import weights as arithmetic
from edgert.toolkit.quantizing.calibration import Calibration, Method, calibrate
from edgert.toolkit.quantizing.layers import find_layers
from edgert.toolkit.rewriting.widening import Steps

# With 8-bit weights the sixteenth bit adds no accuracy, so it goes to values not yet seen.
_HEADROOM = 2
_FUSIBLE = ("Erf", "ReduceL2", "Sqrt")  # The marks of a GELU or a norm that is spelt out.
# ONNX Runtime gives the result of each of these the steps of its input.
_PASSING = ("MaxPool", "Resize", *(kind for kind in MOVERS if kind != "Concat"))
# Beyond these a sigmoid is within 1/3000 of its ends.
_LOGITS = (-8.0, 8.0)


class HtpQuantizer:
    """Calibrates once, and then writes the model for either width of activations."""

    def __init__(
        self, model: onnx.ModelProto, own: Steps | None = None, logits: Collection[str] = ()
    ) -> None:
        """The steps in `own` are kept. `logits` are outputs that go on to a sigmoid."""
        self._model = _fused(model)
        self._own, self._logits = own or Steps(), logits
        self._calibration = Calibration({}, {}, 0)
        self._open_ended: set[str] = set()  # New data may take these past their range.
        graph = self._model.graph
        values = infer_values(self._model)
        boundary = {value.name for value in (*graph.input, *graph.output)}
        made = [name for node in graph.node for name in node.output if name in values]
        del graph.value_info[:]
        graph.value_info.extend(values[name] for name in made if name not in boundary)
        self._floats = [
            name
            for name in (*(value.name for value in real_inputs(graph)), *made)
            if values[name].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        ]

    @property
    def output_ranges(self) -> dict[str, tuple[float, float]]:
        ranges = self._calibration.ranges
        return {v.name: ranges[v.name] for v in self._model.graph.output if v.name in ranges}

    def calibrate(self, batches: Iterable[Tensors], method: Method) -> None:
        layers = find_layers(self._model.graph)
        axes = {layer.node.input[0]: 1 for layer in layers if layer.is_conv}
        self._calibration = calibrate(self._model, batches, self._floats, method, axes)
        clipped = self._narrow_before_clips()
        self._open_ended = set(self._floats) - clipped if method.name == "minmax" else set()
        settled = dict.fromkeys(self._logits, _LOGITS) | self._own_ranges()
        self._calibration.ranges.update(settled)
        self._open_ended -= settled.keys()

    def _own_ranges(self) -> dict[str, tuple[float, float]]:
        """Each also holds back to the node that computes the values, where steps are chosen."""
        ranges, readers = dict(self._own.ranges), readers_of(self._model.graph)
        for node in reversed(self._model.graph.node):
            passes = node.op_type in _PASSING and len(node.output) == 1
            if passes and node.output[0] in ranges and len(readers[node.input[0]]) == 1:
                ranges.setdefault(node.input[0], ranges[node.output[0]])
        return {name: ranges[name] for name in self._floats if name in ranges}

    def _own_weights(self) -> dict[str, list[dict[str, Any]]]:
        """As ONNX Runtime's overrides. The HTP has one scale for all of a MatMul's weights."""
        stored = {tensor.name: tensor for tensor in self._model.graph.initializer}
        overrides = {}
        for node in self._model.graph.node:
            name = node.input[1] if node.op_type in ("Conv", "Gemm") else ""
            if name not in stored or (steps := self._own.weights.get(name)) is None:
                continue
            weights = numpy_helper.to_array(stored[name])
            along = [-1 if axis == steps.axis else 1 for axis in range(weights.ndim)]
            levels = weights / steps.scales.reshape(along)
            if np.abs(levels - np.rint(levels)).max() > 0.01:  # A norm has been folded in since.
                continue
            shared = {
                "quant_type": quantization.QuantType.QInt8,
                "zero_point": np.array(0, np.int8),
            }
            shared |= {} if steps.axis is None else {"axis": steps.axis}
            overrides[name] = [shared | {"scale": np.array(scale)} for scale in steps.scales]
        return overrides

    def write(self, bits: int) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        self._correct_biases(model)
        limits = {}
        for name, (low, high) in self._calibration.ranges.items():
            room = _HEADROOM if bits == 16 and name in self._open_ended else 1
            limits[name] = (room * low, room * high)
        if bits == 16:
            unfuse_swish(model, limits)
        ranges = {
            name: TensorData(lowest=np.float32(low), highest=np.float32(high))
            for name, (low, high) in limits.items()
        }
        kinds = quantization.QuantType
        weights = {tensor.name for tensor in model.graph.initializer}
        # The HTP refuses a norm whose gains are signed or have a scale for each channel.
        gains = {
            node.input[1]: [{"quant_type": kinds.QUInt8, "symmetric": False}]
            for node in model.graph.node
            if node.op_type.endswith("Normalization")
            and weights.issuperset(node.input[1:2] or [""])
        }
        with _errors_named("quantize the model for the HTP"):
            config = qnn.get_qnn_qdq_config(
                model,
                None,
                activation_type=kinds.QUInt8 if bits == 8 else kinds.QUInt16,
                weight_type=kinds.QInt8,
                per_channel=True,
                init_overrides=gains | self._own_weights(),
                add_qtype_converts=False,
            )
            written: onnx.ModelProto = quantization.QDQQuantizer(
                model,
                per_channel=True,
                reduce_range=False,
                weight_qType=config.weight_type,
                activation_qType=config.activation_type,
                tensors_range=TensorsData(quantization.CalibrationMethod.MinMax, ranges),
                nodes_to_quantize=[],
                nodes_to_exclude=[],
                op_types_to_quantize=config.op_types_to_quantize,
                extra_options=config.extra_options,
            ).quantize_model()
        return written

    def _narrow_before_clips(self) -> set[str]:
        """No steps are spent on values that a Clip drops, back to the layers that compute them.

        Returns the tensors whose range a Clip sets.
        """
        graph, ranges = self._model.graph, self._calibration.ranges
        readers, outputs = readers_of(graph), {value.name for value in graph.output}
        narrowed = {node.output[0] for node in graph.node if node.op_type == "Clip"}
        for node in reversed(graph.node):
            result = node.output[0]
            if (
                result not in narrowed
                or node.op_type not in ("Clip", *MOVERS)
                or len(node.output) > 1
            ):
                continue
            for name in node.input:
                private = len(readers[name]) == 1 and name not in outputs
                if private and name in ranges and result in ranges:
                    lows, highs = zip(ranges[name], ranges[result], strict=True)
                    ranges[name] = (max(lows), min(highs))
                    narrowed.add(name)
        return narrowed

    def _correct_biases(self, model: onnx.ModelProto) -> None:
        """Takes back what rounding the weights will add, which 16-bit activations do not mend."""
        readers = readers_of(model.graph)
        for layer in find_layers(model.graph):
            stored = layer.stored_bias
            if not layer.is_conv or stored is None or len(readers[stored.name]) > 1:
                continue
            if layer.stored_weights.name in self._own.weights:
                continue
            weights = layer.weights()
            scales = arithmetic.weight_scales(weights, paired=False)
            means = self._calibration.channel_means.get(layer.node.input[0])
            bias = layer.bias() - arithmetic.mean_shift(weights, scales, means)
            stored.CopyFrom(numpy_helper.from_array(bias.astype(np.float32), stored.name))


def _fused(model: onnx.ModelProto) -> onnx.ModelProto:
    """The HTP has GELU and the norms as single operators, but not all of their parts."""
    if not any(node.op_type in _FUSIBLE for node in model.graph.node):
        return model
    bare = onnx.ModelProto()
    bare.CopyFrom(model)
    del bare.metadata_props[:]  # Some releases fail on any.
    with tempfile.TemporaryDirectory() as folder, _errors_named("fuse operators for the HTP"):
        path = Path(folder, "fused.onnx")
        if not qnn.qnn_preprocess_model(bare, path, fuse_layernorm=True):
            return model
        fused = onnx_files.load(path)
    onnx.helper.set_model_props(fused, onnx_files.metadata(model))
    name_nodes(fused.graph)
    return fused


@contextlib.contextmanager
def _errors_named(doing: str) -> Iterator[None]:
    """The quantizer logs through the root logger, which would print, and raises plain errors."""
    silent = logging.NullHandler()
    logging.root.addHandler(silent)
    try:
        yield
    except (ValueError, RuntimeError, AssertionError, KeyError, TypeError) as error:
        raise ModelError(f"ONNX Runtime cannot {doing}: {error}") from error
    finally:
        logging.root.removeHandler(silent)
