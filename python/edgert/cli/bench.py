"""`edgert bench`."""

from pathlib import Path
from typing import Any

import click

from edgert._core import _bench_text
from edgert.cli import checks, options, output, session_options
from edgert.toolkit.measuring.benchmarking import benchmark


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("source", required=False)
@click.option("--warmup", type=click.IntRange(0), default=10, help="Runs before timing starts.")
@click.option("--runs", type=click.IntRange(1), default=100, help="Timed runs, or frames at most.")
@click.option("--race", is_flag=True, help="Also time edgert's engine and ONNX Runtime in turns.")
@checks.shapes("The shape of an input that has free dimensions. [default: a batch of 1]")
@options.recipe
@session_options.session
@options.as_json
def bench(model_path: Path, source: str | None, as_json: bool, **settings: Any) -> None:
    """Time a model on random inputs or, with a SOURCE, each stage on real frames."""
    if source is not None and settings["shapes"]:
        raise click.UsageError("with a SOURCE the recipe sets the shape; use --preprocess")
    if source is None and settings["on_device"]:
        raise click.UsageError("--on-device is about frames, so it needs a SOURCE")
    if source is not None and settings["race"]:
        raise click.UsageError("--race times the model alone, so it takes no SOURCE")
    figures = benchmark(model_path, source, progress=output.progress, **settings)
    if as_json:
        output.print_json(figures)
    else:
        click.echo(_bench_text(figures))
