"""An info file's entries, checked against a model's inputs before anything runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._batch.tensors.info_file import Entry
from edgert._core import TensorInfo
from edgert._errors import InvalidInput

Shape = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class TensorFile:
    path: str
    shape: Shape

    def read_into(self, buffer: NDArray[Any]) -> None:
        with Path(self.path).open("rb") as file:
            if file.readinto(buffer.reshape(-1).view(np.uint8).data) != buffer.nbytes or file.read(
                1
            ):
                raise InvalidInput(f"{self.path} has changed its size since it was checked")


@dataclass(frozen=True, slots=True)
class Sample:
    key: str
    line: int
    files: list[TensorFile]  # In the order of the model's inputs.


def check_dtypes(names: Sequence[str], inputs: Sequence[TensorInfo]) -> None:
    """The files are never converted, so a type other than the model's would be misread."""
    needed = [info.dtype.name for info in inputs]
    if list(names) != needed:
        raise InvalidInput(
            f"--input_dtypes is {','.join(names)}, but the model takes {','.join(needed)}; "
            "write the files in the model's types, and leave the flag out"
        )


def gather(entries: Sequence[Entry], inputs: Sequence[TensorInfo], name: str) -> list[Sample]:
    """Lines with one key are one sample, wherever they stand. `name` is the info file's."""
    takes = f"the model takes {len(inputs)}: {', '.join(info.name for info in inputs)}"
    samples: dict[str, Sample] = {}
    for entry in entries:
        files = samples.setdefault(entry.key, Sample(entry.key, entry.line, [])).files
        try:
            if len(files) == len(inputs):
                raise InvalidInput(f"the key {entry.key!r} has one input too many; {takes}")
            files.append(TensorFile(entry.path, _checked_shape(entry, inputs[len(files)])))
        except (InvalidInput, OSError) as error:
            raise InvalidInput(f"{name}, line {entry.line}: {error}") from None
    for sample in samples.values():
        if len(sample.files) < len(inputs):
            raise InvalidInput(
                f"{name}, line {sample.line}: the key {sample.key!r} has no line for input "
                f"{inputs[len(sample.files)].name!r}; {takes}"
            )
    return list(samples.values())


def _checked_shape(entry: Entry, info: TensorInfo) -> Shape:
    with Path(entry.path).open("rb") as file:
        is_npy = file.read(6) == b"\x93NUMPY"
        size = file.seek(0, 2)
    fixed = tuple(side for side in info.shape if isinstance(side, int))
    is_static = len(fixed) == len(info.shape)
    if entry.shape is None and not is_static:
        raise InvalidInput(f"it needs a shape, since input {info.name!r} is {info.shape}")
    shape = fixed if entry.shape is None else entry.shape
    if -1 in shape:
        step = -math.prod(shape) * info.dtype.itemsize
        shape = tuple(size // max(step, 1) if side == -1 else side for side in shape)
    needed = math.prod(shape) * info.dtype.itemsize
    if size != needed or is_npy:
        hint = "; it is a .npy file, so save its array with tofile()" if is_npy else ""
        raise InvalidInput(
            f"{entry.path} holds {size} bytes, but {info.dtype} {shape} for input {info.name!r} "
            f"is {needed} bytes of raw values{hint}"
        )
    # An input of unknown rank looks like a scalar, and is left for the device to judge.
    if not info.shape or _fits(shape, info):
        return shape
    if is_static and _without_ones(shape) in (_without_ones(fixed), (math.prod(fixed),)):
        return fixed  # The same values in the same order.
    raise InvalidInput(f"the shape is {shape}, but input {info.name!r} is {info.shape}")


def _fits(shape: Shape, info: TensorInfo) -> bool:
    return len(shape) == len(info.shape) and all(
        side == needed or not isinstance(needed, int)
        for side, needed in zip(shape, info.shape, strict=True)
    )


def _without_ones(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)
