"""`edgert run`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._files import STDOUT
from edgert._files.outputs import is_stream
from edgert._outputs.answers import ANSWERS_LOG, Answers
from edgert._outputs.frame_files import FrameFiles
from edgert._outputs.json_lines import JsonObject, json_lines
from edgert._outputs.labels import read_labels
from edgert._streams.frame_loop import FrameLoop
from edgert.cli import frames, options, output, session_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.argument("source")
@click.option(
    "--head",
    type=click.Choice(["topk", "mask", "boxes", "raw"]),
    help="How to read the output. [default: topk for class scores, or else raw]",
)
@click.option("--output-name", metavar="NAME", help="The output to read. [default: the first]")
@click.option("--labels", type=options.PATH, help="Class names: one a line, CSV, JSON or YAML.")
@options.encoding("the labels file")
@click.option(
    "-o", "--output", "folder", type=options.PATH, help="A folder for raw .npy or mask .png files."
)
@click.option("-k", "--top", type=click.IntRange(1), default=5, help="Classes to list, for topk.")
@click.option(
    "--box-format", type=click.Choice(["auto", "yolov5", "yolov8", "corners"]), default="auto"
)
@click.option("--min-score", type=float, default=0.25, help="The weakest box to keep.")
@click.option(
    "--iou", type=click.FloatRange(0, 1), default=0.45, help="The overlap at which boxes merge."
)
@options.recipe
@frames.options
@session_options.session
@options.as_json
def run(
    model_path: Path,
    source: str,
    head: str | None,
    output_name: str | None,
    labels: Path | None,
    encoding: str,
    folder: Path | None,
    top: int,
    box_format: str,
    min_score: float,
    iou: float,
    preprocess: str | None,
    input_name: str | None,
    on_device: bool,
    jsonl: Path | None,
    feed: frames.FeedFlags,
    as_json: bool,
    **session: Any,
) -> None:
    """Run an image model over a video, an image, a folder of images, a camera or a URL."""
    if as_json and jsonl == STDOUT:
        raise click.UsageError("--json and --jsonl - both need stdout; give --jsonl a file")
    model = edgert.Model(
        model_path, preprocess=preprocess, input=input_name, on_device=on_device, **session
    )
    answers = Answers(
        model,
        head=head,
        output_name=output_name,
        labels=read_labels(labels, encoding) if labels else None,
        folder=folder,
        top=top,
        box_format=box_format,
        min_score=min_score,
        iou=iou,
    )
    head = answers.head
    if folder and head not in ("raw", "mask"):
        raise click.UsageError(f"--head {head} writes no files; use --jsonl for its results")
    saved = FrameFiles(folder, head) if folder else None
    has_masks = head == "mask" or (saved and any(path.suffix == ".png" for path in saved.earlier))
    if folder and has_masks and folder.resolve().is_relative_to(Path(source).resolve()):
        raise click.UsageError(
            "masks inside SOURCE would be read as frames next time; put -o elsewhere"
        )
    if labels and head == "raw":
        raise click.UsageError("--labels needs --head topk, mask or boxes")
    lines = output.line_target(jsonl)
    outputs = [
        (None if jsonl == STDOUT else jsonl, ANSWERS_LOG),
        *(saved.at_stake if saved else ()),
    ]
    inputs = [labels, session_options.files(model_path, session)]
    results = feed.start(model, source, outputs=outputs, inputs=inputs)
    live = results.source.live
    is_followed = live or jsonl == STDOUT or bool(jsonl and is_stream(jsonl))

    def fields_of(result: edgert.Result) -> JsonObject:
        fields, text = answers.describe(result, save)
        if not jsonl and not as_json:
            files = results.source.files
            where = files[result.index] if files else f"{result.index:6d} {result.timestamp:8.3f} s"
            output.print_line(f"{click.format_filename(where)}  {text}")
        return fields

    with (
        json_lines(lines, ANSWERS_LOG, grows=live) as log,
        saved.saving(at_once=is_followed) if saved else nullcontext() as save,
    ):
        summary = FrameLoop(results, fields_of, log.write).run(output.progress)
    frames.print_summary(summary.led_by({"head": head}), as_json=as_json, to_stderr=jsonl == STDOUT)
