"""Class names, from text, CSV, JSON or YAML files as people save them.

A file is at most 16 MiB. It is read as UTF-8, or as its byte-order mark or `--encoding` says.

- Text has one name a line: `car`, `3 car`, `3: car` or `car 3`. Blank lines, and comments that
  start with `# `, are skipped.
- CSV and TSV have a column of names, and perhaps one of numbers, in any order among others. The
  headers `name` and `id` settle which they are.
- JSON, and YAML with the `yaml` extra, hold a list of names or a map between numbers and names.
  That may be Ultralytics' `names`, Hugging Face's `id2label` or COCO's `categories`.

Any other structure, such as XML or a .pbtxt, is refused. A name with a number belongs to the class
of that number, and a skipped class is called `class 12`. The last name must be that of the model's
last class, unless the file has gaps. So names numbered 1 to 80 are refused for a model whose
classes are 0 to 79. Give names that start with numbers of their own as a JSON list.

A Python list or dict, as `print(model.names)` shows it, is read too.
"""

import ast
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files import read_text
from edgert._outputs.label_lines import from_lines
from edgert._outputs.label_tables import Names, from_table, whole_number

_LARGEST_FILE = 16 << 20
_LARGEST_NUMBER = 1 << 20
_UNKNOWN_SUFFIXES = ".cfg .data .htm .html .ini .jsonl .pbtxt .prototxt .py .rtf .toml .xml"


@dataclass(frozen=True)
class LabelsFile:
    """A path that knows its encoding."""

    path: Path
    encoding: str

    def __fspath__(self) -> str:
        return str(self.path)


def read_labels(path: Path, encoding: str = "utf-8") -> list[str]:
    """The name of each class, at its number. A number that the file skips has the name ""."""
    text = read_text(path, "labels file", encoding=encoding, limit=_LARGEST_FILE)
    # Joined files have a byte-order mark in the middle, and DOS ends one with Ctrl-Z.
    text = text.replace("\ufeff", "").rstrip("\x1a")
    try:
        if "\0" in text:
            raise InvalidInput("it is not text; save it as UTF-8, or give --encoding")
        labels = _at_their_numbers(_reader_of(text, path.suffix.lower())(text))
        if not any(labels):
            raise InvalidInput("it holds no name")
    except InvalidInput as error:
        raise InvalidInput(f"cannot read the labels file {path}: {error}") from None
    return [label.replace("\xa0", " ") for label in labels]  # As pasted from a web page.


def to_labels(given: object) -> list[str]:
    """The same from a file, from the names in order, or from a mapping of numbers to names."""
    if isinstance(given, LabelsFile):
        given = read_labels(given.path, given.encoding)
    elif isinstance(given, (str, os.PathLike)):
        given = read_labels(Path(given))
    if not isinstance(given, Iterable) or isinstance(given, (set, frozenset)):
        raise InvalidInput(f"labels is {type(given).__name__}, but a list or a file is needed")
    names = []
    for key, name in given.items() if isinstance(given, Mapping) else enumerate(given):
        if (number := whole_number(key)) is None or not isinstance(name, str):
            raise InvalidInput(f"labels has {name!r} at {key!r}, but a name at a number is needed")
        # Lone surrogates have no UTF-8 for the core.
        names.append((number, name.encode("utf-8", "backslashreplace").decode()))
    return _at_their_numbers(names)


def _reader_of(text: str, suffix: str) -> Callable[[str], Names]:
    if suffix in _UNKNOWN_SUFFIXES.split():
        raise InvalidInput(f"edgert reads text, CSV, JSON and YAML, but not {suffix} files")
    if suffix in (".yaml", ".yml") or re.search(r"^names *:", text, re.MULTILINE):
        return _from_yaml
    # JSON has neither bare numbers as keys nor single quotes.
    if suffix != ".json" and re.match(r"\s*(\{\s*(\d+\s*:|')|\[\s*')", text):
        return _from_python
    if suffix == ".json" or re.match(r"""\s*(\{|\[\s*["'{[])""", text):
        return _from_json
    return from_table if suffix in (".csv", ".tsv") else from_lines


def _from_json(text: str) -> Names:
    try:
        return _from_document(json.loads(text))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidInput(f"it is not valid JSON: {error}") from None


def _from_python(text: str) -> Names:
    """As `print(model.names)` shows them, and as ImageNet's are often passed around."""
    try:
        content = ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise InvalidInput("it starts as a Python list or dict, but is not a plain one") from None
    return _from_document(content)


def _from_yaml(text: str) -> Names:
    yaml = require("yaml", "yaml")
    try:
        # This loader makes only text, lists and maps, so classes called "no" or "007" stay so.
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidInput(f"it is not valid YAML: {' '.join(str(error).split())}") from None
    names = _from_document(content)
    if isinstance(content, dict) and whole_number(content.get("nc")) not in (None, len(names)):
        raise InvalidInput(f"its `nc` is {content['nc']}, but it has {len(names)} names")
    return names


def _from_document(content: Any) -> Names:
    if isinstance(content, dict):
        # Hugging Face's config, Ultralytics' data.yaml, and COCO's annotations.
        inner = (content.get(key) for key in ("id2label", "names", "categories"))
        content = next((each for each in inner if isinstance(each, (dict, list))), content)
    pairs: list[tuple[Any, Any]] = []
    if isinstance(content, dict):
        # Keras's ImageNet index maps to [synset, name].
        pairs = [(k, v[-1] if isinstance(v, list) and v else v) for k, v in content.items()]
        if _is_class_to_number(content):
            pairs = [(number, name) for name, number in pairs]
    elif isinstance(content, list):
        pairs = [
            (each.get("id"), each.get("name")) if isinstance(each, dict) else (place, each)
            for place, each in enumerate(content)
        ]
    names = [
        (number, name.strip())
        for key, name in pairs
        if (number := whole_number(key)) is not None and isinstance(name, str)
    ]
    if not pairs or len(names) < len(pairs):
        raise InvalidInput(
            "it must hold a list of names or map numbers to names, "
            "by itself or as `names`, `id2label` or `categories`"
        )
    return names


def _is_class_to_number(content: dict[str, Any]) -> bool:
    """As torchvision's `class_to_idx`. Numbers that leave holes are settings of some kind."""
    numbers = [whole_number(value) for value in content.values()]
    counts = any(set(numbers) == set(range(first, first + len(numbers))) for first in (0, 1))
    are_keys_names = any(whole_number(key) is None for key in content)
    return counts and (are_keys_names or all(type(value) is int for value in content.values()))


def _at_their_numbers(names: Names) -> list[str]:
    by_number: dict[int, str] = {}
    for number, name in names:
        if not 0 <= number <= _LARGEST_NUMBER:
            raise InvalidInput(
                f"{name!r} has the number {number}, but classes go from 0 to {_LARGEST_NUMBER}"
            )
        if by_number.setdefault(number, name) != name:
            raise InvalidInput(f"class {number} is both {by_number[number]!r} and {name!r}")
    return [by_number.get(number, "") for number in range(max(by_number, default=-1) + 1)]
