"""The `edgert` command. Results go to stdout; progress, notes and failures go to stderr."""

import os
import signal
import sys
import warnings
from typing import Any

import click

import edgert
from edgert.cli import bench, compare, convert, dms, info, run


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough. Python would complain again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(128 + signal.SIGPIPE)
        except MemoryError as error:
            raise click.ClickException("out of memory") from error
        except (edgert.Error, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(edgert.__version__, prog_name="edgert")
def commands() -> None:
    """An inference runtime for edge cameras."""


for _command in (
    *dms.COMMANDS,
    *convert.COMMANDS,
    *(run.run, bench.bench, info.inspect, info.devices, compare.compare),
):
    commands.add_command(_command)


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
    # Unwinding is what removes a half-written output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    commands(prog_name="edgert")
