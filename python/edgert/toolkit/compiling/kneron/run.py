"""Compiling one or more models into a NEF, with Kneron's toolchain."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgert._core import model_damage
from edgert._errors import InvalidInput, ModelError
from edgert._files.outputs import check_outputs
from edgert._files.whole import copy_draft, npy_bytes, write_draft, written_whole
from edgert.toolkit.compiling.kneron.family import KneronRequest
from edgert.toolkit.compiling.kneron.fitting import fit_to_chip
from edgert.toolkit.compiling.kneron.toolchain import Toolchain
from edgert.toolkit.compiling.report import CompiledModel, CompileReport
from edgert.toolkit.compiling.sources import SourceModel, check_option_names
from edgert.toolkit.compiling.tails import Cut
from edgert.toolkit.data.datasets import Dataset, Feeder, progress
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import random_inputs
from edgert.toolkit.graph.sidecars import COMPANION, write_sidecar
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.measuring.reports import carried

if TYPE_CHECKING:
    from edgert._stubs.manifest import _StoredModel

_OPSETS = range(8, 19)
_FIRST_USER_ID = 32768
_MOST_MODELS = 16
_OPTIMIZE = {"duplicate_shared_weights": 1, "skip_check": False, "skip_fuse_qkv": True}
_KEPT = ("optimized.onnx", "evaluation.txt", "evaluation.html", "bie")
_MOST_DATA_BYTES = 8 << 30  # The toolchain holds all of a model's data in memory.
_OPERATOR_ADVICE = (
    "Cut the graph with `edgert optimize --to TENSOR` and run the rest yourself, or leave an "
    "operator to the toolchain with --allow-operator"
)


@dataclass(frozen=True)
class _Part:
    """One model of the NEF."""

    source: SourceModel
    id: int
    version: str
    data: Dataset | None
    feeder: Feeder
    cut: Cut | None

    @property
    def on_chip(self) -> SourceModel:
        return replace(self.source, model=self.cut.front) if self.cut else self.source

    def sidecar_entry(self, described: CompiledModel) -> "_StoredModel":
        """A sidecar lists the chip's own outputs."""
        if self.cut is None:
            return described.sidecar_entry(self.source.manifest)
        manifest = self.source.manifest.updated(self.cut.stored())
        return replace(described, outputs=self.on_chip.outputs).sidecar_entry(manifest)

    def identity(self, platform: str) -> dict[str, Any]:
        return {"id": self.id, "version": self.version, "platform": platform}


def compile_kneron(request: KneronRequest) -> CompileReport:
    settings = request.settings
    steps = _keywords_by_step(request)
    if settings.toolchain is not None and settings.image is not None:
        raise InvalidInput("give the toolchain's Python or its image, not both")
    if settings.image is not None and not re.fullmatch(r"\w[\w./:@-]*", settings.image):
        raise InvalidInput(f"{settings.image!r} is not the name of a container image")
    parts = list(_parts(request))
    models = [_described(part) for part in parts]
    platform = request.target.removeprefix("kl")
    report = CompileReport(
        path=str(request.path),
        target=request.target,
        models=models,
        plan=[
            f"kneronnxopt.optimize({_keywords(_OPTIMIZE)})",
            *(
                f"ktc.ModelConfig({_keywords(each.identity(platform) | steps['config'])})"
                for each in parts
            ),
            *(f"{step}({_keywords(steps[step])})" for step in ("evaluate", "analysis")),
            "ktc.compile()",
        ],
        activation_bits=settings.activation_bits or 8,
        notes=[note for part in parts for note in part.source.notes],
    )
    target = request.path.resolve()
    kept = [(_kept(target, part, ending), COMPANION) for part in parts for ending in _KEPT]
    check_outputs(kept, request.sources, overwrite=False)
    if request.dry_run:
        return report

    toolchain = Toolchain.find(settings.toolchain, settings.image)
    with written_whole(request.path) as draft, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        entries = [_hand_over(part, folder) for part in parts]
        renamed = toolchain.run(folder, {"platform": platform, "models": entries, **steps})
        if why := model_damage(folder / "models.nef"):
            raise ModelError(f"Kneron's toolchain wrote a damaged model: {why}")
        copy_draft(folder / "models.nef", draft)
        for part, names in zip(parts, renamed, strict=True):
            _keep_products(part, names, folder, draft)
        write_sidecar(draft, list(map(_Part.sidecar_entry, parts, models)))
        return replace(
            report,
            files=request.files_beside(draft),
            bytes=draft.stat().st_size,
            calibration_batches=sum(entry["batches"] for entry in entries),
            skipped=[reason for part in parts if part.data for reason in part.data.skipped],
        )


def _keywords_by_step(request: KneronRequest) -> dict[str, dict[str, Any]]:
    """Only what was asked for, because older toolchains lack some keywords."""
    check_option_names(request.options, ("input_mapping", "output_dir"))
    analysis = dict(request.options)
    config = {key: analysis.pop(key) for key in ("input_fmt",) if key in analysis}
    if config and request.target != "kl730":
        raise InvalidInput("only the KL730 has a choice of input_fmt")
    if request.settings.activation_bits == 16:
        if request.target == "kl520":
            raise InvalidInput("the KL520 has no 16-bit activations")
        analysis.setdefault("datapath_bitwidth_mode", "int16")
    percentage = analysis.get("percentage")
    if isinstance(percentage, (int, float)) and percentage > 0.999999:
        analysis.setdefault("percentage_16b", percentage)  # It may not be the lower of the two.
    # Or the evaluation would be that of an 8-bit model. Only analysis knows the mode "mixbw".
    widths = {k: v for k, v in analysis.items() if k.endswith("_bitwidth_mode") and v != "mixbw"}
    return {"optimize": _OPTIMIZE, "config": config, "evaluate": widths, "analysis": analysis}


