"""Where a session's nodes run, in words."""

from edgert._core import Session
from edgert.toolkit.measuring.reports import Row

_UNKNOWN = "unknown: ONNX Runtime before 1.24 cannot tell, but --strict keeps nodes off the CPU"


def placement_rows(session: Session) -> list[Row]:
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
