"""Puts the stand-ins of tests/toolchains where edgert looks for the vendors' programs."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from processes import TIMEOUT, edgert_command
from waiting import is_running, wait_until

STAND_INS = Path(__file__).parents[2] / "toolchains"
IMAGE = "kneron/toolchain:v0.33.1"


class Toolchains:
    def __init__(self, folder, monkeypatch):
        self.record, self.bin = folder / "record", folder / "bin"
        self.python = folder / "kneron" / "python"
        self._monkeypatch = monkeypatch
        self.record.mkdir()
        _program(self.bin / "atc", STAND_INS / "atc.py")
        _program(self.bin / "docker", STAND_INS / "docker.py")
        _program(self.python, imports=[STAND_INS / "kneron", STAND_INS])
        monkeypatch.setenv("STAND_IN_RECORD", str(self.record))
        monkeypatch.setenv("STAND_IN_PYTHON", str(self.python))
        monkeypatch.setenv("PATH", str(self.bin), prepend=os.pathsep)

    def fault(self, name):
        self._monkeypatch.setenv("STAND_IN_FAULT", name)

    def calls(self, name=None):
        file = self.record / "calls.jsonl"
        calls = map(json.loads, file.read_text().splitlines() if file.exists() else [])
        return [call for call in calls if name in (None, call["call"])]

    def interrupt(self, *words):
        """Presses Ctrl-C on `edgert` once the compiler is at work, and waits for all to end."""
        self.fault("hang")
        with subprocess.Popen(edgert_command(*words), stderr=subprocess.PIPE) as process:
            wait_until(lambda: (self.record / "pids").exists() or process.poll() is not None)
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=TIMEOUT)[1]
        assert process.returncode != 0
        pids = (self.record / "pids").read_text().split()
        wait_until(lambda: not any(map(is_running, pids)))


def _program(path, *arguments, imports=()):
    path.parent.mkdir(exist_ok=True)
    command = shlex.join([sys.executable, "-B", *map(str, arguments)])
    folders = shlex.quote(os.pathsep.join(map(str, [*imports, Path(__file__).parent])))
    path.write_text(f'#!/bin/sh\nPYTHONPATH={folders} exec {command} "$@"\n')
    path.chmod(0o755)
