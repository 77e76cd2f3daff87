"""Calibration and comparison data, from wherever it is kept to a model's input tensors."""

from __future__ import annotations

import os
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from tqdm import tqdm

from edgert._core import Frame, Model, Preprocess, Region, Session, TensorInfo, Transform
from edgert._errors import FileNotFound, InvalidInput
from edgert._files import existing_file
from edgert._files.whole import npy_bytes, write_draft
from edgert._native.pillow import frame_from_pillow
from edgert._sources.folders import FILE_FAULTS, list_images
from edgert._sources.images import read_frames
from edgert._sources.open import open_source
from edgert.toolkit.graph.shapes import Tensors

Data: TypeAlias = str | os.PathLike[str] | Frame | Iterable[Any]
_Each = TypeVar("_Each")


@dataclass(frozen=True)
class Picture:
    frame: Frame
    region: Region | None = None
    name: str = ""  # For reports.


# Tensors come by input name, or in the order of the inputs.
Item: TypeAlias = Picture | Mapping[str, Any] | list[Any]


@dataclass(frozen=True)
class Origin:
    """Where a batch came from."""

    name: str = ""
    shape: tuple[int, ...] = ()  # Of the first input.
    transform: Transform | None = None  # If it was a picture.
    candidates_transform: Transform | None = None  # If a second model has a recipe of its own.
    frame: Frame | None = None  # To draw it by.

    @classmethod
    def of(cls, tensors: Tensors) -> Origin:
        return cls(shape=next(iter(tensors.values())).shape)


class Batch(dict[str, NDArray[Any]]):
    """A model's inputs by name."""

    def __init__(self, tensors: Tensors, origin: Origin | None = None) -> None:
        super().__init__(tensors)
        self.origin = origin or Origin.of(tensors)


class Dataset:
    """Reads `data` lazily. What cannot be read is warned of and listed in `skipped`.

    `max_batches` are spread over a folder, a list or an array, which are often sorted by class.
    """

    def __init__(self, data: Data, max_batches: int | None = None) -> None:
        if max_batches is not None and max_batches < 1:
            raise InvalidInput(f"max_batches is {max_batches}, but it must be 1 or more")
        self.skipped: list[str] = []
        self._data, self.most = data, max_batches
        self._items = islice(self._read(data), max_batches)
        first = next(self._items, None)
        if first is None:
            why = "; ".join(self.skipped[:3]) or "it is empty"
            raise InvalidInput(f"the data holds nothing that can be used: {why}")
        self.first: Item = first

    def __iter__(self) -> Iterator[Item]:
        yield self.first
        yield from self._items

    @property
    def can_repeat(self) -> bool:
        """Whether `again` would give anything, as a generator or a pipe would not."""
        if isinstance(self._data, (str, os.PathLike)):
            return Path(self._data).is_file() or Path(self._data).is_dir()
        return not isinstance(self._data, Iterator)

    def folder(self) -> Path:
        """For labels, which go by the pictures' names."""
        if not isinstance(self._data, (str, os.PathLike)) or not Path(self._data).is_dir():
            raise InvalidInput("to be measured against the truth, the data must be a folder")
        return Path(self._data)

    def again(self) -> Iterator[Item]:
        """Reads it once more."""
        return islice(self._read(self._data), self.most)

    def _skip(self, error: Exception | str) -> None:
        if str(error) not in self.skipped:
            self.skipped.append(str(error))
            warnings.warn(f"skipped: {error}", stacklevel=1)

    def _read(self, data: Data) -> Iterator[Item]:
        if isinstance(data, (str, os.PathLike)):
            yield from self._read_path(data)
        elif isinstance(data, (Frame, Image)) or _is_picture_with_regions(data):
            yield from _as_items(data)
        elif isinstance(data, Mapping) or _is_tensor(data):
            yield from _rows(data, self.most)
        elif isinstance(data, Iterable):
            for entry in spread(data, self.most) if isinstance(data, Sequence) else data:
                is_path = isinstance(entry, (str, os.PathLike))
                yield from self._read_images([Path(entry)]) if is_path else _as_items(entry)
        else:
            raise InvalidInput(
                f"the data is {type(data).__name__}, but a path, an array or an iterable is needed"
            )

    def _read_path(self, given: str | os.PathLike[str]) -> Iterator[Item]:
        path = Path(given)
        if os.fspath(given) and path.is_dir():
            images, passed_over, faults = list_images(path)
            for note in filter(None, [passed_over, *faults]):
                self._skip(note)
            yield from self._read_images(spread(images, self.most))
        elif path.suffix.lower() in (".npy", ".npz"):
            yield from _rows(_load_arrays(path), self.most)
        elif os.fspath(given) and not (path.suffix or path.exists() or "://" in os.fspath(given)):
            raise FileNotFound(f"the folder {path} does not exist")
        else:
            source = open_source(given, wait=True)
            if source.live:
                raise InvalidInput(f"{source.name} is live and has no end; record it first")
            try:
                for index, frame in enumerate(source):
                    yield Picture(frame, name=f"{source.name}, frame {index}")
            except InvalidInput as damaged:
                self._skip(damaged)

    def _read_images(self, paths: list[Path]) -> Iterator[Item]:
        for path in paths:
            try:
                yield from (Picture(frame, name=str(path)) for frame in read_frames(path))
            except FILE_FAULTS as error:
                self._skip(error)


