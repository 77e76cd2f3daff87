"""What is kept of each frame of a drive: its line, its events, the report, the video and counts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgert._core import Assessment, Event, Result, State, _DriveCounts
from edgert._extras import require
from edgert._files.outputs import Output
from edgert._files.whole import write_draft, written_whole
from edgert._outputs.json_lines import JsonObject, LineTarget, json_lines
from edgert._streams.frame_loop import RunSummary
from edgert.dms._log import EVENTS_LOG, FRAMES_LOG, to_fields
from edgert.dms._report import REPORT, Report

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, kw_only=True)
class DriveOutputs:
    frames: LineTarget = None  # A line for each frame.
    events: LineTarget = None  # A line as each event ends.
    report: Path | None = None
    video: Path | None = None  # The stream must keep its frames for this.
    landmarks: bool = False  # Whether a frame's line has the face's points.
    # Gets each frame's signals and assessment, before anything of that frame is written.
    on_frame: Callable[[JsonObject, Assessment], None] | None = None

    def files(self) -> list[Output]:
        """For `check_outputs`, which must come before a Recorder."""
        logs = ((self.frames, FRAMES_LOG), (self.events, EVENTS_LOG))
        files: list[Output] = [(path, kind) for path, kind in logs if isinstance(path, Path)]
        if self.video:
            require("av", "video")
            from edgert._outputs.video import video_output

            files.append(video_output(self.video))
        return [*files, (self.report, REPORT)]


class Recorder:
    """Takes the frames of one drive, within a `with` block that ends in `finish`."""

    def __init__(
        self,
        outputs: DriveOutputs,
        title: str,
        thresholds: Mapping[str, float | None],
        *,
        fps: float | None = None,
        live: bool = False,
    ) -> None:
        self._outputs = outputs
        self._report = Report(title, thresholds) if outputs.report else None
        self._counts = _DriveCounts()
        self._active: list[Event] = []
        self._video = None
        # These are opened now, so that a bad folder fails before the drive and not after it.
        with ExitStack() as stack:
            # The last to close, so that a failure of any other leaves the earlier logs in place.
            self.frames = stack.enter_context(json_lines(outputs.frames, FRAMES_LOG, grows=live))
            self._events = stack.enter_context(json_lines(outputs.events, EVENTS_LOG, grows=live))
            if outputs.report:
                self._page = stack.enter_context(written_whole(outputs.report))
            if outputs.video:
                from edgert._outputs.video import annotated_video

                self._video = stack.enter_context(annotated_video(outputs.video, fps))
            stack.callback(self._write_unended)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:  # noqa: PYI036
        self._stack.__exit__(*exception)

    def add_result(self, result: Result) -> JsonObject:
        state: State = result.outputs
        latency = None if result.silent else result.latency
        fields = self.add(state.signals, state, latency=latency, dropped=result.dropped)
        if self._video and (frame := result.frame):
            from edgert.dms._annotate import draw_state  # Only a video needs Pillow.

            self._video.add(frame, result.timestamp, lambda image: draw_state(image, frame, state))
        return fields

    def add(
        self, signals: JsonObject, judged: Assessment, *, dropped: int, latency: float | None = None
    ) -> dict[str, Any]:
        """Returns the fields of the frame's line."""
        self._events.begin()  # A drive without events has its file too.
        self._counts.add(signals["face"], judged)
        self._active = judged.active
        if self._outputs.on_frame:
            self._outputs.on_frame(signals, judged)
        for event in judged.ended:
            self._events.write(event.to_dict())
        if self._report:
            self._report.add(signals["timestamp"], judged, latency, dropped)
        return to_fields(signals, judged, landmarks=self._outputs.landmarks)

    def end_run(self) -> None:
        """For a log that holds several runs: the next frame belongs to another."""
        self._write_unended()
        self._active = []
        if self._report:
            self._report.end_run()

    def finish(self, summary: RunSummary) -> RunSummary:
        """Writes the report, and returns `summary` with the counts of faces, eyes and events."""
        summary = summary.led_by(self._counts.to_dict())
        if self._report:
            write_draft(self._page, self._report.html(summary.to_dict()))
        return summary

    def _write_unended(self) -> None:
        for event in self._active:
            self._events.write(event.to_dict())
