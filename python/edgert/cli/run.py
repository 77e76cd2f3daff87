"""`edgert run`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import edgert
from edgert._batch.fleet.answers import AnswerWork
from edgert._files import STDOUT
from edgert._outputs.answers import HEADS_WITH_FILES, AnswerOutputs, record_answers
from edgert._outputs.frame_files import FrameFiles
from edgert._outputs.labels import read_labels
from edgert.cli import fleet, frames, head_options, options, output, session_options

if TYPE_CHECKING:
    from edgert._outputs.drawn import Drawn

_PIPELINE_KEYWORDS = ("track", "then", "then_scale", "then_square")


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("source")
@click.option(
    "--self-test/--no-self-test", default=True, help="Run the one that the model carries."
)
@head_options.options
@click.option("--labels", type=options.PATH, help="Class names: one a line, CSV, JSON or YAML.")
@options.encoding("the labels file")
@click.option("--track", is_flag=True, help="Give each box an id that lasts from frame to frame.")
@click.option("--then", type=options.PATH, metavar="MODEL", help="A second model, for each box.")
@click.option("--then-scale", type=float, default=1.0, help="Grow the box that it sees by this.")
@click.option("--then-square", is_flag=True, help="Make that box square first.")
@click.option(
    "--video",
    type=options.PATH,
    help="Draw the answers: into a video (.mp4, .mov or .mkv), a picture (.png or .jpg), or a "
    "folder for a folder of pictures.",
)
@click.option(
    "-o", "--output", "folder", type=options.PATH, help="A folder for raw .npy or mask .png files."
)
@options.recipe
@frames.options
@fleet.options
@session_options.session
@options.as_json
def run(
    model_path: Path,
    source: str,
    head: str,
    labels: Path | None,
    encoding: str,
    video: Path | None,
    folder: Path | None,
    jsonl: Path | None,
    feed: frames.FeedFlags,
    batch: fleet.FleetFlags | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Run an image model over a video, an image, a folder of either, a camera or a URL."""
    if as_json and jsonl == STDOUT:
        raise click.UsageError("--json and --jsonl - both need stdout; give --jsonl a file")
    fleet.check(batch, Path(source), [jsonl, video, folder])
    model = _open_model(model_path, **keywords)
    needs_answers = labels or video or keywords["track"] or keywords["then"]
    pipeline = edgert.Pipeline(
        model,
        head=_head_for_files(model, head) if folder and not needs_answers else head,
        labels=read_labels(labels, encoding) if labels else None,
        **{name: keywords[name] for name in _PIPELINE_KEYWORDS},
    )
    if pipeline.kind == "raw" and (labels or video):
        flag = "--labels" if labels else "--video"
        raise click.UsageError(f"{flag} needs --head topk, mask or boxes")
    if batch:
        work = AnswerWork(pipeline, feed.for_fleet())
        defaults = run.make_context("run", ["MODEL", "SOURCE"]).params
        settings = work.settings(model_path, keywords, {name: defaults[name] for name in keywords})
        batch.run(Path(source), work, settings, threads=keywords["threads"], as_json=as_json)
        return
    outputs = AnswerOutputs(
        lines=output.line_target(jsonl),
        text=None if jsonl or as_json else _print_text,
        arrays=_arrays(folder, pipeline.kind, Path(source)) if folder else None,
        arrays_named_from=folder or Path(),
        drawn=_drawn(video, Path(source), folder) if video else None,
    )
    models = [session_options.files(path, keywords) for path in (model_path, keywords["then"])]
    results = feed.start(
        pipeline, source, outputs=outputs.files(), inputs=[labels, models], keep_frames=bool(video)
    )
    summary = record_answers(results, outputs, progress=output.progress)
    frames.print_summary(
        summary.led_by({"head": pipeline.kind}), as_json=as_json, to_stderr=jsonl == STDOUT
    )


def _open_model(path: Path, *, input_name: str | None, **keywords: Any) -> edgert.Model:
    own = {name: value for name, value in keywords.items() if name not in _PIPELINE_KEYWORDS}
    return edgert.Model(path, input=input_name, **own)


def _head_for_files(model: edgert.Model, head: str) -> str:
    """With no kind of head given, -o asks for the masks of a model that has them, or else all."""
    if head and "=" not in head.split()[0]:
        return head
    with suppress(edgert.InvalidInput):
        if edgert.Pipeline(model, head=head).kind == "mask":
            return head
    return "raw"


def _arrays(folder: Path, kind: str, source: Path) -> FrameFiles:
    if kind not in HEADS_WITH_FILES:
        raise click.UsageError(
            f"--head {kind} writes no files; use --jsonl for its results, in place of -o"
        )
    files = FrameFiles(folder, kind)
    if kind == "mask" or any(path.suffix != ".npy" for path in files.earlier):
        _refuse_inside(source, folder, "masks", "-o")
    return files


def _drawn(path: Path, source: Path, arrays: Path | None) -> Drawn:
    from edgert._outputs.drawn import Drawn  # Only a drawing needs Pillow's fonts.

    drawn = Drawn(path)
    if drawn.is_folder and (not source.is_dir() or path == STDOUT):
        raise click.UsageError("--video needs the name of a file, such as drawn.mp4 or drawn.png")
    if drawn.is_folder and arrays and path.resolve() == arrays.resolve():
        raise click.UsageError("--video and -o each need a folder of their own")
    if drawn.is_folder:
        _refuse_inside(source, path, "pictures", "--video")
    return drawn


def _refuse_inside(source: Path, folder: Path, what: str, flag: str) -> None:
    if folder.resolve().is_relative_to(source.resolve()):
        raise click.UsageError(
            f"{what} inside SOURCE would be read as frames next time; put {flag} elsewhere"
        )


def _print_text(line: str) -> None:
    output.print_line(click.format_filename(line))
