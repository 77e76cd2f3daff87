"""edgert-run takes the flags of `edgert`, and prints its lines."""

import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest

import edgert
import tiny_models
from edgert._core import _PIXEL_FORMATS, _plane_shapes, _to_json
from edgert._sources.pixels import FFMPEG_FORMATS, resolve_format
from edgert.cli import commands
from printed import figures_without_times, without_times
from references import noise
from system import RUNNER_FILES
from writing import invoke

pytestmark = pytest.mark.usefixtures("inputs")
RAW = "clip.yuv --size 64x48 --pixel-format nv12 --fps 29.97"
DETECTORS = {
    "ultraface-RFB-320.onnx": ("color=rgb mean=127 std=128", "boxes format=ssd min_score=0.7"),
    "yolox_nano.onnx": ("color=bgr fit=letterbox align=top-left pad=114", "boxes format=yolox"),
    "yunet_n_dynamic.onnx": ("color=bgr width=320 height=320 fit=letterbox", "boxes format=yunet"),
}


@pytest.fixture(autouse=True)
def raw_clip(inputs):
    noise(np.random.default_rng(0), 4, 72, 64).tofile("clip.yuv")


def test_json_is_written_as_python_writes_it():
    random = np.random.default_rng(0)
    numbers = [*struct.unpack("3000d", random.bytes(24000)), 0.0, -0.0, 5e-324, 1e16, 1e15, 1e-4]
    numbers += [round(x, n % 8) for n, x in enumerate(random.normal(0, 300, 2000).tolist())]
    numbers += [sign * 10.0**power for power in range(-12, 24) for sign in (1, -1.5)]
    texts = [
        '"\\/\n\r\t\b\f\0\x1f\x7f',
        "é路😀\uffff\U0010ffff",
        "a\udcff\udcc3b\udced\udca0\udc80",
    ]
    value = {"numbers": [x for x in numbers if np.isfinite(x)], "texts": texts, "": {}}
    value |= {"é": [[], None, True, -(2**63), {"a": (1, 2)}]}
    assert _to_json(value) == json.dumps(value)
    assert _to_json(value, 2) == json.dumps(value, indent=2)
    with pytest.raises(edgert.InvalidInput, match="NaN"):
        _to_json([float("nan")])


def test_each_flag_is_there_or_is_said_to_need_python(runner):
    names = re.findall(r"(?m)^  (\w+)  ", runner("--help").stdout.partition("Commands:")[2])
    assert names == ["bench", "check", "dms", "inspect", "run"]
    for name in names:
        page, _, python_only = runner([name, "-h"]).stdout.partition("` has: ")
        own = re.findall(r"(?m)^  (--[\w-]+)", page) + ["-k"] * ("Or -k" in page)
        flags = [
            flag
            for each in commands.commands[name].params
            for flag in (*each.opts, *each.secondary_opts)
        ]
        assert sorted(own + python_only.split()) == sorted(f for f in flags if f[0] == "-")
    assert "--video needs the Python package" in runner("dms a --video b.mp4", status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        f"run m.onnx {RAW} --labels labels.txt -k2 --rotate 270",
        f"run m.onnx {RAW} --head=raw --color-matrix bt709 --color-range full --threads 2",
        f"run seg.onnx {RAW} --head mask --realtime --policy all",
        f"run boxes.onnx {RAW} --track --then m.onnx --then-scale 1.5 --then-square --iou 0.3",
        "inspect split.onnx --engine onnxruntime",
        "inspect carrying.onnx",
        "inspect v.om",
        "bench m.onnx --runs 2 --warmup 0",
        "bench carrying.onnx --runs 2 --shape 2x3x8x8",
    ],
)
def test_the_same_text_lines_and_figures(runner, command):
    tiny_models.identity("carrying.onnx", ("n", 3, 8, 8), metadata={"note": "a\n'é" * 99})
    edgert.attach("carrying.onnx", "carrying.onnx", head="mask layout=nchw", labels=list('a路"'))
    edgert.attach("v.om", "v.om", preprocess="color=bgr mean=1,2,3 std=58.395")

    def theirs(words):
        return re.sub(r"(?m)^This is from.*\n", "", invoke(words))  # A note, from stderr.

    assert without_times(runner(command).stdout) == without_times(theirs(command))
    ours, expected = runner(f"{command} --json").stdout, theirs(f"{command} --json")
    assert figures_without_times(ours) == figures_without_times(expected)
    if command.startswith("run"):
        runner(f"{command} --jsonl ours.jsonl")
        invoke(f"{command} --jsonl theirs.jsonl")
        assert Path("ours.jsonl").read_text() == Path("theirs.jsonl").read_text() != ""


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--preprocess", "mean=900"], 1)])
def test_a_self_test_gives_the_same_report(runner, flags, status):
    edgert.attach("m.onnx", "m.onnx", self_test="photos")
    for more in ([], ["--json"]):
        command = ["check", "m.onnx", *flags, *more]
        assert runner(command, status).stdout == invoke(command, status)
    assert "self-test" in runner("inspect m.onnx").stdout


