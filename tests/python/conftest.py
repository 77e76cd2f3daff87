import os
import signal
import subprocess

import pytest

import edgert
from stand_ins import acl, plus, stand_in_folder  # noqa: F401
from system import FOOTAGE, fixture_needs
from waiting import in_turn

# The workers fill the cores already, and torch's threads would spin as they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, nohup ignores a hang-up, and so would the processes that
# the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)  # Unlike SIG_IGN, a handler is not inherited.


def pytest_configure(config):
    config.pluginmanager.import_plugin("system_plugin")


@pytest.fixture(scope="session")
@fixture_needs("footage")
def footage():
    """Real clips and photos, which are not ours to redistribute."""
    return FOOTAGE


@pytest.fixture(params=edgert.supported_isas())
def isa(request):
    return request.param


@pytest.fixture(scope="session")
def torchvision():
    from cpu_torchvision import import_torchvision

    return import_torchvision()


@pytest.fixture(scope="session")
def downloads(request):
    """A folder for wheels from the package index, kept between runs."""
    return request.config.cache.mkdir("downloads")


@pytest.fixture(scope="session")
def mediapipe_wheel(downloads):
    from edgert.toolkit.data import wheels

    with in_turn(downloads):
        if not any(downloads.glob("mediapipe-*.whl")):
            wheels.download("mediapipe==0.10.21", downloads)
    return next(downloads.glob("mediapipe-*.whl"))


@pytest.fixture(scope="session")
def face_models(mediapipe_wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    edgert.dms.fetch_models(folder, source=mediapipe_wheel)
    return folder


@pytest.fixture(scope="session")
def demo_clip(downloads):
    from edgert.dms._assets import fetch_demo_clip

    with in_turn(downloads):
        return fetch_demo_clip(downloads)


@pytest.fixture(scope="session")
@fixture_needs("ffmpeg", "libx264")  # Which is also its choice for .mp4 and .mkv.
def ffmpeg():
    """Runs the real ffmpeg, and returns what it wrote to stdout."""

    def run(*arguments):
        command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    return run
