"""Running a vendor's compiler, which is slow, talkative and starts processes of its own."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from edgert._errors import DeviceUnavailable

_TAIL_LINES = 20
_TAIL_BYTES = 4000


def run(name: str, command: Sequence[str], folder: Path) -> tuple[int, str]:
    """Returns the exit status and the end of what was printed. Nothing started outlives this."""
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise DeviceUnavailable(f"cannot start {command[0]}: {error.strerror}") from error
        try:
            with tqdm(desc=name, bar_format="{desc}: {elapsed}", leave=False, disable=None) as bar:
                while process.poll() is None:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(1)
                    bar.refresh()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
        lines = log.read().decode(errors="replace").strip().splitlines()
    return process.returncode, "".join(f"\n  {line}" for line in lines[-_TAIL_LINES:])


def ending(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"killed by signal {-status}"
