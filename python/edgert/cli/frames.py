"""What `run` and `dms` share: a source's flags, then results in, JSON lines and a summary out."""

import dataclasses
import math
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import click

import edgert
from edgert._files import STDOUT, refuse_binary, written_whole
from edgert._outputs.tables import stream_summary
from edgert._sources.open import OPEN_TIMEOUT, READ_TIMEOUT
from edgert.cli import output
from edgert.cli.options import PATH, bundled
from edgert.cli.output import Record


@dataclasses.dataclass(frozen=True)
class Feed:
    """How a command opens and paces its source."""

    realtime: bool = False
    policy: str | None = None
    fps: float | None = None
    trace: Path | None = None
    size: tuple[int, int] | None = None
    pixel_format: str | None = None
    transport: str | None = None
    open_timeout: float = OPEN_TIMEOUT
    read_timeout: float = READ_TIMEOUT
    reconnect: float = math.inf
    wait: bool = False
    duration: float | None = None

    def stream(
        self, task: edgert.Task, source: str | Path, *, keep_frames: bool = False
    ) -> edgert.Results:
        """A live source and a trace last until the command ends."""
        opened = edgert.open_source(
            source,
            size=self.size,
            format=self.pixel_format,
            fps=self.fps,
            transport=self.transport,
            open_timeout=self.open_timeout,
            read_timeout=self.read_timeout,
            reconnect=self.reconnect,
            wait=self.wait,
        )
        if opened.live:
            click.get_current_context().with_resource(_until_signalled(opened, self.duration))
        elif self.duration:
            raise click.UsageError("--duration is for a live source; a recording ends by itself")
        trace = None
        if self.trace:
            trace = click.get_current_context().with_resource(_traced(self.trace))
        return edgert.stream(
            task,
            opened,
            policy=self.policy,
            realtime=self.realtime,
            keep_frames=keep_frames,
            trace=trace,
        )

    def batch_settings(self) -> Record:
        """Results in a folder must be complete and repeatable."""
        plain = Feed(policy=self.policy and "all", fps=self.fps)
        given = [name for name, value in vars(self).items() if value != getattr(plain, name)]
        if given:
            raise click.UsageError(
                "--out reads every frame of many recordings; "
                f"leave out --{given[0].replace('_', '-')}"
            )
        return {"fps": self.fps}


@contextmanager
def _traced(path: Path) -> Iterator[edgert.Trace]:
    """Written after a failure too, which is when it is wanted most."""
    if path == STDOUT or path.is_dir():
        raise click.UsageError("--trace needs the name of a file")
    refuse_binary(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=path.parent).close()  # A bad folder fails now, and not after the run.
    trace = edgert.Trace()
    try:
        yield trace
    finally:
        with written_whole(path) as partial:
            partial.write_text(trace.to_json(), "utf-8", "replace")


@contextmanager
def _until_signalled(source: edgert.Source, duration: float | None) -> Iterator[None]:
    """A live source has no end of its own, so a signal is its usual one, and no failure."""

    def restore() -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)

    def finish(*_: object) -> None:
        restore()  # A second signal does not wait for the frames in flight.
        source.close()

    before = {
        number: signal.getsignal(number)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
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


_FLAGS = (
    click.option("--jsonl", type=PATH, help="Write a JSON line for each frame; - is stdout."),
    click.option("--trace", type=PATH, help="Write a Chrome trace of the latest frames' stages."),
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
    click.option("--transport", type=click.Choice(["tcp", "udp"]), help="For RTSP. [default: tcp]"),
    _seconds("--open-timeout", "For a connection's first frame.", default=OPEN_TIMEOUT),
    _seconds("--read-timeout", "For each later frame.", default=READ_TIMEOUT),
    _seconds("--reconnect", "How long to keep trying a lost source.", default=math.inf),
    click.option("--wait", is_flag=True, help="Keep trying a source that is not there yet, too."),
    _seconds("--duration", "End a live source after this long.", callback=_to_duration),
)


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `jsonl` and `feed`."""
    return bundled("feed", Feed, *_FLAGS)(command)


class FrameLoop:
    def __init__(self, results: edgert.Results, jsonl: Path | None, as_json: bool) -> None:
        self._results = results
        self._jsonl = jsonl
        self._as_json = as_json
        self._fault: BaseException | None = None
        self.worth_retrying = False  # Whether something failed that the input is not to blame for.

    def run(self, fields_of: Callable[[edgert.Result], Record]) -> None:
        """Goes through every frame that can be read. `report` raises what went wrong meanwhile."""
        source = self._results.source
        with self._results, output.json_lines(self._jsonl) as write:
            results = iter(self._next, None)
            for result in output.progress(results, source.count, "frame"):
                record: dict[str, object] = {"index": result.index, "timestamp": result.timestamp}
                if source.files:
                    record["file"] = str(source.files[result.index])
                if source.live and (gaps := self._results.gaps):
                    record["gaps"] = [gap._asdict() for gap in gaps]
                error = result.error
                try:
                    record.update({} if error else fields_of(result))
                except edgert.ModelError as unreadable_output:
                    error = unreadable_output
                if error:
                    record["error"] = str(error)
                    self.worth_retrying = True
                    self._fault = self._fault or edgert.Error(
                        f"frame {result.index} failed: {error}"
                    )
                write(record)
        if source.health and source.health.started is None and not self._fault:
            why = f": {source.health.fault}" if source.health.fault else ""
            self._fault = edgert.SourceError(f"no frame came from {source.name}{why}")
        if self._fault and self._results.stats.processed == 0:
            raise self._fault

    def summary(self, fields: Record) -> Record:
        """What `report` would print as JSON, with the fault as "error" in place of raising it."""
        fault = {"error": str(self._fault)} if self._fault else {}
        return {**fields, **self._figures(), **fault}

    def report(self, fields: Record, text: str) -> None:
        stats = self._figures()
        if self._as_json:
            output.print_json({**fields, **stats})
        else:
            summary = "\n".join(filter(None, (text, stream_summary(stats))))
            click.echo(summary, err=self._jsonl == STDOUT)
        if self._fault:
            raise self._fault

    def _figures(self) -> Record:
        source = self._results.source
        live = {"source": {"name": source.name, **source.health._asdict()}} if source.health else {}
        return {**self._results.stats.to_dict(), **live}

    def _next(self) -> edgert.Result | None:
        try:
            return next(self._results, None)
        except (edgert.Error, OSError) as damaged_or_lost:
            self._fault = damaged_or_lost
            by_machine = isinstance(damaged_or_lost.__cause__, (OSError, MemoryError))
            self.worth_retrying |= by_machine or not isinstance(
                damaged_or_lost, edgert.InvalidInput
            )
            return None


def check_stdout(jsonl: Path | None, as_json: bool) -> None:
    if as_json and jsonl == STDOUT:
        raise click.UsageError("--json and --jsonl - both need stdout; give --jsonl a file")
