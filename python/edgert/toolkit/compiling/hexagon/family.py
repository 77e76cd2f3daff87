"""Hexagon's settings and flags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgert.toolkit.compiling.family import Family, Flag, activation_bits_flag
from edgert.toolkit.compiling.request import CompileRequest
from edgert.toolkit.data.datasets import Data
from edgert.toolkit.measuring.chips import CHIP_NAMES
from edgert.toolkit.quantizing.choices import METHODS, MethodName


@dataclass(frozen=True, kw_only=True)
class HexagonSettings:
    calibration: Data | None
    max_batches: int | None
    activation_bits: int | None
    soc_model: int | None
    htp_arch: int | None
    validation: Data | None
    method: MethodName | None
    percentile: float | None
    clamp: Mapping[str, Sequence[float]] | None
    min_agreement: float | None
    min_sqnr: float | None
    min_kept: float | None
    hub: bool


HexagonRequest = CompileRequest[HexagonSettings]


def _bounds(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(","))
    return low, high


HEXAGON = Family(
    name="Hexagon",
    suffix=".onnx",
    targets=CHIP_NAMES,
    usual_target="qcs8255",
    in_place_of_target=("soc_model", "htp_arch"),
    flags=(
        activation_bits_flag("8 by default, or 16 if the answers do not hold at 8."),
        Flag("--soc-model", "soc_model", "with --htp-arch, in place of --target.", takes=int),
        Flag("--htp-arch", "htp_arch", "such as 73.", takes=int),
        Flag("--validation", "validation", "data to measure on. [default: held out]", takes=Path),
        Flag("--method", "method", "how ranges are found. [default: minmax]", takes=METHODS),
        Flag(
            "--percentile", "percentile", "for --method percentile. [default: 99.999]", takes=float
        ),
        Flag(
            "--clamp",
            "clamp",
            "spend an output's steps on this range alone.",
            "OUTPUT=LOW,HIGH",
            read_pair=_bounds,
        ),
        Flag("--hub", "hub", "upload the model and data to Qualcomm AI Hub.", takes=bool),
    ),
)
