"""What finding a recipe and diagnosing one share: reading a tensor, and naming its arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._core import Frame, Preprocess
from edgert._errors import InvalidInput

Floats = NDArray[np.float64]
Keywords = dict[str, Any]  # For Preprocess.

FILTERS = ("linear", "pillow-bilinear", "pillow-bicubic", "area", "nearest", "pillow-nearest")


@dataclass(frozen=True)
class Planes:
    """One image's tensor as (channels, height, width), and how it was stored."""

    values: Floats
    layout: str
    dtype: np.dtype[Any]

    @property
    def size(self) -> Keywords:
        return {"width": self.values.shape[2], "height": self.values.shape[1]}

    @property
    def precision(self) -> float:
        """The relative error of the arithmetic that made it."""
        return 2e-3 if self.dtype == np.float16 else 2e-6


def read_planes(tensor: Any, what: str) -> Planes:
    """Takes an array, a PyTorch tensor, a Pillow image, or a processor's dict that holds one."""
    if isinstance(tensor, Mapping):
        keys = [key for key in ("pixel_values", "image") if key in tensor] or list(tensor)
        tensor = tensor[keys[0]] if len(keys) == 1 else None
    if isinstance(tensor, (list, tuple)) and len(tensor) == 1:
        tensor = tensor[0]
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
    try:
        array = np.asarray(tensor)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{what} is not an array: {error}") from error
    image = array[0] if array.ndim == 4 and len(array) == 1 else array
    image = image[None] if image.ndim == 2 else image
    if (
        image.dtype.kind not in "fiu"
        or image.ndim != 3
        or not {1, 3} & {*image.shape[::2]}
        or not image.size
    ):
        raise InvalidInput(
            f"{what} is {array.dtype} {array.shape}, but one image of 1 or 3 channels is needed"
        )
    if not np.isfinite(image).all():
        raise InvalidInput(f"{what} holds NaN or infinity")
    if len(image) in (1, 3):
        return Planes(image.astype(np.float64), "nchw", array.dtype)
    return Planes(image.transpose(2, 0, 1).astype(np.float64), "nhwc", array.dtype)


def levels(frame: Frame, geometry: Keywords) -> Floats:
    """The picture in 0-255, as (channels, height, width)."""
    result: Floats = Preprocess(**geometry)(frame)[0].astype(np.float64)
    return result


def name_normalisation(gain: Floats, bias: Floats, precision: float) -> Keywords:
    """`pixel * gain + bias` as the scale, mean and std that a person would have written."""

    def written(scale: float) -> Keywords:
        std = scale / gain
        return {
            "scale": scale,
            "mean": [
                _shortest(-b * s, precision * 255 * scale) for b, s in zip(bias, std, strict=True)
            ],
            "std": [_shortest(s, precision * abs(s)) for s in std],
        }

    def digits(keywords: Keywords) -> int:
        return sum(len(f"{value:.9g}".strip("0.")) for value in keywords["mean"] + keywords["std"])

    # Any scale can express it. An unusual one has to save more digits than chance would.
    usual, *others = (written(scale) for scale in (1 / 255, 1, 1 / 256))
    shortest = min(others, key=digits)
    return shortest if digits(shortest) < digits(usual) - 3 * len(gain) else usual


def _shortest(value: float, tolerance: float) -> float:
    for decimals in range(12):
        if abs(round(value, decimals) - value) <= tolerance:
            return float(round(value, decimals)) + 0.0
    return float(value)
