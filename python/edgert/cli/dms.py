"""`edgert dms`, `edgert demo` and `edgert models fetch`."""

import hashlib
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import edgert
from edgert.cli import fleet, frames, options, output, session_options
from edgert.cli.dms_outputs import Outputs, Recorder
from edgert.cli.frames import Feed, FrameLoop
from edgert.cli.output import Record
from edgert.dms import Monitor, _assets
from edgert.dms._thresholds import load_thresholds, to_toml

_IMAGES_PER_SECOND = 30.0
_MODEL_SUFFIXES = (".onnx", ".om", ".nef")
# The rest need pictures.
_FLAGS_OF_REPLAY = {"log", "jsonl", "events", "report", "thresholds", "changes", "as_json"}

_video = click.option(
    "--video", type=options.PATH, help="Write an annotated copy (.mp4, .mov or .mkv)."
)
_events = click.option(
    "--events", type=options.PATH, help="Write a JSON line as each event ends; - is stdout."
)
_report = click.option("--report", type=options.PATH, help="Write an HTML page with a timeline.")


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
    _events,
    _report,
    _video,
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
    if [jsonl, outputs.events].count(output.STDOUT) + as_json > 1:
        raise click.UsageError("only one of --json, --jsonl - and --events - can have stdout")
    if outputs.report == output.STDOUT:
        raise click.UsageError("--report needs the name of a file")
    inputs = [log or Path(source or ""), thresholds, keywords["eye_model"]]
    output.refuse_overwriting([*files, feed.trace], inputs)
    if source is None:
        _refuse_flags_of_video()
        _replay(log or Path(), limits, jsonl, outputs, as_json)
        return
    if batch and any(files):
        raise click.UsageError("--out names the files itself; leave out the flags that name one")
    monitor = Monitor(thresholds=limits, **keywords)
    if batch:
        work = _Recordings(monitor, feed, outputs.landmarks)
        settings = {**_settings_of(keywords), "thresholds": limits, "landmarks": outputs.landmarks}
        batch.run(Path(source), work, settings, feed, as_json, keywords["threads"])
        return
    if Path(source).is_dir() and feed.fps is None:
        output.note(f"Images have no capture times: taking {_IMAGES_PER_SECOND:g} a second (--fps)")
        feed = replace(feed, fps=_IMAGES_PER_SECOND)
    loop, recorder = _watch(monitor, source, feed, jsonl, outputs, as_json)
    with redirect_stdout(sys.stderr if outputs.events == output.STDOUT else sys.stdout):
        loop.report(recorder.counts(), recorder.text())


def _watch(
    monitor: Monitor,
    source: str | Path,
    feed: Feed,
    jsonl: Path | None,
    outputs: Outputs,
    as_json: bool,
    watched: bool = True,
) -> tuple[FrameLoop, Recorder]:
    results = feed.stream(monitor, source, keep_frames=bool(outputs.video))
    loop = FrameLoop(results, jsonl, as_json)
    announce = watched and not as_json and output.STDOUT not in (jsonl, outputs.events)
    with (
        results,
        Recorder(
            outputs,
            results.source.name if results.source.live else _short_name(Path(source)),
            monitor.thresholds,
            fps=results.source.fps,
            announce=announce,
            watched=watched,
        ) as recorder,
    ):
        loop.run(recorder.add_result)
        recorder.finish(loop.summary(recorder.counts()))
    return loop, recorder


def _short_name(path: Path) -> str:
    return click.format_filename(path.name or path)


def _refuse_flags_of_video() -> None:
    context = click.get_current_context()
    for flag in context.command.params:
        given = context.get_parameter_source(flag.name or "") == ParameterSource.COMMANDLINE
        if given and flag.name not in _FLAGS_OF_REPLAY:
            raise click.UsageError(f"--replay has no video and runs no model; drop {flag.opts[0]}")


def _replay(log: Path, limits: Record, jsonl: Path | None, outputs: Outputs, as_json: bool) -> None:
    replayed = edgert.dms.replay(log, limits)
    first = next(replayed)  # The wrong file must fail before any output is replaced.
    stdout_is_free = not as_json and output.STDOUT not in (jsonl, outputs.events)
    counts: dict[str, Any] = {"processed": 0, "dropped": 0}
    with (
        Recorder(outputs, _short_name(log), limits, announce=stdout_is_free) as recorder,
        output.json_lines(jsonl) as write,
    ):
        expected = first.frame
        try:
            for index, signals, judged in chain([first], replayed):
                dropped, expected = min(max(index - expected, 0), 1 << 30), index + 1
                write({"index": index, **recorder.add(signals, judged, None, dropped)})
                counts["processed"] += 1
                counts["dropped"] += dropped
        except edgert.InvalidInput as damage:
            if counts["processed"] == 0:
                raise
            counts["error"] = str(damage)
        recorder.finish({**recorder.counts(), **counts})
    if as_json:
        output.print_json({**recorder.counts(), **counts})
    else:
        click.echo(recorder.text(), err=not stdout_is_free)
    if "error" in counts:
        raise edgert.InvalidInput(counts["error"])


@dataclass(frozen=True)
class _Recordings:
    """The work on each recording of a folder. It is pickled, and so has a new monitor each time."""

    monitor: Monitor
    feed: Feed
    landmarks: bool

    def __call__(self, recording: Path, folder: Path) -> Record:
        outputs = Outputs(folder / "events.jsonl", folder / "report.html", None, self.landmarks)
        jsonl = folder / "frames.jsonl"
        loop, recorder = _watch(self.monitor, recording, self.feed, jsonl, outputs, True, False)
        return loop.summary(recorder.counts())


def _settings_of(keywords: Record) -> Record:
    """What else changes the results. Models count by their contents, wherever they lie."""
    folder: Path = keywords["models"] or edgert.dms.default_models_dir()
    names = ("face_detector.*", "face_mesh.*", "eye.*", "*.nef")
    found = {path for name in names for path in folder.glob(name)} or {folder}
    eye_model = keywords["eye_model"]
    return {
        "models": {path.name: _sha256(path) for path in found if path.suffix in _MODEL_SUFFIXES},
        "eye_model": eye_model and _sha256(eye_model),
        **{name: keywords[name] for name in ("search_area", "full", "device")},
    }


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@click.command()
@_video
@_report
@_events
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


COMMANDS = (demo, dms, models)
