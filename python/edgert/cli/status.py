"""What `edgert dms` shows while a drive goes on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from edgert._core import _event_lines, _event_name
from edgert._outputs.json_lines import JsonObject
from edgert.cli import output
from edgert.dms import Assessment
from edgert.dms._display import readings

_REFRESH_SECONDS = 0.1


@contextmanager
def drive_status(*, announce: bool) -> Iterator[Callable[[JsonObject, Assessment], None]]:
    """Yields what to call with each frame.

    A terminal gets a status line, above the progress bar. `announce` also prints events to stdout
    as they are raised.
    """
    due = 0.0

    def show(signals: JsonObject, judged: Assessment) -> None:
        nonlocal due
        for text in _event_lines(judged) if announce else ():
            output.print_line(text)
        if not line.disable and time.monotonic() >= due:
            due = time.monotonic() + _REFRESH_SECONDS
            # Alarms come first, since a narrow terminal cuts the line off.
            alarms = [_event_name(event).upper() for event in judged.active]
            if judged.alert:
                alarms.insert(0, f"ALERT {judged.alert}")
            line.set_description_str(" | ".join(alarms + readings(signals["face"], judged)))

    with tqdm(bar_format="{desc}", leave=False, dynamic_ncols=True, disable=None) as line:
        yield show
