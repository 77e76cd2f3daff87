import os
import re
import subprocess

import numpy as np
import pytest

import tiny_models
from edgert._native import libraries
from gstreamer_bus import Bus
from processes import TIMEOUT
from system import INSTALLED, edgertinfer, fixture_needs


@pytest.fixture(scope="session")
@fixture_needs("installed")
def package():
    """What tests/package/check has installed and built."""
    return INSTALLED


@pytest.fixture(scope="session")
def native_environment():
    """For a program without Python, which cannot find ONNX Runtime's wheel by itself."""
    return {"EDGERT_ORT_LIBRARY": str(libraries.choose_library("ort_library")), **os.environ}


@pytest.fixture(scope="module")
@fixture_needs("edgertinfer")
def environment(package, native_environment):
    return native_environment | {
        "GST_PLUGIN_PATH": str(edgertinfer().parent),
        "GST_REGISTRY": str(package / "registry.bin"),
        "G_DEBUG": "fatal-warnings",
        "LC_ALL": "C.UTF-8",
    }


@pytest.fixture(scope="module")
@fixture_needs("gst-launch-1.0")
def launch(environment, pytestconfig):
    require = pytestconfig.pluginmanager.get_plugin("system_plugin").require

    def run(source, properties, sink="fakesink", fails=False):
        words = re.findall(r'(?:"[^"]*"|\S)+', f"{source} ! edgertinfer {properties} ! {sink}")
        require(*filter(str.isalnum, words))  # The pipeline's elements.
        # gst-launch waits for ever after an error that comes before its main loop has begun.
        interrupt = ["timeout", "--preserve-status", "--signal=INT", "15"] if fails else []
        done = subprocess.run(
            [*interrupt, "gst-launch-1.0", "--no-fault", "-m", *words],
            env=environment,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert done.returncode >= 0 and (done.returncode != 0) == fails, done.stderr
        assert not fails or "ERROR" in done.stderr or "WARNING: erroneous" in done.stderr
        return Bus(done.stdout + done.stderr)

    return run


@pytest.fixture
def mirror(tmp_path):
    """A model whose output is the picture that it was given."""
    return tiny_models.identity(tmp_path / "mirror.onnx", (1, 3, 12, 16), recipe="color=rgb")


@pytest.fixture(scope="module")
def pictures(footage, ffmpeg):
    """Three frames of a real clip, as rows of bytes."""

    def decode(pixel_format, width=160, height=90):
        scale = ["-vf", f"framestep=24,scale={width}:{height}", "-fps_mode", "passthrough"]
        clip = footage / "video/smile_30fps.mp4"
        raw = ffmpeg("-i", clip, *scale, "-pix_fmt", pixel_format, "-f", "rawvideo", "-")
        return np.frombuffer(raw, np.uint8).reshape(3, -1)

    return decode
