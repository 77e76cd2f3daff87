import os
import subprocess

import pytest

from edgert._native.libraries import choose_library
from processes import TIMEOUT
from system import INSTALLED, fixture_needs
from writing import write_inputs


class Runner:
    """The installed edgert-run, in an environment that holds next to nothing."""

    def __init__(self, prefix):
        self.path = prefix / "bin/edgert-run"
        self.environment = {
            "EDGERT_ORT_LIBRARY": str(choose_library("ort_library")),
            "GST_REGISTRY": str(INSTALLED / "runner-registry.bin"),
            "G_DEBUG": "fatal-warnings",
        }
        self.environment |= {k: v for k, v in os.environ.items() if k.startswith("GST_PLUGIN")}

    def words(self, command):
        return [self.path, *map(str, command.split() if isinstance(command, str) else command)]

    def __call__(self, command, status=0, frames=b"", **keywords):
        """A `status` of None is any failure."""
        keywords = {"env": self.environment, "stdout": subprocess.PIPE} | keywords
        done = subprocess.run(
            self.words(command), input=frames, stderr=subprocess.PIPE, timeout=TIMEOUT, **keywords
        )
        done.stdout, done.stderr = (done.stdout or b"").decode(), done.stderr.decode()
        assert done.returncode in ((1, 2) if status is None else (status,)), done.stderr
        return done

    def start(self, command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(self.words(command), env=self.environment, **pipes)


@pytest.fixture(scope="session")
@fixture_needs("installed")
def runner():
    return Runner(INSTALLED / "prefix")


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