def test_each_raw_format_gives_the_same_pixels(runner):
    for name in {*_PIXEL_FORMATS, *FFMPEG_FORMATS}:
        size = sum(rows * row for rows, row in _plane_shapes(resolve_format(name)[0], 12, 6))
        noise(np.random.default_rng(0), size).tofile("frame")
        command = f"run m.onnx frame --size 12x6 --fps 1 --pixel-format {name} --jsonl -"
        assert runner(command).stdout.splitlines() == invoke(command).splitlines()[:1], name


def test_thresholds_are_read_and_shown_alike(runner):
    Path("t.toml").write_text('\ufeff# Ours\r\n"sleep_seconds" = 2.5e0 # s\r\ndark_below=+1_0\r\n')
    command = "dms --show-thresholds --thresholds t.toml --set zero_yaw=-3 --set open_level=none"
    assert runner(command).stdout == invoke(command)
    for content in ("version = 2", "[eyes]", "sleep = 1", "dark_below = '1'", "dark_below = nan"):
        Path("t.toml").write_text(content)
        assert "cannot read the thresholds in t.toml" in runner(command, status=1).stderr


def test_labels_that_python_reads_otherwise_are_refused(runner):
    names = [f"{letter} x" for letter in "abcdefghi"]
    command = f"run m.onnx {RAW} -k 10 --labels l.txt"
    Path("l.txt").write_bytes("\r\n\r\n".join(["\ufeff4x4, 路\xa0a", *names]).encode())
    assert without_times(runner(command).stdout) == without_times(invoke(command))
    for form in ("{0} {1}", "{1} {0}", "{0}: {1}", "{1},{1}", "- {1}", '["{1}"]', "{1}\udcff"):
        lines = "\n".join(form.format(*each) for each in enumerate("abcdefghij"))
        Path("l.txt").write_bytes(lines.encode(errors="surrogateescape"))
        assert "cannot read the labels file" in runner(command, status=1).stderr


@pytest.mark.needs(*RUNNER_FILES)
def test_the_monitor_gives_the_same_lines_and_events(runner, footage, ffmpeg, face_models):
    Path("speed.csv").write_text("time,kmh\n0,50\n5,80\n")
    quickly = ["-vf", "fps=8,scale=-2:360", "-preset", "ultrafast"]
    ffmpeg("-i", footage / "video/blinks_then_sleep.mp4", *quickly, "drive.mp4")
    command = f"dms drive.mp4 --models {face_models} --speed speed.csv --landmarks"
    ours = runner(f"{command} --jsonl f1 --events e1").stdout
    assert without_times(ours) == without_times(invoke(f"{command} --jsonl f2 --events e2"))
    assert Path("f1").read_text() == Path("f2").read_text()
    assert Path("e1").read_text() == Path("e2").read_text() and " s  sleep, since" in ours


@pytest.mark.needs(*RUNNER_FILES)
@pytest.mark.parametrize("model", DETECTORS)
def test_real_detectors_give_the_same_lines(runner, footage, ffmpeg, model):
    ffmpeg("-i", footage / "video/smile_30fps.mp4", "-frames:v", 3, "-bf", 0, "short.mp4")
    recipe, head = DETECTORS[model]
    edgert.attach(footage / "models" / model, "d.onnx", preprocess=recipe, head=head)
    runner("run d.onnx short.mp4 --track --jsonl ours")
    invoke("run d.onnx short.mp4 --track --jsonl theirs")
    assert Path("ours").read_text() == Path("theirs").read_text()
    assert Path("ours").read_text().count('"track": 1') == 2


@pytest.mark.needs(*RUNNER_FILES)
def test_a_benchmark_on_frames_has_the_same_stages(runner):
    command = "bench m.onnx clip.mp4 --runs 3 --warmup 1"
    assert without_times(runner(command).stdout) == without_times(invoke(command))