def _parts(request: KneronRequest) -> Iterator[_Part]:
    settings = request.settings
    count = len(request.sources)
    if count > _MOST_MODELS:
        raise InvalidInput(f"a NEF holds at most {_MOST_MODELS} models, not {count}")
    defaults = list(range(_FIRST_USER_ID, _FIRST_USER_ID + count))
    ids = _for_each(defaults if settings.model_id is None else settings.model_id, count, "model id")
    if not all(type(n) is int and 0 < n < 2**31 for n in ids) or len(set(ids)) < count:
        raise InvalidInput(f"the model ids are {ids}, but each needs its own, from 1 to 2^31 - 1")
    version = "0001" if settings.model_version is None else settings.model_version
    versions = _for_each(version, count, "model version")
    if not all(isinstance(v, str) and re.fullmatch("[0-9a-fA-F]{4}", v) for v in versions):
        raise InvalidInput(f"the model version is {version!r}, but four hex digits are needed")
    calibration = settings.calibration
    if calibration is None and not request.dry_run:
        raise InvalidInput("a NEF needs calibration data: a folder of images, a video or arrays")
    if count > 1 and not isinstance(calibration, (str, os.PathLike, list, tuple, type(None))):
        raise InvalidInput("for several models, calibration is one path, or a list with one each")
    data = [calibration] if count == 1 else _for_each(calibration, count, "calibration set")

    for path, number, version, given in zip(request.sources, ids, versions, data, strict=True):
        source = SourceModel.load(path, request.shapes)
        _check(source, request)
        source.settle_recipes(request.preprocess)
        source.settle_head(request.head, request.self_test)
        cut, lacking = fit_to_chip(source, request.target, settings.allow_operators)
        source.refuse(request.target, lacking, _OPERATOR_ADVICE)
        if number < _FIRST_USER_ID:
            source.notes.append(
                f"Kneron reserves model ids below {_FIRST_USER_ID}, though {number} will compile"
            )
        feeder = Feeder.for_recipes(source.open_inputs(), source.manifest.recipes)
        dataset = None if given is None else Dataset(given, settings.max_batches)
        if dataset is not None:
            feeder.feed(dataset.first)  # So that a dry run finds data that does not fit.
        yield _Part(source, number, version, dataset, feeder, cut)


def _for_each(given: Any, count: int, what: str) -> list[Any]:
    values = list(given) if isinstance(given, (list, tuple)) else [given]
    if len(values) not in (1, count):
        raise InvalidInput(f"give one {what} for each of the {count} model(s), not {len(values)}")
    return values * (count // len(values))


def _check(source: SourceModel, request: KneronRequest) -> None:
    source.widen()
    problems = [*source.fit_versions(_OPSETS), *source.free_dimensions(), *source.quantized_nodes()]
    problems += [
        f"input {name!r} is {dtype}, but the toolchain takes only float32"
        for name, dtype in source.dtypes.items()
        if dtype != "float32"
    ]
    if onnx_files.weight_bytes(source.model) >= onnx_files.ONE_FILE_BYTES:
        problems.append("its weights reach 2 GB, but the toolchain reads only one file")
    source.refuse(request.target, problems)


def _described(part: _Part) -> CompiledModel:
    """A chip reports its own 4-D shapes, so the true ones must be known in full."""
    source, outputs = part.source, part.source.outputs
    if not outputs or any(-1 in shape for shape in outputs.values()):
        session = open_session(source.model)
        results = session.run(random_inputs(session, {}, {}))
        outputs = {name: array.shape for name, array in results.items()}
    return CompiledModel(
        source=str(source.path),
        id=part.id,
        inputs=source.inputs,
        outputs=outputs,
        **carried(source.manifest),
    )


def _hand_over(part: _Part, folder: Path) -> dict[str, Any]:
    """Writes the model and its tensors where kneron_job.py looks, and returns its entry."""
    onnx_files.write(part.on_chip.model, folder / f"{part.id}.onnx")
    inputs = list(part.source.inputs)
    count = size = 0
    for tensors in progress(part.feeder.batches(part.data or ()), "preparing the data"):
        size += sum(array.nbytes for array in tensors.values())
        if size > _MOST_DATA_BYTES:
            raise InvalidInput(
                f"the calibration data is past the limit of {_MOST_DATA_BYTES >> 30} GiB; "
                f"give --max-batches {count} or less"
            )
        for index, name in enumerate(inputs):
            content = npy_bytes(np.ascontiguousarray(tensors[name]))
            write_draft(folder / f"{part.id}-{index}-{count}.npy", content)
        count += 1
    return {"id": part.id, "version": part.version, "inputs": inputs, "batches": count}


def _keep_products(part: _Part, inputs: list[str], folder: Path, draft: Path) -> None:
    for ending in _KEPT:
        if (made := folder / f"{part.id}.{ending}").exists():
            copy_draft(made, _kept(draft, part, ending))
    # With its manifest, the optimised model can be run and compared like any other.
    optimized = onnx_files.load(_kept(draft, part, _KEPT[0]))
    names = dict(zip(part.source.inputs, inputs, strict=True))
    onnx_files.set_manifest(optimized, part.on_chip.manifest.with_inputs(names))
    onnx_files.write(optimized, _kept(draft, part, _KEPT[0]))


def _kept(nef: Path, part: _Part, ending: str) -> Path:
    return nef.with_name(f"{nef.stem}.{part.id}.{ending}")


def _keywords(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in settings.items())
