"""`edgert.compile`: finds the target's family, and hands over what applies to it."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edgert._core import backend_for
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert.toolkit.attaching.fitting import Recipes
from edgert.toolkit.attaching.heads import Labels, given_head, is_given, label_file
from edgert.toolkit.attaching.self_tests import read_candidates
from edgert.toolkit.compiling.ascend.family import ASCEND, AscendSettings, PrecisionMode
from edgert.toolkit.compiling.ascend.run import compile_ascend
from edgert.toolkit.compiling.families import FAMILIES
from edgert.toolkit.compiling.family import Family
from edgert.toolkit.compiling.hexagon.family import HEXAGON, HexagonSettings
from edgert.toolkit.compiling.hexagon.run import compile_hexagon
from edgert.toolkit.compiling.kneron.family import KNERON, KneronSettings
from edgert.toolkit.compiling.kneron.run import compile_kneron
from edgert.toolkit.compiling.report import CompileReport
from edgert.toolkit.compiling.request import CompileRequest
from edgert.toolkit.data.datasets import Data
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import GivenShapes
from edgert.toolkit.graph.sidecars import compiled_outputs
from edgert.toolkit.quantizing.choices import MethodName

_COMPILERS: dict[Family, Callable[[CompileRequest[Any]], CompileReport]] = {
    ASCEND: compile_ascend,
    KNERON: compile_kneron,
    HEXAGON: compile_hexagon,
}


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
    head: str | None = None,
    labels: Labels | None = None,
    self_test: Data | None = None,
    options: Mapping[str, Any] | None = None,
    toolchain: PathLike | None = None,
    dry_run: bool = False,
    gears: Sequence[GivenShapes] = (),
    shape_range: Sequence[GivenShapes] = (),
    precision: PrecisionMode | None = None,
    aipp: bool = False,
    image: str | None = None,
    model_id: int | Sequence[int] | None = None,
    model_version: str | Sequence[str] | None = None,
    allow_operators: Sequence[str] = (),
    soc_model: int | None = None,
    htp_arch: int | None = None,
    validation: Data | None = None,
    method: MethodName | None = None,
    percentile: float | None = None,
    clamp: Mapping[str, Sequence[float]] | None = None,
    min_agreement: float | None = None,
    min_sqnr: float | None = None,
    min_kept: float | None = None,
    hub: bool = False,
    overwrite: bool = False,
) -> CompileReport:
    """Compiles an ONNX model for an NPU, with all that it carries. A failure writes nothing.

    `preprocess`, `head`, `labels` and `self_test` are stored as `attach` stores them.

    What needs no SDK is checked first, and `dry_run` stops there. `toolchain` is the vendor's
    compiler: atc, or the Python of Kneron's toolchain. It gets `options`, and is left to judge
    `allow_operators`. A setting that the target does not take is an error. `overwrite` lets
    `path` replace a file that edgert did not write.

    Last operators that a Kneron chip lacks, and a detector's decoding on Hexagon, are left to the
    CPU. The result still opens as one model, with the source's outputs.

    Ascend (.om): `gears` lists the shapes to compile for, or `shape_range` the least and the
    greatest. `precision` is one of atc's modes. `aipp` moves normalisation to the chip.

    Kneron (.nef): `image` names the toolchain's container. `source` may be several models, with a
    `model_id` each; `model_version` and `calibration` are then one for all, or a list.

    Hexagon (.onnx): `soc_model` and `htp_arch` name a chip that has no `target`. The result is run
    on `validation`, or on held-out calibration data, and refused if `compare` would fail it or
    its self-test fails. A QDQ source keeps its own ranges and weights, and the data gives ranges to
    what it leaves in float. `clamp` gives outputs a low and a high end, so that 8 bits need not
    cover more. `hub` uploads the model and the data to Qualcomm AI Hub, and does the work there.

    `options` are flags of atc or AI Hub, keywords of ktc's `analysis`, or QNN's provider options;
    QNN ignores one that it does not know. For Ascend and Kneron, an IR version above 9 is lowered
    in the compiler's copy, and QDQ models are refused.

    **Ascend.** The opset is converted to 11 to 15, and an operator that needs 16 to 18 gives a
    note. Standard operators and AMCT's are left for atc to judge, since Huawei's list depends on
    the CANN release. Gears become gears of batch, image size or dims, by what varies; for several
    inputs, write `--gear 'image=1,3,32,32;words=1,8'`. `precision` is a value of atc's
    `precision_mode` or `precision_mode_v2`. atc runs in a temporary folder, so known paths in
    options are made absolute; start any other path with `./`.

    **Kneron.** The opset is converted to 8 to 18, and operators are held to Kneron's table for the
    chip. Inputs are float32, weights are under 2 GB, and one model's calibration tensors at most 8
    GiB. Kneron reserves ids below 32768. The steps are `kneronnxopt.optimize`
    (`duplicate_shared_weights=1`, `skip_check=False`, `skip_fuse_qkv=True`), `ktc.ModelConfig`,
    `evaluate`, `analysis` and `ktc.compile`. Beside m.nef it keeps `m.ID.optimized.onnx`,
    `.evaluation.txt`, `.evaluation.html` and `.bie`.

    **Hexagon.** The result is one ONNX file around a context binary. A free batch becomes 1, and a
    free image size the recipe's. Weights get 8 bits, per channel for convolutions, with corrected
    biases. 16-bit activations span twice their range. Dynamic quantization is refused. `soc_model`
    and `htp_arch` are 52 and 73 for the QCS8255 and QCS8775, and 39 and 68 for the QCS8295. Without
    `validation`, every fifth batch is held out, up to 20.

    **AI Hub** gets up to 2 GiB of tensors for each of calibration and validation, and nothing in a
    dry run. An SA8775P stands in for the QCS8255, which is not hosted. Activations have 8 bits
    unless you ask for 16. Tensor names become C identifiers, so `input.1` is `input_1`.
    """
    sources = [source] if isinstance(source, (str, os.PathLike)) else source
    if not isinstance(sources, Sequence) or not sources:
        raise InvalidInput("the source must be an ONNX file; `edgert.export` makes one of a module")
    allowed = [allow_operators] if isinstance(allow_operators, str) else allow_operators
    settings = {
        ASCEND: AscendSettings(
            toolchain=toolchain,
            gears=gears,
            shape_range=shape_range,
            precision=precision,
            aipp=aipp,
            allow_operators=allowed,
        ),
        KNERON: KneronSettings(
            calibration=calibration,
            max_batches=max_batches,
            activation_bits=activation_bits,
            toolchain=toolchain,
            image=image,
            model_id=model_id,
            model_version=model_version,
            allow_operators=allowed,
        ),
        HEXAGON: HexagonSettings(
            calibration=calibration,
            max_batches=max_batches,
            activation_bits=activation_bits,
            soc_model=soc_model,
            htp_arch=htp_arch,
            validation=validation,
            method=method,
            percentile=percentile,
            clamp=clamp,
            min_agreement=min_agreement,
            min_sqnr=min_sqnr,
            min_kept=min_kept,
            hub=hub,
        ),
    }
    target = (target or "").strip().lower()
    family = _family_of(target, settings)
    _refuse_other_settings(family, settings)
    if activation_bits not in (None, 8, 16):
        raise InvalidInput(f"activation_bits is {activation_bits}, but it must be 8 or 16")
    request = CompileRequest(
        sources=list(map(Path, sources)),
        path=Path(path),
        target=target,
        dry_run=dry_run,
        shapes=shapes,
        preprocess=preprocess,
        head=given_head(head, labels),
        self_test=read_candidates(self_test),
        options=options or {},
        settings=settings[family],
    )
    _check_files(request, family)
    has_sidecar = backend_for(path).compiled
    outputs = compiled_outputs(request.path) if has_sidecar else onnx_files.outputs_at(path)
    read = [onnx_files.with_side_files(sources), calibration, validation, toolchain]
    read += [label_file(labels), self_test]
    check_outputs(outputs, read, overwrite=overwrite)
    return _COMPILERS[family](request)


def _given(settings: object) -> list[str]:
    """The names of those that are not at their defaults."""
    return [
        name
        for name, value in vars(settings).items()
        if not (value is None or value is False or (type(value) in (tuple, list) and not value))
    ]


def _family_of(target: str, settings: Mapping[Family, object]) -> Family:
    for family in FAMILIES:
        names_a_chip = not set(family.in_place_of_target).isdisjoint(_given(settings[family]))
        if target in family.targets or (not target and names_a_chip):
            return family
    wrong = f"the target {target!r} is unknown" if target else "no target is given"
    listed = "".join(f"\n  {each.name}: {', '.join(each.targets)}" for each in FAMILIES)
    raise InvalidInput(f"{wrong}; it must be one of:{listed}")


def _refuse_other_settings(family: Family, settings: Mapping[Family, object]) -> None:
    for name in (name for each in settings.values() for name in _given(each)):
        takers = [each.name for each in FAMILIES if hasattr(settings[each], name)]
        if family.name not in takers:
            raise InvalidInput(f"{name} is for {' and '.join(takers)} targets, not {family.name}")


def _check_files(request: CompileRequest[object], family: Family) -> None:
    if request.path.suffix.lower() != family.suffix:
        raise InvalidInput(
            f"a model for {family.name} is known by its suffix, so {request.path} must end in "
            + family.suffix
        )
    if len(request.sources) > 1 and not backend_for(request.path).holds_several_models:
        raise InvalidInput(
            f"a {family.suffix} file holds one model; compile for {family.name} one by one"
        )
    if len(request.sources) > 1 and (request.shapes or request.preprocess is not None):
        raise InvalidInput(
            "shapes and preprocess are for one model; store them in each with `edgert optimize "
            "--target generic` first"
        )
    if len(request.sources) > 1 and (is_given(request.head) or request.self_test):
        raise InvalidInput(
            "head, labels and self_test are for one model; `edgert attach` them to each first"
        )
