"""`edgert demo`."""

from pathlib import Path

import click

import edgert
from edgert.cli import frames, options
from edgert.cli.dms import dms, events_flag, report_flag, video_flag
from edgert.dms import _assets


@click.command()
@video_flag
@report_flag
@events_flag
@frames.jsonl_flag
@options.overwrite
@options.as_json
@click.pass_context
def demo(context: click.Context, /, as_json: bool, overwrite: bool, **files: Path | None) -> None:
    """Run the driver monitor on a sample clip, downloading what it needs."""
    folder = edgert.dms.default_models_dir()
    if not _assets.has_models(folder):
        click.echo(f"Fetching the face models (a 36 MB download) into {folder}", err=True)
        edgert.dms.fetch_models(folder)
    clip = _assets.fetch_demo_clip(folder)
    click.echo(f"Following the face in {clip}", err=True)
    flags = [f"--{name}={path}" for name, path in files.items() if path]
    flags += ["--json"] * as_json + ["--overwrite"] * overwrite
    with dms.make_context("dms", [*flags, "--", str(clip)], context.parent) as inner:
        dms.invoke(inner)
    for name, what in (("video", "annotated video"), ("report", "report")):
        if files[name]:
            click.echo(f"The {what} is {files[name]}", err=True)
