"""The flags that make up a head's line for `edgert run`."""

from collections.abc import Callable
from typing import Any, get_args
from urllib.parse import quote

import click

from edgert._core import _head_text
from edgert._errors import InvalidInput
from edgert.cli.options import bundled
from edgert.options import BoxFormat


def _head_line(
    head: str | None,
    output_name: str | None,
    top: int | None,
    box_format: str | None,
    min_score: float | None,
    iou: float | None,
) -> str:
    output = None if output_name is None else quote(output_name, errors="surrogateescape")
    words = {"output": output, "k": top, "format": box_format, "min_score": min_score, "iou": iou}
    given = " ".join(f"{key}={value}" for key, value in words.items() if value is not None)
    try:
        return _head_text(given, (head or "").encode("utf-8", "backslashreplace").decode())
    except InvalidInput as error:
        raise click.BadParameter(str(error).removeprefix("head: "), param_hint="--head") from None


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `head`: the words that go over those of the model."""
    return bundled(
        "head",
        _head_line,
        click.option(
            "--head",
            metavar="TEXT",
            help="How to read the outputs: topk, boxes, mask or raw, with any further words, as in "
            '"boxes format=yolox". [default: what the model carries, or its shapes show]',
        ),
        click.option("--output-name", metavar="NAME", help="The head's word `output`."),
        click.option("-k", "--top", type=click.IntRange(1), help="Its `k`: the classes to list."),
        click.option("--box-format", type=click.Choice(get_args(BoxFormat)), help="Its `format`."),
        click.option(
            "--min-score", type=click.FloatRange(0, 1), help="Its `min_score`: the weakest box."
        ),
        click.option(
            "--iou",
            type=click.FloatRange(0, 1),
            help="Its `iou`: boxes that overlap more merge.",
        ),
    )(command)
