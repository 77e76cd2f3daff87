"""`edgert estimate`."""

from pathlib import Path

import click

import edgert
from edgert.cli import checks, options
from edgert.toolkit.graph.shapes import parse_shapes


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.option("--target", metavar="CHIP", help="qcs8255, qcs8295 or qcs8775. [default: all]")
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
    """Estimate an ONNX model's speed on Qualcomm chips from its operation counts."""
    given = parse_shapes(shapes, edgert.Session(model_path).inputs) if shapes else None
    report = edgert.estimate(model_path, target=target, utilization=utilization, shapes=given)
    checks.show(report, as_json)
