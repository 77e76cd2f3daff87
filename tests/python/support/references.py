"""Random frames in every format, with what OpenCV, Pillow and the standards make of them."""

import cv2
import numpy as np
from PIL import Image

import edgert

RGB_FORMATS = ["rgb", "bgr", "rgba", "bgra"]
DEEP_FORMATS = ["gray16", "y10p", "y12p"]
YUV_FORMATS = ["nv12", "nv21", "i420", "i422", "i444", "yuyv", "uyvy"]
FORMATS = [*RGB_FORMATS, "gray", *DEEP_FORMATS, *YUV_FORMATS]

OPENCV_FILTERS = {"nearest": cv2.INTER_NEAREST, "linear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
PILLOW_FILTERS = {
    "pillow-nearest": Image.Resampling.NEAREST,
    "pillow-bilinear": Image.Resampling.BILINEAR,
    "pillow-bicubic": Image.Resampling.BICUBIC,
}
FILTERS = [*OPENCV_FILTERS, *PILLOW_FILTERS]
LUMA_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
IMAGENET = {"scale": 1 / 255, "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def resize(image, width, height, name):
    if name in OPENCV_FILTERS:
        return cv2.resize(image, (width, height), interpolation=OPENCV_FILTERS[name])
    return np.asarray(Image.fromarray(image).resize((width, height), PILLOW_FILTERS[name]))


def picture(tensor):
    """The first item of an NCHW tensor, as an image."""
    return tensor[0].transpose(1, 2, 0) if tensor.shape[1] == 3 else tensor[0, 0]


def worst(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(np.float64) - b).max()


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def random_side(rng, longest=300):
    """Small and awkward sides as often as ordinary ones."""
    return int(np.exp(rng.uniform(0, np.log(longest))) + rng.integers(0, 2))


def scattered(rng, plane):
    """The same values at an odd address, in padded rows that sometimes run bottom-up."""
    rows, row_bytes = plane.shape[0], plane[0].nbytes
    start = rng.integers(0, 16)
    padded = noise(rng, rows, start + row_bytes + rng.integers(0, 40))
    view = padded[:: rng.choice([1, 1, -1]), start : start + row_bytes]
    view = view.view(plane.dtype).reshape(plane.shape)
    view[...] = plane
    return view


def yuv_to_rgb(y, u, v, matrix="bt601", range="limited"):
    red, blue = LUMA_WEIGHTS[matrix]
    y, u, v = y.astype(float), u - 128.0, v - 128.0
    if range == "limited":
        y, u, v = (y - 16) * 255 / 219, u * 255 / 224, v * 255 / 224
    r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
    return np.stack([r, (y - red * r - blue * b) / (1 - red - blue), b], -1)


def random_frame(rng, format, width, height, **tags):
    """A frame, and its stored picture as uint8 RGB."""
    if format in YUV_FORMATS:
        return _yuv_frame(rng, format, width, height, tags)
    if format in DEEP_FORMATS:
        return _deep_frame(rng, format, width, height, tags)
    if format == "gray":
        gray = noise(rng, height, width)
        return edgert.Frame(scattered(rng, gray), format, **tags), np.dstack([gray] * 3)
    pixels = noise(rng, height, width, len(format))
    rgb = np.ascontiguousarray(pixels[..., [format.index(channel) for channel in "rgb"]])
    return edgert.Frame(scattered(rng, pixels), format, **tags), rgb


def pack_bits(values, bits):
    """V4L2's Y10P or Y12P."""
    group = 8 // (bits - 8)
    values = np.pad(values, ((0, 0), (0, -values.shape[1] % group))).reshape(len(values), -1, group)
    low = sum((values[..., i] & ((1 << (bits - 8)) - 1)) << (i * (bits - 8)) for i in range(group))
    return np.dstack([values >> (bits - 8), low]).astype(np.uint8).reshape(len(values), -1)


def _deep_frame(rng, format, width, height, tags):
    bits = int(rng.choice([10, 12, 16])) if format == "gray16" else int(format[1:3])
    gray = noise(rng, height, width)
    values = np.rint(gray * ((2**bits - 1) / 255)).astype(np.uint16)
    if format == "gray16":
        frame = edgert.Frame(scattered(rng, values), format, bits=bits, **tags)
    else:
        frame = edgert.Frame.from_buffer(pack_bits(values, bits), format, width, height, **tags)
    return frame, np.dstack([gray] * 3)


def _yuv_frame(rng, format, width, height, tags):
    """Every pixel is in gamut, and luma spans all that its chroma leaves it."""
    across = 1 if format == "i444" else 2
    down = 2 if format in ("nv12", "nv21", "i420") else 1
    u, v = rng.integers(90, 167, (2, -(-height // down), -(-width // across)), np.uint8)
    full_u, full_v = (c.repeat(down, 0).repeat(across, 1)[:height, :width] for c in (u, v))
    colour = {key: tags[key] for key in ("matrix", "range") if key in tags}
    at_zero = yuv_to_rgb(np.zeros((height, width)), full_u, full_v, **colour)
    gain = 1 if tags.get("range") == "full" else 255 / 219
    lowest, highest = np.ceil(-at_zero.min(-1) / gain), np.floor((255 - at_zero.max(-1)) / gain)
    y = rng.integers(lowest, highest + 1).astype(np.uint8)
    rgb = np.rint(yuv_to_rgb(y, full_u, full_v, **colour)).astype(np.uint8)
    if format in ("yuyv", "uyvy"):
        even = np.pad(y, ((0, 0), (0, width % 2)))
        samples = [even[:, ::2], u, even[:, 1::2], v]
        order = [0, 1, 2, 3] if format == "yuyv" else [1, 0, 3, 2]
        packed = np.dstack([samples[i] for i in order])
        return edgert.Frame.from_buffer(packed, format, width, height, **tags), rgb
    planes = {"nv12": [y, np.dstack([u, v])], "nv21": [y, np.dstack([v, u])]}.get(format, [y, u, v])
    return edgert.Frame.from_planes([scattered(rng, p) for p in planes], format, **tags), rgb


def warp(image, transform, border="pad", pad=0, flags=cv2.INTER_LINEAR):
    """OpenCV's warpAffine along one of our transforms. It counts from pixel centres."""
    matrix = transform.matrix.copy()
    matrix[:, 2] += matrix[:, :2] @ (0.5, 0.5) - 0.5
    return cv2.warpAffine(
        image,
        matrix,
        transform.tensor_size,
        flags=flags | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_CONSTANT if border == "pad" else cv2.BORDER_REPLICATE,
        borderValue=tuple(np.broadcast_to(pad, 3).tolist()),
    )
