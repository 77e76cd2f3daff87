"""Splits a recipe for Ascend's on-chip preprocessing (AIPP), which normalises but cannot resize."""

import numpy as np

from edgert._core import Preprocess
from edgert._errors import InvalidInput

_LARGEST_SIDE = 4096
_HALF = np.finfo(np.float16)


def split(recipe: Preprocess, index: int, *, sized: bool) -> tuple[str, Preprocess]:
    """The block of configuration for input `index`, and the recipe that is left for the host.

    `recipe` is complete. The host writes the channels in the model's order, so the chip swaps
    nothing. An input with gears of image size is not `sized`.
    """
    if recipe.layout != "nchw" or recipe.dtype not in ("float32", "float16"):
        raise InvalidInput(f"AIPP needs a float NCHW input, not {recipe.dtype} {recipe.layout}")
    _, channels, height, width = recipe.shape
    if width < 2 or max(width, height) > _LARGEST_SIDE:
        raise InvalidInput(f"AIPP takes sides of 2 to {_LARGEST_SIDE}, not {width}x{height}")
    fields: dict[str, object] = {
        "aipp_mode": "static",
        "related_input_rank": index,
        "input_format": "RGB888_U8" if channels == 3 else "YUV400_U8",
        "src_image_size_w": width if sized else 0,
        "src_image_size_h": height if sized else 0,
    }
    for channel in range(channels):
        offset = recipe.mean[channel % len(recipe.mean)] / recipe.scale
        factor = recipe.scale / recipe.std[channel % len(recipe.std)]
        if not 0 <= round(offset, 6) <= 255 or not _HALF.tiny <= abs(factor) <= _HALF.max:
            raise InvalidInput(
                f"the recipe is (pixel - {offset:g}) * {factor:g}, but AIPP subtracts 0 to 255 "
                "and multiplies by a float16; leave out --aipp"
            )
        # The field mean_chn holds only whole numbers.
        fields[f"min_chn_{channel}"] = f"{offset:.6f}"
        fields[f"var_reci_chn_{channel}"] = f"{factor:.10f}"
    lines = "".join(f"  {key}: {value}\n" for key, value in fields.items())
    return f"aipp_op {{\n{lines}}}\n", Preprocess(
        width,
        height,
        color=recipe.color,
        resize=recipe.resize,
        fit=recipe.fit,
        align=recipe.align,
        short_side=recipe.short_side,
        crop_offset=recipe.crop_offset,
        pad=recipe.pad,
        border=recipe.border,
        layout="nhwc",
        dtype="uint8",
    )
