"""The toolkit's names, as a user finds them, with and without the extras."""

import dataclasses
import inspect
import typing

import pytest

import edgert
import edgert.toolkit
from edgert.toolkit.compiling.families import all_flags
from processes import run_python

FUNCTIONS = (
    "attach",
    "compare",
    "compile",
    "estimate",
    "evaluate",
    "export",
    "optimize",
    "quantize",
)
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["onnx", "onnx_ir", "onnxscript", "torch"]))
"""


def classes_in(annotation):
    parts = typing.get_args(annotation)
    if dataclasses.is_dataclass(annotation):
        yield annotation
        parts = typing.get_type_hints(annotation).values()
    for part in parts:
        yield from classes_in(part)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_report_and_the_classes_of_its_fields_can_be_imported(name):
    report = getattr(edgert.toolkit, f"{name.title()}Report")
    assert getattr(edgert, name).__annotations__["return"] in (report, report.__name__)
    for each in classes_in(report):
        assert getattr(edgert.toolkit, each.__name__) is each
        assert each.__name__ in dir(edgert.toolkit)


def test_dir_lists_what_loads_on_use_and_loads_none_of_it():
    script = "import sys; print(*dir(edgert)); print({'onnx', 'torch'} & set(sys.modules))"
    names, loaded = run_python(script).stdout.splitlines()
    assert {*FUNCTIONS, "dms", "qat"} <= set(names.split()) and loaded == "set()"


def test_help_and_the_reports_need_no_extra():
    script = """
import inspect, pydoc
from edgert import *
from edgert.toolkit import *
assert "Preprocess" in pydoc.render_doc(edgert)
assert dict(inspect.getmembers(edgert.toolkit))["ExportReport"] is ExportReport
print(*dict(inspect.getmembers(edgert)))
"""
    names = run_python(WITHOUT_EXTRAS + script).stdout.split()
    assert "dms" in names and "export" not in names


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_command_shows_its_flags_with_no_extra(name):
    name = "eval" if name == "evaluate" else name
    script = "from edgert.cli import main; main()"
    assert "--json" in run_python(WITHOUT_EXTRAS + script, name, "--help").stdout


def test_the_families_flags_need_no_click():
    script = "sys.modules['click'] = None; import edgert.toolkit.compiling.families"
    assert run_python(WITHOUT_EXTRAS + script).stderr == ""


def test_each_flag_of_a_family_is_one_keyword_of_compile():
    keywords = [flag.keyword for flag in all_flags()]
    assert len(set(keywords)) == len(keywords)
    assert set(keywords) < set(inspect.signature(edgert.compile).parameters)


def test_a_shared_flag_says_what_it_is_for_each_family():
    helps = {flag.spelling: flag.help for flag in all_flags()}
    assert helps["--toolchain"] == "Ascend: atc. Kneron: the toolchain's Python."
    assert helps["--allow-operator"].startswith("Ascend, Kneron: leave")
