"""The table of families, and the flags that they add to `edgert compile`. It needs no extra."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from edgert.toolkit.compiling.ascend.family import ASCEND
from edgert.toolkit.compiling.family import Flag
from edgert.toolkit.compiling.hexagon.family import HEXAGON
from edgert.toolkit.compiling.kneron.family import KNERON

FAMILIES = (ASCEND, KNERON, HEXAGON)


def all_flags() -> list[Flag]:
    """Each flag once, with help that says which families take it, and as what."""
    takers: dict[Flag, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for family in FAMILIES:
        for flag in family.flags:
            takers[replace(flag, help="")][flag.help].append(family.name)
    return [
        replace(flag, help=" ".join(f"{', '.join(names)}: {text}" for text, names in uses.items()))
        for flag, uses in takers.items()
    ]


def read_options(path: Path, texts: Mapping[str, str]) -> dict[str, object]:
    """Typed options, as the compiler that writes files like `path` takes them."""
    read = next((each.read_option for each in FAMILIES if each.suffix == path.suffix.lower()), str)
    return {key: read(text) for key, text in texts.items()}
