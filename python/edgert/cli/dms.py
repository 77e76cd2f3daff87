"""`edgert dms`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edgert._batch.fleet.drives import DriveWork
from edgert._core import _thresholds_text
from edgert._files import STDOUT
from edgert._files.outputs import check_outputs
from edgert._native.thresholds import load_thresholds
from edgert.cli import fleet, frames, options, output, session_options
from edgert.cli.status import drive_status
from edgert.dms import Monitor, default_models_dir
from edgert.dms._drive import record_drive, replay_drive
from edgert.dms._recorder import DriveOutputs

# The rest need pictures.
_FLAGS_OF_REPLAY = {
    "log",
    "jsonl",
    "events",
    "report",
    "thresholds",
    "changes",
    "speed",
    "as_json",
    "overwrite",
}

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
@events_flag
@report_flag
@video_flag
@click.option("--landmarks", is_flag=True, help="Add the 468 face points to each JSON line.")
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
@click.option("--speed", type=options.PATH, help="A CSV file of seconds and km/h, for the alerts.")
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
    events: Path | None,
    report: Path | None,
    video: Path | None,
    landmarks: bool,
    thresholds: Path | None,
    changes: dict[str, float | None],
    show_thresholds: bool,
    log: Path | None,
    speed: Path | None,
    jsonl: Path | None,
    feed: frames.FeedFlags,
    batch: fleet.FleetFlags | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Watch a driver for drowsiness and distraction, in a video, a camera or a folder of images."""
    limits = load_thresholds(thresholds, changes)
    if show_thresholds:
        click.echo(_thresholds_text(limits))
        return
    if (source is None) == (log is None):
        raise click.UsageError("give either a SOURCE or --replay")
    if [jsonl, events].count(STDOUT) + as_json > 1:
        raise click.UsageError("only one of --json, --jsonl - and --events - can have stdout")
    if report == STDOUT:
        raise click.UsageError("--report needs the name of a file")
    files, given = [jsonl, events, report, video], log or Path(source or "")
    stdout_is_free = not as_json and STDOUT not in (jsonl, events)
    outputs = DriveOutputs(
        frames=output.line_target(jsonl),
        events=output.line_target(events),
        report=report,
        video=video,
        landmarks=landmarks,
    )
    if source is None:
        _refuse_flags_of_video()
        check_outputs(outputs.files(), [log, thresholds, speed], overwrite=feed.overwrite)
        with drive_status(announce=stdout_is_free) as show:
            summary = replay_drive(given, limits, replace(outputs, on_frame=show), speed=speed)
        frames.print_summary(summary, as_json=as_json, to_stderr=not stdout_is_free)
        return
    fleet.check(batch, given, files)
    if batch and speed:
        raise click.UsageError("--speed is for one recording; add it to a --replay of each log")
    monitor = Monitor(thresholds=limits, speed=speed, **keywords)
    if batch:
        work = DriveWork(monitor, feed.for_fleet(), landmarks=landmarks)
        defaults = dms.make_context("dms", []).params
        settings = work.settings(keywords, {name: defaults[name] for name in keywords})
        batch.run(given, work, settings, threads=keywords["threads"], as_json=as_json)
        return
    models = keywords["models"] or default_models_dir()
    inputs = [thresholds, speed, models, session_options.files(keywords["eye_model"], keywords)]
    results = feed.start(
        monitor, source, outputs=outputs.files(), inputs=inputs, keep_frames=bool(video)
    )
    with drive_status(announce=stdout_is_free) as show:
        outputs = replace(outputs, on_frame=show)
        summary = record_drive(results, given, limits, outputs, progress=output.progress)
    frames.print_summary(summary, as_json=as_json, to_stderr=not stdout_is_free)


def _refuse_flags_of_video() -> None:
    context = click.get_current_context()
    for flag in context.command.params:
        given = context.get_parameter_source(flag.name or "") == ParameterSource.COMMANDLINE
        if given and flag.name not in _FLAGS_OF_REPLAY:
            raise click.UsageError(f"--replay has no video and runs no model; drop {flag.opts[0]}")
