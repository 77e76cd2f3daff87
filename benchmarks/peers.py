"""The same preprocessing job, written as well as we know how for each library."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

import edgert

if TYPE_CHECKING:
    from edgert.options import PixelFormat

Array = NDArray[Any]
Job = Callable[[Array], Array]

OPENCV_FILTERS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
PILLOW_FILTERS = {
    "pillow-nearest": Image.Resampling.NEAREST,
    "pillow-bilinear": Image.Resampling.BILINEAR,
    "pillow-bicubic": Image.Resampling.BICUBIC,
}
YUV_TO_RGB = {
    "nv12": cv2.COLOR_YUV2RGB_NV12,
    "i420": cv2.COLOR_YUV2RGB_I420,
    "yuyv": cv2.COLOR_YUV2RGB_YUYV,
}
IMAGENET = "scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225"


@dataclass(frozen=True)
class Case:
    format: "PixelFormat"
    size: tuple[int, int]
    recipe: str
    angle: float | None = None  # Of a region 0.6 of the frame's height a side.
    rotation: int = 0
    padding_kept: bool = False  # Peers fill a letterbox's padding once, outside the timing.

    @property
    def pre(self) -> edgert.Preprocess:
        return edgert.Preprocess.parse(self.recipe)

    @property
    def region(self) -> edgert.Region | None:
        if self.angle is None:
            return None
        width, height = self.size
        return edgert.Region(width / 2, height / 2, 0.6 * height, 0.6 * height, self.angle)

    @property
    def out_size(self) -> tuple[int, int]:
        assert self.pre.width and self.pre.height
        return self.pre.width, self.pre.height

    @property
    def content_size(self) -> tuple[int, int]:
        if self.pre.fit != "letterbox":
            return self.out_size
        ratio = min(self.out_size[0] / self.size[0], self.out_size[1] / self.size[1])
        return round(self.size[0] * ratio), round(self.size[1] * ratio)

    @property
    def gains(self) -> list[float]:
        white = 1023 if self.format == "gray16" else 255
        return [self.pre.scale / std * 255 / white for std in self.pre.std]

    @property
    def biases(self) -> list[float]:
        return [-mean / std for mean, std in zip(self.pre.mean, self.pre.std, strict=True)]

    @property
    def swaps(self) -> bool:
        """True if the picture, once it is not YUV, has its channels the other way round."""
        source = "rgb" if self.format in YUV_TO_RGB else self.format[:3]
        return self.pre.color != "gray" and source != self.pre.color

    @property
    def is_plain(self) -> bool:
        """A whole three-channel picture to float planes, which is all that some peers can do."""
        pre = self.pre
        as_planes = pre.layout is None and pre.dtype is None and pre.resize == "linear"
        return (
            as_planes and self.format in ("rgb", "bgr") and self.angle is None and not self.rotation
        )

    def make_array(self, rng: np.random.Generator) -> Array:
        width, height = self.size
        if self.format in YUV_TO_RGB:  # Within this range, every colour is in gamut.
            shape = (height, width, 2) if self.format == "yuyv" else (height * 3 // 2, width)
            return rng.integers(92, 165, shape, np.uint8)
        if self.format == "gray16":
            return rng.integers(0, 1024, (height, width), np.uint16)
        channels = () if self.format == "gray" else (len(self.format),)
        # Libraries clip a bicubic's overshoot at different steps, so it is given none to clip.
        margin = 48 if self.pre.resize == "pillow-bicubic" else 0
        return rng.integers(margin, 256 - margin, (height, width, *channels), np.uint8)

    def frame(self, array: Array) -> edgert.Frame:
        bits = 10 if self.format == "gray16" else None
        return edgert.Frame(array, self.format, bits=bits, rotation=self.rotation)


def ours(case: Case) -> Job:
    """Wrapping the array in a Frame is inside the timing, as it is in a capture loop."""
    pre, region, frame = case.pre, case.region, case.frame
    out = pre(frame(case.make_array(np.random.default_rng())))
    return lambda array: pre(frame(array), out=out, region=region)


def tuned_opencv(case: Case) -> Job | None:
    """Every step writes into a buffer that it keeps."""
    if case.pre.resize not in OPENCV_FILTERS:
        return None
    return _chain([*_opencv_picture_steps(case), _tuned_finish(case)])


def plain_opencv(case: Case) -> Job | None:
    """OpenCV or Pillow, then NumPy, as most scripts do it."""
    pre, gains, biases = case.pre, np.array(case.gains, "f"), np.array(case.biases, "f")
    order = slice(None, None, -1 if case.swaps else 1)
    steps = _opencv_picture_steps(case) if pre.resize in OPENCV_FILTERS else [_pillow_resize(case)]
    rows = _content_rows(case)

    def finish(picture: Array) -> Array:
        if pre.fit == "letterbox":
            picture = cv2.copyMakeBorder(picture, rows.start, case.out_size[1] - rows.stop, 0, 0, 0)
        values = np.atleast_3d(picture)[..., order].astype(np.float32) * gains + biases
        return np.ascontiguousarray(values.transpose(2, 0, 1))

    return _chain([*steps, finish])


def blob_from_image(case: Case) -> Job | None:
    if not case.is_plain:
        return None
    params = cv2.dnn.Image2BlobParams()
    params.scalefactor = case.gains
    params.mean = [-bias / gain for bias, gain in zip(case.biases, case.gains, strict=True)]
    params.size, params.swapRB = case.out_size, case.swaps
    if case.pre.fit == "letterbox":
        params.paddingmode = cv2.dnn.DNN_PMODE_LETTERBOX
        return lambda array: cv2.dnn.blobFromImageWithParams(array, params)
    if len(set(case.gains)) > 1:  # blobFromImage itself has one scale for all channels.
        return lambda array: cv2.dnn.blobFromImageWithParams(array, params)
    arguments = (case.gains[0], params.size, params.mean, case.swaps)
    return lambda array: cv2.dnn.blobFromImage(array, *arguments)


def kornia(case: Case) -> Job | None:
    """It cannot swap channels or pad, and is not charged for either."""
    if not case.is_plain or (case.pre.fit != "stretch" and not case.padding_kept):
        return None
    from kornia_rs import pipeline

    order = slice(None, None, -1 if case.swaps else 1)
    std = [1 / (255 * gain) for gain in case.gains]
    mean = [-bias * each for bias, each in zip(case.biases, std, strict=True)]
    run = pipeline.Preprocessor(case.size[::-1], case.content_size[::-1], mean[order], std[order])
    return lambda array: run(array)[order]


def with_ncnn(case: Case) -> Job | None:
    if not case.is_plain or (case.pre.fit != "stretch" and not case.padding_kept):
        return None
    import ncnn

    kind = ncnn.Mat.PixelType.PIXEL_BGR2RGB if case.swaps else ncnn.Mat.PixelType.PIXEL_RGB
    sizes, gains = (*case.size, *case.content_size), case.gains
    means = [-bias / gain for bias, gain in zip(case.biases, gains, strict=True)]

    def run(array: Array) -> Array:
        mat = ncnn.Mat.from_pixels_resize(array, kind, *sizes)
        mat.substract_mean_normalize(means, gains)
        return np.asarray(mat)

    return run


class Cykooz:
    """cykooz.resizer, then tuned OpenCV. Copying frames into its own type is not charged."""

    def __init__(self, case: Case) -> None:
        import cykooz_resizer as library

        is_gray = case.format == "gray"
        kind = library.PixelType.U8 if is_gray else library.PixelType.U8x3
        filters = {
            "pillow-bilinear": library.FilterType.bilinear,
            "pillow-bicubic": library.FilterType.catmull_rom,
        }
        self._options = library.ResizeOptions(
            library.ResizeAlg.convolution(filters[case.pre.resize])
        )
        self._resizer = library.Resizer()
        self._wrap: Callable[[Array], Any] = lambda array: library.ImageData(
            *case.size, kind, array.tobytes()
        )
        self._target = library.ImageData(*case.out_size, kind)
        self._shape = case.out_size[::-1] if is_gray else (*case.out_size[::-1], 3)
        self._finish = _tuned_finish(case)
        self._wrapped: dict[int, Any] = {}

    def __call__(self, array: Array) -> Array:
        if id(array) not in self._wrapped:
            self._wrapped[id(array)] = self._wrap(array)
        self._resizer.resize(self._wrapped[id(array)], self._target, self._options)
        return self._finish(np.frombuffer(self._target.get_buffer(), np.uint8).reshape(self._shape))


def cykooz(case: Case) -> Job | None:
    supported = case.pre.resize in ("pillow-bilinear", "pillow-bicubic") and case.angle is None
    return Cykooz(case) if supported and case.format in ("rgb", "bgr", "gray") else None


def _chain(steps: list[Job]) -> Job:
    def run(array: Array) -> Array:
        for step in steps:
            array = step(array)
        return array

    return run


def _reusing(function: Callable[..., Array], *arguments: Any, **keywords: Any) -> Job:
    kept = None

    def step(array: Array) -> Array:
        nonlocal kept
        kept = function(array, *arguments, dst=kept, **keywords)
        return kept

    return step


def _opencv_picture_steps(case: Case) -> list[Job]:
    steps = []
    if case.format in YUV_TO_RGB:
        steps.append(_reusing(cv2.cvtColor, YUV_TO_RGB[case.format]))
    interpolation = OPENCV_FILTERS[case.pre.resize]
    if case.region:
        frame = case.frame(case.make_array(np.random.default_rng()))
        matrix = case.pre.transform(frame, case.region).matrix
        matrix[:, 2] += matrix[:, :2] @ (0.5, 0.5) - 0.5
        flags = interpolation | cv2.WARP_INVERSE_MAP
        steps.append(_reusing(cv2.warpAffine, matrix, case.out_size, flags=flags))
    elif case.rotation:  # Turning the small picture is the cheap way.
        steps += _opencv_picture_steps(replace(case, format="rgb", rotation=0))
        steps.append(_reusing(cv2.rotate, case.rotation // 90 - 1))
    elif case.content_size != case.size:
        steps.append(_reusing(cv2.resize, case.content_size, interpolation=interpolation))
    return steps


def _pillow_resize(case: Case) -> Job:
    size, kind = case.out_size, PILLOW_FILTERS[case.pre.resize]
    return lambda array: np.asarray(Image.fromarray(array).resize(size, kind))


def _into_own_buffer(case: Case) -> Job:
    """A picture that no step has touched is still the camera's buffer, and has to be copied."""
    untouched = not _opencv_picture_steps(case) if case.pre.resize in OPENCV_FILTERS else False
    return _reusing(cv2.copyTo, None) if untouched else lambda picture: picture


