"""The process's streams: results alone on stdout; the log, warnings and chatter on stderr."""

import logging
import os
import sys
import warnings
from collections import deque
from fcntl import F_DUPFD_CLOEXEC, fcntl

from edgert.cli import output

_STDOUT, _STDERR = 1, 2
_STDOUT_PATHS = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def reserve_stdout(arguments: list[str]) -> list[str]:
    """Moves `sys.stdout` to a descriptor of its own, and points the old one at stderr.

    Vendor libraries print from C, on any thread and even while the process exits. Returns
    `arguments`, in which a path that names stdout has followed the move.
    """
    if sys.stdout is None:  # Closed by the shell.
        return arguments
    sys.stdout.flush()
    results = fcntl(_STDOUT, F_DUPFD_CLOEXEC, _STDERR + 1)
    os.dup2(_STDERR if sys.stderr else os.open(os.devnull, os.O_WRONLY), _STDOUT)
    by_line = sys.stdout.line_buffering or getattr(sys.stdout, "write_through", False)
    sys.stdout = open(  # noqa: SIM115
        results, "w", 1 if by_line else -1, sys.stdout.encoding, sys.stdout.errors, closefd=False
    )

    def follow(argument: str) -> str:
        flag, equals, value = argument.rpartition("=")
        return f"{flag}{equals}/dev/fd/{results}" if value in _STDOUT_PATHS else argument

    return list(map(follow, arguments))


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._logged: deque[str] = deque(maxlen=64)

    def emit(self, record: logging.LogRecord) -> None:
        self._logged.append(record.getMessage())
        self._show(record.levelname.capitalize(), self._logged[-1])

    def warn(self, message: Warning | str, *_: object, **__: object) -> None:
        # A session logs its warnings before it raises them.
        if str(message) not in self._logged:
            self._show("Warning", str(message))

    @staticmethod
    def _show(level: str, text: str) -> None:
        if sys.stderr is not None:
            output.note(f"{level}: {text}")


def show_log_and_warnings() -> None:
    notes = _Notes()
    logger = logging.getLogger("edgert")
    logger.addHandler(notes)
    logger.propagate = False  # A library that sets up the root logger would repeat each line.
    warnings.showwarning = notes.warn


def set_verbosity(count: int) -> None:
    if count:
        logging.getLogger("edgert").setLevel(logging.INFO if count == 1 else logging.DEBUG)
