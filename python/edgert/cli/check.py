"""`edgert check`."""

from pathlib import Path
from typing import Any

import click

from edgert._core import Model, _run_self_test
from edgert.cli import options, output, session_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@options.recipe
@session_options.session
@options.as_json
def check(model_path: Path, input_name: str | None, as_json: bool, **keywords: Any) -> None:
    """Run a model's self-test on a device. The status is 1 if it fails."""
    fields, text = _run_self_test(Model(model_path, input=input_name, self_test=False, **keywords))
    if as_json:
        output.print_json(fields)
    else:
        click.echo(text)
    if not fields["passed"]:
        raise SystemExit(1)
