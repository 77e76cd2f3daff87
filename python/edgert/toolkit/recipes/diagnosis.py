"""`Preprocess.diagnose`: names why a recipe's tensor differs from the one that was expected."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from edgert._core import Frame, Preprocess
from edgert.toolkit.recipes.fit import (
    FILTERS,
    Floats,
    Keywords,
    Planes,
    levels,
    name_normalisation,
    read_planes,
)

_YUV_FORMATS = ("nv12", "nv21", "i420", "i422", "i444", "yuyv", "uyvy")
_FIT = ("fit", "align", "short_side", "crop_offset", "pad")
_GEOMETRY = ("width", "height", "color", "resize", *_FIT)
_NORMALISATION = ("scale", "mean", "std")
_FRAME_TAGS = ("range", "matrix")
_CAUSES = {
    "size": ("width", "height"),
    "layout": ("layout",),
    "channel order": ("color",),
    "filter": ("resize",),
    "fit": _FIT,
    "scale": ("scale",),
    "mean and std": ("mean", "std"),
    "YUV range": ("range",),
    "YUV matrix": ("matrix",),
}


@dataclass(frozen=True)
class Diagnosis:
    """Errors are in levels of 0-255. Print it for the same in words."""

    matches: bool  # The recipe already gives the expected tensor.
    causes: tuple[str, ...]  # Empty if it matches, or if nothing explains the difference.
    recipe: Preprocess | None  # One that gives it, with `frame_tags`.
    frame_tags: dict[str, str]  # The Frame keywords to change.
    error: float  # What is left with the closest recipe.

    def __str__(self) -> str:
        if self.matches:
            return f"The tensors match, within {self.error:.2f} levels."
        if self.recipe is None:
            return (
                "No channel order, filter, fit, normalisation or YUV tag explains the difference: "
                f"the closest is {self.error:.0f} levels off. Are both from the same picture?"
            )
        tags = ", ".join(f"{key}={value!r}" for key, value in self.frame_tags.items())
        return (
            f"The tensors differ in: {', '.join(self.causes)}. They match within {self.error:.2f} "
            f"levels with '{self.recipe}'{f' and Frame(..., {tags})' if tags else ''}."
        )


def diagnose(pre: Preprocess, frame: Frame, expected: object) -> Diagnosis:
    planes = read_planes(expected, "the expected tensor")
    given = {key: getattr(pre, key) for key in (*_GEOMETRY, *_NORMALISATION)}
    given |= {"layout": pre.layout or "nchw", "range": frame.range, "matrix": frame.matrix}
    given |= {key: side for key, side in planes.size.items() if given[key] is None}
    search = _Search(frame, planes, pre)

    found = given | planes.size | {"layout": planes.layout}
    same_channels = (len(planes.values) == 1) == (pre.color == "gray")
    if not same_channels:
        color = "gray" if len(planes.values) == 1 else "rgb"
        found |= {"color": color, "mean": (0,), "std": (1,), "pad": (0,)}
    if not search.matches(found):
        found = search.explain(found)
    if not search.matches(found):
        return Diagnosis(
            matches=False, causes=(), recipe=None, frame_tags={}, error=search.error(found)
        )

    causes = []
    for cause, keys in _CAUSES.items():
        undone = found | {key: given[key] for key in keys}
        if all(np.all(np.ravel(found[key]) == np.ravel(given[key])) for key in keys):
            continue
        # A smooth picture suits many filters; only what has to change is named.
        if same_channels and cause not in ("size", "layout") and search.matches(undone):
            found = undone
        else:
            causes.append(cause)
    stored = {key: getattr(pre, key) for key in ("border", "dtype", "quant_scale", "zero_point")}
    keywords: Keywords = {
        key: value for key, value in found.items() if key not in _FRAME_TAGS
    } | stored
    if "layout" not in causes:
        keywords["layout"] = pre.layout
    recipe = Preprocess(**keywords)
    tags = {key: found[key] for key in _FRAME_TAGS if found[key] != given[key]}
    return Diagnosis(not causes, tuple(causes), recipe, tags, search.error(found))


class _Search:
    """A setting is the keywords of a recipe together with the frame's colour tags."""

    def __init__(self, frame: Frame, planes: Planes, pre: Preprocess) -> None:
        self._frame = frame
        self._is_yuv = frame.format in _YUV_FORMATS
        self._wanted = planes.values
        self._step = 0.0  # Between the values that the expected tensor can hold.
        if planes.dtype.kind != "f":
            self._step = pre.quant_scale or 1
            self._wanted = (planes.values - (pre.zero_point or 0)) * self._step

    def error(self, setting: Keywords) -> float:
        gain, bias = _affine(setting)
        errors = np.abs(self._wanted - bias - self._levels(setting) * gain) - self._step / 2
        # Colours out of gamut, and clipped overshoot, may differ in a few pixels by design.
        loose = self._is_yuv or setting["resize"] == "pillow-bicubic"
        return max(float(np.quantile(errors / np.abs(gain), 0.99 if loose else 1)), 0)

    def matches(self, setting: Keywords) -> bool:
        return self.error(setting) <= (2 if self._is_yuv else 1) + 0.3

    def explain(self, setting: Keywords) -> Keywords:
        """Geometry comes first, judged by what no normalisation could make up for."""
        colors = ("gray",) if setting["color"] == "gray" else ("rgb", "bgr")
        sides = (setting["width"], setting["height"])
        fits: list[Keywords] = [{"fit": fit} for fit in ("stretch", "letterbox", "crop")]
        fits.append({"fit": "letterbox", "align": "top-left"})
        for side, offset in product(range(min(sides), max(sides) * 3 // 2), ("round", "floor")):
            fits.append({"fit": "crop", "short_side": side, "crop_offset": offset})
        plain = {"align": "centre", "short_side": None, "crop_offset": "round"}
        # One filter's half-pixel shift can pass for a slightly different crop, so several stay in.
        ranked = self._rank(setting | plain | fit for fit in fits)[:6]
        setting = self._rank(
            each | {"resize": name, "color": color}
            for each, name, color in product([setting, *ranked], FILTERS, colors)
        )[0]

        tags = product(("limited", "full"), ("bt601", "bt709", "bt2020")) if self._is_yuv else []
        variants = [setting, *(setting | {"range": r, "matrix": m} for r, m in tags)]
        unchanged = min((self._with_pad(each) for each in variants), key=self.error)
        if self.matches(unchanged):
            return unchanged
        # A new normalisation can stand in for a wrong range, so the frame keeps its own.
        return self._with_normalisation(
            self._rank(v for v in variants if v["range"] == setting["range"])[0]
        )

    def _with_normalisation(self, setting: Keywords) -> Keywords:
        gain, bias, _ = self._regress(setting)
        if not gain.all():
            return setting
        scale = float(np.mean(gain * np.ravel(setting["std"])))
        guesses = [
            {"scale": usual} for usual in (1 / 255, 1, 1 / 256, 2 / 255, float(f"{scale:.4g}"))
        ]
        # The regression is as rough as the rounding in the tensor, so tidy numbers are tried first.
        guesses += [name_normalisation(gain, bias, precision) for precision in (4e-3, 1e-3, 1e-5)]
        tried = [self._with_pad(setting | guess) for guess in guesses if guess["scale"] != 0]
        return next((each for each in tried if self.matches(each)), tried[-1])

    def _with_pad(self, setting: Keywords) -> Keywords:
        padding = ~self._content(setting)
        if not padding.any():
            return setting
        gain, bias = _affine(setting)
        pad = np.median(((self._wanted - bias) / gain)[:, padding], axis=1)
        return setting | {"pad": tuple(pad.round().clip(0, 255))}

    def _rank(self, settings: Iterable[Keywords]) -> list[Keywords]:
        return sorted(settings, key=lambda setting: self._regress(setting)[2])

    def _regress(self, setting: Keywords) -> tuple[Floats, Floats, float]:
        """The gain and bias that fit best, and the share of the variance that they leave."""
        content = self._content(setting)
        ours, wanted = self._levels(setting)[:, content], self._wanted[:, content]
        x, y = ours - ours.mean(1, keepdims=True), wanted - wanted.mean(1, keepdims=True)
        gain = (x * y).sum(1) / np.maximum((x * x).sum(1), 1e-12)
        padding = self._wanted[:, ~content]
        left = ((y - gain[:, None] * x) ** 2).sum() + (
            padding.var(1).sum() * padding.shape[1] if padding.size else 0
        )
        return (
            gain,
            wanted.mean(1) - gain * ours.mean(1),
            float(left / max(self._wanted.var() * self._wanted.size, 1e-12)),
        )

    def _content(self, setting: Keywords) -> np.typing.NDArray[np.bool_]:
        transform = Preprocess(**_geometry(setting)).transform(self._frame)
        corners = transform.to_tensor([(0, 0), transform.frame_size]).round().clip(0).astype(int)
        content = np.zeros(self._wanted.shape[1:], bool)
        content[corners[0, 1] : corners[1, 1], corners[0, 0] : corners[1, 0]] = True
        return content

    def _levels(self, setting: Keywords) -> Floats:
        tags = {key: setting[key] for key in _FRAME_TAGS}
        return levels(self._frame.with_tags(**tags), _geometry(setting))


def _geometry(setting: Keywords) -> Keywords:
    return {key: setting[key] for key in _GEOMETRY}


def _affine(setting: Keywords) -> tuple[Any, Any]:
    mean, std = (np.reshape(setting[key], (-1, 1, 1)) for key in ("mean", "std"))
    return setting["scale"] / std, -mean / std
