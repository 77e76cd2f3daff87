"""Modules that round as the integer kernels will, and let gradients through."""

import torch
from torch import Tensor, nn

from edgert._errors import InvalidInput
from edgert.qat._stored import StoredLayer, StoredQuantizer, Weighted, apply_weights
from edgert.toolkit.exporting.fake_quantized import FakeQuantized
from edgert.toolkit.quantizing import weights as arithmetic

_MOMENTUM = 0.05


def _rounded(values: Tensor) -> Tensor:
    """The gradient passes as if nothing were rounded."""
    return values + (values.round() - values).detach()


class Quantizer(FakeQuantized):
    """Rounds activations to uint8 steps. In training mode its range follows the data."""

    bounds: Tensor
    batches: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("bounds", torch.zeros(2))
        self.register_buffer("batches", torch.zeros((), dtype=torch.int64))

    def scale_and_zero(self) -> tuple[float, int]:
        if not self.batches:
            raise InvalidInput(
                "the model has no activation ranges yet; train it, or give prepare() calibration"
            )
        return arithmetic.activation_parameters(*self.bounds.tolist())

    def forward(self, values: Tensor, *, observe: bool = True) -> Tensor:
        if self.training and observe:
            seen = torch.stack(values.detach().aminmax()).to(self.bounds)
            if seen.isfinite().all():  # One diverged step must not spoil the range for good.
                self.batches += 1
                self.bounds.lerp_(seen, max(_MOMENTUM, 1 / int(self.batches)))
        scale, zero = self.scale_and_zero()
        return _rounded((values / scale).clamp(-zero, 255 - zero)) * scale

    def stored_form(self) -> nn.Module:
        scale, zero = self.scale_and_zero()
        as_tensor = self.bounds.new_tensor
        return StoredQuantizer(as_tensor(scale), as_tensor(zero, dtype=torch.uint8))


class Layer(FakeQuantized):
    """A convolution or linear layer with int8 weights and an int32 bias."""

    def __init__(self, layer: Weighted, source: Quantizer, levels: int) -> None:
        super().__init__()
        self.layer = layer
        self.source = source  # The quantizer of its input, whose scale the bias needs.
        self.levels = levels

    def scales(self) -> tuple[Tensor, Tensor]:
        """Of the weights and of the bias, for each output channel."""
        weight, bias = self.layer.weight.detach(), self.layer.bias
        depthwise = weight.shape[1] == 1 and getattr(self.layer, "groups", 1) == len(weight) > 1
        input_scale, _ = self.source.scale_and_zero()
        steps = arithmetic.weight_scales(
            weight.float().cpu().numpy(), levels=self.levels, paired=not depthwise
        )
        if bias is not None:
            offsets = bias.detach().float().cpu().numpy()
            steps = arithmetic.with_room_for_bias(steps, offsets, input_scale)
        scales = torch.from_numpy(steps).to(weight.device)
        return scales, scales * input_scale

    def integers(self, weight_scales: Tensor, bias_scales: Tensor) -> tuple[Tensor, Tensor]:
        weight, bias = self.layer.weight, self.layer.bias
        return (
            _rounded(weight / _along_channels(weight_scales, weight)),
            torch.zeros_like(bias_scales) if bias is None else _rounded(bias / bias_scales),
        )

    def forward(self, values: Tensor) -> Tensor:
        weight_scales, bias_scales = self.scales()
        weight, bias = self.integers(weight_scales, bias_scales)
        weight = weight * _along_channels(weight_scales, weight)
        return apply_weights(self.layer, values, weight, bias * bias_scales)

    def stored_form(self) -> nn.Module:
        scales = self.scales()
        return StoredLayer(self.layer, self.integers(*scales), scales)


def _along_channels(scales: Tensor, weight: Tensor) -> Tensor:
    return scales.reshape(-1, *(1,) * (weight.ndim - 1))
