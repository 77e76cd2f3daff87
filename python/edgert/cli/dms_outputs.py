"""What `edgert dms` makes of each frame: its files, its status line and its summary."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

import edgert
from edgert._extras import require
from edgert._files import refuse_binary, written_whole
from edgert.cli import output
from edgert.cli.output import Record
from edgert.dms import Assessment, Event, State
from edgert.dms._display import EVENT_COLORS, event_name, readings
from edgert.dms._log import to_fields
from edgert.dms._report import Report

_STATUS_SECONDS = 0.1


@dataclass(frozen=True)
class Outputs:
    events: Path | None = None
    report: Path | None = None
    video: Path | None = None
    landmarks: bool = False


class Recorder:
    """Takes the frames of one drive, within a `with` block that ends in `finish`."""

    def __init__(
        self,
        outputs: Outputs,
        title: str,
        thresholds: Mapping[str, float | None],
        *,
        fps: float | None = None,
        announce: bool = False,
        watched: bool = True,
    ) -> None:
        """`announce` prints events as they are raised. `watched` allows a status line."""
        self._outputs = outputs
        self._announce = announce
        self._report = Report(title, thresholds) if outputs.report else None
        self._faces = 0
        self._eyes = Counter({"open": 0, "closed": 0, "unknown": 0})
        self._kinds: Counter[str] = Counter()
        self._active: list[Event] = []
        self._video = None
        # Everything is opened now, so that a bad name fails before the drive and not after it.
        with ExitStack() as stack:
            if outputs.report:
                refuse_binary(outputs.report)
                self._page = stack.enter_context(written_whole(outputs.report))
                self._page.touch()
            if outputs.video:
                require("av", "video")
                from edgert.dms._annotate import annotated_video

                self._video = stack.enter_context(annotated_video(outputs.video, fps))
            self._write_event = stack.enter_context(output.json_lines(outputs.events, eager=True))
            stack.callback(self._write_unended)
            self._status = stack.enter_context(_status_line(watched))
            self._stack = stack.pop_all()

    def __enter__(self) -> Recorder:  # noqa: PYI034
        return self

    def __exit__(self, *exception: Any) -> None:  # noqa: PYI036
        self._stack.__exit__(*exception)

    def add_result(self, result: edgert.Result) -> Record:
        state: State = result.outputs
        fields = self.add(state.signals, state, result.latency, result.dropped)
        if self._video and result.frame:
            self._video.add(result.frame, state, result.timestamp)
        if self._outputs.landmarks:
            fields["landmarks"] = state.landmarks.astype(float).round(2).tolist()
        return fields

    def add(
        self, signals: Record, judged: Assessment, latency: float | None, dropped: int
    ) -> dict[str, Any]:
        """Returns the fields of the frame's JSON line."""
        self._faces += signals["face"]
        self._eyes[judged.eyes] += 1
        self._active = judged.active
        for event in judged.events:
            self._kinds[event.kind] += 1
            if self._announce and event.kind != "blink":
                name = event_name(event)
                output.print_line(f"{event.raised:9.2f} s  {name}, since {event.start:.2f} s")
        for event in judged.ended:
            self._write_event(event.to_dict())
        if self._report:
            self._report.add(signals["timestamp"], judged, latency, dropped)
        self._status.show(signals["face"], judged)
        return to_fields(signals, judged)

    def finish(self, summary: Record) -> None:
        """`summary` is `counts()` with the stream's statistics."""
        if self._report:
            self._page.write_text(self._report.html(summary), "utf-8", "backslashreplace")

    def counts(self) -> dict[str, Any]:
        events = {kind: self._kinds[kind] for kind in EVENT_COLORS if self._kinds[kind]}
        return {"faces": self._faces, "eyes": dict(self._eyes), "events": events}

    def text(self) -> str:
        eyes = ", ".join(f"{name} in {count}" for name, count in self._eyes.items())
        events = ", ".join(f"{count} {kind}" for kind, count in self.counts()["events"].items())
        return (
            f"Events: {events or 'none'}\n"
            f"A face in {self._faces} of {self._eyes.total()} frames; eyes {eyes}"
        )

    def _write_unended(self) -> None:
        for event in self._active:
            self._write_event(event.to_dict())


class _StatusLine:
    def __init__(self, line: tqdm[Any]) -> None:
        self._line = line
        self._due = 0.0

    def show(self, face: bool, judged: Assessment) -> None:
        if self._line.disable or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _STATUS_SECONDS
        # Alarms come first, since a narrow terminal cuts the line off.
        alarms = [event_name(event).upper() for event in judged.active]
        self._line.set_description_str(" | ".join(alarms + readings(face, judged)))


@contextmanager
def _status_line(watched: bool) -> Iterator[_StatusLine]:
    """It shows only on a terminal, above the progress bar."""
    hidden = None if watched else True
    with tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True, disable=hidden) as line:
        yield _StatusLine(line)
