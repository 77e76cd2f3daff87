import ast
import os
import re
from importlib.metadata import version
from pathlib import Path

import pytest

import edgert
from edgert import _core
from processes import run_python

STUBS = ast.parse("".join(map(Path.read_text, Path(edgert.__file__).parent.rglob("*.pyi"))))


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


def members(body):
    names = {
        getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_"): node
        for node in body
    }
    return {name: node for name, node in names.items() if not re.fullmatch("_([A-Z].*)?", name)}


def parameters(function):
    """Names, kinds and default values."""
    arguments = function.args
    positional = [a.arg for a in arguments.posonlyargs + arguments.args if a.arg != "self"]
    defaults = [
        ast.literal_eval(node) for node in arguments.defaults + arguments.kw_defaults if node
    ]
    return (
        positional,
        [a.arg for a in arguments.kwonlyargs],
        defaults,
        bool(arguments.vararg),
        bool(arguments.kwarg),
    )


def compiled_signature(function):
    """pybind11 writes it as the first line of the docstring."""
    signature = function.__doc__.splitlines()[0].rpartition(" -> ")[0]
    return ast.parse(f"def {re.sub(r'edgert::[A-Za-z:]+', 'object', signature)}: ...").body[0]


def test_the_stubs_name_exactly_what_the_module_has():
    assert set(members(STUBS.body)) == {name for name in dir(_core) if name[0] != "_"} | {
        "__version__"
    }


@pytest.mark.parametrize("name", members(STUBS.body))
def test_the_stubs_match_the_modules_signatures(name):
    stub, actual = members(STUBS.body)[name], getattr(_core, name)
    if isinstance(stub, ast.AnnAssign):
        assert type(actual).__name__ == stub.annotation.id
    elif isinstance(stub, ast.FunctionDef):
        assert parameters(stub) == parameters(compiled_signature(actual))
    else:
        declared = members(stub.body)
        assert {n for n in declared if n[0] != "_"} == {n for n in vars(actual) if n[0] != "_"}
        for member, node in declared.items():
            is_property = "property" in [decorator.id for decorator in node.decorator_list]
            assert is_property == isinstance(getattr(actual, member), property)
            if not is_property:
                assert parameters(node) == parameters(
                    compiled_signature(getattr(actual, member))
                ), member
