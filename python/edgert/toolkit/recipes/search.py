"""`Preprocess.from_transform`: finds the recipe of a training transform by showing it pictures.

Flat colours reveal the channel order and the normalisation, ramps the geometry, and noise the
filter. The recipe is returned only if it then reproduces the transform on noise of several sizes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edgert._core import Frame, Preprocess
from edgert._errors import InvalidInput
from edgert.toolkit.recipes.fit import (
    FILTERS,
    Floats,
    Keywords,
    Planes,
    levels,
    name_normalisation,
    read_planes,
)

Picture = NDArray[np.uint8]

_LUMA = (0.299, 0.587, 0.114)
# Levels. Implementations of one filter differ by 1 each; on noise, another filter is tens away.
_TOLERANCE = 2.05


def from_transform(transform: Callable[[Image.Image], object]) -> Preprocess:
    if not callable(transform):
        raise InvalidInput(f"the transform is {type(transform).__name__}, but a callable is needed")
    probe = _Probe(transform)
    geometry = _find_geometry(probe)
    stored = probe.first
    keywords = {**geometry, **name_normalisation(probe.gain, probe.bias, stored.precision)}
    if stored.layout == "nhwc":
        keywords["layout"] = "nhwc"
    if stored.dtype in (np.float16, np.uint8, np.int8):
        keywords["dtype"] = stored.dtype
    return Preprocess(**keywords)


def _unmatched(step: str, why: str) -> InvalidInput:
    return InvalidInput(f"no recipe matches the transform's {step}: {why}")


class _Probe:
    """The transform, with its colour handling worked out, so that it can answer in levels."""

    def __init__(self, transform: Callable[[Image.Image], object]) -> None:
        self._transform = transform
        sample = _noise(333, 251)
        self.first = self._apply(sample)
        # Twenty repeats would miss a fair coin's flip once in a million.
        if any(
            not np.array_equal(self._apply(sample).values, self.first.values) for _ in range(20)
        ):
            raise _unmatched("randomness", "it varies between calls; pass the evaluation transform")
        for size in ((300, 400), (500, 300)):
            if (other := self._apply(_noise(*size)).size) != self.first.size:
                sizes = " and ".join(
                    "{width}x{height}".format(**s) for s in (self.first.size, other)
                )
                raise _unmatched("size", f"it depends on the input ({sizes}), but a recipe has one")
        self.bias = self._centre_of_flat((0, 0, 0))
        self.gain = (self._centre_of_flat((255, 255, 255)) - self.bias) / 255
        if not self.gain.all():
            raise _unmatched("normalisation", "black and white give the same values")
        for gray in (64, 128, 192):
            if np.abs(self._level_of_flat((gray, gray, gray)) - gray).max() > 1:
                raise _unmatched("normalisation", "it is not linear, as with a gamma or a clip")
        self.color = self._find_color()

    def levels(self, picture: Picture) -> Floats:
        values = self._apply(picture).values
        if values.shape != self.first.values.shape:
            raise _unmatched(
                "size", f"it changes for a {picture.shape[1]}x{picture.shape[0]} input"
            )
        return (values - self.bias[:, None, None]) / self.gain[:, None, None]

    def _apply(self, picture: Picture) -> Planes:
        return read_planes(self._transform(Image.fromarray(picture)), "the transform's result")

    def _centre_of_flat(self, rgb: tuple[int, int, int]) -> Floats:
        size = self.first.size
        shape = (2 * size["height"], 2 * size["width"], 3)
        values = self._apply(np.full(shape, rgb, np.uint8)).values
        return values[:, size["height"] // 2, size["width"] // 2]

    def _level_of_flat(self, rgb: tuple[int, int, int]) -> Floats:
        return (self._centre_of_flat(rgb) - self.bias) / self.gain

    def _find_color(self) -> str:
        primaries = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
        weights = np.stack([self._level_of_flat(rgb) for rgb in primaries], axis=1) / 255
        for color, known in {
            "rgb": np.eye(3),
            "bgr": np.eye(3)[::-1],
            "gray": np.array([_LUMA]),
        }.items():
            if known.shape == weights.shape and np.abs(known - weights).max() < 0.005:
                return color
        rows = weights.round(2).tolist()
        raise _unmatched("colour conversion", f"its channels weigh R, G and B as {rows}")


@dataclass(frozen=True)
class _Extent:
    """Where one axis of a picture lands in the tensor, in the tensor's pixels."""

    start: float
    length: float


