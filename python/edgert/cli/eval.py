"""`edgert eval`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert._outputs.labels import read_labels
from edgert.cli import checks, options, session_options


@click.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True, type=options.PATH)
@click.option("--data", type=options.PATH, required=True, help="A folder of pictures.")
@checks.truth("[default: class folders, or YOLO labels beside the pictures]")
@click.option(
    "--max-pictures", type=click.IntRange(1), help="Use this many, spread over the folder."
)
@checks.preprocess("A recipe in place of the models' own.")
@click.option("--head", metavar="TEXT", help="Words over the models' heads, such as iou=0.7.")
@click.option("--labels", type=options.PATH, help="The models' class names, in place of their own.")
@options.encoding("the truth and the labels")
@session_options.session
@options.as_json
def eval(
    models: tuple[Path, ...],
    data: Path,
    truth: Path | None,
    max_pictures: int | None,
    preprocess: str | None,
    head: str | None,
    labels: Path | None,
    encoding: str,
    as_json: bool,
    **session_options: Any,
) -> None:
    """Measure top-1, mAP or mIoU on labelled pictures, for models side by side."""
    report = edgert.evaluate(
        [edgert.Session(each, **session_options) for each in models],
        data,
        truth,
        head=head,
        labels=read_labels(labels, encoding) if labels else None,
        preprocess=preprocess,
        max_pictures=max_pictures,
        encoding=encoding,
    )
    checks.show(report, as_json=as_json)
