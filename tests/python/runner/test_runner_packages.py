"""CPack's archive and Debian package, and how the program finds what it needs."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import edgert
from system import INSTALLED, ROOT

NOWHERE = {"HOME": "/nonexistent"}


@pytest.fixture(scope="module")
def unpacked(runner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(next(INSTALLED.glob("packages/*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return type(runner)(next(folder.iterdir()))


def test_the_archive_runs_the_monitor_on_a_pipe_in_an_empty_environment(
    unpacked, face_models, demo_clip
):
    clip = list(edgert.open_source(demo_clip))[:5]
    frames = b"".join(frame.to_array().tobytes() for frame in clip)
    command = f"dms - --size {clip[0].width}x{clip[0].height} --pixel-format rgb --fps 30 --json"
    refusal = unpacked(command, 1, frames, env=NOWHERE).stderr
    assert "share/edgert/models" in refusal and "edgert models fetch" in refusal
    shutil.copytree(face_models, unpacked.path.parents[1] / "share/edgert/models")
    assert json.loads(unpacked(command, frames=frames, env={}).stdout)["faces"] == 5


def test_it_links_neither_python_nor_gstreamer_and_says_when_it_needs_that(unpacked, inputs):
    linked = subprocess.check_output(["ldd", unpacked.path], text=True)
    assert "libc.so" in linked and not any(n in linked for n in ("python", "gst", "glib", "onnx"))
    for module in unpacked.path.parents[1].rglob("libedgert-run-gstreamer.so"):
        module.unlink()
    assert "needs GStreamer" in unpacked("run m.onnx clip.mp4", 1).stderr


def test_onnx_runtime_is_found_where_pip_put_it(runner, inputs):
    packages = Path("venv/lib/python3.13/site-packages")
    packages.mkdir(parents=True)
    (packages / "onnxruntime").symlink_to(Path(runner.environment["EDGERT_ORT_LIBRARY"]).parents[1])
    Path("venv/bin").mkdir()
    Path("venv/bin/edgert").touch()
    Path("edgert").symlink_to("venv/bin/edgert")  # As pipx links it.
    command = "inspect m.onnx --engine onnxruntime"
    for found in ({"VIRTUAL_ENV": Path("venv").absolute()}, {"PATH": f"/bin:{Path.cwd()}"}):
        assert "onnxruntime" in runner(command, env=NOWHERE | found).stdout
    (packages / "onnxruntime").unlink()
    (packages / "onnxruntime/capi").mkdir(parents=True)
    shutil.copy(sys.executable, packages / "onnxruntime/capi/libonnxruntime.so.1")
    found = NOWHERE | {"VIRTUAL_ENV": Path("venv").absolute()}
    assert str(packages) in runner(command, 1, env=found).stderr
    runner(f"{command} --ort-library {runner.environment['EDGERT_ORT_LIBRARY']}", env=found)


@pytest.mark.needs("dpkg-deb")
def test_the_debian_package_holds_the_program_that_the_unit_starts(runner):
    [package] = INSTALLED.glob("packages/*.deb")
    files = subprocess.check_output(["dpkg-deb", "--contents", package], text=True)
    needs = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert needs.startswith("libc6 (>= 2.") and "gst" not in needs and "_core" not in files
    unit = (ROOT / "examples/edgert-dms.service").read_text()
    program, *words = unit.partition("\nExecStart=")[2].splitlines()[0].split()
    assert f" .{program}\n" in files and "/edgert-dms.service\n" in files
    assert "sleep_seconds" in runner([*words, "--show-thresholds"]).stdout
