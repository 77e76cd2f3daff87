"""The suite on a machine without the optional packages. CI's own installs would hide a fault."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from processes import TIMEOUT
from system import NEEDS, ROOT, missing


@pytest.fixture
def clone(tmp_path):
    """With no build folder in it, and no ../shared beside it."""
    folder = tmp_path / "edgert"
    shutil.copytree(ROOT / "tests", folder / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    for entry in ROOT.iterdir():
        if entry.name not in ("tests", "build") and not entry.name.startswith("."):
            (folder / entry.name).symlink_to(entry)
    return folder


@pytest.fixture
def bare_machine(tmp_path):
    """An environment without the optional programs, plugins, typelibs and fonts. `gi` stays."""
    programs, plugins, typelibs = (tmp_path / name for name in ("bin", "plugins", "typelibs"))
    for folder in (programs, plugins, typelibs):
        folder.mkdir()
    on_path = {p.name: p for folder in os.get_exec_path()[::-1] for p in Path(folder).glob("*")}
    for name in on_path.keys() - {need.program for need in NEEDS.values()}:
        (programs / name).symlink_to(on_path[name].absolute())
    # The system's folder of typelibs is always searched, but an empty one that comes first wins.
    for name in ("Gst", "GstRtsp", "GstRtspServer"):
        (typelibs / f"{name}-1.0.typelib").touch()
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    kept = {k: v for k, v in os.environ.items() if not re.match("CI$|CXX$|GST_|PYTEST_", k)}
    return kept | {
        "PATH": str(programs),
        "FONTCONFIG_FILE": str(tmp_path / "fonts.conf"),
        "GI_TYPELIB_PATH": str(typelibs),
        "GST_PLUGIN_SYSTEM_PATH": str(plugins),
        "GST_REGISTRY": str(tmp_path / "registry.bin"),
    }


def run_pytest(clone, environment, *arguments):
    """By the name of each test, or of a file that was not collected: its outcome, and why."""
    report = clone / "report.xml"
    flags = ["--assert=plain", "--continue-on-collection-errors", f"--junit-xml={report}"]
    command = [sys.executable, "-m", "pytest", *flags, f"--basetemp={clone / 'tmp'}", *arguments]
    subprocess.run(command, cwd=clone, env=environment, timeout=2 * TIMEOUT)
    return {
        case.get("name"): (case[0].tag, case[0].text) if len(case) else ("passed", "")
        for case in ElementTree.parse(report).iter("testcase")
    }


def test_without_the_optional_packages_each_skip_names_its_own(clone, bare_machine):
    outcomes = run_pytest(clone, bare_machine, "-m", "needs")
    assert {name: each for name, each in outcomes.items() if each[0] != "skipped"} == {}
    reasons = {name: reason for name, (_, reason) in outcomes.items()}
    # A file that needs one of the package's extras is skipped as it is collected.
    named = re.compile(r"\(Debian: [\w.+-]+\)|\.\./shared/data|the \w+ extra")
    assert [name for name, reason in reasons.items() if not named.search(reason)] == []

    rtsp = reasons["test_closing_ends_the_rtsp_session"]
    assert "gir1.2-gst-rtsp-server-1.0" in rtsp and "gstreamer1.0-plugins-ugly" in rtsp
    assert ("python3-gi" in rtsp) == bool(missing("gi"))
    assert "(Debian: openssl)" in reasons["test_a_certificate_must_be_trusted"]
    assert "(Debian: ffmpeg)" in reasons["test_a_gif"]
    assert "../shared/data" in reasons["test_opencv_capture"]


SAMPLES = {
    "test_sample.py": """
import subprocess, pytest
def test_footage(footage): pass
def test_footage_and_ffmpeg(footage, ffmpeg): pass
def test_own_skip(): pytest.skip("needs the test footage in ../shared/data")
def test_undeclared(): subprocess.run(["strace", "-V"])
""",
    "test_import.py": "import pytest\npytest.importorskip('no_such_module')",
    "test_eager.py": "import subprocess\nsubprocess.run(['ffmpeg', '-version'])",
}


@pytest.mark.parametrize("has_footage", [False, True])
def test_ci_allows_only_a_skip_for_absent_footage_and_needs_must_be_declared(
    clone, bare_machine, has_footage
):
    if has_footage:
        (clone.parent / "shared" / "data").mkdir(parents=True)
    (folder := clone / "tests" / "python" / "samples").mkdir()
    for name, text in SAMPLES.items():
        (folder / name).write_text(text)
    found = run_pytest(clone, bare_machine | {"CI": "true"}, folder)
    outcomes = {name.rpartition(".")[2]: outcome for name, outcome in found.items()}

    assert outcomes["test_footage"][0] == ("passed" if has_footage else "skipped")
    assert outcomes["test_own_skip"][0] == ("failure" if has_footage else "skipped")
    for name, cause in {
        "test_footage_and_ffmpeg": "skipped in CI",
        "test_import": "skipped in CI",
        "test_undeclared": "strace is optional",
        "test_eager": "ffmpeg is optional",
    }.items():
        assert outcomes[name][0] in ("error", "failure") and cause in outcomes[name][1]
