"""One HTML page about a drive. It has no script, and loads nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from edgert._core import Assessment, Event, EventDetector, __version__, _event_name
from edgert._files.outputs import FileKind, starts_with
from edgert._outputs.charts import Bar, Charts, Plot, clock
from edgert._outputs.timeline import Timeline
from edgert.dms._display import EVENT_COLORS, alert_name

REPORT = FileKind(
    "a report", starts_with(rb"<!doctype html>[^\n]*<title>[^<]*: driver monitor</title><style>")
)
_MOST_ROWS = 500
_BLUE, _ORANGE, _TEAL, _RED = "#2f6fed", "#e07b00", "#14a3a3", "#dc2626"
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5b6575; --rule: #e2e6ec; --paper: #fff }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6e9ef; --soft: #9aa4b5; --rule: #2c3442; --paper: #141922 } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1100px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1.05em; margin: 1.1em 0 .2em }
h2 span, p, footer, th, dt { color: var(--soft); font-weight: normal; font-size: 13px }
h2 span { margin-left: 1em; display: inline-block }
i { display: inline-block; width: .75em; height: .75em; border-radius: 2px; margin-right: .4em }
dl { display: flex; flex-wrap: wrap; gap: .6em }
dl div { border: 1px solid var(--rule); border-radius: 6px; padding: .5em .9em; flex: 1 }
dt, dd { margin: 0; white-space: nowrap } dd { font-size: 1.3em }
section { overflow-x: auto } svg { display: block; width: 100%; min-width: 760px }
text { font-size: 12px; fill: var(--soft); stroke: var(--paper); stroke-width: 3px;
  paint-order: stroke }
.grid { stroke: var(--rule) } .limit { stroke: var(--soft); stroke-dasharray: 4 4 }
.line { fill: none; stroke-width: 1.5; stroke-linejoin: round; stroke-linecap: round }
.unknown { fill: var(--soft); opacity: .15 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em 0 .25em 2em; text-align: right; border-bottom: 1px solid var(--rule) }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.problem { color: #dc2626; font-size: 15px } details, footer { margin: 1.5em 0 }
"""


@dataclass(frozen=True)
class _Placed:
    """An event, with its times on the page's axis."""

    kind: str
    cause: str | None
    name: str
    start: float
    raised: float
    end: float | None


