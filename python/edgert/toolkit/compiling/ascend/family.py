"""Ascend's targets, settings and flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from edgert._files import PathLike
from edgert.toolkit.compiling.family import ALLOW_OPERATOR, Family, Flag, toolchain_flag
from edgert.toolkit.compiling.request import CompileRequest
from edgert.toolkit.graph.shapes import GivenShapes

_VARIANTS = ("", "B1", "B2", "B3", "B4", "P1", "P3", "P5", "P7")
SOC_VERSIONS = {f"ascend310{each}".lower(): f"Ascend310{each}" for each in _VARIANTS}

_FirstModes = Literal[
    "force_fp16", "allow_fp32_to_fp16", "allow_mix_precision", "cube_fp16in_fp32out",
    "must_keep_origin_dtype", "force_fp32",
]  # fmt: skip
_SecondModes = Literal["fp16", "mixed_float16", "origin"]
PrecisionMode = Literal[_FirstModes, _SecondModes]
# The flag of atc that takes each mode.
PRECISION_FLAGS: dict[str, str] = {
    **dict.fromkeys(get_args(_FirstModes), "precision_mode"),
    **dict.fromkeys(get_args(_SecondModes), "precision_mode_v2"),
}


@dataclass(frozen=True, kw_only=True)
class AscendSettings:
    toolchain: PathLike | None
    gears: Sequence[GivenShapes]
    shape_range: Sequence[GivenShapes]
    precision: PrecisionMode | None
    aipp: bool
    allow_operators: Sequence[str]


AscendRequest = CompileRequest[AscendSettings]

ASCEND = Family(
    name="Ascend",
    suffix=".om",
    targets=SOC_VERSIONS,
    usual_target="ascend310p3",
    flags=(
        toolchain_flag("atc."),
        ALLOW_OPERATOR,
        Flag(
            "--gear",
            "gears",
            "one of the shapes.",
            "[NAME=]1,3,224,224[;...]",
            repeats=True,
            holds_shapes=True,
        ),
        Flag(
            "--shape-range",
            "shape_range",
            "any shape between.",
            "LEAST GREATEST",
            words=2,
            holds_shapes=True,
        ),
        Flag("--precision", "precision", "atc's mode. [default: force_fp16]", "MODE"),
        Flag("--aipp", "aipp", "normalise on the chip.", takes=bool),
    ),
)
