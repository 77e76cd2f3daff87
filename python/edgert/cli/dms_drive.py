"""Takes one drive to its outputs, from a source or from a log."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._files import STDOUT
from edgert.cli import output
from edgert.cli.dms_outputs import Outputs, Recorder
from edgert.cli.frames import Feed, FrameLoop
from edgert.cli.output import Record
from edgert.dms import Monitor


def watch(
    monitor: Monitor,
    source: str | Path,
    feed: Feed,
    jsonl: Path | None,
    outputs: Outputs,
    as_json: bool,
    watched: bool = True,
) -> tuple[FrameLoop, Recorder]:
    results = feed.stream(monitor, source, keep_frames=bool(outputs.video))
    loop = FrameLoop(results, jsonl, as_json)
    announce = watched and not as_json and STDOUT not in (jsonl, outputs.events)
    with (
        results,
        Recorder(
            outputs,
            results.source.name if results.source.live else _short_name(Path(source)),
            monitor.thresholds,
            fps=results.source.fps,
            announce=announce,
            watched=watched,
        ) as recorder,
    ):
        loop.run(recorder.add_result)
        recorder.finish(loop.summary(recorder.counts()))
    return loop, recorder


def _short_name(path: Path) -> str:
    return click.format_filename(path.name or path)


def replay(log: Path, limits: Record, jsonl: Path | None, outputs: Outputs, as_json: bool) -> None:
    replayed = edgert.dms.replay(log, limits)
    first = next(replayed)  # The wrong file must fail before any output is replaced.
    stdout_is_free = not as_json and STDOUT not in (jsonl, outputs.events)
    counts: dict[str, Any] = {"processed": 0, "dropped": 0}
    with (
        Recorder(outputs, _short_name(log), limits, announce=stdout_is_free) as recorder,
        output.json_lines(jsonl) as write,
    ):
        expected = first.frame
        try:
            for index, signals, judged in chain([first], replayed):
                dropped, expected = min(max(index - expected, 0), 1 << 30), index + 1
                write({"index": index, **recorder.add(signals, judged, None, dropped)})
                counts["processed"] += 1
                counts["dropped"] += dropped
        except edgert.InvalidInput as damage:
            if counts["processed"] == 0:
                raise
            counts["error"] = str(damage)
        recorder.finish({**recorder.counts(), **counts})
    if as_json:
        output.print_json({**recorder.counts(), **counts})
    else:
        click.echo(recorder.text(), err=not stdout_is_free)
    if "error" in counts:
        raise edgert.InvalidInput(counts["error"])
