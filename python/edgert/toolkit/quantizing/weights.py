"""Scales and integers for weights and activations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_INT8_MAX = 127
_BIAS_MAX = 2**30  # Half of int32, which leaves the other half to the sum of products.


def activation_parameters(low: float, high: float) -> tuple[float, int]:
    """The uint8 scale and zero point of a range, which is widened to hold an exact zero."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = (high - low) / 255 if high - low > 1e-20 else 1 / 255
    return scale, round(-low / scale)


def weight_scales(weights: Floats, *, levels: int = _INT8_MAX, paired: bool = True) -> Floats:
    """One scale for each output channel (axis 0), such that no input can saturate a kernel.

    Without VNNI, x86 multiplies uint8 inputs by int8 weights two at a time and sums each pair in
    16 bits, which holds 255 * 128. Seven-bit weights are safe but cost 6 dB. Bounding only the
    sums of neighbours, in the order that the kernel reads them, is as safe and costs about 2 dB.
    Depthwise kernels widen first, so their weights are not `paired`.
    """
    rows = np.moveaxis(weights, 1, -1).reshape(len(weights), -1)  # Channels vary fastest.
    scales: Floats = np.abs(rows).max(axis=1) / levels
    if paired and rows.shape[1] > 1:
        sums = rows[:, :-1:2] + rows[:, 1::2]
        # Rounding adds at most a half to each of the two, which makes 128.
        scales = np.maximum(scales, np.abs(sums).max(axis=1) / _INT8_MAX)
    return np.maximum(scales, 1e-12).astype(np.float32)


def with_room_for_bias(scales: Floats, bias: Floats, input_scale: float) -> Floats:
    """A pruned channel has tiny weights and an ordinary bias, which must still fit int32."""
    return np.maximum(scales, np.abs(bias) / (input_scale * _BIAS_MAX)).astype(np.float32)


def along_channels(scales: Floats, weights: NDArray[Any]) -> Floats:
    return scales.reshape(-1, *(1,) * (weights.ndim - 1))


def to_int8(weights: Floats, scales: Floats) -> NDArray[np.int8]:
    return np.rint(weights / along_channels(scales, weights)).astype(np.int8)


def to_int32(bias: Floats, scales: Floats) -> NDArray[np.int32]:
    return np.clip(np.rint(bias.astype(np.float64) / scales), -_BIAS_MAX, _BIAS_MAX).astype(
        np.int32
    )


def mean_shift(weights: Floats, scales: Floats, input_means: Floats | None) -> Floats:
    """What rounding the weights adds to each output channel, on average.

    Inputs are mostly positive, so rounding errors do not cancel. The bias can take them back.
    """
    if input_means is None:
        return np.zeros(len(weights), np.float32)
    error = to_int8(weights, scales) * along_channels(scales, weights) - weights
    summed = error.reshape(*error.shape[:2], -1).sum(axis=2)
    means = input_means.reshape(-1, 1, summed.shape[1])  # A row for each group.
    shift: Floats = (summed.reshape(len(means), -1, summed.shape[1]) * means).sum(axis=2).ravel()
    return shift
