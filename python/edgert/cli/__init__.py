"""The `edgert` command. Results go to stdout; progress, notes and failures go to stderr."""

import signal
import sys
from collections import UserDict
from importlib import import_module
from typing import Any

import click

import edgert
from edgert._sources.address import hide_urls
from edgert.cli import console

# The module of each command, which holds it as a function of the command's name.
_MODULES = {
    "attach": "edgert.cli.attach",
    "bench": "edgert.cli.bench",
    "check": "edgert.cli.check",
    "compare": "edgert.cli.compare",
    "compile": "edgert.cli.compile",
    "demo": "edgert.cli.demo",
    "devices": "edgert.cli.devices",
    "dms": "edgert.cli.dms",
    "estimate": "edgert.cli.estimate",
    "eval": "edgert.cli.eval",
    "export": "edgert.cli.export",
    "infer": "edgert.cli.infer",
    "inspect": "edgert.cli.inspect",
    "models": "edgert.cli.models",
    "optimize": "edgert.cli.optimize",
    "quantize": "edgert.cli.quantize",
    "run": "edgert.cli.run",
}


class _LoadedOnUse(UserDict[str, Any]):
    """Commands by name. A module's name stands for its command, so a run imports only its own."""

    def __getitem__(self, name: str) -> Any:
        entry = self.data[name]
        return getattr(import_module(entry), name) if isinstance(entry, str) else entry


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough.
            ctx.exit(128 + signal.SIGPIPE)
        except MemoryError as error:
            raise click.ClickException("out of memory") from error
        except (edgert.Error, OSError) as error:
            raise click.ClickException(hide_urls(str(error), sys.argv)) from error
        except click.UsageError as error:
            hidden = hide_urls(error.format_message(), sys.argv)
            if hidden == error.format_message():
                raise
            raise click.UsageError(hidden, error.ctx) from None


@click.group(
    cls=_Commands,
    commands=_LoadedOnUse(_MODULES),
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(edgert.__version__, prog_name="edgert")
@click.option("-v", "--verbose", count=True, help="Show the log; twice adds the vendors' own.")
def commands(verbose: int) -> None:
    """An inference runtime for edge cameras."""
    console.set_verbosity(verbose)


def main() -> None:
    console.open_closed_streams()
    arguments = console.reserve_stdout(sys.argv[1:])
    console.show_log_and_warnings()
    with console.unwinding_on_signals():
        commands(arguments, prog_name="edgert")
