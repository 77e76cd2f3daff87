"""Holds the stubs to the extension: names, signatures, options, keywords and docstrings."""

import ast
import dataclasses
import re
from pathlib import Path
from typing import Literal, get_args, get_origin, is_typeddict

import numpy as np
import pytest

import edgert
from edgert import Frame, InvalidInput, Preprocess, _core, options
from edgert.dms import EventDetector, Monitor

PACKAGE = Path(edgert.__file__).parent
FILES = {PACKAGE / "_core.pyi", *PACKAGE.glob("_stubs/*.pyi")}
STUBS = [node for file in sorted(FILES) for node in ast.parse(file.read_text()).body]
OPTIONS = vars(options)
CPP = Path(__file__).resolve().parents[3] / "cpp"

GRAY = np.zeros((2, 2), np.uint8)
# For each Literal that is an argument, a call that passes a name on to the core.
CALLS = {
    "PixelFormat": lambda name: Frame(GRAY, name),
    "ColorMatrix": lambda name: Frame(GRAY, "gray", matrix=name),
    "ColorRange": lambda name: Frame(GRAY, "gray", range=name),
    "Color": lambda name: Preprocess(color=name),
    "Resize": lambda name: Preprocess(resize=name),
    "Fit": lambda name: Preprocess(fit=name),
    "Align": lambda name: Preprocess(fit="letterbox", align=name),
    "CropOffset": lambda name: Preprocess(crop_offset=name),
    "Border": lambda name: Preprocess(border=name),
    "Layout": lambda name: Preprocess(layout=name),
    "Isa": lambda name: Preprocess(isa=name),
    "Engine": lambda name: edgert.devices(engine=name),
    "Optimization": lambda name: edgert.devices(optimization=name),
    "BoxFormat": lambda name: edgert.boxes(
        GRAY, Preprocess(2, 2).transform(Frame(GRAY, "gray")), format=name
    ),
    "Policy": lambda name: edgert.Stream(repr, policy=name),
}
ONLY_RETURNED = ("Eyes", "EventKind", "Cause")


def members(body):
    names = {
        getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_"): node
        for node in body
    }
    return {name: node for name, node in names.items() if not re.fullmatch("_([^_].*)?", name)}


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
    assert set(members(STUBS)) == {name for name in dir(_core) if name[0] != "_"} | {"__version__"}


@pytest.mark.parametrize("name", members(STUBS))
def test_the_stubs_match_the_modules_signatures(name):
    stub, actual = members(STUBS)[name], getattr(_core, name)
    if isinstance(stub, ast.AnnAssign):
        assert type(actual).__name__ == stub.annotation.id
    elif isinstance(stub, ast.FunctionDef):
        assert parameters(stub) == parameters(compiled_signature(actual))
    else:
        declared = members(stub.body)
        assert {n for n in declared if n[0] != "_"} == {n for n in vars(actual) if n[0] != "_"}
        for member, node in declared.items():
            decorators = set(map(ast.unparse, node.decorator_list))
            is_property = bool(decorators & {"property", f"{member}.setter"})
            assert is_property == isinstance(getattr(actual, member), property)
            if not is_property:
                assert parameters(node) == parameters(
                    compiled_signature(getattr(actual, member))
                ), member


@pytest.mark.parametrize("name", members(STUBS))
def test_everything_public_has_a_docstring(name):
    stub = members(STUBS)[name]
    if isinstance(stub, ast.AnnAssign):
        following = STUBS[STUBS.index(stub) + 1]
        assert name == "__version__" or isinstance(following.value.value, str)
        return
    inner = members(stub.body) if isinstance(stub, ast.ClassDef) else {}
    public = [node for n, node in inner.items() if n[0] != "_" or n in ("__init__", "__call__")]
    assert [node.name for node in (stub, *public) if not ast.get_docstring(node)] == []


