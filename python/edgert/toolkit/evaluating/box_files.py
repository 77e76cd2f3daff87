"""Labelled boxes, from COCO's JSON or YOLO's text files."""

import json
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from edgert._errors import InvalidInput
from edgert._files import read_text
from edgert._outputs.label_tables import whole_number
from edgert._outputs.labels import read_labels
from edgert.toolkit.evaluating.categories import Category
from edgert.toolkit.evaluating.pictures import Pictures

_LARGEST_JSON = 1 << 30
_LARGEST_TEXT = 16 << 20
_NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "data.yml", "dataset.yaml")
_FARTHEST_SHARE = 1.5  # Boxes reach a little past the edge; pixels reach far past it.


class LabelledBox(NamedTuple):
    category: int
    box: list[float]  # Left, top, width and height, in pixels.
    is_crowd: bool = False


class BoxFiles(ABC):
    pictures: list[Path]
    categories: list[Category]  # In order of number.
    absent = 0

    @abstractmethod
    def boxes(self, path: Path, size: tuple[int, int]) -> list[LabelledBox]: ...


class CocoFile(BoxFiles):
    def __init__(self, pictures: Pictures, file: Path, encoding: str) -> None:
        self._file = file
        text = read_text(file, "truth", encoding=encoding, limit=_LARGEST_JSON)
        try:
            self._read(json.loads(text, object_hook=_without_outlines), pictures)
        except InvalidInput:
            raise
        except (json.JSONDecodeError, RecursionError) as error:
            raise InvalidInput(f"cannot read {file}: it is not valid JSON: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            why = f"an entry lacks {error}" if isinstance(error, KeyError) else error
            raise InvalidInput(
                f"cannot read {file} as COCO's images, annotations and categories: {why}"
            ) from None

    def _read(self, content: Any, pictures: Pictures) -> None:
        names = {_integer(each["id"]): str(each["name"]) for each in content["categories"]}
        images = {_key(each["id"]): each for each in content["images"]}
        if len(images) < len(content["images"]) or len(names) < len(content["categories"]):
            raise ValueError("two images, or two categories, have the same id")
        self._boxes: dict[object, list[LabelledBox]] = defaultdict(list)
        for each in content["annotations"]:
            image, category = _key(each["image_id"]), _integer(each["category_id"])
            box = [float(value) for value in each["bbox"]]
            if image not in images or category not in names:
                raise ValueError(f"image {image} or category {category} is used, but not listed")
            if len(box) != 4 or not math.isfinite(sum(box)) or min(box[2:]) < 0:
                raise ValueError(f"{box} is no left, top, width and height")
            self._boxes[image].append(
                LabelledBox(category, box, bool(int(each.get("iscrowd") or 0)))
            )
        used = {each.category for boxes in self._boxes.values() for each in boxes}
        self.categories = [Category(n, names[n], n in used) for n in sorted(names)]
        # pycocotools breaks ties of scores in order of id.
        order = sorted(images, key=lambda key: (isinstance(key, str), key))
        paths = pictures.find_all([str(images[key]["file_name"]) for key in order], self._file)
        self._entries = {p: (key, images[key]) for p, key in zip(paths, order, strict=True) if p}
        self.pictures, self.absent = list(self._entries), paths.count(None)
        if len(self.pictures) + self.absent < len(paths):
            raise ValueError("it lists one picture under two ids")

    def boxes(self, path: Path, size: tuple[int, int]) -> list[LabelledBox]:
        key, entry = self._entries[path]
        stated = whole_number(entry.get("width")), whole_number(entry.get("height"))
        if all(stated) and stated != size:
            raise InvalidInput(
                f"{path} is {size[0]}x{size[1]} when upright, but its boxes in {self._file} are "
                f"for {stated[0]}x{stated[1]}"
            )
        return self._boxes.get(key, [])


def _without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    """They are most of a file, and of its memory."""
    entry.pop("segmentation", None)
    return entry


def _integer(value: object) -> int:
    number = whole_number(value)
    if number is None:
        raise ValueError(f"the id {value!r} is not a whole number")
    return number


def _key(value: object) -> Any:
    number = whole_number(value)
    return str(value) if number is None else number


class YoloFolder(BoxFiles):
    """A text file for each picture. One that has none, or an empty one, shows nothing."""

    def __init__(self, pictures: Pictures, given: Path | None, encoding: str, points: int) -> None:
        """`given` is the folder, or a file of names. `points` is how many each box may have."""
        self._images, self._encoding, self._points = pictures.folder, encoding, points
        self._folder = given if given and given.is_dir() else _labels_beside(pictures.folder)
        self.pictures = list(pictures.paths)
        if not any(self._file_of(path).is_file() for path in self.pictures):
            raise InvalidInput(
                f"no picture has a file of YOLO labels, such as {self._file_of(self.pictures[0])}; "
                "give their folder or COCO's JSON with --truth"
            )
        used = {each.category for path in self.pictures for each in self.boxes(path, (1, 1))}
        around = (self._folder, *self._folder.absolute().parents[:2])
        beside = (folder / name for folder in around for name in _NAME_FILES)
        file = given if given and not given.is_dir() else next(filter(Path.is_file, beside), None)
        names = read_labels(file, encoding) if file else []
        if names and max(used, default=0) >= len(names):
            raise InvalidInput(f"the labels use class {max(used)}, but {file} names {len(names)}")
        self.categories = [Category(n, name, n in used) for n, name in enumerate(names) if name]
        self.categories = self.categories or [Category(n, "") for n in sorted(used)]

    def _file_of(self, picture: Path) -> Path:
        return self._folder / picture.relative_to(self._images).with_suffix(".txt")

    def boxes(self, path: Path, size: tuple[int, int]) -> list[LabelledBox]:
        file = self._file_of(path)
        if not file.exists() or file.stat().st_size == 0:
            return []
        text = read_text(file, "labels", encoding=self._encoding, limit=_LARGEST_TEXT)
        found = []
        for number, line in enumerate(text.replace("\ufeff", "").rstrip("\x1a").splitlines(), 1):
            if words := line.partition("#")[0].split():
                try:
                    found.append(self._box(words, *size))
                except ValueError as error:
                    raise InvalidInput(f"cannot read line {number} of {file}: {error}") from None
        return found

    def _box(self, words: list[str], width: int, height: int) -> LabelledBox:
        category = whole_number(words[0])
        # Spaces separate the values, so a comma can only be a decimal one.
        values = [float(word.replace(",", ".")) for word in words[1:]]
        is_box = len(values) - 4 in (0, 2 * self._points, 3 * self._points)
        if (
            category is None
            or category < 0
            or not (is_box or (len(values) > 4 and len(values) % 2 == 0))
        ):
            raise ValueError("a class's number, then a centre and a size or an outline, is needed")
        values = values[:4] if is_box else values
        if not all(abs(value) <= _FARTHEST_SHARE for value in values):
            raise ValueError("its values must be shares of the picture, from 0 to 1")
        if is_box:
            x, y, w, h = values
            if min(w, h) < 0:
                raise ValueError("its size is negative")
            left, top = x - w / 2, y - h / 2
        else:
            left, top = min(values[::2]), min(values[1::2])
            w, h = max(values[::2]) - left, max(values[1::2]) - top
        return LabelledBox(category, [left * width, top * height, w * width, h * height])


def _labels_beside(images: Path) -> Path:
    """Ultralytics keeps them where the last `images` in the path is `labels`; Darknet, in place."""
    parts = list(images.absolute().parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts) if Path(*parts).is_dir() else images
