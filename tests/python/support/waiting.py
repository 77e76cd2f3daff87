"""Waits for things that must happen, however slow the machine is."""

import fcntl
import time
from contextlib import contextmanager
from pathlib import Path

from processes import TIMEOUT


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@contextmanager
def in_turn(folder):
    """Keeps the suite's other processes out of a folder that they all fill."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
