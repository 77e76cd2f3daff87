"""`edgert export`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from edgert._extras import require
from edgert.cli import checks, options


@click.command()
@click.argument("name", metavar="MODEL")
@checks.output
@click.option("--checkpoint", type=options.PATH, help="Weights to load: PyTorch or safetensors.")
@click.option(
    "--weights", metavar="KEY", help="Which set, of a checkpoint with plain and EMA ones."
)
@click.option("--num-classes", type=click.IntRange(1), help="Replace the head before they load.")
@click.option("--random-weights", is_flag=True, help="Do not download pretrained weights.")
@checks.shapes("The shape of a float input; repeat it for several. [default: the recipe's]")
@checks.preprocess("The recipe to store. [default: the one published with pretrained weights]")
@checks.to_carry
@click.option("--opset", type=int, default=18, help="The opset to write.")
@click.option("--ir-version", type=int, help="[default: the lowest that holds the opset]")
@click.option("--output-name", "output_names", multiple=True, help="A name for each output.")
@click.option("--dynamic-batch", is_flag=True, help="Leave the batch size free.")
@click.option("--usage-page", is_flag=True, help="Write a Markdown page beside the model.")
@click.option("--tolerance", type=float, help=f"{checks.TOLERANCE_HELP} [default: 0.001]")
@options.overwrite
@options.as_json
def export(
    name: str, path: Path, output_names: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Export a PyTorch model to ONNX, and check it against PyTorch.

    MODEL is module:factory, file.py:factory, torchvision:NAME, timm:NAME or hf:OWNER/NAME.
    """
    if settings["checkpoint"] and settings["random_weights"]:
        raise click.UsageError("give --checkpoint or --random-weights, not both")
    export_named = require("edgert.toolkit.exporting.named", "torch").export_named
    with contextlib.redirect_stdout(sys.stderr):  # What the user's code prints is not the report.
        report = export_named(name, path, output_names=output_names or None, **settings)
    checks.show(report, as_json=as_json)
