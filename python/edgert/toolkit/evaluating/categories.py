"""Which of a model's classes is which of the truth's categories."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edgert._errors import InvalidInput

_BACKGROUND = re.compile(r"background|bg|n a|")
_IMAGENET_WITH_BACKGROUND = 1001  # TensorFlow's models count from 1.


@dataclass(frozen=True)
class Category:
    number: int  # The truth's own.
    name: str  # Empty if the truth has only numbers.
    is_used: bool = True


@dataclass(frozen=True)
class Meeting:
    numbers: dict[int, int]  # A category's number, by the model's class.
    how: str


def meet(classes: Sequence[str], categories: Sequence[Category]) -> Meeting:
    """`classes` has the model's name for each class, or "" for each if it has no labels."""
    if not any(each.name for each in categories):
        return _by_number(classes, categories)
    named = _by_name(classes, categories)
    missing = [each for each in categories if each.is_used and each.number not in named.values()]
    if not missing:
        return Meeting(named, "by name")
    ours = _without_background(classes)
    real = [each for each in categories if not _BACKGROUND.fullmatch(plain_name(each.name))]
    # Roboflow's exports begin with a category that only groups the others.
    for theirs in (categories, real, real[1:] if real and not real[0].is_used else real):
        in_order = dict(zip(ours, (each.number for each in theirs), strict=False))
        if len(ours) == len(theirs) and named.items() <= in_order.items():
            return Meeting(in_order, "in order")
    if not any(classes) and len(categories) < len(classes) == categories[-1].number + 1:
        return Meeting({each.number: each.number for each in categories}, "by number")
    if not any(classes):
        raise InvalidInput(
            f"the model has {len(classes)} classes and no labels, but the truth has "
            f"{len(categories)} categories; name the model's classes with --labels"
        )
    listed = ", ".join(repr(each.name) for each in missing[:5])
    why = "the others stand in another order" if len(ours) == len(real) else "their counts differ"
    raise InvalidInput(
        f"the model's {len(ours)} classes have no single one named {listed}"
        f"{', ...' if len(missing) > 5 else ''}, and cannot meet the truth's {len(categories)} "
        f"categories in order, since {why}; rename them with --labels"
    )


def plain_name(name: str) -> str:
    """The same for "Sea_Lion" and "sea lion"."""
    return " ".join(re.split(r"[\s_/-]+", unicodedata.normalize("NFKC", name).casefold())).strip()


def _without_background(classes: Sequence[str]) -> list[int]:
    if not any(classes):
        return list(range(len(classes) == _IMAGENET_WITH_BACKGROUND, len(classes)))
    return [at for at, name in enumerate(classes) if not _BACKGROUND.fullmatch(plain_name(name))]


def _by_name(classes: Sequence[str], categories: Sequence[Category]) -> dict[int, int]:
    """ImageNet's labels list several names, as in "tench, Tinca tinca"."""
    whole, partial = defaultdict(set), defaultdict(set)
    for index, name in enumerate(classes):
        whole[plain_name(name)].add(index)
        for alias in name.split(","):
            partial[plain_name(alias)].add(index)
    numbers = {}
    for category in categories:
        name = plain_name(category.name)
        found = whole.get(name) or partial[name]
        if name and len(found) == 1:
            numbers[min(found)] = category.number
    return numbers


def _by_number(classes: Sequence[str], categories: Sequence[Category]) -> Meeting:
    """The numbers count the model's classes, without its background unless they reach the last."""
    ours, numbers = _without_background(classes), [each.number for each in categories]
    if max(numbers) >= len(ours):
        ours = list(range(len(classes)))
    if max(numbers) >= len(ours) or min(numbers) < 0:
        raise InvalidInput(
            f"the truth's classes run from {min(numbers)} to {max(numbers)}, "
            f"but the model's from 0 to {len(ours) - 1}"
        )
    return Meeting({index: number for number, index in enumerate(ours)}, "by number")
