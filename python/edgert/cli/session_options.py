"""The flags for Session's keywords."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
Flag = Callable[[Any], Any]

_PATH = click.Path(path_type=Path, readable=False)


def _to_dict(_: click.Context, flag: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    entries = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"{text!r} must have the form {flag.metavar}")
        if key in entries:
            raise click.BadParameter(f"{key!r} is given twice")
        entries[key] = value
    return entries


def _pairs(flag: str, keyword: str, form: str, text: str) -> Flag:
    return click.option(flag, keyword, multiple=True, metavar=form, callback=_to_dict, help=text)


def _apply(flags: tuple[Flag, ...], command: Command) -> Command:
    for flag in reversed(flags):
        command = flag(command)
    return command


_LIBRARIES: tuple[Flag, ...] = (
    _pairs("--plugin", "plugins", "DEVICE=PATH", "The provider library for a device."),
    click.option("--ort-library", type=_PATH, help="The ONNX Runtime library to load."),
    click.option("--acl-library", type=_PATH, help="The AscendCL library to load."),
    click.option("--kplus-library", type=_PATH, help="The Kneron PLUS library to load."),
)

_RUNNING: tuple[Flag, ...] = (
    click.option(
        "--device",
        help="Where to run; of several with commas, the first that works. [default: by the model]",
    ),
    click.option("--strict", is_flag=True, help="Refuse to leave any operator on the CPU."),
    click.option("--threads", type=int, default=1, help="Threads for inference."),
    click.option("--inter-threads", type=int, default=1, help="Threads for parallel branches."),
    click.option(
        "--optimization",
        type=click.Choice(["off", "basic", "extended", "all"]),
        default="all",
        help="How far ONNX Runtime rewrites the graph.",
    ),
    _pairs("--provider-option", "provider_options", "KEY=VALUE", "For the device's provider."),
    _pairs("--session-config", "config", "KEY=VALUE", "An ONNX Runtime configuration entry."),
    click.option("--cache-dir", type=_PATH, help="Where TensorRT keeps its engines."),
    click.option("--model-id", type=click.IntRange(0), help="One of several models in a .nef."),
    click.option("--firmware", type=_PATH, help="The folder of Kneron's firmware."),
    click.option("--timeout", type=float, default=10.0, help="Seconds to wait for an NPU."),
)


def libraries(command: Command) -> Command:
    """These reach a command as keyword arguments for `devices`."""
    return _apply(_LIBRARIES, command)


def session(command: Command) -> Command:
    """These reach a command as keyword arguments for Session."""
    return _apply(_RUNNING + _LIBRARIES, command)
