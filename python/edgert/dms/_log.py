"""The lines of `edgert dms --jsonl`, written and read back. docs/dms-formats.md has the rules."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from edgert._core import (
    _SIGNALS,
    Assessment,
    EventDetector,
    State,
    _assessment_fields,
    _SpeedLog,
    _state_fields,
)
from edgert._errors import InvalidInput
from edgert._files import PathLike, existing_file, read_lines
from edgert._outputs.json_lines import log_kind
from edgert.options import ReplayKeywords

if sys.version_info >= (3, 11):
    from typing import Unpack
else:
    from typing_extensions import Unpack

FRAMES_LOG = log_kind("a log of a drive's frames", "index", "perclos", "error")
EVENTS_LOG = log_kind("a log of events", "kind", "raised")
_LONGEST_LINE = 1 << 20  # Characters. A line with landmarks has about 12,000.


class Replayed(NamedTuple):
    """One frame of a log, judged again."""

    frame: int  # The line's `index`, or else its place in the log.
    signals: dict[str, Any]
    assessment: Assessment


def to_fields(
    signals: Mapping[str, Any], judged: Assessment, *, landmarks: bool = False
) -> dict[str, Any]:
    """One frame's line. A State has its own signals, and only a State has landmarks."""
    if isinstance(judged, State):
        return _state_fields(judged, landmarks=landmarks)
    # A log's signals are written back as they were read, so a whole number stays one.
    return {**_assessment_fields(judged), **signals}


def replay(
    path: PathLike,
    thresholds: Mapping[str, float | None] | PathLike | None = None,
    **keywords: Unpack[ReplayKeywords],
) -> Iterator[Replayed]:
    """Judges the signals in a log from `edgert dms --jsonl` again, with no video and no model.

    Thresholds are given as for `EventDetector`. A damaged line raises InvalidInput in its turn.
    In a log that has grown over several runs, each is judged afresh. `speed` is a CSV file of
    seconds and km/h, in place of the speeds that were logged.
    """
    limits: dict[str, Any] = dict(keywords)
    speed = limits.pop("speed", None)
    speeds = None if speed is None else _SpeedLog(speed)
    return _judge(existing_file(path, "log"), EventDetector(thresholds, **limits), speeds)


def starts_a_run(before: Replayed, frame: int, timestamp: float) -> bool:
    """Where only the times start again, a clock has jumped within one run."""
    return (frame < before.frame or frame == 0) and timestamp < before.signals["timestamp"]


def _judge(path: Path, detector: EventDetector, speeds: _SpeedLog | None) -> Iterator[Replayed]:
    frames, last = 0, None
    for number, line in enumerate(read_lines(path, "log", longest=_LONGEST_LINE), 1):
        try:
            record = _parse(line)
            if record is None:
                continue
            signals: dict[str, Any] = {name: record.get(name) for name in _SIGNALS}
            signals["face"] = record.get("face", True)
            if speeds:
                signals |= speeds.signals_at(signals["timestamp"])
            index = record.get("index")
            frame = int(index) if isinstance(index, (int, float)) else frames
            if last and starts_a_run(last, frame, signals["timestamp"]):
                detector = EventDetector(detector.thresholds)
            if record.get("silent") is True:
                judged = detector.update_silence(
                    signals["timestamp"],
                    speed_kmh=signals["speed_kmh"],
                    speed_age=signals["speed_age"],
                )
            else:
                judged = detector.update(**signals)
            yield (last := Replayed(frame, signals, judged))
            frames += 1
        except InvalidInput as error:
            raise InvalidInput(f"cannot replay line {number} of {path}: {error}") from None
    if frames == 0:
        raise InvalidInput(f"cannot replay {path}: it holds no frame")


def _parse(line: str) -> dict[str, Any] | None:
    """None for a blank line, and for a frame that failed."""
    if len(line) >= _LONGEST_LINE:
        raise InvalidInput("it is longer than 1 MB")
    if not line.strip():
        return None
    try:
        # JSON has no NaN, but Python writes one. It means what null does, and is written back so.
        record = json.loads(line, parse_constant=lambda _: None, parse_float=_finite_or_none)
    except (ValueError, RecursionError):
        raise InvalidInput("it is not one whole JSON object") from None
    if not isinstance(record, dict):
        raise InvalidInput("it is not a JSON object")
    if record.get("error"):
        return None
    if "kind" in record and "timestamp" not in record:
        raise InvalidInput("it is an event; give the file from --jsonl, not from --events")
    timestamp = record.get("timestamp")
    if type(timestamp) not in (int, float) or abs(record["timestamp"]) > 1e18:
        raise InvalidInput("it needs a `timestamp`, as a number of seconds")
    if len(record.keys() & _SIGNALS) < 2:
        raise InvalidInput(f"it has none of the signals: {', '.join(_SIGNALS[1:])}")
    if not isinstance(record.get("face", True), bool):
        raise InvalidInput("`face` must be true or false")
    return record


def _finite_or_none(text: str) -> float | None:
    value = float(text)
    return value if abs(value) < float("inf") else None
