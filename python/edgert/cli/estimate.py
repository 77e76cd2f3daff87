"""`edgert estimate`."""

from pathlib import Path

import click

import edgert
from edgert.cli import checks, options
from edgert.toolkit.measuring.chips import CHIPS


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.option(
    "--target",
    metavar="CHIP",
    help=f"One of {', '.join(chip.name for chip in CHIPS)}. [default: all]",
)
@click.option(
    "--utilization",
    "--utilisation",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.4,
    help="The share of the chip's nominal rate that a model reaches.",
)
@checks.shapes("The shape of an input that has free dimensions. [default: a batch of 1]")
@options.as_json
def estimate(
    model_path: Path, target: str | None, utilization: float, shapes: tuple[str, ...], as_json: bool
) -> None:
    """Estimate an ONNX model's speed on NPUs from its operation counts."""
    given = checks.shapes_of(model_path, shapes)
    report = edgert.estimate(model_path, target=target, utilization=utilization, shapes=given)
    checks.show(report, as_json=as_json)
