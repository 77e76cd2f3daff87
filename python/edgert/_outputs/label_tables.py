"""Class names from a table, whose columns may stand in any order."""

import csv
import io
import re
import warnings
from collections.abc import Iterable
from itertools import zip_longest

from edgert._errors import InvalidInput

Names = list[tuple[int, str]]  # Each with its class's number.
_Row = list[str]
_Column = tuple[str, ...]

_NUMBER_HEADER = re.compile(r"(class|label|category|cat)?(id|idx|index|number|num|no|nr)")
# Best first: beside a column of names, "label" and "category" hold something else.
_NAME_HEADERS = (
    re.compile(r"displayname"),
    re.compile(r"(class|label|object)?names?"),
    re.compile(r"categoryname|class(es)?|labels?"),
    re.compile(r"category"),
)
# A WordNet or Freebase id, a colour, or numbers.
_CODE = re.compile(r"n[0-9]{8}|/[a-z]/\w+|#[0-9a-fA-F]{6}|[-+0-9.,%()\[\] ]*")
_REMARK = re.compile(r"sep=.$|# \w")  # Excel's hint, and comments.
_MOST_TITLE_ROWS = 5


def from_table(text: str) -> Names:
    header, rows = _split_header(rows_of(text))
    if not rows:
        return []
    titles, columns = _columns(header, rows)
    if len(columns) == 1:
        if not header and (late := next(filter(is_header, rows[:_MOST_TITLE_ROWS]), None)):
            raise InvalidInput(f"{late} may be a header or a class; put a header in the first row")
        if len(rows[0]) > 1 and all(map(_has_number, rows)):
            raise InvalidInput("it has numbers, but the column of names is empty")
        return list(enumerate(columns[0]))
    numbers = _number_column(titles, columns)
    if numbers is None and not header:
        raise InvalidInput(
            "it has several columns, but none of class numbers; head the names `name`"
        )
    names = _name_column(titles, {at: each for at, each in enumerate(columns) if at != numbers})
    found = []
    for place, (row, name) in enumerate(zip(rows, names, strict=True)):
        number = place if numbers is None else whole_number(columns[numbers][place])
        if number is None or not name:
            raise InvalidInput(f"it has the row {row}, but a number and a name are needed")
        found.append((number, name))
    *before, (last, name) = found
    if _title(name) in ("total", "sum") and last == sum(number for number, _ in before) > len(
        found
    ):
        raise InvalidInput(f"the row {rows[-1]} is a total; delete it")
    if header and not is_header(header) and all(number for number, _ in found):
        _tell(f"the row {header} is taken as a header, and not as class 0")
    return found


def is_header(cells: Iterable[str]) -> bool:
    """Whether the cells are titles, of which one at least is for numbers or for names."""
    cells = list(cells)
    patterns = (_NUMBER_HEADER, *_NAME_HEADERS)
    is_known = any(pattern.fullmatch(_title(cell)) for cell in cells for pattern in patterns)
    return is_known and not _has_number(cells)


def whole_number(cell: object) -> int | None:
    """Spreadsheets also write 3 as 3.0, 3,0 or 3.00E+00."""
    is_number = isinstance(cell, (str, int, float)) and re.fullmatch(
        r"[-+]?\d{1,18}([.,]\d*)?([eE][-+]?\d{1,2})?", text := str(cell).strip()
    )
    if not is_number or not (value := float(text.replace(",", "."))).is_integer():
        return None
    return int(value)


def _tell(choice: str) -> None:
    warnings.warn(
        f"in the labels, {choice}; to settle it, head the columns `id` and `name`", stacklevel=1
    )


def _title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _has_number(row: Iterable[str]) -> bool:
    return any(whole_number(cell) is not None for cell in row)


