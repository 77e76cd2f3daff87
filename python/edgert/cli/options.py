"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

# Whether a path exists is the library's to say: that is a failure (1), not a usage error (2).
PATH = click.Path(path_type=Path, readable=False)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def as_json(command: Command) -> Command:
    return click.option("--json", "as_json", is_flag=True, help="Report as JSON.")(command)


def session(command: Command) -> Command:
    """These reach a command as keyword arguments for Session."""
    return _together(
        click.option("--device", help="Where to run. [default: by the model's format]"),
        click.option("--threads", type=int, default=1, help="Threads for inference."),
        click.option("--ort-library", type=PATH, help="The ONNX Runtime library to load."),
    )(command)


def recipe(command: Command) -> Command:
    return _together(
        click.option("--preprocess", metavar="TEXT", help="A recipe, in place of the model's own."),
        click.option("--input", "input_name", metavar="NAME", help="The input that takes frames."),
    )(command)


def streaming(command: Command) -> Command:
    return _together(
        click.option("--jsonl", type=PATH, help="Write a JSON line for each frame; - is stdout."),
        click.option("--realtime", is_flag=True, help="Pace the source like a camera."),
        click.option(
            "--policy",
            type=click.Choice(["all", "latest"]),
            help="Wait for the model, or drop frames. [default: all; latest with --realtime]",
        ),
        click.option(
            "--fps", type=float, help="Stamp frames at this rate, in place of their own times."
        ),
    )(command)
