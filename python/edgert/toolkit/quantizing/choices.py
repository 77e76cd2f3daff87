"""The words that choose how to quantize. This needs no extra, so commands can list them."""

from typing import Literal, get_args

from edgert._errors import InvalidInput

Precision = Literal["int8", "fp16", "mixed"]
Mode = Literal["auto", "static", "dynamic"]
MethodName = Literal["minmax", "percentile", "entropy"]

PRECISIONS: tuple[Precision, ...] = get_args(Precision)
MODES: tuple[Mode, ...] = get_args(Mode)
METHODS: tuple[MethodName, ...] = get_args(MethodName)


def check_choice(what: str, given: str, choices: tuple[str, ...]) -> None:
    if given not in choices:
        raise InvalidInput(f"the {what} is {given!r}, but it must be one of: {', '.join(choices)}")
