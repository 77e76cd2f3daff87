import os
import pickle
from importlib.metadata import version
from pathlib import Path

import pytest

import edgert
from processes import run_python


def test_importing_is_light_and_turns_telemetry_off():
    script = """
        import os, sys
        heavy = {"torch", "onnx", "av", "onnxruntime", "PIL", "click", "asyncio", "tempfile"}
        print(heavy & set(sys.modules))
        print(os.environ["ORT_DISABLE_TELEMETRY"])
    """
    unset = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    assert run_python(script, env=unset).stdout == "set()\n1\n"


def test_a_missing_extra_is_named():
    script = "import sys; sys.modules['av'] = None; edgert.open_source(sys.executable)"
    assert "MissingExtra: this needs edgert's `video` extra" in run_python(script, status=1).stderr


def test_the_version_is_the_same_everywhere():
    assert edgert.__version__ == version("edgert")
    assert Path(edgert.__file__).with_name("py.typed").exists()


@pytest.mark.parametrize("value", [edgert.Gap(1, 2, "it paused"), edgert.Health(gaps=1)])
def test_a_pickle_names_no_private_module(value):
    assert b"edgert._" not in pickle.dumps(value)
    assert pickle.loads(pickle.dumps(value)) == value


def test_public_classes_name_the_package_or_the_extension_as_their_module():
    classes = [each for name in edgert.__all__ if isinstance(each := getattr(edgert, name), type)]
    assert {each.__module__ for each in classes} == {"edgert", "edgert._core"}
