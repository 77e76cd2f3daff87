"""Grey files whose samples have fewer bits than the words that hold them."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edgert._core import Frame

if TYPE_CHECKING:
    from PIL.Image import Image

_BITS_PER_SAMPLE, _PHOTOMETRIC, _MAX_SAMPLE, _S_MAX_SAMPLE = 258, 262, 281, 341  # TIFF's tags.
_WHITE_IS_ZERO = 0
_CODESTREAM, _PRECISION_AT = b"\xff\x4f\xff\x51", 42  # JPEG 2000's first markers.
_HEADER_BYTES = 1 << 16


class Depth(NamedTuple):
    """What a file says about its grey samples, as Pillow will give them."""

    bits: int | None = None
    may_be_widened: bool = False  # Whether a writer may have scaled them up to fill their words.
    inverted: bool = False


def stated_depth(image: Image, path: Path) -> Depth:
    """Must be asked before the pixels are loaded."""
    is_deep = image.mode.startswith("I")
    if image.format == "PNG" and (is_deep or image.mode == "L"):
        return Depth(_significant_bits(path), may_be_widened=True)
    if is_deep and image.format == "TIFF":
        return _tiff_depth(image)
    return Depth(16 if is_deep and _is_widened_by_pillow(image, path) else None)


def gray_frame(image: Image, depth: Depth, bits: int | None) -> Frame | None:
    """None if the samples fill their words. `bits` is for words of 16 whose file states none."""
    word = 16 if image.mode.startswith("I") else 8
    is_stated = depth.bits is not None
    bits = depth.bits or (bits if word == 16 else None) or word
    if bits >= word and not depth.inverted:
        return None
    values = np.asarray(image)
    white = (1 << bits) - 1
    if values.min() < 0 or values.max() > white:
        if is_stated:
            return None
        raise ValueError(
            f"its values run from {values.min()} to {values.max()}, "
            f"but {bits} bits hold 0 to {white}"
        )
    if is_stated and depth.may_be_widened and _is_widened(values, bits, word):
        return None
    values = white - values if depth.inverted else values
    if bits < 8:
        return Frame(np.rint(values * (255 / white)).astype(np.uint8), "gray")
    return Frame(values.astype(np.uint16), "gray16", bits=bits)


def _is_widened(values: np.typing.NDArray[Any], bits: int, word: int) -> bool:
    """Whether a dark picture holds only the values that scaling up gives.

    PNG demands that scaling, but sensors' tools often store their samples as they are.
    """
    present = np.unique(values).astype(np.int64)
    samples = present >> (word - bits)
    white = (1 << bits) - 1
    stretched = samples * ((1 << word) - 1) / white
    shifted, bits_repeated = samples << (word - bits), (samples << word) // white
    ways = (shifted, bits_repeated, np.rint(stretched), np.floor(stretched))
    return any((present == widened).all() for widened in ways)


def _significant_bits(path: Path) -> int | None:
    """PNG's sBIT chunk, which Pillow skips."""
    with path.open("rb") as file:
        file.seek(8)
        while True:
            length, kind = struct.unpack(">I4s", file.read(8))
            if kind == b"sBIT" and length == 1:
                return bits if 0 < (bits := file.read(1)[0]) < 16 else None
            if kind == b"IDAT":
                return None
            file.seek(length + 4, 1)


def _tiff_depth(image: Any) -> Depth:
    tags = image.tag_v2
    inverted = tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO  # Pillow turns only shallow ones over.
    if (bits := tags[_BITS_PER_SAMPLE][0]) < 16:
        return Depth(bits, inverted=inverted)
    # Some writers put the brightest pixel here. Only a row of ones is a depth.
    largest = np.ravel(tags.get(_MAX_SAMPLE) or tags.get(_S_MAX_SAMPLE) or 0)[0]
    depths = {(1 << bits) - 1: bits for bits in range(8, 16)}
    return Depth(depths.get(largest), inverted=inverted)


def _is_widened_by_pillow(image: Any, path: Path) -> bool:
    """These formats state a depth, and their decoders scale it to 16 bits."""
    if image.format == "PPM":
        arguments = image.tile[0][3]  # They end in the largest value, unless it is 65535.
        return isinstance(arguments[-1], int) and 255 < arguments[-1] < 65535
    if image.format == "JPEG2000":
        with path.open("rb") as file:
            head = file.read(_HEADER_BYTES)
        return _CODESTREAM in head and head[head.index(_CODESTREAM) + _PRECISION_AT] & 0x7F < 15
    return bool(image.format == "HEIF")
