"""The `edgert` command. Results go to stdout; progress, notes and failures go to stderr."""

import os
import signal
import sys
from typing import Any

import click

import edgert
from edgert._sources.address import hide_urls
from edgert.cli import bench, compare, console, convert, demo, dms, estimate, infer, info, run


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
            raise click.ClickException(hide_urls(str(error), sys.argv)) from error
        except click.UsageError as error:
            hidden = hide_urls(error.format_message(), sys.argv)
            if hidden == error.format_message():
                raise
            raise click.UsageError(hidden, error.ctx) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(edgert.__version__, prog_name="edgert")
@click.option("-v", "--verbose", count=True, help="Show the log; twice adds the vendors' own.")
def commands(verbose: int) -> None:
    """An inference runtime for edge cameras."""
    console.set_verbosity(verbose)


for _command in (
    *(demo.demo, dms.dms, demo.models),
    *convert.COMMANDS,
    *(run.run, bench.bench, info.inspect, info.devices, compare.compare),
    *(estimate.estimate, infer.infer),
):
    commands.add_command(_command)


def main() -> None:
    arguments = console.reserve_stdout(sys.argv[1:])
    console.show_log_and_warnings()
    # Unwinding is what removes a half-written output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    commands(arguments, prog_name="edgert")