class Feeder:
    """Turns items into one session's inputs. Frames go through its recipe, in the C++ kernel."""

    def __init__(
        self, session: Session, preprocess: Preprocess | str | None = None, batch: int | None = None
    ) -> None:
        self._session = session
        self._batch = batch or fixed_batch(session)
        self._model = (
            None if preprocess is None else Model(session, preprocess=preprocess, self_test=False)
        )

    @classmethod
    def for_recipes(cls, session: Session, recipes: Mapping[str, Preprocess | str]) -> Feeder:
        """Frames can fill a model only if one input has a recipe."""
        return cls(session, next(iter(recipes.values())) if len(recipes) == 1 else None)

    def batches(self, items: Iterable[Item]) -> Iterator[Batch]:
        for item in items:
            yield from self.feed(item)

    def feed(self, item: Item) -> list[Batch]:
        """A model with a fixed batch gets the item in pieces, the last filled by repeating."""
        tensors = self._preprocess(item) if isinstance(item, Picture) else Batch(self._match(item))
        origin = tensors.origin if isinstance(item, Picture) else None
        inputs = self._session.inputs
        lead = tensors[inputs[0].name]
        if self._batch is None or len(lead) == self._batch:
            return [tensors]
        batched = {
            info.name
            for info in inputs
            if tensors[info.name].shape[:1] == (len(lead),)
            and (info.shape[0] == self._batch or not isinstance(info.shape[0], int))
        }
        pieces = (
            np.arange(start, start + self._batch) % len(lead)
            for start in range(0, len(lead), self._batch)
        )
        return [
            Batch(
                {k: array[rows] if k in batched else array for k, array in tensors.items()}, origin
            )
            for rows in pieces
        ]

    def _preprocess(self, picture: Picture) -> Batch:
        if len(self._session.inputs) > 1:
            raise InvalidInput(
                f"the model takes {self._input_names()}, which frames alone cannot fill; "
                "give the data as dictionaries of arrays, or as an .npz file"
            )
        self._model = self._model or Model(self._session, self_test=False)
        recipe, frame = self._model.preprocess, picture.frame
        origin = Origin(picture.name, transform=recipe.transform(frame, picture.region))
        return Batch({self._model.input.name: recipe(frame, region=picture.region)}, origin)

    def _match(self, item: Mapping[str, Any] | list[Any]) -> Tensors:
        """Whatever else the item holds, such as a DataLoader's labels, is left out."""
        inputs = self._session.inputs
        if not isinstance(item, Mapping):
            item = dict(zip((info.name for info in inputs), item, strict=False))
        missing = [info.name for info in inputs if info.name not in item]
        if missing:
            raise InvalidInput(
                f"the data has nothing for input {missing[0]!r}: it holds "
                f"{', '.join(map(str, item))}, and the model takes {self._input_names()}"
            )
        return {info.name: _fit(as_array(item[info.name]), info) for info in inputs}

    def _input_names(self) -> str:
        return ", ".join(info.name for info in self._session.inputs)


class Spool:
    """Batches kept in a folder, to be read many times without being held in memory."""

    def __init__(self, parent: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=parent))
        self._names: list[str] = []
        self._count = 0

    def append(self, tensors: Tensors) -> None:
        self[self._count] = tensors

    def __setitem__(self, index: int, tensors: Tensors) -> None:
        """`index` may be the next one."""
        self._names, self._count = list(tensors), max(self._count, index + 1)
        for position, array in enumerate(tensors.values()):
            write_draft(self._folder / f"{index}.{position}.npy", npy_bytes(array))

    def __getitem__(self, index: int) -> Tensors:
        return {
            name: np.load(self._folder / f"{index}.{position}.npy")
            for position, name in enumerate(self._names)
        }

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Tensors]:
        return map(self.__getitem__, range(self._count))


