"""What the commands print, which `edgert-run` shares: see edgert/lines.h. None of it is public."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, final

from edgert._stubs.dms import Assessment, Event
from edgert._stubs.sessions import Session
from edgert._stubs.streams import Result

def _to_json(value: object, indent: int = 0) -> str:
    """As json.dumps writes it."""

def _table(rows: Iterable[Sequence[object]]) -> str:
    """Columns that hold numbers are aligned to the right."""

def _answer_line(result: Result, file: str) -> str:
    """A pipeline's result, after `file`. If that is empty, after its index and time."""

def _event_name(event: Event) -> str:
    """Its kind, and any cause."""

def _event_lines(judged: Assessment) -> list[str]:
    """A line for each event that the frame raised, but for blinks."""

def _thresholds_text(thresholds: dict[str, float | None]) -> str:
    """As the TOML file that --thresholds reads."""

def _summary_text(figures: dict[str, Any]) -> str:
    """The end of a run: a drive's counts, a stream's, or both."""

def _inspect(model: Path, keywords: dict[str, Any]) -> tuple[dict[str, Any], str, str]:
    """The fields, the text, and why the model was not loaded if so. `keywords` are Session's."""

def _bench_fields(session: Session, warmup: int, seconds: Sequence[float]) -> dict[str, Any]:
    """What a benchmark's figures start with."""

def _bench_text(figures: dict[str, Any]) -> str:
    """They may go on with `stages` and `race`."""

@final
class _DriveCounts:
    """What the frames of a drive add up to."""

    def __init__(self) -> None: ...
    def add(self, face: bool, judged: Assessment) -> None:
        """Counts one frame."""

    def to_dict(self) -> dict[str, Any]:
        """The figures that a drive's summary starts with."""
