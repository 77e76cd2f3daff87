"""V4L2 against the kernel's vivid driver. `run`, beside this file, makes a machine that has it."""

import fcntl
import os
import struct
import threading
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import edgert

ONE_PLANE, MANY_PLANES = "/dev/video0", "/dev/video1"
SMALL = {"size": (320, 180), "open_timeout": 60, "read_timeout": 60}
# White, yellow, cyan, green, magenta, red, blue and black, at 75% but for the first.
BARS = np.array([[int(bit) for bit in f"{rgb:03b}"] for rgb in (7, 6, 3, 2, 5, 4, 1, 0)]) * 191
COLORS = ["nv12", "nv21", "i420", "i422", "yuyv", "uyvy", "rgb", "bgr", "rgba", "bgra"]
ENCODING, QUANTIZATION = 0xF0F000 + 27, 0xF0F000 + 28


def bars_of(frame):
    return frame.to_array()[-8, frame.width // 16 :: frame.width // 8].astype(int)


def one_frame(device, **options):
    return next(iter(edgert.open_source(device, **SMALL, **options)))


def set_control(device, control, value):
    descriptor = os.open(device, os.O_RDWR)
    fcntl.ioctl(descriptor, 0xC008561C, struct.pack("Ii", control, value))
    os.close(descriptor)


@pytest.mark.parametrize(
    ("device", "format"),
    [(MANY_PLANES, "i444"), *((d, f) for d in (ONE_PLANE, MANY_PLANES) for f in COLORS)],
)
def test_color_bars(device, format):
    frame = one_frame(device, format=format)
    assert (frame.format, frame.width, frame.height) == (format, 320, 180)
    assert np.abs(bars_of(frame) - BARS)[1:].max() <= 3


@pytest.mark.parametrize("format", ["gray", "gray10le", "gray12le", "gray16"])
def test_gray_bars(format):
    shades = bars_of(one_frame(ONE_PLANE, format=format))[:, 0]
    assert (np.diff(shades) < 0).all() and shades[0] > 170 and shades[-1] < 20


@pytest.mark.parametrize("device", [ONE_PLANE, MANY_PLANES])
def test_color_tags(device):
    set_control(device, ENCODING, 2)
    set_control(device, QUANTIZATION, 1)
    frame = one_frame(device, format="yuyv")
    assert (frame.matrix, frame.range) == ("bt709", "full")
    assert np.abs(bars_of(frame) - BARS)[1:].max() <= 3


def test_the_rate_and_the_times():
    source = edgert.open_source(ONE_PLANE, **SMALL, fps=5)
    times = [frame.timestamp for frame in islice(source, 10)]
    assert source.fps == 5 and np.median(np.diff(times)) == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": (333, 222)}, "cannot give 333x222; it offers: .*yuyv 320x180 640x360"),
        ({"size": (320, 180), "fps": 7, "format": "yuyv"}, "nearest: yuyv at (5|10) fps"),
        ({"format": "mjpeg"}, "cannot give mjpeg"),
    ],
)
def test_a_mode_that_it_lacks_is_refused(options, cause):
    with pytest.raises(edgert.InvalidInput, match=cause):
        edgert.open_source(ONE_PLANE, **options)


def test_a_camera_in_use():
    with edgert.open_source(ONE_PLANE, **SMALL), pytest.raises(edgert.SourceError, match="using"):
        edgert.open_source(ONE_PLANE)


def test_unplugging_and_plugging_in():
    driver = Path("/sys/bus/platform/drivers/vivid")
    with edgert.open_source(ONE_PLANE, **SMALL, format="nv12") as source:
        frames = iter(source)
        next(frames)
        (driver / "unbind").write_text("vivid.0")
        threading.Timer(3, (driver / "bind").write_text, ["vivid.0"]).start()
        frame = next(frames)
    assert (frame.format, frame.width) == ("nv12", 320)
    assert source.gaps[0].reason == "it was unplugged" and source.gaps[0].end > 3
