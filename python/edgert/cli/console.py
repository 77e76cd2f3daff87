"""The process's streams: results alone on stdout; the log, warnings and chatter on stderr."""

import errno
import io
import logging
import os
import signal
import sys
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fcntl import F_DUPFD_CLOEXEC, fcntl
from pathlib import Path
from typing import Any, TextIO

from edgert._files.descriptors import STDERR, descriptor_named, fill_closed_descriptors
from edgert.cli import output

_STDOUT = 1


def ending_signals() -> list[signal.Signals]:
    """Those that ask the command to end. Under `nohup`, a hang-up does not."""
    hangs_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGTERM, *[signal.SIGHUP] * hangs_up]


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Unwinding is what removes a half-written output file."""

    def unwind(number: int, _: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Both the shell and the kernel send one.
        sys.exit(128 + number)

    for number in ending_signals():
        signal.signal(number, unwind)
    try:
        yield
    finally:
        # Nothing is left to unwind, and an exception while Python exits would be a traceback.
        for number in (signal.SIGINT, *ending_signals()):
            signal.signal(number, signal.SIG_DFL)


def open_closed_streams() -> None:
    """A stream that the shell has closed becomes the null device."""
    fill_closed_descriptors()
    for descriptor, (name, mode) in enumerate((("stdin", "r"), ("stdout", "w"), ("stderr", "w"))):
        if getattr(sys, name) is None:
            stream = open(descriptor, mode, errors="backslashreplace", closefd=False)  # noqa: SIM115
            setattr(sys, name, stream)


class _Outlet(io.FileIO):
    """Losing the terminal, or whoever read the notes, must not cost a run its files."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._is_terminal = self.isatty()
        self._has_failed = False

    def write(self, data: Any) -> int:
        try:
            if not self._has_failed:
                return super().write(data)
        except OSError as error:
            hung_up = self._is_terminal and error.errno == errno.EIO
            if not hung_up and self.fileno() != STDERR:
                self._has_failed = True  # Once is enough: Python would complain again at exit.
                raise
        return len(data)


def _reopened(stream: TextIO, descriptor: int) -> TextIO:
    stream.flush()
    by_line = bool(stream.line_buffering or getattr(stream, "write_through", False))
    buffer = io.BufferedWriter(_Outlet(descriptor))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=by_line)


def reserve_stdout(arguments: list[str]) -> list[str]:
    """Moves `sys.stdout` to a descriptor of its own, and points the old one at stderr.

    Vendor libraries print from C, on any thread and even while the process exits. Returns
    `arguments`, in which a path that names stdout has followed the move.
    """
    results = fcntl(_STDOUT, F_DUPFD_CLOEXEC, STDERR + 1)

    def follow(argument: str) -> str:
        flag, equals, value = argument.rpartition("=")
        names_stdout = descriptor_named(Path(value)) == _STDOUT
        return f"{flag}{equals}/dev/fd/{results}" if names_stdout else argument

    sys.stdout, sys.stderr = _reopened(sys.stdout, results), _reopened(sys.stderr, STDERR)
    os.dup2(STDERR, _STDOUT)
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
