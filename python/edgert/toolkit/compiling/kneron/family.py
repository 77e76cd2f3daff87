"""Kneron's settings and flags."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from edgert._files import PathLike
from edgert.toolkit.compiling.family import (
    ALLOW_OPERATOR,
    Family,
    Flag,
    activation_bits_flag,
    toolchain_flag,
)
from edgert.toolkit.compiling.kneron.chips import OPERATORS
from edgert.toolkit.compiling.request import CompileRequest
from edgert.toolkit.data.datasets import Data


@dataclass(frozen=True, kw_only=True)
class KneronSettings:
    calibration: Data | None
    max_batches: int | None
    activation_bits: int | None
    toolchain: PathLike | None
    image: str | None
    model_id: int | Sequence[int] | None
    model_version: str | Sequence[str] | None
    allow_operators: Sequence[str]


KneronRequest = CompileRequest[KneronSettings]


def _typed(text: str) -> object:
    """The toolchain's keywords have types, so a number or a truth value is passed as one."""
    try:
        value = json.loads(text.lower())
    except ValueError:
        return text
    return value if isinstance(value, (int, float)) else text


KNERON = Family(
    name="Kneron",
    suffix=".nef",
    targets=OPERATORS,
    usual_target="kl630",
    read_option=_typed,
    flags=(
        toolchain_flag("the toolchain's Python."),
        ALLOW_OPERATOR,
        Flag("--image", "image", "the toolchain's container image.", "NAME"),
        Flag("--model-id", "model_id", "one each. [default: from 32768]", takes=int, repeats=True),
        Flag(
            "--model-version", "model_version", "four digits. [default: 0001]", "HEX", repeats=True
        ),
        activation_bits_flag("8 by default."),
    ),
)
