"""The flags for Session's keywords."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import click

from edgert._core import backends, sidecar_path, weight_files
from edgert.cli.options import PATH, Command, Flag, pairs, together
from edgert.options import Engine

_TYPES = {"library": PATH, "folder": PATH, "number": click.IntRange(0)}


def _declared_by_backends(*kinds: str) -> list[Flag]:
    return [
        click.option(f"--{each.keyword.replace('_', '-')}", type=_TYPES[each.kind], help=each.help)
        for backend in backends()
        for each in backend.options
        if each.kind in kinds
    ]


_LIBRARIES: tuple[Flag, ...] = (
    pairs("--plugin", "plugins", "DEVICE=PATH", "The provider library for a device."),
    *_declared_by_backends("library"),
)

_RUNNING: tuple[Flag, ...] = (
    click.option(
        "--device",
        help="Where to run; of several with commas, the first that works. [default: by the model]",
    ),
    click.option(
        "--engine",
        type=click.Choice(get_args(Engine)),
        default="auto",
        help="What runs an ONNX model; auto takes edgert's own where it is the faster.",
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
    pairs("--provider-option", "provider_options", "KEY=VALUE", "For the device's provider."),
    pairs("--session-config", "config", "KEY=VALUE", "An ONNX Runtime configuration entry."),
    *_declared_by_backends("folder", "number"),
    click.option("--timeout", type=float, default=10.0, help="Seconds to wait for an NPU."),
)


def files(model: Path | None, keywords: Mapping[str, Any]) -> list[object]:
    """All that a session with these flags may read."""
    beside = [model, sidecar_path(model), *weight_files(model)] if model else []
    named = [value for value in keywords.values() if isinstance(value, Path)]
    return [*beside, *named, *keywords["plugins"].values()]


def libraries(command: Command) -> Command:
    """These reach a command as keyword arguments for `devices`."""
    return together(*_LIBRARIES)(command)


def session(command: Command) -> Command:
    """These reach a command as keyword arguments for Session."""
    return together(*_RUNNING, *_LIBRARIES)(command)
