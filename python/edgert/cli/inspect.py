"""`edgert inspect`."""

from pathlib import Path
from typing import Any

import click

from edgert._core import _inspect
from edgert.cli import options, output, session_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@session_options.session
@options.as_json
def inspect(model_path: Path, as_json: bool, **session: Any) -> None:
    """Show what a model needs, gives and carries."""
    fields, text, caveat = _inspect(model_path, session)
    if caveat:
        output.note(caveat)
    if as_json:
        output.print_json(fields)
    else:
        click.echo(text)
