"""The loop that `run` and `dms` share: results in, JSON lines and a summary out."""

from collections.abc import Callable
from pathlib import Path

import click

import edgert
from edgert.cli import output
from edgert.cli.output import Record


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
