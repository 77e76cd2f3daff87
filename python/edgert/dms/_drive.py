"""Takes one drive to its outputs, from a stream or from a log."""

from collections.abc import Mapping
from itertools import chain, pairwise
from pathlib import Path

from edgert._errors import InvalidInput
from edgert._streams.frame_loop import FrameLoop, RunSummary
from edgert._streams.progress import Progress, no_progress
from edgert._streams.results import Results
from edgert.dms._log import replay, starts_a_run
from edgert.dms._recorder import DriveOutputs, Recorder


def record_drive(
    results: Results,
    path: Path,
    thresholds: Mapping[str, float | None],
    outputs: DriveOutputs,
    *,
    progress: Progress = no_progress,
) -> RunSummary:
    """`results` are a monitor's. `path` gives the report its title, unless the source is live."""
    source = results.source
    title = source.name if source.live else _short_name(path)
    with (
        results,
        Recorder(outputs, title, thresholds, fps=source.fps, live=source.live) as recorder,
    ):
        loop = FrameLoop(results, recorder.add_result, recorder.frames.write)
        return recorder.finish(loop.run(progress))


def replay_drive(
    log: Path,
    thresholds: Mapping[str, float | None],
    outputs: DriveOutputs,
    *,
    speed: Path | None = None,
) -> RunSummary:
    """A log that is damaged after its first frame gives what it holds, and a fault."""
    replayed = replay(log, thresholds, speed=speed)
    first = next(replayed)  # The wrong file must fail before any output is replaced.
    counts, fault = {"processed": 0, "dropped": 0}, None
    with Recorder(outputs, _short_name(log), thresholds) as recorder:
        write_line = recorder.frames.write
        expected = first.frame
        try:
            for before, (index, signals, judged) in pairwise(chain([first, first], replayed)):
                if starts_a_run(before, index, signals["timestamp"]):
                    recorder.end_run()
                    expected = index
                dropped = 0
                if not judged.silent:
                    dropped, expected = min(max(index - expected, 0), 1 << 30), index + 1
                write_line({"index": index, **recorder.add(signals, judged, dropped=dropped)})
                counts["processed"] += not judged.silent
                counts["dropped"] += dropped
        except InvalidInput as damage:
            if counts["processed"] == 0:
                raise
            fault = damage
        return recorder.finish(RunSummary(counts, fault))


def _short_name(path: Path) -> str:
    """Bytes of the name that are no UTF-8 become the replacement character."""
    return (path.name or str(path)).encode("utf-8", "surrogateescape").decode("utf-8", "replace")
