"""The times of a stream's stages, as the rows of a table."""

from collections.abc import Mapping
from typing import Any

TIME_KEYS = ("mean_ms", "p50_ms", "p95_ms", "p99_ms")


def stage_rows(stages: Mapping[str, Any]) -> list[list[Any]]:
    """Each has a name, a count and the TIME_KEYS. The total goes last."""
    rows = [
        [name, stage["count"], *(stage[key] for key in TIME_KEYS)] for name, stage in stages.items()
    ]
    return sorted(rows, key=lambda row: row[0] == "latency")
