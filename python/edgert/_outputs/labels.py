"""Class names, from text or JSON files as people save them."""

import codecs
import csv
import io
import json
import re
from pathlib import Path

from edgert._errors import InvalidInput
from edgert._files import existing_file

_LARGEST_FILE = 16 << 20
_NUMBERED = re.compile(r"([0-9]{1,9})\s*[:,;=\s]\s*(.+)")


def read_labels(path: Path) -> list[str]:
    """One name a line, numbered or not; a table of index and name; or a JSON list or map."""
    if existing_file(path, "labels file").stat().st_size > _LARGEST_FILE:
        raise InvalidInput(f"the labels file {path} is larger than the limit of 16 MiB")
    text = _decode(path.read_bytes()).rstrip("\x1a")
    if "\0" in text:
        raise InvalidInput(f"the labels file {path} is not text")
    if path.suffix.lower() == ".json" or re.match(r'\s*(\{|\[\s*")', text):
        labels = _from_json(text, path)
    elif path.suffix.lower() in (".csv", ".tsv"):
        labels = _from_table(text, path)
    else:
        labels = _from_lines(text, path)
    if not labels:
        raise InvalidInput(f"the labels file {path} holds no name")
    return labels


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _from_lines(text: str, path: Path) -> list[str]:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    numbered = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    # Names such as "20 km/h" start with a number too, so numbering has to start at 0.
    if len(numbered) == len(lines) and any(int(match[1]) == 0 for match in numbered):
        return _in_order([(match[1], match[2]) for match in numbered], path)
    return lines


def _from_table(text: str, path: Path) -> list[str]:
    """One column of names, or an index and a name. Title rows may come before index 0."""
    first_index = re.search(r'^\W*\d[\d.E+]*"? *([,;\t|])', text, re.MULTILINE)
    separator = first_index[1] if first_index else ","
    try:
        cells = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        rows = [kept for row in cells if (kept := [cell.strip() for cell in row if cell.strip()])]
    except csv.Error as error:
        raise InvalidInput(f"the labels file {path} is not a valid table: {error}") from error
    if all(len(row) == 1 for row in rows) and not first_index:
        return [row[0] for row in rows]
    pairs = []
    for row in rows:
        index = _whole_number(row[0])
        if index is not None and len(row) == 2:
            pairs.append((str(index), row[1]))
        elif pairs or index is not None:
            raise InvalidInput(
                f"the labels file {path} has the row {row}, but an index and a name are needed"
            )
    return _in_order(pairs, path)


def _whole_number(cell: str) -> int | None:
    try:
        return int(float(cell)) if float(cell).is_integer() else None
    except ValueError:
        return None


def _from_json(text: str, path: Path) -> list[str]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"the labels file {path} is not valid JSON: {error}") from error
    if isinstance(content, dict):
        content = content.get("id2label", content)  # A Hugging Face config.
    if isinstance(content, dict):
        # Keras's ImageNet index maps to [synset, name].
        pairs = [(k, v[-1] if isinstance(v, list) and v else v) for k, v in content.items()]
        content = _in_order(pairs, path)
    if not isinstance(content, list) or not all(isinstance(name, str) for name in content):
        raise InvalidInput(
            f"the labels file {path} must hold a list of names, or map indices to names"
        )
    return content


def _in_order(pairs: list[tuple[str, str]], path: Path) -> list[str]:
    names = {index.lstrip("0") or "0": name for index, name in pairs}
    try:
        return [names[str(index)] for index in range(len(pairs))]
    except KeyError as missing:
        raise InvalidInput(
            f"the labels file {path} has no name for class {missing.args[0]}; "
            "its numbers must count up from 0"
        ) from None
