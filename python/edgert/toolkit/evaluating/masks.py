"""mIoU, from a folder of masks whose pixels are the model's class numbers."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edgert._core import Frame, Pipeline
from edgert._errors import InvalidInput
from edgert._outputs.masks import UNSEEN
from edgert._sources.folders import list_images
from edgert.toolkit.evaluating.pictures import Pictures
from edgert.toolkit.evaluating.truth import Scorer, Truth, classes_of

_VALUES = 256


class MaskTruth(Truth):
    def __init__(self, pictures: Pictures, folder: Path | None) -> None:
        if folder is None or not folder.is_dir():
            raise InvalidInput("a mask's truth is a folder of mask images; give it with --truth")
        masks = list_images(folder).images
        names = [mask.relative_to(folder).with_suffix("").as_posix() for mask in masks]
        paths = pictures.find_all(names, folder)
        self._masks = {path: mask for path, mask in zip(paths, masks, strict=True) if path}
        self.pictures, self.absent = list(self._masks), paths.count(None)
        self._is_black_and_white = all(
            np.isin(_read(mask), (0, UNSEEN)).all() for mask in self._masks.values()
        )

    def scorer(self, pipeline: Pipeline, scratch: Path, *, is_cut: bool) -> Scorer:
        return _Areas(pipeline, self)

    def read(self, path: Path) -> tuple[Path, NDArray[np.uint8]]:
        """255 marks pixels to leave out, unless the masks have no other class to show."""
        classes = _read(self._masks[path])
        return self._masks[path], np.minimum(classes, 1) if self._is_black_and_white else classes


class _Areas(Scorer):
    how = "by number"

    def __init__(self, pipeline: Pipeline, truth: MaskTruth) -> None:
        self._pipeline, self._truth = pipeline, truth
        classes = classes_of(pipeline)
        self._count = max(len(classes), 2) if classes else UNSEEN
        self._confusion = np.zeros((_VALUES, _VALUES), np.int64)  # The truth, then the answer.

    def add(self, path: Path, frame: Frame) -> None:
        found, (file, right) = self._pipeline(frame).classes, self._truth.read(path)
        if right.shape != found.shape:
            sizes = (f"{each.shape[1]}x{each.shape[0]}" for each in (right, found))
            raise InvalidInput(f"{file} is {next(sizes)}, but its picture is {next(sizes)}")
        pairs = right.astype(np.intp).ravel() * _VALUES + found.ravel()
        counts = np.bincount(pairs, minlength=_VALUES**2).reshape(_VALUES, _VALUES)
        if (beyond := np.flatnonzero(counts[self._count : UNSEEN].any(axis=1))).size:
            raise InvalidInput(
                f"{file} has pixels of class {self._count + beyond[0]}, "
                f"but the model's classes are 0 to {self._count - 1}"
            )
        self._confusion += counts

    def metrics(self) -> dict[str, float]:
        counts = self._confusion[:UNSEEN]
        both = counts.diagonal()
        either = counts.sum(axis=1) + counts.sum(axis=0)[:UNSEEN] - both
        if not either.any():
            raise InvalidInput("the masks mark every pixel as one to leave out")
        return {"miou": float(np.mean(both[either > 0] / either[either > 0]))}


def _read(file: Path) -> NDArray[np.uint8]:
    """The stored numbers. `read_image` would give a palette's colours."""
    try:
        with Image.open(file) as image:
            is_lossy, values = image.format == "JPEG", np.asarray(image)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"cannot read the mask {file}: {error}") from None
    if is_lossy:
        raise InvalidInput(f"the mask {file} is a JPEG, which blurs class numbers; save it as PNG")
    if values.ndim == 3:
        if values.shape[2] >= 3 and np.ptp(values[..., :3], axis=2).any():
            raise InvalidInput(f"the mask {file} holds colours, but class numbers are needed")
        values = values[..., 0]
    if values.min() < 0 or values.max() >= _VALUES or values.dtype.kind == "f":
        raise InvalidInput(f"the mask {file} must hold whole numbers from 0 to 255")
    return values.astype(np.uint8)