def rows_of(text: str) -> list[_Row]:
    """By the separator that sets most numbers apart, or else the one that splits most rows."""

    def split(separator: str) -> list[_Row]:
        lines = (line for line in io.StringIO(text, None) if not _REMARK.match(line))
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in rows if "".join(row).strip()]

    def merit(rows: list[_Row]) -> tuple[int, int]:
        wide = [row for row in rows if len(row) > 1]
        return (sum(map(_has_number, wide)), len(wide)) if 2 * len(wide) >= len(rows) else (0, 0)

    try:
        readings = [split(separator) for separator in "\t;|,"]
    except csv.Error as error:
        raise InvalidInput(f"it is not a valid table: {error}") from None
    best = max(readings, key=merit)
    return best if any(merit(best)) else readings[-1]


def _split_header(rows: list[_Row]) -> tuple[_Row, list[_Row]]:
    """Title rows may stand above the header."""
    filled = [list(filter(None, row)) for row in rows]
    first = next((at for at, row in enumerate(filled) if len(row) > 1 and _has_number(row)), None)
    if first is None:
        first = next((at + 1 for at, row in enumerate(filled) if len(row) > 1), 1)
        return (
            (rows[first - 1], rows[first:]) if rows and is_header(rows[first - 1]) else ([], rows)
        )
    above = rows[:first]
    return next(filter(is_header, reversed(above)), above[-1] if above else []), rows[first:]


def _columns(header: _Row, rows: list[_Row]) -> tuple[list[str], list[_Column]]:
    """Those that hold anything, and their titles."""
    columns = list(zip_longest(*rows, fillvalue=""))
    titles = [*map(_title, header), *[""] * len(columns)]
    for at, column in enumerate(columns):
        # It would be the rest of a name that holds the separator.
        if not titles[at] and any(column) and any(len(row) <= at for row in rows):
            row = next(row for row in rows if len(row) > at and row[at])
            raise InvalidInput(f"the row {row} has more cells than others; put its name in quotes")
    kept = [at for at, column in enumerate(columns) if any(column) or titles[at] == "name"]
    return [titles[at] for at in kept], [columns[at] for at in kept]


def _number_column(titles: list[str], columns: list[_Column]) -> int | None:
    numbers = {at: list(map(whole_number, column)) for at, column in enumerate(columns)}
    chosen = [at for at, each in numbers.items() if 2 * each.count(None) <= len(each)]
    if titled := [at for at in chosen if _NUMBER_HEADER.fullmatch(titles[at])]:
        chosen = titled
    elif any(_NUMBER_HEADER.fullmatch(title) for title in titles) and chosen:
        raise InvalidInput("its column of ids does not hold the numbers of classes")
    elif len(chosen) == len(columns) == 2 and not _NAME_HEADERS[1].fullmatch(titles[0]):
        return 0  # The names are numbers too.
    elif len(chosen) > 1:
        counting = [at for at in chosen if _counts_classes(numbers[at])]
        chosen = counting or chosen
    if any(numbers[at] != numbers[chosen[0]] for at in chosen):
        raise InvalidInput(
            "several of its columns may be the classes' numbers; head only the right one `id`"
        )
    return chosen[0] if chosen else None


def _counts_classes(numbers: list[int | None]) -> bool:
    return len(set(numbers)) == len(numbers) and not {0, 1}.isdisjoint(numbers)


def _name_column(titles: list[str], columns: dict[int, _Column]) -> _Column:
    wordy = {at: each for at, each in columns.items() if not all(map(_CODE.fullmatch, each))}
    for pattern in _NAME_HEADERS:
        for at, column in (wordy or columns).items():
            if pattern.fullmatch(titles[at]):
                return column
    # A column of groups, such as "animal", repeats itself.
    best, *others = sorted((wordy or columns).values(), key=lambda column: -len(set(column)))
    has_rival = any(len(set(other)) == len(set(best)) for other in others)
    if has_rival or (any(titles) and not wordy):
        _tell(f"the names are taken from the column that starts with {best[0]!r}")
    return best
