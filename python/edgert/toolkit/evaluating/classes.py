"""Top-1 and top-5, from class folders or a table."""

import re
from collections import Counter
from pathlib import Path

from edgert._core import Frame, Pipeline
from edgert._errors import InvalidInput
from edgert._files import read_text
from edgert._outputs.label_tables import rows_of, whole_number
from edgert.toolkit.evaluating.categories import Category, meet, plain_name
from edgert.toolkit.evaluating.pictures import Pictures, parts_of
from edgert.toolkit.evaluating.truth import (
    Scorer,
    Truth,
    assumed_classes,
    classes_of,
    numbered,
    positions,
)

_LARGEST_TABLE = 256 << 20
# Best first.
_LABEL_TITLES = (
    re.compile(r"(true|gt)?(label|class|category|target)s?|truth|groundtruth"),
    re.compile(r"(label|class|category)(id|idx|index|number|name)"),
)


class ClassTruth(Truth):
    def __init__(self, pictures: Pictures, table: Path | None, encoding: str) -> None:
        if table is None:
            self.labels = _from_folders(pictures)
        else:
            self.labels, self.absent = _from_table(pictures, table, encoding)
        self.pictures = [path for path in pictures.paths if path in self.labels]

    def scorer(self, pipeline: Pipeline, scratch: Path, *, is_cut: bool) -> Scorer:
        return _Ranks(pipeline, self.labels)


class _Ranks(Scorer):
    def __init__(self, pipeline: Pipeline, labels: dict[Path, str]) -> None:
        names = sorted(set(labels.values()))  # As torchvision's ImageFolder numbers them.
        counted = {name: n for name in names if (n := whole_number(name)) is not None}
        are_labels = set(names) <= set(pipeline.labels)
        if len(names) / 2 < len(counted) < len(names) and not are_labels:
            odd = next(name for name in names if name not in counted)
            raise InvalidInput(f"the truth gives classes by number, but one of them is {odd!r}")
        if len(counted) == len(names) and not are_labels:
            numbers = counted
            categories = [Category(number, "") for number in sorted(set(counted.values()))]
        else:
            distinct = list(dict.fromkeys(map(plain_name, names)))
            numbers = {name: distinct.index(plain_name(name)) for name in names}
            categories = [Category(number, name) for number, name in enumerate(distinct)]
        classes = classes_of(pipeline) or assumed_classes(categories)
        meeting = meet(classes, categories)
        self.how, self._meeting = meeting.how, meeting.numbers
        self._labels, self._numbers = labels, numbers
        self._pipeline = numbered(pipeline, "k=5", len(classes))
        self._count = self._first = self._among_five = 0

    def add(self, path: Path, frame: Frame) -> None:
        ranked = [self._meeting.get(index) for index in positions(self._pipeline(frame))]
        right = self._numbers[self._labels[path]]
        self._count += 1
        self._first += ranked[0] == right
        self._among_five += right in ranked

    def metrics(self) -> dict[str, float]:
        return {"top1": self._first / self._count, "top5": self._among_five / self._count}


def _from_folders(pictures: Pictures) -> dict[Path, str]:
    places = {path: path.relative_to(pictures.folder).parts for path in pictures.paths}
    labels = {path: parts[0] for path, parts in places.items() if len(parts) > 1}
    if not labels:
        raise InvalidInput(
            f"{pictures.folder} has no folder for each class; give a CSV of pictures and their "
            "classes with --truth"
        )
    return labels


def _from_table(pictures: Pictures, table: Path, encoding: str) -> tuple[dict[Path, str], int]:
    """With how many of its pictures are absent."""
    if table.is_dir() or table.suffix.lower() == ".json":
        raise InvalidInput(f"a classifier's truth is a CSV, or class folders, but {table} is given")
    text = read_text(table, "truth", encoding=encoding, limit=_LARGEST_TABLE)
    text = text.replace("\ufeff", "").rstrip("\x1a")
    rows = rows_of(text)
    if all(len(row) == 1 for row in rows):  # As Caffe's lists: a name, a space and a class.
        rows = [row[0].rsplit(maxsplit=1) for row in rows]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    column = _picture_column(pictures, rows, table)
    paths = pictures.find_all([row[column] for row in rows], table)
    first = next(at for at, path in enumerate(paths) if path)
    classes, start = _class_column(rows, column, first, table)
    labels: dict[Path, str] = {}
    for path, row in zip(paths, rows, strict=True):
        if path is not None and not row[classes]:
            raise InvalidInput(f"{table} gives no class for {row[column]!r}")
        if path is not None and labels.setdefault(path, row[classes]) != row[classes]:
            raise InvalidInput(
                f"{table} gives {row[column]!r} two classes: {labels[path]!r} and {row[classes]!r}"
            )
    listed = zip(paths[start:], rows[start:], strict=True)
    return labels, sum(path is None and bool(row[column] and row[classes]) for path, row in listed)


def _picture_column(pictures: Pictures, rows: list[list[str]], table: Path) -> int:
    """The one that names most pictures. A whole name outweighs a stem, which a class may equal."""
    names = {part for path in pictures.paths for part in parts_of(path.name)}
    stems = {part for path in pictures.paths for part in parts_of(path.stem)}
    votes: Counter[int] = Counter()
    for at, column in enumerate(zip(*rows, strict=True)):
        cells = {part for cell in set(column) for part in parts_of(cell)[-1:]}
        votes[at] = 2 * len(cells & names) + len(cells & stems)
    if not any(votes.values()):
        raise InvalidInput(f"no column of {table} names a picture in {pictures.folder}")
    return votes.most_common(1)[0][0]


def _class_column(rows: list[list[str]], taken: int, first: int, table: Path) -> tuple[int, int]:
    """With the first row below the header. `first` is the first that names a picture."""
    for pattern in _LABEL_TITLES:
        for index, row in enumerate(rows[:first]):
            for at, title in enumerate(row):
                if at != taken and pattern.fullmatch(re.sub(r"[\W_]", "", title.casefold())):
                    return at, index + 1
    others = [at for at in range(len(rows[0])) if at != taken and any(r[at] for r in rows[first:])]
    if len(others) != 1:
        raise InvalidInput(f"cannot tell which column of {table} has the classes; head it `label`")
    return others[0], next((at for at, row in enumerate(rows[:first]) if "." in row[taken]), first)
