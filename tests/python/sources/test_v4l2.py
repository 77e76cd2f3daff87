"""V4L2 cameras, against a stand-in. tests/vivid has the tests against a driver of the kernel."""

import json
import os
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tiny_models
from processes import run_edgert, run_python
from system import fixture_needs

SUPPORT = Path(__file__).parents[1] / "support"
CAMERA = "/dev/video-stand-in"
COLOR = (186, 107, 49)


@pytest.fixture(scope="module")
@fixture_needs("cc")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("v4l2") / "stand_in.so"
    source = SUPPORT / "cameras" / "v4l2_stand_in.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", built], check=True)
    return built


@pytest.fixture
def environment(library, tmp_path):
    plug, jpeg = tmp_path / "plug", tmp_path / "picture.jpg"
    plug.touch()
    Image.new("RGB", (128, 64), COLOR).save(jpeg, quality=95)
    return {**os.environ, "LD_PRELOAD": library, "CAMERA_PLUG": plug, "CAMERA_JPEG": jpeg}


@pytest.fixture
def run(environment):
    def with_the_camera(script):
        start = f"""
            import functools, itertools, json, os, pathlib, threading
            from cameras import holdings
            camera = functools.partial(edgert.open_source, {CAMERA!r}, read_timeout=60)
            plug = pathlib.Path(os.environ["CAMERA_PLUG"])
            def show(*values): print(json.dumps(values))
        """
        text = textwrap.dedent(start) + textwrap.dedent(script)
        return json.loads(run_python(text, env=environment, cwd=SUPPORT).stdout)

    return with_the_camera


@pytest.mark.parametrize(
    ("options", "width", "fps", "matrix"),
    [
        ({}, 64, 30, "bt709"),
        ({"size": (128, 64), "format": "yuv420p", "fps": 29.97}, 128, 30, "bt709"),
        ({"size": (128, 64), "fps": 60}, 128, 60, "bt601"),  # Only as JPEG.
        ({"size": (128, 64), "format": "MJPG"}, 128, 30, "bt601"),
    ],
)
def test_the_chosen_mode_gives_the_right_pixels_and_counts_bad_frames(
    run, options, width, fps, matrix
):
    script = f"""
        source = camera(**{options})
        frames = list(itertools.islice(source, 6))
        colors = np.unique(np.array([f.to_array() for f in frames]).reshape(-1, 3), axis=0)
        lost = source.health.lost_frames
        show(frames[0].width, source.fps, frames[0].matrix, lost, colors.tolist())
    """
    *facts, colors = run(script)
    assert facts == [width, fps, matrix, 3] and np.abs(np.subtract(colors, COLOR)).max() <= 2


@pytest.mark.parametrize("field", ["2", "5", "6", "7"])  # Top; stacked either way; in turns.
def test_separate_fields_are_refused(run, environment, field):
    environment["CAMERA_FIELD"] = field
    script = """
        try:
            camera()
        except edgert.InvalidInput as error:
            show(str(error))
    """
    assert "separate fields" in run(script)[0]


def test_a_driver_that_can_weave_its_fields_is_asked_to(run, environment):
    environment |= {"CAMERA_FIELD": "5", "CAMERA_OTHER_FIELD": "4"}
    assert run("show(next(iter(camera())).height)") == [32]


def test_it_comes_back_in_the_same_mode_and_leaves_nothing_behind(run):
    script = """
        before = holdings()
        plug.unlink()
        with camera(size=(128, 64), wait=True) as source:
            frames = iter(source)
            for _ in range(2):
                plug.unlink(missing_ok=True)
                (timer := threading.Timer(0.3, plug.touch)).start()
                frame = next(frames)
                timer.join()
        left = holdings()["descriptors"] - before["descriptors"]
        maps = pathlib.Path("/proc/self/maps").read_text().count("memfd:camera")
        show(frame.width, [gap.reason for gap in source.gaps], left, maps)
    """
    assert run(script) == [128, ["it was unplugged"], 1, 0]  # One is the stand-in's own.


def test_the_command(environment, tmp_path):
    model = tiny_models.classifier(tmp_path / "m.onnx")

    def edgert_run(*flags, status=0):
        return run_edgert("run", model, CAMERA, *flags, status=status, env=environment)

    report = json.loads(edgert_run("--size", "128x64", "--duration", 1, "--json").stdout)
    assert report["processed"] > 0 and report["source"]["name"] == CAMERA
    for flags, cause in [
        (("--size", "100x50"), "cannot give 100x50; it offers: i420 64x32 128x64; mjpeg 64x32"),
        (("--pixel-format", "nv12"), "cannot give nv12; it offers"),
        (("--pixel-format", "i420", "--fps", 60), "nearest: i420 at 30 fps"),
    ]:
        assert cause in edgert_run(*flags, status=1).stderr
    environment["CAMERA_PLUG"].unlink()
    assert f"cannot open {CAMERA}: there is no such device" in edgert_run(status=1).stderr
