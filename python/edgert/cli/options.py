"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from edgert._core import backends

Command = TypeVar("Command", bound=Callable[..., Any])
Flag = Callable[[Any], Any]

# Whether a path exists is the library's to say: that is a failure (1), not a usage error (2).
_TAKE_FRAMES = " or ".join(backend.title for backend in backends() if backend.takes_frames)
PATH = click.Path(path_type=Path, readable=False)


def together(*options: Flag) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def bundled(
    name: str, build: Callable[..., object], *options: Flag
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Options that reach a command as the one argument `name`, which `build` makes from them."""
    keys = list(inspect.signature(build).parameters)

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def call(*arguments: Any, **values: Any) -> Any:
            bundle = build(**{key: values.pop(key) for key in keys})
            return command(*arguments, **values, **{name: bundle})

        return together(*options)(call)

    return decorate


def pairs(
    flag: str, keyword: str, form: str, text: str, read: Callable[[str], object] = str
) -> Flag:
    """A flag that is repeated as KEY=VALUE, and reaches a command as a dict.

    `read` converts a value, or raises ValueError. Text may hold `=`; other values leave it to keys.
    """

    def to_dict(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, object]:
        entries = {}
        for pair in given:
            key, equals, value = pair.partition("=") if read is str else pair.rpartition("=")
            key = key.strip()
            if key in entries:
                raise click.BadParameter(f"{key!r} is given twice")
            if key and equals:
                with suppress(ValueError):
                    entries[key] = read(value)
            if key not in entries:
                raise click.BadParameter(f"{pair!r} must have the form {form}")
        return entries

    return click.option(flag, keyword, multiple=True, metavar=form, callback=to_dict, help=text)


def as_json(command: Command) -> Command:
    return click.option("--json", "as_json", is_flag=True, help="Report as JSON.")(command)


def overwrite(command: Command) -> Command:
    text = "Replace a file that is not edgert's own earlier output. An input never is."
    return click.option("--overwrite", is_flag=True, help=text)(command)


def recipe(command: Command) -> Command:
    """The flags with which a session becomes a Model."""
    return together(
        click.option("--preprocess", metavar="TEXT", help="A recipe, in place of the model's own."),
        click.option("--input", "input_name", metavar="NAME", help="The input that takes frames."),
        click.option(
            "--on-device", is_flag=True, help=f"Leave normalisation to the device ({_TAKE_FRAMES})."
        ),
    )(command)


def encoding(of_what: str) -> Flag:
    return click.option(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        help=f"The encoding of {of_what}, such as gbk, unless it has a byte-order mark.",
    )
