"""`edgert export`, `attach`, `optimize` and `quantize`."""

import contextlib
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

import edgert
from edgert._extras import require
from edgert._files import refuse_overwriting
from edgert.cli import checks, options
from edgert.toolkit.graph.compiled_files import is_compiled
from edgert.toolkit.graph.shapes import Shapes, parse_shape, parse_shapes

_source = click.argument("source", metavar="MODEL", type=options.PATH)
_output = click.option(
    "-o", "--output", "path", type=options.PATH, required=True, help="The ONNX file to write."
)
_tolerance_help = "The largest error allowed, as a share of an output's peak."


def _shapes_of(model: Path, texts: tuple[str, ...]) -> Shapes:
    if not texts or is_compiled(model):
        return {}
    return parse_shapes(texts, edgert.Session(model).inputs)


@click.command()
@click.argument("name", metavar="MODEL")
@_output
@click.option("--checkpoint", type=options.PATH, help="Weights to load: PyTorch or safetensors.")
@click.option("--num-classes", type=click.IntRange(1), help="Replace the head before they load.")
@click.option("--random-weights", is_flag=True, help="Do not download pretrained weights.")
@checks.shapes("The shape of a float input; repeat it for several. [default: the recipe's]")
@checks.preprocess("The recipe to store. [default: the one published with pretrained weights]")
@click.option("--opset", type=int, default=18, help="The opset to write.")
@click.option("--ir-version", type=int, help="[default: the lowest that holds the opset]")
@click.option("--output-name", "output_names", multiple=True, help="A name for each output.")
@click.option("--dynamic-batch", is_flag=True, help="Leave the batch size free.")
@click.option("--usage-page", is_flag=True, help="Write a Markdown page beside the model.")
@click.option("--tolerance", type=float, help=f"{_tolerance_help} [default: 0.001]")
@options.as_json
def export(
    name: str,
    path: Path,
    checkpoint: Path | None,
    num_classes: int | None,
    random_weights: bool,
    shapes: tuple[str, ...],
    preprocess: str | None,
    output_names: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Export a PyTorch model to ONNX, and check it against PyTorch.

    MODEL is module:factory, file.py:factory, torchvision:NAME, timm:NAME or hf:OWNER/NAME.
    """
    if checkpoint and random_weights:
        raise click.UsageError("give --checkpoint or --random-weights, not both")
    refuse_overwriting([path], [checkpoint])
    require("edgert.toolkit.graph.onnx_files", "torch").refuse_compiled(name)
    recipe = None if preprocess is None else edgert.Preprocess.parse(preprocess)
    named = [text.rpartition("=") for text in shapes]
    sizes = [parse_shape(sides) for _, _, sides in named]
    if any(np.prod(size, dtype=float) > 2**30 for size in sizes):
        raise edgert.InvalidInput("a shape is past the limit of 2^30 values")
    example = tuple(np.random.default_rng(0).standard_normal(size, np.float32) for size in sizes)
    zoo = require("edgert.toolkit.exporting.zoo", "torch")
    with contextlib.redirect_stdout(sys.stderr):  # What the user's code prints is not the report.
        loaded = zoo.load_model(
            name, checkpoint=checkpoint, num_classes=num_classes, random_weights=random_weights
        )
        if recipe is None and loaded.recipe is not None:
            if not sizes or sizes[0][1:] == loaded.recipe.shape[1:]:
                recipe = loaded.recipe
            else:
                loaded.notes.append(f"the published recipe is for another size: {loaded.recipe}")
        report = edgert.export(
            loaded.module,
            example or loaded.tokenizer,
            path,
            preprocess=recipe,
            input_names=[each for each, _, _ in named if each] or None,
            output_names=output_names or None,
            **settings,
        )
    if recipe is None and any(len(size) == 4 for size in sizes):
        loaded.notes.append("no recipe is stored; add one with --preprocess or `edgert attach`")
    checks.show(replace(report, notes=[*loaded.notes, *report.notes]), as_json)


@click.command()
@_source
@click.option(
    "-o", "--output", "path", type=options.PATH, help="The file to write; only ONNX needs one."
)
@checks.preprocess("The recipe to store.", required=True)
@click.option("--model-id", type=int, help="The model within a NEF that holds several.")
@click.option("--input", "input_name", metavar="NAME", help="The input that takes frames.")
@checks.shapes("The shape of another input that has free dimensions, for the check.")
@options.as_json
def attach(
    source: Path,
    path: Path | None,
    preprocess: str,
    model_id: int | None,
    input_name: str | None,
    shapes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Store a preprocessing recipe in an ONNX model, or beside a .om or .nef file."""
    if path is None and not is_compiled(source):
        raise click.UsageError("an ONNX model needs -o, the file to write")
    recipes = {input_name: preprocess} if input_name else preprocess
    fixed = _shapes_of(source, shapes)
    checks.show(
        edgert.attach(source, path, preprocess=recipes, shapes=fixed, model_id=model_id), as_json
    )


@click.command()
@_source
@_output
@click.option("--target", metavar="NAME", default="cpu", help="cpu, or generic for no rewrites.")
@checks.shapes("Fix an input's free dimensions.")
@click.option("--from", "inputs", multiple=True, metavar="TENSOR", help="Cut: start here.")
@click.option("--to", "outputs", multiple=True, metavar="TENSOR", help="Cut: end here.")
@checks.preprocess("A recipe to store, in place of the model's own.")
@click.option("--tolerance", type=float, default=1e-3, help=_tolerance_help)
@options.as_json
def optimize(
    source: Path, path: Path, shapes: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Simplify an ONNX model, fix its shapes or cut it, and check its outputs."""
    checks.show(
        edgert.optimize(source, path, shapes=_shapes_of(source, shapes), **settings), as_json
    )


@click.command()
@_source
@_output
@click.option("--calibration", type=options.PATH, help="Images, a video, or a .npy or .npz file.")
@click.option(
    "--validation", type=options.PATH, help="Data to measure on. [default: a fifth held out]"
)
@click.option("--precision", type=click.Choice(["int8", "fp16", "mixed"]), default="int8")
@click.option(
    "--mode",
    type=click.Choice(["auto", "static", "dynamic"]),
    default="auto",
    help="auto is static, but dynamic for a transformer's products.",
)
@click.option("--method", type=click.Choice(["minmax", "percentile", "entropy"]), default="minmax")
@click.option("--percentile", type=float, default=99.999, help="For --method percentile.")
@checks.max_batches
@click.option("--keep-float", multiple=True, metavar="NODE", help="A layer to leave in float32.")
@checks.min_agreement
@checks.min_sqnr
@checks.preprocess("A recipe to use and store, in place of the model's own.")
@checks.shapes("The shape of the random input that stands in when there is no data.")
@options.as_json
def quantize(
    source: Path, path: Path, shapes: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Quantize an ONNX model, and measure it against the float one."""
    refuse_overwriting([path], [settings["calibration"], settings["validation"]])
    checks.show(
        edgert.quantize(source, path, shapes=_shapes_of(source, shapes), **settings), as_json
    )
