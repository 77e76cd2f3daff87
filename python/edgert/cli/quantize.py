"""`edgert quantize`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert.cli import checks, options
from edgert.toolkit.quantizing.choices import METHODS, MODES, PRECISIONS


@click.command()
@checks.source
@checks.output
@click.option("--calibration", type=options.PATH, help="Images, a video, or a .npy or .npz file.")
@click.option(
    "--validation", type=options.PATH, help="Data to measure on. [default: a fifth held out]"
)
@click.option("--precision", type=click.Choice(PRECISIONS), default="int8")
@click.option(
    "--mode",
    type=click.Choice(MODES),
    default="auto",
    help="auto is static, but dynamic for a transformer's products.",
)
@click.option("--method", type=click.Choice(METHODS), default="minmax")
@click.option("--percentile", type=float, default=99.999, help="For --method percentile.")
@checks.max_batches
@click.option("--keep-float", multiple=True, metavar="NODE", help="A layer to leave in float32.")
@checks.min_kept
@checks.min_agreement
@checks.min_sqnr
@checks.truth()
@click.option(
    "--max-drop", type=float, help="How far a metric of --truth may fall, 0 to 1. [default: 0.01]"
)
@checks.preprocess("A recipe to use and store, in place of the model's own.")
@checks.head_and_labels
@checks.shapes("The shape of the random input that stands in when there is no data.")
@options.overwrite
@options.as_json
def quantize(
    source: Path, path: Path, shapes: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Quantize an ONNX model, and repair it until it gives the float one's answers."""
    report = edgert.quantize(source, path, shapes=checks.shapes_of(source, shapes), **settings)
    checks.show(report, as_json=as_json)
