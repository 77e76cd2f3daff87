"""The loop that `run` and `dms` share: results in, JSON lines and a summary out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import edgert
from edgert.cli import output
from edgert.cli.options import bundled, streaming
from edgert.cli.output import Record


@dataclass(frozen=True)
class Feed:
    """How a command opens and paces its source."""

    realtime: bool = False
    policy: str | None = None
    fps: float | None = None
    trace: Path | None = None

    def stream(
        self, task: edgert.Task, source: str | Path, *, keep_frames: bool = False
    ) -> edgert.Results:
        return edgert.stream(
            task,
            source,
            policy=self.policy,
            realtime=self.realtime,
            fps=self.fps,
            keep_frames=keep_frames,
        )

    def batch_settings(self) -> Record:
        """Results in a folder must be complete and repeatable."""
        if self.realtime or self.policy == "latest":
            raise click.UsageError("--out reads every frame; leave out --realtime and --policy")
        return {"fps": self.fps}


def options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the command `jsonl` and `feed`."""
    return bundled("feed", lambda realtime, policy, fps: Feed(realtime, policy, fps), streaming)(
        command
    )


class FrameLoop:
    def __init__(self, results: edgert.Results, jsonl: Path | None, as_json: bool) -> None:
        self._results = results
        self._jsonl = jsonl
        self._as_json = as_json
        self._fault: BaseException | None = None

    def run(self, fields_of: Callable[[edgert.Result], Record]) -> None:
        """Goes through every frame that can be read. `report` raises what went wrong meanwhile."""
        source = self._results.source
        with self._results, output.json_lines(self._jsonl) as write:
            results = iter(self._next, None)
            for result in output.progress(results, source.count, "frame"):
                record: dict[str, object] = {"index": result.index, "timestamp": result.timestamp}
                if source.files:
                    record["file"] = str(source.files[result.index])
                error = result.error
                try:
                    record.update({} if error else fields_of(result))
                except edgert.ModelError as unreadable_output:
                    error = unreadable_output
                if error:
                    record["error"] = str(error)
                    self._fault = self._fault or edgert.Error(
                        f"frame {result.index} failed: {error}"
                    )
                write(record)
        if self._fault and self._results.stats.processed == 0:
            raise self._fault

    def summary(self, fields: Record) -> Record:
        """What `report` would print as JSON, with the fault as "error" in place of raising it."""
        fault = {"error": str(self._fault)} if self._fault else {}
        return {**fields, **self._results.stats.to_dict(), **fault}

    def report(self, fields: Record, text: str) -> None:
        stats = self._results.stats.to_dict()
        if self._as_json:
            output.print_json({**fields, **stats})
        else:
            summary = "\n".join(filter(None, (text, output.stream_summary(stats))))
            click.echo(summary, err=self._jsonl == output.STDOUT)
        if self._fault:
            raise self._fault

    def _next(self) -> edgert.Result | None:
        try:
            return next(self._results, None)
        except edgert.InvalidInput as damaged_source:
            self._fault = damaged_source
            return None


def check_stdout(jsonl: Path | None, as_json: bool) -> None:
    if as_json and jsonl == output.STDOUT:
        raise click.UsageError("--json and --jsonl - both need stdout; give --jsonl a file")
