"""`edgert compile`."""

import json
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._extras import require
from edgert.cli import checks, options
from edgert.toolkit.graph.shapes import Shapes, parse_shapes

_SHAPES = "[NAME=]1,3,224,224[;...]"


def _bounds(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(","))
    return low, high


@click.command()
@click.argument("sources", metavar="MODEL...", type=options.PATH, nargs=-1, required=True)
@click.option(
    "-o", "--output", "path", type=options.PATH, required=True, help="The .om, .nef or .onnx file."
)
@click.option("--target", metavar="NAME", help="The chip, such as ascend310p3, kl630 or qcs8255.")
@click.option(
    "--calibration",
    type=options.PATH,
    multiple=True,
    help="Images, a video, or a .npy or .npz file: one for all models, or one for each.",
)
@checks.max_batches
@click.option(
    "--activation-bits",
    type=click.Choice([8, 16]),
    help="[default: 8; on Hexagon, 16 if an output collapses at 8]",
)
@checks.shapes("Fix an input's free dimensions.")
@checks.preprocess("A recipe to use and store, in place of the model's own.")
@options.pairs("--option", "texts", "KEY=VALUE", "For the vendor's compiler.")
@click.option("--toolchain", metavar="PROGRAM", help="atc, or the Python of Kneron's toolchain.")
@click.option("--dry-run", is_flag=True, help="Check what needs no SDK, print the plan and stop.")
@click.option("--gear", "gears", multiple=True, metavar=_SHAPES, help="Ascend: one of the shapes.")
@click.option("--shape-range", nargs=2, metavar="LEAST GREATEST", help="Ascend: any shape between.")
@click.option("--precision", metavar="MODE", help="Ascend: atc's mode. [default: force_fp16]")
@click.option("--aipp", is_flag=True, help="Ascend: normalise on the chip.")
@click.option("--image", metavar="NAME", help="Kneron: the toolchain's container image.")
@click.option("--model-id", type=int, multiple=True, help="Kneron: one each. [default: from 32768]")
@click.option("--model-version", multiple=True, metavar="HEX", help="Kneron. [default: 0001]")
@click.option(
    "--allow-operator",
    "allow_operators",
    multiple=True,
    metavar="TYPE",
    help="Ascend, Kneron: leave this operator for the compiler to judge.",
)
@click.option("--soc-model", type=int, help="Hexagon: with --htp-arch, in place of --target.")
@click.option("--htp-arch", type=int, help="Hexagon: such as 73.")
@click.option(
    "--validation", type=options.PATH, help="Hexagon: data to measure on. [default: held out]"
)
@click.option(
    "--method",
    type=click.Choice(["minmax", "percentile", "entropy"]),
    help="Hexagon: how ranges are found. [default: minmax]",
)
@click.option("--percentile", type=float, help="For --method percentile. [default: 99.999]")
@options.pairs(
    "--clamp",
    "clamps",
    "OUTPUT=LOW,HIGH",
    "Hexagon: spend an output's steps on this range alone.",
    _bounds,
)
@checks.min_agreement
@checks.min_sqnr
@click.option("--hub", is_flag=True, help="Hexagon: upload the model and data to Qualcomm AI Hub.")
@options.as_json
def compile(
    sources: tuple[Path, ...],
    path: Path,
    calibration: tuple[Path, ...],
    shapes: tuple[str, ...],
    texts: dict[str, str],
    clamps: dict[str, tuple[float, float]],
    gears: tuple[str, ...],
    shape_range: tuple[str, str] | None,
    model_id: tuple[int, ...],
    model_version: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Compile an ONNX model for an Ascend, Kneron or Hexagon NPU."""
    if len(calibration) not in (0, 1, len(sources)):
        raise click.UsageError("give --calibration once, or once for each model")
    inputs = []
    if shapes or gears or shape_range:
        model = require("edgert.toolkit.graph.onnx_files", "toolkit").load(
            sources[0], weights=False
        )
        inputs = require("edgert.toolkit.graph.graphs", "toolkit").real_inputs(model.graph)

    def each_of(texts: tuple[str, ...]) -> list[Shapes]:
        return [parse_shapes(text.split(";"), inputs) for text in texts]

    is_kneron = path.suffix.lower() == ".nef"
    report = edgert.compile(
        sources,
        path,
        calibration=calibration[0] if len(calibration) == 1 else calibration or None,
        shapes=parse_shapes(shapes, inputs),
        options={key: _typed(text) if is_kneron else text for key, text in texts.items()},
        clamp=clamps or None,
        gears=each_of(gears),
        shape_range=each_of(shape_range or ()),
        model_id=model_id or None,
        model_version=model_version or None,
        **settings,
    )
    checks.show(report, as_json)


def _typed(text: str) -> object:
    """Kneron's keywords have types, so a number or a truth value is passed as one."""
    try:
        value = json.loads(text.lower())
    except ValueError:
        return text
    return value if isinstance(value, (int, float)) else text