def _find_geometry(probe: _Probe) -> Keywords:
    base = {**probe.first.size, "color": probe.color}
    longest = max(probe.first.size.values())
    side = max(2 * longest, 64)
    wide = (side * 3 // 2, side)
    across, down = (_measure(probe, wide, axis) for axis in (0, 1))
    if min(across.length, down.length) < 0:
        raise _unmatched("geometry", "it flips the picture")
    fits = list(_likely_fits(probe, wide, across, down))

    # Odd sizes, both ways up, make every rounding of a size or an offset show. One enlarges.
    sizes = [(side + extra, side - 7) for extra in range(31, 111, 10)]
    sizes += [(side - 3, side * 4 // 3 + 1), (longest // 2 + 5, longest // 3 + 4)]
    pictures = [_noise(*size) for size in sizes]
    cases = [(Frame(picture, "rgb"), probe.levels(picture)) for picture in pictures]

    def errors(geometry: Keywords) -> Iterator[float]:
        return (np.abs(levels(frame, geometry) - wanted).max() for frame, wanted in cases)

    candidates = [{**base, **fit, "resize": name} for fit, name in product(fits, FILTERS)]
    for candidate in candidates:
        if all(error <= _TOLERANCE for error in errors(candidate)):
            return candidate
    closest = min(candidates, key=lambda each: float(np.median(list(errors(each)))))
    found = list(errors(closest))
    worst = int(np.argmax(found))
    step = "filter" if min(found) > _TOLERANCE else "rounding of sizes and offsets"
    raise _unmatched(
        step,
        f"the closest, '{Preprocess(**closest)}', is {found[worst]:.0f} levels off on noise of "
        f"{sizes[worst][0]}x{sizes[worst][1]}; the filters are {', '.join(FILTERS)}",
    )


def _measure(probe: _Probe, size: tuple[int, int], axis: int) -> _Extent:
    """Fits a line to a ramp along one axis. A reversed ramp cancels out padding."""
    ramp = (np.arange(size[axis]) + 0.5) / size[axis] * 255
    picture = np.rint(ramp if axis == 0 else ramp[:, None]).astype(np.uint8)
    picture = np.broadcast_to(picture[..., None], (size[1], size[0], 3))
    rising, falling = (probe.levels(np.ascontiguousarray(p))[0] for p in (picture, 255 - picture))
    profile = (rising - falling).T if axis else rising - falling
    profile = profile[np.abs(profile).sum(axis=1).argmax()]  # A line that holds picture.
    inside = np.flatnonzero(np.abs(profile) > 0.5)
    inside = inside[len(inside) // 8 : len(inside) - len(inside) // 8]
    if len(inside) < 2 or np.ptp(profile[inside]) < 1:
        raise _unmatched("geometry", "it turns the picture, or keeps almost none of it")
    slope, intercept = np.polyfit(inside + 0.5, (profile[inside] / 255 + 1) / 2, 1)
    return _Extent(-intercept / slope, 1 / slope)


def _likely_fits(
    probe: _Probe, size: tuple[int, int], across: _Extent, down: _Extent
) -> Iterator[Keywords]:
    width, height = probe.first.size["width"], probe.first.size["height"]

    def near(a: float, b: float) -> bool:
        return abs(a - b) <= 1.5 + 0.01 * abs(b)

    described = (
        f"a {size[0]}x{size[1]} picture becomes {across.length:.0f}x{down.length:.0f}, with its "
        f"corner at ({round(across.start)}, {round(down.start)}) of the {width}x{height} tensor"
    )
    is_centred = near(across.start + across.length / 2, width / 2) and near(
        down.start + down.length / 2, height / 2
    )
    is_whole_at_top_left = all(
        near(extent.start, 0) and (extent.length < side or near(extent.length, side))
        for extent, side in ((across, width), (down, height))
    )
    if not (is_centred or is_whole_at_top_left):
        raise _unmatched("fit", f"it is not centred, nor a letterbox at the top left: {described}")
    if near(across.length, width) and near(down.length, height):
        yield {"fit": "stretch"}
    elif not near(across.length, down.length * size[0] / size[1]):
        raise _unmatched("fit", f"it stretches and then crops or pads: {described}")
    if near(across.length, width) or near(down.length, height):
        sliver = np.full((size[1], max(size[1] * width // height // 4, 1), 3), 128, np.uint8)
        pad = probe.levels(sliver)[:, -1, -1].round(2)
        if pad.min() >= 0 and pad.max() <= 255:
            yield {"fit": "letterbox", "pad": pad}
            yield {"fit": "letterbox", "align": "top-left", "pad": pad}
        elif across.length < width - 2 or down.length < height - 2:
            raise _unmatched("padding", f"it stands for the levels {pad.tolist()}, outside 0-255")
    nearest = round(down.length)
    for side in [
        *sorted(range(max(nearest - 3, 1), nearest + 4), key=lambda s: abs(s - down.length)),
        None,
    ]:
        for offset in ("round", "floor"):
            yield {"fit": "crop", "short_side": side, "crop_offset": offset}


def _noise(width: int, height: int) -> NDArray[Any]:
    """Kept clear of black and white, since libraries clip a bicubic's overshoot differently."""
    return np.random.default_rng([width, height]).integers(48, 208, (height, width, 3), np.uint8)
