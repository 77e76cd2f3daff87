"""What a worker does, and workers that are processes of this machine."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from edgert._errors import Error
from edgert._streams.frame_loop import RunSummary

# Reads a recording, writes files into an empty folder, and returns a summary for JSON. A summary
# with an "error" keeps the files, as for a recording that is cut off. An exception discards them.
# With a true "retry" too, the next run does the recording again.
Work: TypeAlias = Callable[[Path, Path], Mapping[str, Any]]
# The summary, or why there is none.
Outcome: TypeAlias = Mapping[str, Any] | str

# Its arguments are a pipe's descriptor and then the parent's sys.path.
_WORKER_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from edgert._batch.fleet.workers import serve; serve(int(sys.argv[1]))"
)


@dataclass(frozen=True)
class Assignment:
    pickled_work: bytes  # Loaded for each recording, so that none inherits another's state.
    recording: Path
    folder: Path


class WorkerPool(Protocol):
    capacity: int  # How many assignments may be under way.

    def start(self, assignment: Assignment) -> None: ...

    def wait(self) -> tuple[Assignment, Outcome]:
        """Blocks until one ends."""

    def close(self) -> None:
        """Ends what is still under way."""


def summary_of(run: RunSummary) -> Mapping[str, Any]:
    return {**run.to_dict(), **({"retry": True} if run.worth_retrying else {})}


def perform(assignment: Assignment) -> Outcome:
    if not assignment.folder.is_dir():
        return f"the worker on {os.uname().nodename} cannot see {assignment.folder}"
    try:
        work: Work = pickle.loads(assignment.pickled_work)
        return dict(work(assignment.recording, assignment.folder))
    except (Error, OSError) as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


class ProcessPool:
    """The standard pools give up on all their work when one process dies; this loses only its."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._processes: dict[Connection, subprocess.Popen[bytes]] = {}
        self._busy: dict[Connection, Assignment] = {}

    def start(self, assignment: Assignment) -> None:
        for pipe in self._processes.keys() - self._busy.keys():
            if self._processes[pipe].poll() is None:
                break
            self._end(pipe)
        else:
            pipe = self._spawn()
        self._busy[pipe] = assignment
        with suppress(ConnectionError):  # Its death is for wait() to report.
            pipe.send(assignment)

    def wait(self) -> tuple[Assignment, Outcome]:
        ready = wait(list(self._busy))
        pipe = next(pipe for pipe in self._busy if pipe in ready)
        assignment = self._busy.pop(pipe)
        try:
            return assignment, pipe.recv()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._processes[pipe].wait(1)  # Its pipe closes before its status is settled.
            status = self._end(pipe)
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return assignment, f"its worker died ({how})"

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def _spawn(self) -> Connection:
        # A fork would inherit the lock on the output, and sessions whose threads are gone.
        # multiprocessing's other ways load the parent's main script, which is the command line.
        ours, theirs = Pipe()
        with theirs:
            self._processes[ours] = subprocess.Popen(
                [sys.executable, "-c", _WORKER_PROGRAM, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        return ours

    def _end(self, pipe: Connection) -> int:
        with pipe, self._processes.pop(pipe) as process:
            process.kill()
        return process.returncode


def serve(descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with Connection(descriptor) as pipe, suppress(EOFError, ConnectionError):
        while True:
            pipe.send(perform(pipe.recv()))


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # The parent writes nothing, so this lasts as long as it does.
    os._exit(1)
