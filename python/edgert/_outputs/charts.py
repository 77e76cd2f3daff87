"""Inline SVG charts that share one time axis."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

from edgert._outputs.timeline import Timeline

_WIDTH, _LEFT, _RIGHT = 1100, 120, 20
_TOP, _BOTTOM = 8, 22
_PLOT_HEIGHT, _LANE_HEIGHT = 110, 22
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200)
_MOST_TICKS = 12


@dataclass(frozen=True)
class Bar:
    start: float
    raised: float
    end: float
    color: str
    tooltip: str


@dataclass(frozen=True)
class Plot:
    title: str
    lines: Mapping[str, str]  # The colour of each signal.
    low: float
    high: float
    unit: str = ""
    limits: Mapping[str, float] = field(default_factory=dict)  # Dashed lines, by their labels.
    note: str = ""


def clock(seconds: float, digits: int = 2) -> str:
    """As 0:04.40, or 1:02:04.40."""
    minutes, rest = divmod(round(seconds, digits), 60)
    hours, minutes = divmod(int(minutes), 60)
    larger = f"{hours}:{minutes:02d}" if hours else str(minutes)
    return f"{larger}:{rest:0{digits + 3 if digits else 2}.{digits}f}"


class Charts:
    def __init__(self, timeline: Timeline, longest_gap: float) -> None:
        """Lines break where no frame came for more than `longest_gap` seconds."""
        self._timeline = timeline
        self._span = max(timeline.seconds, 0.5)
        self._longest_gap = longest_gap + 2 * timeline.bucket_seconds

    def lanes(self, bars: Mapping[str, Sequence[Bar]]) -> str:
        """A bar is pale until it was raised."""
        parts = []
        for row, (name, lane) in enumerate(bars.items()):
            top = _TOP + row * _LANE_HEIGHT + 3
            parts.append(_text(_LEFT - 8, top + 12, name, "end"))
            drawn_to = 0.0
            for bar in lane:
                start, raised, end = map(self._x, (bar.start, bar.raised, bar.end))
                if max(end, start + 2) < drawn_to + 1:  # Hidden by those before it.
                    continue
                drawn_to = max(end, start + 2)
                solid = min(raised, drawn_to - 2)
                size = f'y="{top}" height="{_LANE_HEIGHT - 6}"'
                parts.append(
                    f'<g fill="{bar.color}"><title>{escape(bar.tooltip)}</title>'
                    f'<rect x="{start:.1f}" width="{drawn_to - start:.1f}" {size} opacity=".35"/>'
                    f'<rect x="{solid:.1f}" width="{drawn_to - solid:.1f}" {size}/></g>'
                )
        return self._svg("Events", len(bars) * _LANE_HEIGHT, parts)

    def plot(self, plot: Plot) -> str:
        def y(value: float) -> float:
            share = (value - plot.low) / (plot.high - plot.low)
            return _TOP + _PLOT_HEIGHT * (1 - min(max(share, 0), 1))

        parts = [*self._unknown(next(iter(plot.lines)))]
        for value in (plot.low, (plot.low + plot.high) / 2, plot.high):
            parts.append(_rule("grid", y(value)))
            parts.append(_text(_LEFT - 8, y(value) + 4, f"{value:g}{plot.unit}", "end"))
        for name, color in reversed(list(plot.lines.items())):
            moves = []
            for stretch in self._stretches(name):
                points = [f"{self._x(time):.1f},{y(value):.1f}" for time, value in stretch]
                moves.append(f"M{' '.join(points)}h0")  # With round caps, a lone point is a dot.
            parts.append(f'<path class="line" stroke="{color}" d="{"".join(moves)}"/>')
        for label, value in plot.limits.items():
            parts.append(_rule("limit", y(value)))
            parts.append(_text(_WIDTH - _RIGHT - 4, max(y(value) - 4, _TOP + 10), label, "end"))
        return self._svg(plot.title, _PLOT_HEIGHT, parts)

    def _stretches(self, name: str) -> list[list[tuple[float, float]]]:
        stretches: list[list[tuple[float, float]]] = []
        last = None
        for time, values in self._timeline.series(name):
            if values and (last is None or time - last > self._longest_gap):
                stretches.append([])
            if values:
                stretches[-1] += [(time, value) for value in dict.fromkeys(values)]
            last = time if values else None
        return stretches

    def _unknown(self, name: str) -> Iterator[str]:
        """Shades what lies between the stretches of a line."""
        edges = [0.0]
        for stretch in self._stretches(name):
            edges += [stretch[0][0], stretch[-1][0]]
        edges.append(self._timeline.seconds)
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            if end - start > self._timeline.bucket_seconds:
                left, right = self._x(start), self._x(end)
                yield (
                    f'<rect class="unknown" x="{left:.1f}" y="{_TOP}" '
                    f'width="{right - left:.1f}" height="{_PLOT_HEIGHT}"/>'
                )

    def _x(self, seconds: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * min(seconds / self._span, 1)

    def _svg(self, title: str, height: int, parts: Sequence[str]) -> str:
        least = self._span / _MOST_TICKS
        step = next((step for step in _TICK_SECONDS if step >= least), -(-least // 3600) * 3600)
        axis = []
        for number in range(int(self._span / step) + 1):
            x = self._x(number * step)
            axis.append(f'<path class="grid" d="M{x:.1f},{_TOP}v{height}"/>')
            axis.append(_text(x, _TOP + height + 16, clock(number * step, int(step < 1)), "middle"))
        return (
            f'<svg viewBox="0 0 {_WIDTH} {_TOP + height + _BOTTOM}" role="img" '
            f'aria-label="{escape(title)}">{"".join(axis)}{"".join(parts)}</svg>'
        )


def _rule(style: str, y: float) -> str:
    return f'<path class="{style}" d="M{_LEFT},{y:.1f}H{_WIDTH - _RIGHT}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