class Report:
    def __init__(self, title: str, thresholds: Mapping[str, float | None]) -> None:
        self._title = title
        self._thresholds = thresholds
        self._timeline = Timeline()
        self._events: list[_Placed] = []
        self._active: list[Event] = []
        self._timestamp = -math.inf

    def add(
        self, timestamp: float, judged: Assessment, latency: float | None, dropped: int
    ) -> None:
        values = {
            "openness": _times(judged.openness, 100),
            "yaw": judged.yaw,
            "pitch": judged.pitch,
            "gaze yaw": judged.gaze_yaw,
            "PERCLOS": _times(judged.perclos, 100),
            "valid share": judged.perclos_valid * 100,
            "alert": judged.alert,
            "speed": judged.speed_kmh,
            "latency": _times(latency, 1000),
            "dropped": dropped,
        }
        # What a jump of the clock has ended is dated by the clock as it was.
        jumped = not 0 <= timestamp - self._timestamp <= self._limit("max_gap_seconds")
        if jumped:
            self._events += map(self._place, judged.ended)
        self._timeline.add(timestamp, values)
        if not jumped:
            self._events += map(self._place, judged.ended)
        self._timestamp, self._active = timestamp, judged.active

    def end_run(self) -> None:
        """What is going on ends with the last frame, since another run follows."""
        self._events += (replace(self._place(e), end=self._timeline.seconds) for e in self._active)
        self._active = []

    def html(self, summary: Mapping[str, Any]) -> str:
        """`summary` is what `edgert dms --json` prints."""
        events = sorted([*self._events, *map(self._place, self._active)], key=lambda e: e.raised)
        charts = Charts(self._timeline, self._limit("max_gap_seconds"))
        parts = [f"<h1>{escape(self._title)}</h1>", self._introduction()]
        if "error" in summary:
            parts.append(f'<p class="problem">Incomplete: {escape(summary["error"])}</p>')
        parts += [self._cards(summary, events), self._lanes(charts, events)]
        for plot in self._plots(summary):
            keys = "".join(_key(name, color) for name, color in plot.lines.items())
            parts.append(f"<h2>{plot.title}{keys}<span>{plot.note}</span></h2>")
            parts.append(f"<section>{charts.plot(plot)}</section>")
        parts += [_event_table(events), _stage_table(summary), self._threshold_table()]
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(self._title)}: driver monitor</title><style>{_STYLE}</style>\n"
            + "\n".join(parts)
            + f"\n<footer>edgert {__version__}. A reference implementation, which claims no "
            "compliance with any standard.</footer></html>\n"
        )

    def _limit(self, name: str) -> float:
        return self._thresholds[name] or 0

    def _place(self, event: Event) -> _Placed:
        place = self._timeline.place
        end = None if event.end is None else place(event.end)
        name = _event_name(event)
        return _Placed(event.kind, event.cause, name, place(event.start), place(event.raised), end)

    def _introduction(self) -> str:
        first = self._timeline.first_timestamp
        stamp = f", whose timestamp is {first:.3f} s" if first else ""
        return (
            f"<p>Driver monitor report. Times count from the first frame{stamp}. "
            "Grey stretches could not be measured.</p>"
        )

    def _cards(self, summary: Mapping[str, Any], events: Sequence[_Placed]) -> str:
        length = self._timeline.seconds
        silent = sum(
            (length if event.end is None else event.end) - event.start
            for event in events
            if event.cause == "silent"
        )
        sighted = max(1 - silent / length, 0) if length else 1
        source = summary.get("source", {})
        frames = max(summary["processed"], 1)
        blinks = summary["events"].get("blink", 0)
        cards = {
            "Length": clock(length, 1),
            "Events, besides blinks": sum(summary["events"].values()) - blinks,
            "Highest alert": alert_name(round(self._largest(["alert"]))),
            "Blinks": blinks,
            "Face seen": f"{sighted * summary['faces'] / frames:.0%}",
            "Eyes seen": f"{sighted * (1 - summary['eyes']['unknown'] / frames):.0%}",
            "Frames judged": summary["processed"],
            "Dropped": summary["dropped"],
        }
        if blind := max(silent, source.get("gap_seconds", 0)):
            cards["Without frames"] = f"{blind:.1f} s"
        if lost := source.get("lost_frames"):
            cards["Lost"] = lost
        if summary.get("failed"):
            cards["Failed"] = summary["failed"]
        if latency := summary.get("stages", {}).get("latency"):
            cards["Latency, p99"] = f"{latency['p99_ms']:.1f} ms"
        cells = (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in cards.items())
        return f"<dl>{''.join(cells)}</dl>"

    def _lanes(self, charts: Charts, events: Sequence[_Placed]) -> str:
        if not events:
            return "<h2>Events</h2><p>None was raised.</p>"
        lanes: dict[str, list[Bar]] = {kind: [] for kind in EVENT_COLORS}
        for event in events:
            end = self._timeline.seconds if event.end is None else event.end
            raised = event.start if event.kind == "blink" else event.raised
            tooltip = f"{event.name}, {clock(event.start)} to {clock(end)}"
            lanes[event.kind].append(
                Bar(event.start, raised, end, EVENT_COLORS[event.kind], tooltip)
            )
        drawn = charts.lanes({kind: bars for kind, bars in lanes.items() if bars})
        return f"<h2>Events<span>pale until raised</span></h2><section>{drawn}</section>"

    def _plots(self, summary: Mapping[str, Any]) -> Iterable[Plot]:
        closed, drowsy = (100 * self._limit(name) for name in ("close_below", "drowsy_above"))
        away = self._limit("away_degrees")
        levels = "1 advisory, 2 warning, 3 urgent"
        yield Plot("Alert", {"alert": _RED}, 0, 4, limits={"urgent": 3}, note=levels)
        if any(values for _, values in self._timeline.series("speed")):
            moving = self._limit("moving_kmh")
            fastest = _round_up(max(moving + 1, self._largest(["speed"])))
            yield Plot("Speed", {"speed": _BLUE}, 0, fastest, " km/h", {"alerts from": moving})
        yield Plot("Eyes", {"openness": _BLUE}, 0, 100, "%", {"closed below": closed})
        angles = {"yaw": _BLUE, "pitch": _ORANGE, "gaze yaw": _TEAL}
        reach = 30 * math.ceil(max(away + 1, self._largest(angles)) / 30)
        yield Plot("Head pose", angles, -reach, reach, "°", {"away": away, "": -away})
        shares = {"PERCLOS": _RED, "valid share": _TEAL}
        wait = f"drowsy needs {self._limit('perclos_valid_seconds'):g} s of seen eyes"
        yield Plot("PERCLOS", shares, 0, 100, "%", {"drowsy above": drowsy}, wait)
        if slowest := self._largest(["latency"]):
            queueing = "a file's frames queue, unless --realtime paces them"
            yield Plot("Latency", {"latency": _BLUE}, 0, _round_up(slowest), " ms", note=queueing)
        if summary["dropped"]:
            most = _round_up(self._largest(["dropped"]))
            yield Plot("Frames dropped in a row", {"dropped": _RED}, 0, most)

    def _largest(self, names: Iterable[str]) -> float:
        ranges = (values for name in names for _, values in self._timeline.series(name) if values)
        return min(max((max(-low, high) for low, high in ranges), default=0), 1e9)

    def _threshold_table(self) -> str:
        defaults = EventDetector().thresholds
        rows = [
            [name, *("unset" if v is None else f"{v:g}" for v in (value, defaults[name]))]
            for name, value in self._thresholds.items()
        ]
        changed = ", ".join(f"{name} = {value}" for name, value, usual in rows if value != usual)
        return (
            f"<details><summary>Thresholds: {changed or 'the defaults'}</summary>"
            f"{_table(['Name', 'Value', 'Default'], rows)}</details>"
        )


