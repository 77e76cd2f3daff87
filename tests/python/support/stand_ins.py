"""Fixtures that put the stand-ins of tests/stand_ins in place of the vendors' libraries."""

import ctypes
import gc
import shutil
import subprocess
from pathlib import Path

import pytest

from compiled_models import write_firmware
from system import fixture_needs
from waiting import in_turn

ROOT = Path(__file__).resolve().parents[3]


class StandIn:
    """A fresh copy of one library, which edgert and its child processes find by a variable."""

    def __init__(self, built, folder, variable, monkeypatch):
        self._built, self._folder, self._variable = built, folder, variable
        self._monkeypatch = monkeypatch
        self._libraries = []

    def use(self, release, settings=""):
        """`release` is a folder of the build. The settings are listed in each world.h."""
        copy = shutil.copytree(self._built / release, self._folder / str(len(self._libraries)))
        self.path = max(copy.glob("*.so"))
        self._monkeypatch.setenv(self._variable, str(self.path))
        self.library = ctypes.CDLL(self.path)
        self.library.stand_in_command.restype = ctypes.c_char_p
        self._libraries.append(self.library)
        self.reset(settings)
        return self

    def reset(self, settings=""):
        self._monkeypatch.setenv("STAND_IN", settings)
        self.library.stand_in_command(b"reset", settings.encode())

    def set(self, settings):
        self.library.stand_in_command(b"set", settings.encode())

    def count(self, name):
        return int(self.library.stand_in_command(b"count", name.encode()))

    def report(self):
        gc.collect()
        return b"".join(each.stand_in_command(b"report", b"") for each in self._libraries).decode()


@pytest.fixture(scope="session")
@fixture_needs("cmake", "ninja", "c++")
def stand_in_folder():
    folder = ROOT / "build" / "stand_ins"
    configure = ["cmake", "-S", ROOT / "tests" / "stand_ins", "-B", folder, "-G", "Ninja"]
    with in_turn(folder):
        for command in (configure, ["cmake", "--build", folder]):
            subprocess.run(command, check=True)
    return folder


@pytest.fixture
def acl(stand_in_folder, tmp_path_factory, monkeypatch):
    """AscendCL with one 310P card. The test fails if it breaks a rule or leaves anything open."""
    folder = tmp_path_factory.mktemp("acl")
    library = StandIn(stand_in_folder, folder, "EDGERT_ACL_LIBRARY", monkeypatch).use("acl")
    yield library
    assert library.report() == ""


@pytest.fixture
def plus(stand_in_folder, tmp_path_factory, monkeypatch):
    """The same for Kneron PLUS 3, with one KL630 and the firmware of all chips."""
    folder = tmp_path_factory.mktemp("plus")
    monkeypatch.setenv("EDGERT_KNERON_FIRMWARE", str(write_firmware(folder / "firmware")))
    library = StandIn(stand_in_folder, folder, "EDGERT_KPLUS_LIBRARY", monkeypatch).use("plus3")
    yield library
    assert library.report() == ""