def _content_rows(case: Case) -> slice:
    top = (case.out_size[1] - case.content_size[1]) // 2
    return slice(top, top + case.content_size[1])


def _tuned_finish(case: Case) -> Job:
    pre, gains, biases = case.pre, case.gains, case.biases
    if pre.layout == "nhwc":  # Raw bytes, for a model that normalises by itself.
        if case.format == "bgra":
            return _reusing(cv2.cvtColor, cv2.COLOR_BGRA2RGB)
        return _reusing(cv2.cvtColor, cv2.COLOR_BGR2RGB) if case.swaps else _into_own_buffer(case)
    # On a cache line, as ours is.
    out: Array = pre(case.frame(case.make_array(np.random.default_rng())))[0]
    out[:] = np.reshape(biases, (-1, 1, 1))
    rows = _content_rows(case)
    content = [plane[rows] for plane in out]
    fills = pre.fit == "letterbox" and not case.padding_kept
    sources = (2, 1, 0) if case.swaps else (0, 1, 2)
    planes: Any = None

    def finish(picture: Array) -> Array:
        nonlocal planes
        planes = cv2.split(picture, planes) if picture.ndim == 3 else [picture]
        for c, target in enumerate(content):
            plane = planes[sources[c]]
            cv2.addWeighted(plane, gains[c], plane, 0, biases[c], target, cv2.CV_32F)
            if fills:
                out[c, : rows.start] = out[c, rows.stop :] = biases[c]
        return out

    return finish