def offered(call):
    """The names that the core lists when it refuses one."""
    with pytest.raises(InvalidInput, match="use one of: ") as refusal:
        call("nonsense")
    return set(str(refusal.value).partition("use one of: ")[2].split(", "))


def test_every_literal_and_typed_dict_is_checked_here():
    literals = {name for name, value in OPTIONS.items() if get_origin(value) is Literal}
    assert literals == {*CALLS, *ONLY_RETURNED, "RecipeDType"}
    assert {name for name, value in OPTIONS.items() if is_typeddict(value)} == {
        f"{kind}Keywords" for kind in ("Session", "Threshold", "Monitor", "Replay", "Signal")
    }


@pytest.mark.parametrize("literal", CALLS)
def test_a_literal_has_the_names_that_the_core_accepts(literal):
    assert set(get_args(OPTIONS[literal])) == offered(CALLS[literal])


def test_a_recipes_types_are_those_that_the_core_accepts():
    def is_accepted(name):
        try:
            return Preprocess(dtype=name).dtype == name
        except InvalidInput:
            return False

    names = offered(lambda name: Preprocess(dtype=name))
    assert set(get_args(OPTIONS["RecipeDType"])) == set(filter(is_accepted, names))


@pytest.mark.parametrize("literal", ONLY_RETURNED)
def test_a_literal_has_the_names_that_the_monitor_gives(literal):
    """No call takes these, so they are read from the core's own table."""
    source = "".join(path.read_text() for path in CPP.glob("src/**/*.cpp"))
    [table] = re.findall(rf"EDGERT_ENUM_NAMES\((?:dms::)?{literal},([^)]*)\)", source)
    _, *names = re.findall(r'"([^"]*)"', table)
    assert set(get_args(OPTIONS[literal])) == set(names)


def keywords(name):
    return OPTIONS[name].__annotations__


def test_the_session_keywords_are_those_of_session():
    signature = members(members(STUBS)["Session"].body)["__init__"].args.kwonlyargs
    scope = OPTIONS | {"_Path": str | OPTIONS["PathLike"][str]}
    declared = {each.arg: eval(ast.unparse(each.annotation), scope) for each in signature}
    assert keywords("SessionKeywords") == declared


def test_the_threshold_keywords_are_the_cores_and_none_unsets_only_what_may_be_unset():
    assert keywords("ThresholdKeywords") == {
        name: float | None if default is None else float
        for name, default in EventDetector().thresholds.items()
    }


def test_the_signal_keywords_are_the_cores():
    names = offered(lambda name: EventDetector().update(0, **{name: 1}))
    assert set(keywords("SignalKeywords")) == names - {"timestamp", "face"}


def test_the_monitor_takes_every_threshold_and_session_keyword(tmp_path):
    assert keywords("MonitorKeywords") == keywords("ThresholdKeywords") | keywords(
        "SessionKeywords"
    )
    names, defaults = parameters(compiled_signature(edgert.Session.__init__))[1:3]
    given = dict(zip(names, defaults, strict=True)) | EventDetector().thresholds
    assert set(given) == set(keywords("MonitorKeywords"))
    with pytest.raises(edgert.FileNotFound):
        Monitor(tmp_path, **given)


def test_a_diagnosis_has_the_fields_that_its_stub_names():
    [stub] = [node for node in STUBS if getattr(node, "name", None) == "_Diagnosis"]
    pre, frame = Preprocess(2, 2), Frame(GRAY, "gray")
    fields = dataclasses.fields(pre.diagnose(frame, pre(frame)))
    assert set(members(stub.body)) == {field.name for field in fields}


@pytest.mark.parametrize("generic", [edgert.Result, edgert.Results, edgert.Stream, edgert.Task])
def test_type_arguments_work_at_run_time(generic):
    annotation = generic[edgert.dms.State]
    assert (get_origin(annotation), get_args(annotation)) == (generic, (edgert.dms.State,))
    assert get_args(annotation | None) == (annotation, type(None))