def spread(items: Sequence[_Each], most: int | None) -> list[_Each]:
    """At most `most`, at even steps."""
    count = min(len(items), most or len(items))
    return [items[index * len(items) // count] for index in range(count)]


def progress(batches: Iterable[_Each], doing: str, unit: str = "batch") -> Iterable[_Each]:
    return tqdm(batches, doing, unit=unit, leave=False, disable=None if sys.stderr else True)


def fixed_batch(session: Session) -> int | None:
    lead = session.inputs[0].shape if session.inputs else ()
    return lead[0] if len(lead) > 1 and isinstance(lead[0], int) else None


def as_array(value: Any) -> NDArray[Any]:
    array: NDArray[Any] = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    return array


def _fit(array: NDArray[Any], info: TensorInfo) -> NDArray[Any]:
    given = f"{array.dtype} {array.shape}"
    if array.ndim == len(info.shape) - 1:
        array = array[np.newaxis]
    fits = array.ndim == len(info.shape) and all(
        side == needed or not isinstance(needed, int)
        for side, needed in zip(array.shape[1:], info.shape[1:], strict=True)
    )
    # Whole numbers for a float input are raw pixels, which have not been through the recipe.
    same_kind = array.dtype.kind in ("f" if info.dtype.kind == "f" else "iub")
    if not fits or not same_kind or array.size == 0:
        raise InvalidInput(
            f"the data holds {given}, but input {info.name!r} takes {info.dtype} {info.shape}. "
            'Arrays are taken as preprocessed; wrap an image, as in edgert.Frame(array, "bgr")'
        )
    if not np.isfinite(array).all():
        raise InvalidInput(f"the data for input {info.name!r} holds NaN or infinity")
    return array.astype(info.dtype, copy=False)


def _is_tensor(value: object) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _is_picture_with_regions(entry: object) -> bool:
    if not isinstance(entry, (tuple, list)) or len(entry) != 2:
        return False
    regions = entry[1] if isinstance(entry[1], (tuple, list)) else [entry[1]]
    return isinstance(entry[0], (Frame, Image)) and all(isinstance(r, Region) for r in regions)


def _as_frame(picture: Frame | Image) -> Frame:
    return picture if isinstance(picture, Frame) else frame_from_pillow(picture)


def _as_items(entry: Any) -> list[Item]:
    if _is_picture_with_regions(entry):
        frame, regions = _as_frame(entry[0]), entry[1]
        return [Picture(frame, r) for r in ([regions] if isinstance(regions, Region) else regions)]
    if isinstance(entry, Mapping):
        return [entry]
    parts = list(entry) if isinstance(entry, (tuple, list)) else [entry]
    if parts and isinstance(parts[0], (Frame, Image)):
        return [Picture(_as_frame(parts[0]))]
    if parts and _is_tensor(parts[0]):
        return [parts]
    raise InvalidInput(
        f"the data gave {type(entry).__name__}, but an edgert.Frame, a Pillow image, a pair of a "
        "frame and its regions, an array, or a tuple or dictionary of arrays is needed"
    )


def _rows(stacked: Any, most: int | None) -> Iterator[Item]:
    """An array, or a dictionary of them, holds one sample in each row."""
    columns = stacked if isinstance(stacked, Mapping) else {"": stacked}
    arrays = {name: as_array(column) for name, column in columns.items()}
    lengths = {array.shape[:1] for array in arrays.values()}
    if len(lengths) != 1 or lengths == {()}:
        raise InvalidInput("the data's arrays must hold the same number of samples, one in a row")
    for index in spread(range(lengths.pop()[0]), most):
        row = {name: array[index : index + 1] for name, array in arrays.items()}
        yield row if isinstance(stacked, Mapping) else list(row.values())


def _load_arrays(path: Path) -> Any:
    try:
        loaded = np.load(existing_file(path, "array file"), mmap_mode="r", allow_pickle=False)
        if _is_tensor(loaded):
            return loaded
        with loaded:
            return dict(loaded)
    except InvalidInput:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InvalidInput(f"cannot read {path}: it is not a NumPy file of numbers") from error
