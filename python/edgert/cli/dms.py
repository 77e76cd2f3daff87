"""`edgert dms`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edgert._files import STDOUT, refuse_overwriting
from edgert._native.thresholds import load_thresholds, to_toml
from edgert._sources.open import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from edgert.cli import fleet, frames, options, output, session_options
from edgert.cli.dms_drive import replay, watch
from edgert.cli.dms_fleet import Recordings, settings_of
from edgert.cli.dms_outputs import Outputs
from edgert.cli.frames import Feed
from edgert.dms import Monitor

_IMAGES_PER_SECOND = 30.0
# The rest need pictures.
_FLAGS_OF_REPLAY = {"log", "jsonl", "events", "report", "thresholds", "changes", "as_json"}

video_flag = click.option(
    "--video", type=options.PATH, help="Write an annotated copy (.mp4, .mov or .mkv)."
)
events_flag = click.option(
    "--events", type=options.PATH, help="Write a JSON line as each event ends; - is stdout."
)
report_flag = click.option(
    "--report", type=options.PATH, help="Write an HTML page with a timeline."
)


def _to_limit(text: str) -> float | None:
    return None if text.lower() == "none" else float(text)


def _to_box(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter(f"{text!r} must be four numbers of pixels: X1,Y1,X2,Y2") from None
    return [x1, y1, x2, y2]


@click.command()
@click.argument("source", required=False)
@options.bundled(
    "outputs",
    Outputs,
    events_flag,
    report_flag,
    video_flag,
    click.option("--landmarks", is_flag=True, help="Add the 468 face points to each JSON line."),
)
@click.option("--thresholds", type=options.PATH, help="A TOML file of thresholds.")
@options.pairs(
    "--set",
    "changes",
    "NAME=NUMBER",
    "One threshold, over the file's. --show-thresholds lists them.",
    _to_limit,
)
@click.option("--show-thresholds", is_flag=True, help="Print the thresholds as TOML, and stop.")
@click.option(
    "--replay", "log", type=options.PATH, help="Judge a --jsonl file again, in place of SOURCE."
)
@click.option(
    "--search-area",
    metavar="X1,Y1,X2,Y2",
    callback=_to_box,
    help="Where the driver's face is, in pixels. Small faces are found there.",
)
@click.option("--full", is_flag=True, help="Run every model on every frame.")
@click.option("--models", type=options.PATH, help="The folder of models. [default: your cache]")
@click.option("--eye-model", type=options.PATH, help="Your own open-or-closed classifier.")
@frames.options
@fleet.options
@session_options.session
@options.as_json
def dms(
    source: str | None,
    outputs: Outputs,
    thresholds: Path | None,
    changes: dict[str, float | None],
    show_thresholds: bool,
    log: Path | None,
    jsonl: Path | None,
    feed: Feed,
    batch: fleet.Batch | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Watch a driver for drowsiness and distraction, in a video, a camera or a folder of images."""
    limits = load_thresholds(thresholds, changes)
    if show_thresholds:
        click.echo(to_toml(limits))
        return
    if (source is None) == (log is None):
        raise click.UsageError("give either a SOURCE or --replay")
    files = [jsonl, outputs.events, outputs.report, outputs.video]
    if [jsonl, outputs.events].count(STDOUT) + as_json > 1:
        raise click.UsageError("only one of --json, --jsonl - and --events - can have stdout")
    if outputs.report == STDOUT:
        raise click.UsageError("--report needs the name of a file")
    inputs = [log or Path(source or ""), thresholds, keywords["eye_model"]]
    refuse_overwriting([*files, feed.trace], inputs)
    if source is None:
        _refuse_flags_of_video()
        replay(log or Path(), limits, jsonl, outputs, as_json)
        return
    if batch and any(files):
        raise click.UsageError("--out names the files itself; leave out the flags that name one")
    monitor = Monitor(thresholds=limits, **keywords)
    if batch:
        work = Recordings(monitor, feed, outputs.landmarks)
        settings = {**settings_of(keywords), "thresholds": limits, "landmarks": outputs.landmarks}
        batch.run(Path(source), work, settings, feed, as_json, keywords["threads"])
        return
    if Path(source).is_dir() and feed.fps is None:
        _refuse_recordings(Path(source))
        output.note(f"Images have no capture times: taking {_IMAGES_PER_SECOND:g} a second (--fps)")
        feed = replace(feed, fps=_IMAGES_PER_SECOND)
    loop, recorder = watch(monitor, source, feed, jsonl, outputs, as_json)
    with redirect_stdout(sys.stderr if outputs.events == STDOUT else sys.stdout):
        loop.report(recorder.counts(), recorder.text())


def _refuse_recordings(folder: Path) -> None:
    suffixes = {path.suffix.lower() for path in folder.rglob("*")}
    if suffixes & VIDEO_SUFFIXES and not suffixes & IMAGE_SUFFIXES:
        raise click.UsageError(f"{folder} holds recordings; add --out FOLDER for their results")


def _refuse_flags_of_video() -> None:
    context = click.get_current_context()
    for flag in context.command.params:
        given = context.get_parameter_source(flag.name or "") == ParameterSource.COMMANDLINE
        if given and flag.name not in _FLAGS_OF_REPLAY:
            raise click.UsageError(f"--replay has no video and runs no model; drop {flag.opts[0]}")
