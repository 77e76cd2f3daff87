"""`edgert demo` and `edgert models fetch`."""

from pathlib import Path

import click

import edgert
from edgert.cli import options, output
from edgert.cli.dms import dms, events_flag, report_flag, video_flag
from edgert.dms import _assets


@click.command()
@video_flag
@report_flag
@events_flag
@click.option("--jsonl", type=options.PATH, help="Write a JSON line for each frame; - is stdout.")
@options.as_json
@click.pass_context
def demo(context: click.Context, /, as_json: bool, **files: Path | None) -> None:
    """Run the driver monitor on a sample clip, downloading what it needs."""
    folder = edgert.dms.default_models_dir()
    if not _assets.has_models(folder):
        click.echo(f"Fetching the face models (a 36 MB download) into {folder}", err=True)
        edgert.dms.fetch_models(folder)
    clip = _assets.fetch_demo_clip(folder)
    click.echo(f"Following the face in {clip}", err=True)
    flags = [f"--{name}={path}" for name, path in files.items() if path] + ["--json"] * as_json
    with dms.make_context("dms", [*flags, "--", str(clip)], context.parent) as inner:
        dms.invoke(inner)
    for name, what in (("video", "annotated video"), ("report", "report")):
        if files[name]:
            click.echo(f"The {what} is {files[name]}", err=True)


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
@options.as_json
def fetch(folder: Path | None, source: Path | None, as_json: bool) -> None:
    """Convert MediaPipe's face models to ONNX, into FOLDER or your cache."""
    if source is None:
        click.echo("Downloading the mediapipe wheel (36 MB) from your package index", err=True)
    paths = [str(path) for path in edgert.dms.fetch_models(folder, source=source)]
    if as_json:
        output.print_json({"models": paths})
    else:
        click.echo("\n".join(paths))
