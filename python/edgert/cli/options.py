"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from edgert.cli.session_options import session as session

Command = TypeVar("Command", bound=Callable[..., Any])

# Whether a path exists is the library's to say: that is a failure (1), not a usage error (2).
PATH = click.Path(path_type=Path, readable=False)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def bundled(
    name: str, build: Callable[..., object], *options: Callable[[Any], Any]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Options that reach a command as the one argument `name`, which `build` makes from them."""
    keys = list(inspect.signature(build).parameters)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def call(*arguments: Any, **values: Any) -> Any:
            bundle = build(**{key: values.pop(key) for key in keys})
            return command(*arguments, **values, **{name: bundle})

        return _together(*options)(call)

    return decorate


def as_json(command: Command) -> Command:
    return click.option("--json", "as_json", is_flag=True, help="Report as JSON.")(command)


def recipe(command: Command) -> Command:
    return _together(
        click.option("--preprocess", metavar="TEXT", help="A recipe, in place of the model's own."),
        click.option("--input", "input_name", metavar="NAME", help="The input that takes frames."),
    )(command)
