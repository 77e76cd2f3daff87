"""Bare pixels on standard input, in a named pipe or in a file."""

import json
import os
import pty
import subprocess
import threading
from contextlib import closing

import numpy as np
import pytest

import edgert
import tiny_models
from cameras import Port, holdings, wait_for_release
from edgert import InvalidInput, SourceError, open_source
from edgert._core import _PIXEL_FORMATS, _plane_shapes
from processes import run_edgert

GRAY = {"size": (4, 2), "format": "gray"}


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@pytest.mark.parametrize(
    "format", ["yuv420p", "yuvj420p", "nv21", "yuv422p", "uyvy422", "bgr24", "rgba", "gray10le"]
)
def test_ffmpegs_frames_by_ffmpegs_names(ffmpeg, tmp_path, format):
    colors = "color=0x3060c0:s=34x18:d=0.12,format=rgb24,crop=33:17"
    ffmpeg("-f", "lavfi", "-i", colors, "-pix_fmt", format, "-f", "rawvideo", tmp_path / "v.yuv")
    source = open_source(tmp_path / "v.yuv", size=(33, 17), format=format, fps=10)
    assert (source.count, source.live) == (3, False)
    frames = list(source)
    assert [frame.timestamp for frame in frames] == [0, 0.1, 0.2]
    expected = 93 if format.startswith("gray") else (0x30, 0x60, 0xC0)
    # FFmpeg's own last column is wrong at an odd width.
    assert np.abs(frames[-1].to_array()[:, :-2].astype(int) - expected).max() <= 3


@pytest.mark.parametrize("format", _PIXEL_FORMATS)
@pytest.mark.parametrize("size", [(1, 1), (33, 17), (64, 48)])
def test_a_frame_has_exactly_the_bytes_that_the_core_needs(format, size):
    needed = sum(rows * row for rows, row in _plane_shapes(format, *size))
    bits = 16 if format == "gray16" else None
    edgert.Frame.from_buffer(bytes(needed), format, *size, bits=bits)
    with pytest.raises(InvalidInput):
        edgert.Frame.from_buffer(bytes(needed - 1), format, *size, bits=bits)


def test_a_pipe_is_live_and_its_pauses_are_gaps(pipe):
    source = open_source(pipe, **GRAY, live=True, read_timeout=0.1)
    frames = iter(source)
    with pipe.open("wb", buffering=0) as writer:
        writer.write(bytes([1] * 8 + [2] * 8 + [3] * 5))
        seen = [next(frames), next(frames)]
        threading.Timer(1.5, writer.write, [bytes([3] * 3)]).start()
        seen.append(next(frames))
    assert list(frames) == [] and source.live
    assert [set(frame.planes[0].flat) for frame in seen] == [{1}, {2}, {3}]
    assert source.gaps == ((seen[1].timestamp, seen[2].timestamp, "it paused"),)


def test_a_pipe_needs_a_rate_or_to_be_declared_live(pipe, tmp_path):
    before = holdings()
    with pytest.raises(InvalidInput, match=r"no times.*\(--fps, or fps=\).*\(--live, or live=True"):
        open_source(pipe, **GRAY)
    with open_source(pipe, **GRAY, live=True, fps=30) as source:
        assert source.live
    (tmp_path / "v.raw").write_bytes(bytes(8))
    with pytest.raises(InvalidInput, match="is a file, which cannot be live"):
        open_source(tmp_path / "v.raw", **GRAY, live=True)
    wait_for_release(before)


def test_a_silent_pipe_times_out_if_asked_and_can_be_closed(pipe):
    before = holdings()
    with pytest.raises(SourceError, match=r"no frame came within 0\.1 s"):
        list(open_source(pipe, **GRAY, live=True, open_timeout=0.1, reconnect=0))
    for fps in (None, 30):
        with edgert.stream(repr, open_source(pipe, **GRAY, fps=fps, live=not fps)) as results:
            assert results.poll(0.05) is None and not results.done
        assert results.done
    wait_for_release(before)


def test_a_wrong_size_gives_the_whole_frames_and_then_says_so(tmp_path):
    (tmp_path / "v.raw").write_bytes(bytes(21))
    seen = []
    with pytest.raises(InvalidInput, match=r"ends 5 bytes into a frame of 8.*not 4x2 gray; 2 fr"):
        seen.extend(open_source(tmp_path / "v.raw", **GRAY))
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("-", {}, "needs their size and pixel format"),
        ("-", {"size": (4, 2), "format": "jpeg"}, "must be one of: rgb bgr"),
        ("-", {"size": (0, 2), "format": "gray"}, "a width and a height"),
        ("-", {"size": (1 << 20, 2), "format": "gray"}, "a width and a height"),
        ("-", {"size": "4x2", "format": "gray"}, "a width and a height"),
        ("absent.yuv", GRAY, "absent.yuv: No such file"),
        ("drive.mp4", GRAY, "other sources have their own"),
    ],
)
def test_bad_descriptions(source, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        open_source(source, **options)


def test_a_live_source_is_no_data_for_the_toolkit(tmp_path):
    model = tiny_models.classifier(tmp_path / "m.onnx")
    with closing(Port()) as port, pytest.raises(InvalidInput, match="is live and has no end"):
        edgert.compare(model, model, data=f"rtsp://127.0.0.1:{port.number}/")


@pytest.mark.needs("ffmpeg")
def test_the_command_reads_standard_input(tmp_path):
    model = tiny_models.classifier(tmp_path / "m.onnx")
    arguments = ["run", model, "-", "--size", "64x48", "--pixel-format", "nv12", "--jsonl", "-"]
    producer = (
        "ffmpeg -v error -nostdin -f lavfi -i testsrc=s=64x48:d=8 -pix_fmt nv12 -f rawvideo -"
    )
    with subprocess.Popen(producer.split(), stdout=subprocess.PIPE) as ffmpeg:
        lines = run_edgert(*arguments, "--fps", 25, stdin=ffmpeg.stdout).stdout.splitlines()
    assert [json.loads(line)["timestamp"] for line in lines] == [i / 25 for i in range(200)]
    assert "it is empty" in run_edgert(*arguments, "--live", input="", status=1).stderr
    ours, terminal = pty.openpty()
    assert "it is a terminal" in run_edgert(*arguments, stdin=terminal, status=1).stderr
    os.close(ours)
    os.close(terminal)
