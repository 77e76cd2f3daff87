"""Skips the tests whose needs from system.py are not met, and fails those that hide a need."""

import os
import subprocess
import sys

import pytest

from system import FOOTAGE, NEEDS, missing, skip_reason

_PROGRAMS = {need.program for need in NEEDS.values()} - {None, sys.executable}
_declared_programs = set()  # By the test that is running. None during collection.


def require(*names):
    """Skips unless all are there. For needs that are known only once a test runs."""
    if absent := missing(*names):
        pytest.skip(skip_reason(absent))


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*names): uses these things of support/system.py")
    start = subprocess.Popen.__init__

    def start_if_declared(self, args, *more, **keywords):
        """Or else a test would pass here, and fail on a machine without the program."""
        words = args if isinstance(args, (list, tuple)) else str(args).split()
        if (program := str(words[0])) in _PROGRAMS - _declared_programs:
            pytest.fail(f"{program} is optional; declare it with @pytest.mark.needs")
        start(self, args, *more, **keywords)

    patch = pytest.MonkeyPatch()
    patch.setattr(subprocess.Popen, "__init__", start_if_declared)
    config.add_cleanup(patch.undo)


def pytest_itemcollected(item):
    """Turns the needs of its fixtures into marks, so that `-m needs` finds the test."""
    for definitions in item._fixtureinfo.name2fixturedefs.values():
        if names := getattr(definitions[-1].func, "system_needs", ()):
            item.add_marker(pytest.mark.needs(*names))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    names = [name for mark in item.iter_markers("needs") for name in mark.args]
    _declared_programs.clear()
    _declared_programs.update(NEEDS[name].program for name in names)
    require(*names)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skips_in_ci((yield))


def _without_skips_in_ci(report):
    """CI installs every package, so a skip there means that a test has silently stopped running."""
    if report.skipped and os.environ.get("CI"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if FOOTAGE.is_dir() or reason != skip_reason(["footage"]):
            report.outcome, report.longrepr = "failed", f"skipped in CI: {reason}"
    return report
