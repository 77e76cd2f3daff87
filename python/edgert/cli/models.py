"""`edgert models fetch`."""

from pathlib import Path

import click

import edgert
from edgert.cli import options, output


@click.group()
def models() -> None:
    """Manage the driver monitor's models."""


@models.command()
@click.argument("folder", type=options.PATH, required=False)
@click.option(
    "--from",
    "source",
    type=options.PATH,
    help="A mediapipe 0.10.21 wheel, or a folder with it or its models. [default: download it]",
)
@options.overwrite
@options.as_json
def fetch(folder: Path | None, source: Path | None, overwrite: bool, as_json: bool) -> None:
    """Convert MediaPipe's face models to ONNX, into FOLDER or your cache."""
    if source is None:
        click.echo("Downloading the mediapipe wheel (36 MB) from your package index", err=True)
    paths = list(map(str, edgert.dms.fetch_models(folder, source=source, overwrite=overwrite)))
    if as_json:
        output.print_json({"models": paths})
    else:
        click.echo("\n".join(paths))
