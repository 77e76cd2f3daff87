"""Every front end has turned telemetry off by the time that ONNX Runtime's library is loaded."""

import os
import re
import subprocess

import pytest

import tiny_models
from processes import TIMEOUT, python_command
from system import ROOT, edgertinfer, fixture_needs


@pytest.fixture(scope="module")
@fixture_needs("cc")
def seen_by_runtime(tmp_path_factory):
    """Runs a command without the variable, and returns its value as the library was loaded."""
    library = tmp_path_factory.mktemp("ort") / "libstand_in.so"
    source = ROOT / "tests/stand_ins/ort_telemetry.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    unset = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}

    def run(*command, **variables):
        environment = unset | variables | {"EDGERT_ORT_LIBRARY": library}
        done = subprocess.run(
            command, env=environment, input="", capture_output=True, text=True, timeout=TIMEOUT
        )
        assert "is not ONNX Runtime" in done.stdout + done.stderr
        [value] = re.findall("loaded with ORT_DISABLE_TELEMETRY=(.*)", done.stderr)
        return value

    return run


@pytest.fixture
def model(tmp_path):
    """One that edgert's own engine leaves to ONNX Runtime."""
    return tiny_models.separable(tmp_path / "m.onnx", last=("Erf", {}), recipe="color=rgb")


def test_in_a_cpp_program(seen_by_runtime, package, model):
    command = package / "programs/examples/camera_loop", model, "64", "48"
    assert seen_by_runtime(*command) == "1"
    assert seen_by_runtime(*command, ORT_DISABLE_TELEMETRY="0") == "0"


@pytest.mark.needs("edgertinfer", "gst-launch-1.0", "videotestsrc", "fakesink")
def test_in_a_gstreamer_pipeline(seen_by_runtime, package, model):
    pipeline = "videotestsrc", "!", "edgertinfer", f"model={model}", "!", "fakesink"
    plugin = {"GST_PLUGIN_PATH": edgertinfer().parent, "GST_REGISTRY": package / "registry.bin"}
    assert seen_by_runtime("gst-launch-1.0", *pipeline, **plugin) == "1"


def test_the_core_leaves_the_rest_of_the_environment_usable(seen_by_runtime, model):
    script = """
        import ctypes, os, subprocess, sys
        del os.environ["ORT_DISABLE_TELEMETRY"]
        environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
        walked = ctypes.cast(ctypes.cast(environ, ctypes.c_void_p).value, type(environ))
        before = walked[: len(os.environ) + 1]
        try:
            edgert.Session(sys.argv[1])
        except edgert.DeviceUnavailable as error:
            assert walked[: len(before)] == before  # Another thread may still be reading it.
            os.environ["LATER"] = "b"
            command = "echo $EARLIER $ORT_DISABLE_TELEMETRY $LATER"
            assert subprocess.check_output(command, shell=True) == b"a 1 b\\n"
            print(error)
    """
    assert seen_by_runtime(*python_command(script, model), EARLIER="a") == "1"
