"""What runs a session's nodes, and where."""

from typing import Any

from edgert._core import Session
from edgert.toolkit.measuring.reports import Row

_UNKNOWN = "unknown: ONNX Runtime before 1.24 cannot tell, but --strict keeps nodes off the CPU"


def placement_fields(session: Session) -> dict[str, Any]:
    return {
        "device": session.device,
        "emulated": session.emulated,
        "engine": session.engine,
        "engine_reason": session.engine_reason,
        "placement": session.placement,
    }


def placement_rows(session: Session) -> list[Row]:
    reason = f" ({session.engine_reason})" if session.engine_reason else ""
    engine = [] if session.backend.compiled else [("engine", session.engine + reason)]
    return [*engine, *_node_counts(session)]


def _node_counts(session: Session) -> list[Row]:
    """How many nodes each device runs. Where the CPU shares the graph, its operators are named."""
    placement = session.placement
    if placement is None:
        is_whole = session.backend.compiled or session.device.partition(":")[0] == "cpu"
        return [("placement", f"all on {session.device}" if is_whole else _UNKNOWN)]
    rows = []
    for device, operators in placement.items():
        text = f"{sum(operators.values())} node(s) on {device}"
        if device == "cpu" and len(placement) > 1:
            text += ": " + ", ".join(f"{count} {name}" for name, count in operators.items())
        rows.append(("placement", text))
    return rows
