"""The form of a prepared model that is traced: stored integers, and ONNX's own Q and DQ nodes."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from edgert.qat._modules import Layer, Quantizer, apply_weights


def is_prepared(module: nn.Module) -> bool:
    return any(isinstance(part, Layer) for part in module.modules())


def frozen(module: nn.Module) -> nn.Module:
    """A copy for an ONNX exporter to trace. Run by itself, it computes nothing of use."""
    duplicate = copy.deepcopy(module)
    for parent in list(duplicate.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(parent, Layer):
                continue
            if isinstance(child, Layer):
                setattr(parent, name, _StoredLayer(child))
            elif isinstance(child, Quantizer):
                setattr(parent, name, _StoredQuantizer(child))
    return duplicate.eval()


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


class _StoredQuantizer(nn.Module):
    def __init__(self, quantizer: Quantizer) -> None:
        super().__init__()
        scale, zero = quantizer.scale_and_zero()
        self.scale = nn.Buffer(quantizer.bounds.new_tensor(scale))
        self.zero = nn.Buffer(quantizer.bounds.new_tensor(zero, dtype=torch.uint8))

    def forward(self, values: Tensor, observe: bool = True) -> Tensor:
        integers = _node("QuantizeLinear", torch.uint8, values, self.scale, self.zero)
        return _node("DequantizeLinear", torch.float32, integers, self.scale, self.zero)


class _StoredLayer(nn.Module):
    def __init__(self, layer: Layer) -> None:
        super().__init__()
        scales = layer.scales()
        weight, bias = (each.detach() for each in layer.integers(*scales))
        self.weight, self.bias = nn.Buffer(weight.to(torch.int8)), nn.Buffer(bias.to(torch.int32))
        self.weight_scale, self.bias_scale = map(nn.Buffer, scales)
        self.zero = nn.Buffer(torch.zeros_like(bias, dtype=torch.int8))
        self._settings = [layer.layer]  # In a list, so that its float weights are not exported.

    def forward(self, values: Tensor) -> Tensor:
        weight = _node("DequantizeLinear", torch.float32, self.weight, self.weight_scale, self.zero)
        bias = _node("DequantizeLinear", torch.float32, self.bias, self.bias_scale)
        if values.ndim == 2 or weight.ndim > 2:
            return apply_weights(self._settings[0], values, weight, bias)
        # On rows it becomes a Gemm, which has an integer kernel that takes these weights.
        rows = apply_weights(self._settings[0], values.reshape(-1, values.shape[-1]), weight, bias)
        return rows.reshape(*values.shape[:-1], -1)
