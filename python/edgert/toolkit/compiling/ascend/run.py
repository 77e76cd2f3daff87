"""Compiling for Huawei Ascend, with the `atc` program of the CANN toolkit."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import onnx

from edgert._core import Manifest, Model, model_damage
from edgert._errors import DeviceUnavailable, InvalidInput, ModelError
from edgert._files import PathLike
from edgert._files.whole import copy_draft, write_draft, written_whole
from edgert.toolkit.compiling import programs
from edgert.toolkit.compiling.ascend import aipp
from edgert.toolkit.compiling.ascend.family import PRECISION_FLAGS, SOC_VERSIONS, AscendRequest
from edgert.toolkit.compiling.ascend.gears import Variation, vary
from edgert.toolkit.compiling.report import CompiledModel, CompileReport
from edgert.toolkit.compiling.sources import SourceModel, check_option_names, describe
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import Shapes
from edgert.toolkit.graph.sidecars import write_sidecar
from edgert.toolkit.measuring.reports import carried
from edgert.toolkit.quantizing.choices import check_choice

_FLOAT32_MODES = ("must_keep_origin_dtype", "force_fp32", "origin")
# Set by hand, these would make the sidecar untrue.
_OWN_FLAGS = {
    "model", "framework", "output", "mode", "soc_version", "input_format", "input_shape",
    "input_shape_range", "dynamic_batch_size", "dynamic_image_size", "dynamic_dims", "out_nodes",
    "insert_op_conf", *PRECISION_FLAGS.values(),
}  # fmt: skip
# These name a file or a folder.
_PATH_FLAGS = {
    "fusion_switch_file", "op_precision_mode", "modify_mixlist", "keep_dtype", "customize_dtypes",
    "compress_weight_conf", "compression_optimize_conf", "op_name_map", "op_bank_path",
    "mdl_bank_path", "op_debug_config", "debug_dir", "op_compiler_cache_dir", "check_report",
}  # fmt: skip
_OPSETS = range(11, 16)  # Every release of CANN reads these.
_NEWER_OPSETS = range(11, 19)
_HOW_TO_GET = (
    "It comes with Huawei's CANN toolkit (hiascend.com), and needs no device. Install that and "
    "source its set_env.sh, or give the program as --toolchain"
)


def compile_ascend(request: AscendRequest) -> CompileReport:
    settings = request.settings
    source = SourceModel.load(request.sources[0], request.shapes)
    variation = vary(source, settings.gears, settings.shape_range)
    source.refuse(request.target, _problems(source, variation, request))
    source.settle_recipes(request.preprocess)
    source.settle_head(request.head, request.self_test)
    inputs, manifest, config = _split_recipes(source, variation, use_aipp=settings.aipp)
    model = CompiledModel(
        source=str(source.path),
        inputs=inputs,
        outputs=source.outputs,
        **carried(manifest),
    )
    flags = _flags(source, variation, request)
    arguments = [f"--{key}={value}" for key, value in flags.items()]
    plan = [shlex.join(["atc", *arguments])]
    if config:
        plan.append(f"aipp.cfg: {' '.join(config.split())}")
    report = CompileReport(
        path=str(request.path), target=request.target, models=[model], plan=plan, notes=source.notes
    )
    if request.dry_run:
        return report

    atc = _find_atc(settings.toolchain)
    with written_whole(request.path) as draft, tempfile.TemporaryDirectory() as scratch:
        # atc litters its working folder and refuses many characters in paths, so names are ours.
        folder = Path(scratch)
        onnx_files.write(source.model, folder / "source.onnx")
        write_draft(folder / "aipp.cfg", config)
        status, said = programs.run("atc", [atc, *arguments], folder)
        made = [*folder.glob("compiled.om"), *folder.glob("compiled_*.om")]
        if status != 0 or not made:
            how = programs.ending(status) if status else "it wrote no model"
            raise ModelError(f"atc failed on {source.path} ({how}):{said}")
        if why := model_damage(made[0]):
            raise ModelError(f"atc wrote a damaged model: {why}{said}")
        if any(folder.glob("weight*/*")):
            raise ModelError("atc left the weights outside the .om file, where edgert loads none")
        if host := made[0].stem.partition("_")[2]:
            source.notes.append(
                f"the model holds host code for {host}; for another board, give "
                "--option host_env_os=linux --option host_env_cpu=aarch64 (or x86_64)"
            )
        copy_draft(made[0], draft)
        write_sidecar(draft, [model.sidecar_entry(manifest)])
        return replace(report, files=request.files_beside(draft), bytes=draft.stat().st_size)


def _problems(source: SourceModel, variation: Variation, request: AscendRequest) -> Iterator[str]:
    if unconverted := list(source.fit_versions(_OPSETS)):
        yield from source.fit_versions(_NEWER_OPSETS)
        source.notes.append(f"it needs a CANN newer than 8.0, for which {unconverted[0]}")
    if variation.kind == "static":
        yield from source.free_dimensions(", or list shapes with --gear")
    yield from source.quantized_nodes()
    for name in source.inputs:
        if ";" in name or name != name.strip():
            yield f"atc cannot be told of an input named {name!r}"
    for node in source.nodes():
        standard = node.domain in ("", "ai.onnx") and onnx.defs.has(node.op_type)
        from_amct = node.op_type.startswith("Ascend")
        if not (standard or from_amct or node.op_type in request.settings.allow_operators):
            yield (
                f"{describe(node)} is not standard ONNX; if your CANN has it, "
                f"give --allow-operator {node.op_type}"
            )
    if variation.kind == "range" and request.target.startswith("ascend310b"):
        yield "the 310B has no shape ranges; list shapes with --gear"
    if any(node.op_type == "AscendQuant" for node in source.nodes()):
        if variation.kind.startswith("dynamic"):
            yield "a model that AMCT has quantized cannot have gears"
        if (precision := request.settings.precision) in _FLOAT32_MODES:
            yield f"a model that AMCT has quantized cannot have precision {precision}"


def _split_recipes(
    source: SourceModel, variation: Variation, *, use_aipp: bool
) -> tuple[Shapes, Manifest, str]:
    """The inputs and the manifest as the host will meet them, and the text that configures AIPP."""
    inputs, manifest, config = source.inputs, source.manifest, ""
    if use_aipp and not manifest.recipes:
        raise InvalidInput("AIPP is derived from the recipe, so give one with --preprocess")
    if use_aipp and variation.kind in ("dynamic_dims", "range"):
        raise InvalidInput("AIPP needs fixed shapes, or gears of only the batch or the image size")
    session = source.open_inputs()
    for name, stored in manifest.recipes.items():
        recipe = Model(session, preprocess=stored, input=name).preprocess
        if not variation.allows(name, recipe.shape[1:]):
            raise InvalidInput(
                f"the recipe gives {recipe.width}x{recipe.height}, which is none of the shapes "
                f"that input {name!r} is compiled for"
            )
        if use_aipp:
            batch, channels, height, width = inputs[name]
            block, left = aipp.split(recipe, list(inputs).index(name), sized=width != -1)
            config += block
            inputs[name] = (batch, height, width, channels)
            manifest = manifest.updated(Manifest(recipes={name: left}))
    return inputs, manifest, config


def _flags(
    source: SourceModel, variation: Variation, request: AscendRequest
) -> Mapping[str, object]:
    settings = request.settings
    check_option_names(request.options, _OWN_FLAGS)
    if request.option_texts().get("external_weight", "0") not in ("0", "false"):
        raise InvalidInput(
            "external_weight leaves the weights in files of their own, but edgert keeps and loads "
            "one .om file; leave it out"
        )
    flags: dict[str, object] = {
        "model": "source.onnx",
        "framework": 5,
        "output": "compiled",
        "soc_version": SOC_VERSIONS[request.target],
        **variation.flags(source.inputs),
        "log": "error",
    }
    if settings.precision is not None:
        check_choice("precision", settings.precision, tuple(PRECISION_FLAGS))
        flags[PRECISION_FLAGS[settings.precision]] = settings.precision
    if settings.aipp:
        flags["insert_op_conf"] = "aipp.cfg"
    for key, text in request.option_texts().items():
        is_path = key in _PATH_FLAGS or isinstance(request.options[key], os.PathLike)
        # atc runs in a folder of its own, where the user's relative paths lead nowhere.
        anchored = text and (is_path or text.startswith(("./", "../")))
        flags[key] = Path(text).absolute() if anchored else text
    return flags


def _find_atc(given: PathLike | None) -> str:
    """Off the PATH it lacks the rest of its environment too, so install folders are not tried."""
    found = shutil.which("atc" if given is None else os.fspath(given))
    if found is None:
        missing = "atc is not on the PATH" if given is None else f"{given} is not a program"
        raise DeviceUnavailable(f"cannot compile for Ascend: {missing}. {_HOW_TO_GET}")
    return str(Path(found).absolute())
