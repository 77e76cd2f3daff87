"""The form of a prepared model that is traced: stored integers, and ONNX's own Q and DQ nodes."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Weighted = nn.Conv1d | nn.Conv2d | nn.Conv3d | nn.Linear


def apply_weights(layer: Weighted, values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if isinstance(layer, nn.Linear):
        return functional.linear(values, weight, bias)
    result: Tensor = layer._conv_forward(values, weight, bias)
    return result


class _TorchScriptNode(torch.autograd.Function):
    """The exporter for opsets below 18 takes an ONNX node only in this form."""

    @staticmethod
    def forward(context: Any, kind: str, dtype: torch.dtype, *inputs: Tensor) -> Tensor:
        return inputs[0].to(dtype)

    @staticmethod
    def symbolic(graph: Any, kind: str, dtype: torch.dtype, *inputs: Any) -> Any:
        return graph.op(kind, *inputs, axis_i=0)


def _node(kind: str, dtype: torch.dtype, *inputs: Tensor) -> Tensor:
    if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        traced: Tensor = _TorchScriptNode.apply(kind, dtype, *inputs)  # type: ignore[no-untyped-call]
        return traced
    return torch.onnx.ops.symbolic(kind, inputs, {"axis": 0}, dtype=dtype, shape=inputs[0].shape)


class StoredQuantizer(nn.Module):
    def __init__(self, scale: Tensor, zero: Tensor) -> None:
        super().__init__()
        self.scale, self.zero = nn.Buffer(scale), nn.Buffer(zero)

    def forward(self, values: Tensor, *, observe: bool = True) -> Tensor:
        integers = _node("QuantizeLinear", torch.uint8, values, self.scale, self.zero)
        return _node("DequantizeLinear", torch.float32, integers, self.scale, self.zero)


class StoredLayer(nn.Module):
    """`integers` and `scales` are each the weights' and then the bias's."""

    def __init__(
        self, layer: Weighted, integers: tuple[Tensor, Tensor], scales: tuple[Tensor, Tensor]
    ) -> None:
        super().__init__()
        weight, bias = (each.detach() for each in integers)
        self.weight, self.bias = nn.Buffer(weight.to(torch.int8)), nn.Buffer(bias.to(torch.int32))
        self.weight_scale, self.bias_scale = map(nn.Buffer, scales)
        self.zero = nn.Buffer(torch.zeros_like(bias, dtype=torch.int8))
        self._settings = [layer]  # In a list, so that its float weights are not exported.

    def forward(self, values: Tensor) -> Tensor:
        weight = _node("DequantizeLinear", torch.float32, self.weight, self.weight_scale, self.zero)
        bias = _node("DequantizeLinear", torch.float32, self.bias, self.bias_scale)
        if values.ndim == 2 or weight.ndim > 2:
            return apply_weights(self._settings[0], values, weight, bias)
        # On rows it becomes a Gemm, which has an integer kernel that takes these weights.
        rows = apply_weights(self._settings[0], values.reshape(-1, values.shape[-1]), weight, bias)
        return rows.reshape(*values.shape[:-1], -1)