def _event_table(events: Sequence[_Placed]) -> str:
    listed = [event for event in events if event.kind != "blink"]
    if not listed:
        return ""
    rows = [
        [event.name, clock(event.start), clock(event.raised)]
        + (
            ["not ended", ""]
            if event.end is None
            else [clock(event.end), f"{event.end - event.start:.2f} s"]
        )
        for event in listed[:_MOST_ROWS]
    ]
    more = f"<p>And {len(listed) - _MOST_ROWS} more.</p>" if len(listed) > _MOST_ROWS else ""
    table = _table(["Event", "Start", "Raised", "End", "Length"], rows)
    return f"<h2>Events, besides blinks</h2>{table}{more}"


def _stage_table(summary: Mapping[str, Any]) -> str:
    stages = sorted(summary.get("stages", {}).items(), key=lambda each: each[0] == "latency")
    keys = ("mean_ms", "p50_ms", "p95_ms", "p99_ms")
    rows = [[name, str(s["count"]), *(f"{s[key]:.2f}" for key in keys)] for name, s in stages]
    table = _table(["Stage", "Frames", "Mean", "p50", "p95", "p99"], rows)
    return f"<h2>Time for each frame<span>milliseconds</span></h2>{table}" if rows else ""


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<section><table>{row('th', headings)}{body}</table></section>"


def _key(name: str, color: str) -> str:
    return f'<span><i style="background:{color}"></i>{name}</span>'


def _times(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor


def _round_up(value: float) -> float:
    """To a round number whose half is round too."""
    power = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(step * power for step in (2, 4, 6, 8, 10) if step * power >= value)
