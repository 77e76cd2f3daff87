"""Tables in plain text, and the one of a stream's stages."""

from collections.abc import Mapping, Sequence
from typing import Any

TIME_KEYS = ("mean_ms", "p50_ms", "p95_ms", "p99_ms")


def table(rows: Sequence[Sequence[object]]) -> str:
    """Columns that hold numbers are aligned to the right."""
    cells = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.ljust if isinstance(value, str) else str.rjust for value in rows[-1]]
    return "\n".join(
        "  ".join(
            pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True)
        ).rstrip()
        for row in cells
    )


def stage_rows(stages: Mapping[str, Any]) -> list[list[Any]]:
    """Each has a name, a count and the TIME_KEYS. The total goes last."""
    rows = [
        [name, stage["count"], *(stage[key] for key in TIME_KEYS)] for name, stage in stages.items()
    ]
    return sorted(rows, key=lambda row: row[0] == "latency")


def stage_table(stages: Mapping[str, Any]) -> str:
    return table([["stage", "count", *TIME_KEYS], *stage_rows(stages)])


def stream_summary(stats: Mapping[str, Any]) -> str:
    counts = "{submitted} frames: {processed} processed, {dropped} dropped, {failed} failed"
    lines = [counts.format(**stats), stage_table(stats["stages"])]
    if "source" in stats:
        health = "{name}: gaps {gaps} ({gap_seconds:.1f} s in all), lost frames {lost_frames}"
        lines.insert(1, health.format(**stats["source"]))
    return "\n".join(lines)
