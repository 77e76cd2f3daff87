"""What the commands that convert, compare and describe models share."""

from collections.abc import Callable

import click

from edgert.cli import options, output
from edgert.toolkit.measuring.reports import Report

max_batches = click.option(
    "--max-batches", type=click.IntRange(1), help="Read no more of the data than this."
)
min_agreement = click.option(
    "--min-agreement", type=click.FloatRange(0, 1), help="The least top-1 agreement, 0 to 1."
)
min_sqnr = click.option(
    "--min-sqnr", type=float, metavar="DB", help="The least SQNR of any output."
)


def preprocess(text: str, required: bool = False) -> Callable[[options.Command], options.Command]:
    return click.option("--preprocess", metavar="TEXT", required=required, help=text)


def shapes(text: str) -> Callable[[options.Command], options.Command]:
    return click.option("--shape", "shapes", multiple=True, metavar="[NAME=]1,3,224,224", help=text)


def show(report: Report, as_json: bool) -> None:
    if as_json:
        output.print_json(report.to_dict())
    else:
        click.echo(report)
