"""What `run` and `dms` share: a source's flags, the signals that end it, and the summary."""

import math
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._core import _summary_text
from edgert._files import STDOUT
from edgert._files.outputs import Output, check_outputs
from edgert._outputs.trace_file import TRACE, save_trace
from edgert._sources.options import COLOR_MATRICES, COLOR_RANGES, OPEN_TIMEOUT, READ_TIMEOUT
from edgert._streams.feed import Feed
from edgert._streams.frame_loop import RunSummary
from edgert.cli import console, output
from edgert.cli.options import PATH, bundled, overwrite


@dataclass(frozen=True)
class FeedFlags(Feed):
    """A feed, and the flags that last as long as the command."""

    trace: Path | None = None
    duration: float | None = None
    overwrite: bool = False

    def start(
        self,
        task: edgert.Task,
        source: str,
        *,
        outputs: Sequence[Output],
        inputs: Sequence[object],
        keep_frames: bool = False,
    ) -> edgert.Results:
        """`outputs` and `inputs` are the command's other files, which are checked here."""
        context = click.get_current_context()
        opened = self.open(source)
        if opened.live:
            context.with_resource(_until_signalled(opened, self.duration))
        elif self.duration:
            raise click.UsageError("--duration is for a live source; a recording ends by itself")
        if self.trace and (self.trace == STDOUT or self.trace.is_dir()):
            raise click.UsageError("--trace needs the name of a file")
        address_file = os.path.expanduser(source.removeprefix("@"))  # noqa: PTH111
        read = [source, address_file, *inputs]
        check_outputs([*outputs, (self.trace, TRACE)], read, overwrite=self.overwrite)
        trace = edgert.Trace() if self.trace else None
        results = self.stream(task, opened, keep_frames=keep_frames, trace=trace)
        if trace and self.trace:
            context.call_on_close(partial(save_trace, trace, results, self.trace))
        return results

    def for_fleet(self) -> Feed:
        """Results in a folder must be complete and repeatable."""
        feed = Feed(policy=self.policy and "all", **self.recording_settings())
        for flag in fields(self):
            if getattr(self, flag.name) != getattr(feed, flag.name, flag.default):
                raise click.UsageError(
                    "--out reads every frame of many recordings; "
                    f"leave out --{flag.name.replace('_', '-')}"
                )
        return feed


@contextmanager
def _until_signalled(source: edgert.Source, duration: float | None) -> Iterator[None]:
    """A live source has no end of its own, so a signal is its usual one, and no failure."""

    def restore(*, but: int | None = None) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if number == but else handler)

    def finish(*_: object) -> None:
        # A second signal does not wait for the frames in flight, but a hang-up comes twice unasked.
        restore(but=signal.SIGHUP)
        source.close()

    before = {
        number: signal.getsignal(number)
        for number in (signal.SIGINT, signal.SIGALRM, *console.ending_signals())
    }
    for number in before:
        signal.signal(number, finish)
    signal.setitimer(signal.ITIMER_REAL, duration or 0)
    try:
        with source:
            yield
    finally:
        restore()


def _to_size(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if sides := re.fullmatch(r"([0-9]{1,9})[xX\u00d7]([0-9]{1,9})", text.strip()):
        return int(sides[1]), int(sides[2])
    raise click.BadParameter(f"{text!r} must have the form 1280x720")


def _to_duration(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds <= 1e9:
        raise click.BadParameter("it must be above 0, and at most 1e9")
    return seconds


def _seconds(flag: str, text: str, **keywords: Any) -> Callable[[Any], Any]:
    return click.option(flag, type=float, metavar="SECONDS", help=text, **keywords)


jsonl_flag = click.option(
    "--jsonl", type=PATH, help="Write a JSON line for each frame; - is stdout."
)
_FLAGS = (
    jsonl_flag,
    click.option("--trace", type=PATH, help="Write a Chrome trace of the latest frames' stages."),
    overwrite,
    click.option("--realtime", is_flag=True, help="Pace a recording like a camera."),
    click.option(
        "--policy",
        type=click.Choice(["all", "latest"]),
        help="Wait for the model, or drop frames. [default: all; latest if live or --realtime]",
    ),
    click.option(
        "--fps", type=float, help="A V4L2 camera's rate, or one to stamp a recording's frames at."
    ),
    click.option(
        "--size", metavar="WxH", callback=_to_size, help="Of a V4L2 camera, or of raw frames."
    ),
    click.option("--pixel-format", metavar="NAME", help="Likewise: yuyv, nv12, gray, mjpeg..."),
    click.option("--live", is_flag=True, help="Raw frames in a pipe come from a camera."),
    click.option(
        "--video-track",
        type=click.IntRange(0),
        metavar="N",
        help="Which of a file's video tracks, from 0. [default: FFmpeg's choice]",
    ),
    click.option(
        "--color-matrix", type=click.Choice(COLOR_MATRICES), help="In place of the source's tag."
    ),
    click.option("--color-range", type=click.Choice(COLOR_RANGES), help="Likewise."),
    click.option(
        "--rotate",
        type=click.Choice([0, 90, 180, 270]),
        default=0,
        help="Turn each frame clockwise by these degrees, for a camera that is not upright.",
    ),
    click.option("--transport", type=click.Choice(["tcp", "udp"]), help="For RTSP. [default: tcp]"),
    _seconds("--open-timeout", "For a connection's first frame.", default=OPEN_TIMEOUT),
    _seconds("--read-timeout", "For each later frame.", default=READ_TIMEOUT),
    _seconds("--reconnect", "How long to keep trying a lost source.", default=math.inf),
    click.option("--wait", is_flag=True, help="Keep trying a source that is not there yet, too."),
    _seconds("--duration", "End a live source after this long.", callback=_to_duration),
)


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `jsonl` and `feed`."""
    return bundled("feed", FeedFlags, *_FLAGS)(command)


def print_summary(summary: RunSummary, *, as_json: bool, to_stderr: bool) -> None:
    """Then raises the run's fault, if it had one."""
    if as_json:
        output.print_json(summary.to_dict())
    else:
        click.echo(_summary_text(summary.to_dict()), err=to_stderr)
    if summary.fault:
        raise summary.fault
