"""What the commands that convert, compare and describe models share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._core import backend_for
from edgert._outputs.labels import LabelsFile
from edgert.cli import options
from edgert.cli.output import print_json
from edgert.toolkit.graph.shapes import Shapes, parse_shapes
from edgert.toolkit.measuring.reports import Report

TOLERANCE_HELP = "The largest error allowed, as a share of an output's peak."

source = click.argument("source", metavar="MODEL", type=options.PATH)
output = click.option(
    "-o", "--output", "path", type=options.PATH, required=True, help="The ONNX file to write."
)
max_batches = click.option(
    "--max-batches", type=click.IntRange(1), help="Use this many, spread over a folder."
)
min_agreement = click.option(
    "--min-agreement", type=click.FloatRange(0, 1), help="The least top-1 agreement, 0 to 1."
)
min_kept = click.option(
    "--min-kept",
    type=click.FloatRange(0, 1),
    help="The share of the clear answers that must be kept. [default: 0.96]",
)
min_sqnr = click.option(
    "--min-sqnr", type=float, metavar="DB", help="The least SQNR of any output."
)


def preprocess(text: str) -> Callable[[options.Command], options.Command]:
    return click.option("--preprocess", metavar="TEXT", help=text)


def truth(default: str = "") -> Callable[[options.Command], options.Command]:
    text = f"A CSV, COCO's JSON, or a folder of YOLO labels or of masks. {default}"
    return click.option("--truth", type=options.PATH, help=text.strip())


def _labels_file(labels: Path | None, encoding: str) -> LabelsFile | None:
    return None if labels is None else LabelsFile(labels, encoding)


def head_and_labels(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `head` and `labels`."""
    labels = options.bundled(
        "labels",
        _labels_file,
        click.option(
            "--labels", type=options.PATH, help="Class names to store: text, CSV, JSON or YAML."
        ),
        options.encoding("the labels file"),
    )
    head = click.option(
        "--head", metavar="TEXT", help='How to read the outputs, such as "boxes format=yolox".'
    )
    return head(labels(command))


def to_carry(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `head`, `labels` and `self_test`."""
    self_test = click.option(
        "--self-test",
        type=options.PATH,
        metavar="DIR",
        help="Store up to four of these pictures with their answers, to check at each opening.",
    )
    return head_and_labels(self_test(command))


def shapes(text: str) -> Callable[[options.Command], options.Command]:
    return click.option("--shape", "shapes", multiple=True, metavar="[NAME=]1,3,224,224", help=text)


def shapes_of(model: Path, texts: tuple[str, ...]) -> Shapes:
    """The values of `shapes` by input name. A compiled model is not opened, and gets none."""
    if not texts or backend_for(model).compiled:
        return {}
    return parse_shapes(texts, edgert.Session(model).inputs)


def show(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(report.to_dict())
    else:
        click.echo(report)
