"""Class names, one a line, with or without their numbers."""

import re

from edgert._errors import InvalidInput
from edgert._outputs.label_tables import Names, from_table, is_header

_NUMBER_FIRST = re.compile(r"(?P<number>\d{1,6})(?:\s*[:,;=|]|[.)]\s|\s+-\s|\s)\s*(?P<name>.+)")
_NUMBER_LAST = re.compile(r"(?P<name>.*?[^\s:,;=|])[\s:,;=|]+(?P<number>\d{1,6})")
_RANGE = re.compile(r"(\d{1,6})\s+(?:-|\u2013|to)\s+(\d{1,6})")
_COMMENT = re.compile(r"#+\s")  # "#" and "#1" are names.
_LONGEST_LINE = 1000
# One such line shows XML, protobuf's text or a program. Tokens such as <unk> or [PAD] are names.
_MARKUP = re.compile(
    r"```|<[?!][a-zA-Z]|<(\w+)[ >].*</\1>|<\w+ .*=.*>|.*\w:? *[{[]$|.*\w *= *[(\[{]"
)
# YAML, TOML and INI consist of these.
_SETTING = re.compile(r"[A-Za-z_][A-Za-z_.-]*(?: *=|:(?: |$))|- |---$")
_SECTION = re.compile(r"\[.+\]$")


def from_lines(text: str) -> Names:
    stripped = (line.strip() for line in text.splitlines())
    lines = [line for line in stripped if line and not _COMMENT.match(line)]
    if any(len(line) > _LONGEST_LINE for line in lines):
        raise InvalidInput(
            f"a line is longer than {_LONGEST_LINE} characters; give one name a line"
        )
    if lines and _is_table(lines):
        return from_table("\n".join(lines))
    has_header = len(lines) > 1 and is_header(lines[0].split()) and " " in lines[0]
    for pattern in (_NUMBER_FIRST, _NUMBER_LAST):
        if numbered := _numbered(lines[1:] if has_header else lines, pattern):
            return numbered
    _refuse_structure(lines)
    _refuse_partly_numbered(lines)
    return list(enumerate(lines))


def _is_table(lines: list[str]) -> bool:
    """A header shows it, or a third column of the same make in every line."""
    for separator in "\t,;|":
        counts = {line.count(separator) for line in lines}
        if 0 not in counts and is_header(lines[0].split(separator)):
            return True
        # Commas also stand between a name's synonyms, but not the same number in each.
        is_even = len(counts) == 1 and min(counts) > 1 and len(lines) > 1
        if is_even and any(cell.strip().isdecimal() for cell in lines[0].split(separator)):
            return True
    return False


def _numbered(lines: list[str], pattern: re.Pattern[str]) -> Names | None:
    """None if the numbers are part of the names, as in "20 km/h", "2 stars" or "gate 1"."""
    found = [match for line in lines if (match := pattern.fullmatch(line))]
    names = [(int(match["number"]), _unquoted(match["name"])) for match in found]
    if not names or len(names) < len(lines) or _are_ranges(lines):
        return None
    numbers = [number for number, _ in names]
    names_differ = 2 * len({name for _, name in names}) > len(names)
    are_distinct = len(set(numbers)) == len(numbers)
    if pattern is _NUMBER_LAST:
        return names if names_differ and are_distinct and min(numbers) <= 1 else None
    is_marked = all(re.match(r"\d+ *[:=\t]\s*\D", line) for line in lines)
    counts_from_0 = sorted(numbers) == list(range(len(numbers)))
    is_numbered = is_marked or counts_from_0 or (names_differ and (are_distinct or 0 in numbers))
    return names if is_numbered else None


def _are_ranges(lines: list[str]) -> bool:
    """Such as the ages "0 - 2" and "4 - 6", of which each ends before the next begins."""
    found = [match for line in lines if (match := _RANGE.match(line))]
    ends = [int(end) for match in found for end in match.groups()]
    return len(found) > 1 and ends == sorted(ends) and ends[0] < ends[1]


def _unquoted(name: str) -> str:
    return quoted[2] if (quoted := re.fullmatch(r"""(["'])(.*)\1,?""", name)) else name


def _refuse_partly_numbered(lines: list[str]) -> None:
    most = list(filter(_NUMBER_FIRST.fullmatch, lines))
    names = _numbered(most, _NUMBER_FIRST) if 2 * len(most) > len(lines) else None
    if names and min(names)[0] <= 1:
        odd = next(line for line in lines if not _NUMBER_FIRST.fullmatch(line))
        raise InvalidInput(f"most lines are a number and a name, but {odd[:60]!r} is not")


def _refuse_structure(lines: list[str]) -> None:
    settings = [line for line in lines if _SETTING.match(line)]
    sections = sum(bool(_SECTION.match(line)) for line in lines)
    # Names may share a prefix, as "sign: stop" and "sign: yield" do. Settings do not.
    keys = {re.split("[:=]", line)[0] for line in settings}
    are_settings = 2 * (len(settings) + sections) > len(lines) and 2 * len(keys) > len(settings)
    shown = next(filter(_MARKUP.match, lines), settings[0] if are_settings else None)
    if shown:
        raise InvalidInput(
            f"the line {shown[:60]!r} is no name, but part of a structure that edgert does not "
            "know; give one name a line, CSV, JSON or YAML"
        )
