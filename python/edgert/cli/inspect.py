"""`edgert inspect`."""

from pathlib import Path
from typing import Any

import click

from edgert.cli import options, output, session_options
from edgert.toolkit.measuring.inspecting import inspect_model


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@session_options.session
@options.as_json
def inspect(model_path: Path, as_json: bool, **session: Any) -> None:
    """Show what a model needs, gives and carries."""
    found = inspect_model(model_path, **session)
    if found.caveat:
        output.note(found.caveat)
    if as_json:
        output.print_json(found.fields)
    else:
        click.echo(found)
