"""`edgert optimize`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert.cli import checks, options


@click.command()
@checks.source
@checks.output
@click.option("--target", metavar="NAME", default="cpu", help="cpu, or generic for no rewrites.")
@checks.shapes("Fix an input's free dimensions.")
@click.option("--from", "inputs", multiple=True, metavar="TENSOR", help="Cut: start here.")
@click.option("--to", "outputs", multiple=True, metavar="TENSOR", help="Cut: end here.")
@checks.preprocess("A recipe to store, in place of the model's own.")
@click.option("--tolerance", type=float, default=1e-3, help=checks.TOLERANCE_HELP)
@options.overwrite
@options.as_json
def optimize(
    source: Path, path: Path, shapes: tuple[str, ...], as_json: bool, **settings: Any
) -> None:
    """Simplify an ONNX model, fix its shapes or cut it, and check its outputs."""
    report = edgert.optimize(source, path, shapes=checks.shapes_of(source, shapes), **settings)
    checks.show(report, as_json=as_json)
