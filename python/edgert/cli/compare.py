"""`edgert compare`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert.cli import checks, options
from edgert.toolkit.shapes import parse_shapes


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("candidate", type=options.PATH)
@click.option("--data", type=options.PATH, help="Images, a video, or a .npy or .npz file.")
@click.option("--reference-device", help="Where to run REFERENCE. [default: by its format]")
@click.option("--device", help="Where to run CANDIDATE. [default: by its format]")
@checks.max_batches
@checks.min_agreement
@checks.min_sqnr
@click.option("--max-error", type=float, help="The largest difference allowed in any value.")
@checks.preprocess("The recipe of a model that carries none.")
@checks.shapes("The shape of the random input that stands in when there is no data.")
@options.as_json
def compare(
    reference: Path,
    candidate: Path,
    reference_device: str | None,
    device: str | None,
    shapes: tuple[str, ...],
    as_json: bool,
    **settings: Any,
) -> None:
    """Run two models on the same data. Exits 1 if an output collapses or misses a limit."""
    first = edgert.Session(reference, device=reference_device)
    second = edgert.Session(candidate, device=device)
    report = edgert.compare(first, second, shapes=parse_shapes(shapes, first.inputs), **settings)
    checks.show(report, as_json)
    if not report.passed:
        raise click.ClickException("; ".join(report.failures))
