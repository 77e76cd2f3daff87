"""Takes a stream to its end: a line of fields for each frame, and then a summary."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from edgert._core import Result, _result_fields
from edgert._errors import Error, InvalidInput, SourceError
from edgert._streams.progress import Progress, no_progress
from edgert._streams.results import Results


@dataclass(frozen=True)
class RunSummary:
    figures: Mapping[str, Any]  # Fit for JSON.
    fault: Exception | None = None  # Why the run is incomplete.
    worth_retrying: bool = False  # Whether something failed that the input is not to blame for.

    def led_by(self, figures: Mapping[str, Any]) -> RunSummary:
        return replace(self, figures={**figures, **self.figures})

    def to_dict(self) -> dict[str, Any]:
        """The figures, with any fault as "error"."""
        return {**self.figures, **({"error": str(self.fault)} if self.fault else {})}


class FrameLoop:
    def __init__(
        self,
        results: Results,
        fields_of: Callable[[Result], Mapping[str, Any]],
        write_line: Callable[[Mapping[str, Any]], None],
    ) -> None:
        """`fields_of` sees the results that hold no error."""
        self._results = results
        self._fields_of = fields_of
        self._write_line = write_line
        self._fault: Exception | None = None
        self._worth_retrying = False

    def run(self, progress: Progress = no_progress) -> RunSummary:
        """Takes every frame that can be read. Raises the fault only if none was processed."""
        source = self._results.source
        with self._results:
            for result in progress(iter(self._next, None), source.count, "frame"):
                self._write_line(self._line_of(result))
        stats, health = self._results.stats, source.health
        if health and health.started is None and not self._fault:
            why = f": {health.fault}" if health.fault else ""
            self._fault = SourceError(f"no frame came from {source.name}{why}")
        elif health and health.fault and not self._fault:
            last = source.gaps[-1]
            self._fault = SourceError(
                f"{source.name} gave no frame in the last {last.end - last.start:.1f} s: "
                f"{health.fault}"
            )
        if self._fault and stats.processed == 0:
            raise self._fault
        live = {"source": {"name": source.name, **health._asdict()}} if health else {}
        return RunSummary({**stats.to_dict(), **live}, self._fault, self._worth_retrying)

    def _next(self) -> Result | None:
        try:
            return next(self._results, None)
        except (Error, OSError) as damaged_or_lost:
            self._fault = damaged_or_lost
            by_machine = isinstance(damaged_or_lost.__cause__, (OSError, MemoryError))
            self._worth_retrying |= by_machine or not isinstance(damaged_or_lost, InvalidInput)
            return None

    def _line_of(self, result: Result) -> dict[str, Any]:
        source = self._results.source
        line = _result_fields(result)
        if source.files:
            line["file"] = str(source.files[result.index])
        if source.live and (gaps := self._results.gaps):
            line["gaps"] = [gap._asdict() for gap in gaps]
        if error := result.error:
            line["error"] = str(error)
            self._worth_retrying = True
            self._fault = self._fault or Error(f"frame {result.index} failed: {error}")
        else:
            line.update(self._fields_of(result))
        return line
