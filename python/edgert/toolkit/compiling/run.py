"""`edgert.compile`: finds the target's family, and hands over what applies to it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert.toolkit.attaching.run import Recipes
from edgert.toolkit.compiling.ascend import SOC_VERSIONS, compile_ascend
from edgert.toolkit.compiling.hexagon import compile_hexagon
from edgert.toolkit.compiling.kneron import compile_kneron
from edgert.toolkit.compiling.kneron_operators import OPERATORS
from edgert.toolkit.compiling.report import CompileReport
from edgert.toolkit.compiling.request import Request
from edgert.toolkit.data.datasets import Data
from edgert.toolkit.graph.shapes import GivenShapes
from edgert.toolkit.measuring.chips import CHIP_NAMES


@dataclass(frozen=True)
class _Family:
    name: str
    suffix: str
    targets: Collection[str]
    settings: Collection[str]  # Those that not every family takes.
    compile: Callable[[Request], CompileReport]


_QUANTIZING = ("calibration", "max_batches", "activation_bits")
_ASCEND = _Family(
    "Ascend",
    ".om",
    SOC_VERSIONS,
    ("toolchain", "gears", "shape_range", "precision", "aipp", "allow_operators"),
    compile_ascend,
)
_KNERON = _Family(
    "Kneron",
    ".nef",
    OPERATORS,
    (*_QUANTIZING, "toolchain", "image", "model_id", "model_version", "allow_operators"),
    compile_kneron,
)
_HEXAGON = _Family(
    "Hexagon",
    ".onnx",
    CHIP_NAMES,
    (
        *(*_QUANTIZING, "soc_model", "htp_arch", "validation", "method", "percentile", "clamp"),
        *("min_agreement", "min_sqnr", "hub"),
    ),
    compile_hexagon,
)
_FAMILIES = (_ASCEND, _KNERON, _HEXAGON)


def compile(
    source: PathLike | Sequence[PathLike],
    path: PathLike,
    *,
    target: str | None = None,
    calibration: Data | None = None,
    max_batches: int | None = None,
    activation_bits: int | None = None,
    shapes: GivenShapes | None = None,
    preprocess: Recipes | None = None,
    options: Mapping[str, Any] | None = None,
    toolchain: PathLike | None = None,
    dry_run: bool = False,
    gears: Sequence[GivenShapes] = (),
    shape_range: Sequence[GivenShapes] = (),
    precision: str | None = None,
    aipp: bool = False,
    image: str | None = None,
    model_id: int | Sequence[int] | None = None,
    model_version: str | Sequence[str] | None = None,
    allow_operators: Sequence[str] = (),
    soc_model: int | None = None,
    htp_arch: int | None = None,
    validation: Data | None = None,
    method: str | None = None,
    percentile: float | None = None,
    clamp: Mapping[str, Sequence[float]] | None = None,
    min_agreement: float | None = None,
    min_sqnr: float | None = None,
    hub: bool = False,
) -> CompileReport:
    """Compiles a float ONNX model for an NPU, with its recipe. A failure writes nothing.

    What needs no SDK is checked first, and `dry_run` stops there. `toolchain` is the vendor's
    compiler: atc, or the Python of Kneron's toolchain. It gets `options`, and is left to judge
    `allow_operators`. A setting that the target does not take is an error.

    Ascend (.om): `gears` lists the shapes to compile for, or `shape_range` the least and the
    greatest. `precision` is one of atc's modes. `aipp` moves normalisation to the chip.

    Kneron (.nef): `image` names the toolchain's container. `source` may be several models, with a
    `model_id` each; `model_version` and `calibration` are then one for all, or a list.

    Hexagon (.onnx): `soc_model` and `htp_arch` name a chip that has no `target`. The result is run
    on `validation`, or on held-out calibration data, and refused if an output collapses or misses
    a limit. `clamp` gives outputs a low and a high end, so that 8 bits need not cover more. `hub`
    uploads the model and the data to Qualcomm AI Hub, and does the work there.
    """
    sources = [source] if isinstance(source, (str, os.PathLike)) else source
    if not isinstance(sources, Sequence) or not sources:
        raise InvalidInput("the source must be an ONNX file; `edgert.export` makes one of a module")
    request = Request(
        sources=list(map(Path, sources)),
        path=Path(path),
        target=(target or "").strip().lower(),
        dry_run=dry_run,
        shapes=shapes,
        preprocess=preprocess,
        options=options or {},
        toolchain=toolchain,
        calibration=calibration,
        max_batches=max_batches,
        activation_bits=activation_bits,
        gears=gears,
        shape_range=shape_range,
        precision=precision,
        aipp=aipp,
        image=image,
        model_id=model_id,
        model_version=model_version,
        allow_operators=[allow_operators] if isinstance(allow_operators, str) else allow_operators,
        soc_model=soc_model,
        htp_arch=htp_arch,
        validation=validation,
        method=method,
        percentile=percentile,
        clamp=clamp,
        min_agreement=min_agreement,
        min_sqnr=min_sqnr,
        hub=hub,
    )
    family = _family_of(request)
    _check(request, family)
    return family.compile(request)


def _family_of(request: Request) -> _Family:
    if not request.target and (request.soc_model, request.htp_arch) != (None, None):
        return _HEXAGON
    for family in _FAMILIES:
        if request.target in family.targets:
            return family
    wrong = f"the target {request.target!r} is unknown" if request.target else "no target is given"
    listed = "".join(f"\n  {each.name}: {', '.join(each.targets)}" for each in _FAMILIES)
    raise InvalidInput(f"{wrong}; it must be one of:{listed}")


def _check(request: Request, family: _Family) -> None:
    for other in _FAMILIES:
        for name in other.settings:
            value = getattr(request, name)
            is_unset = (
                value is None or value is False or (type(value) in (tuple, list) and not value)
            )
            if name not in family.settings and not is_unset:
                takers = " and ".join(each.name for each in _FAMILIES if name in each.settings)
                raise InvalidInput(f"{name} is for {takers} targets, not {family.name}")
    if request.path.suffix.lower() != family.suffix:
        raise InvalidInput(
            f"a model for {family.name} is known by its suffix, so {request.path} must end in "
            + family.suffix
        )
    if len(request.sources) > 1 and family is not _KNERON:
        raise InvalidInput(f"only a NEF holds several models; compile for {family.name} one by one")
    if len(request.sources) > 1 and (request.shapes or request.preprocess is not None):
        raise InvalidInput(
            "shapes and preprocess are for one model; store them in each with `edgert optimize "
            "--target generic` first"
        )
    if request.activation_bits not in (None, 8, 16):
        raise InvalidInput(f"activation_bits is {request.activation_bits}, but it must be 8 or 16")
    if request.percentile is not None and request.method != "percentile":
        raise InvalidInput('percentile needs the method "percentile"')
    if request.path.exists() and not request.path.is_file():
        raise InvalidInput(f"cannot write {request.path}: it is not a regular file")
    request.refuse_overwriting(request.path)
