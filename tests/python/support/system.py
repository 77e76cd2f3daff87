"""All that the tests need from the system: how each thing is probed, and which package brings it.

A test declares its needs with `@pytest.mark.needs("ffmpeg")`, and a fixture with
`@fixture_needs("ffmpeg")`. system_plugin.py skips it where one is missing.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
FOOTAGE = ROOT.parent / "shared" / "data"
INSTALLED = ROOT / "build" / "package"  # What tests/package/check has installed and built.
SYSTEM_PYTHON = "/usr/bin/python3"  # Debian's GStreamer bindings are for its own Python.

_ELEMENTS = {
    "libgstreamer1.0-0": "concat fakesink filesink filesrc identity queue",
    "gstreamer1.0-plugins-base": "appsrc audiotestsrc decodebin rawvideoparse "
    "videoconvert videoscale videotestsrc",
    "gstreamer1.0-plugins-good": "alawenc capssetter jpegenc matroskademux mp4mux multifilesrc "
    "qtdemux rtpbin rtph264depay rtph264pay rtpjpegpay rtppcmapay taginject udpsink videocrop "
    "avidemux jpegdec pngdec rtspsrc videoflip",
    "gstreamer1.0-plugins-bad": "fakevideosink h264parse h265parse libde265dec openh264dec "
    "jpegparse tsdemux y4mdec",
    "gstreamer1.0-plugins-ugly": "x264enc",
}
# Asks the library itself, so that neither its tools nor its Python bindings are needed.
_FIND_ELEMENTS = """
import ctypes, sys
gst = ctypes.CDLL("libgstreamer-1.0.so.0")
gst.gst_init(None, None)
gst.gst_element_factory_find.restype = ctypes.c_void_p
print(*(name for name in sys.argv[1:] if gst.gst_element_factory_find(name.encode())))
"""


class Need(NamedTuple):
    thing: str
    probe: Callable[[], object]  # True if it is there.
    package: str | None  # Debian's.
    program: str | None = None  # What only a test that declares this need may start.


@cache
def _printed(*command):
    """None if it fails. `env` looks it up, so that a missing program is one more failure."""
    done = subprocess.run(["/usr/bin/env", *command], input="", capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else None


def _program(name, package, *trial):
    return Need(name, lambda: _printed(name, *trial) is not None, package, name)


def _encoder(name):
    def is_listed():
        return name in (_printed("ffmpeg", "-encoders") or "").split()

    return Need(f"ffmpeg's encoder {name}", is_listed, "ffmpeg", "ffmpeg")


def _in_system_python(thing, package, code):
    return Need(
        thing, lambda: _printed(SYSTEM_PYTHON, "-c", code) is not None, package, SYSTEM_PYTHON
    )


def _typelib(name, package):
    code = f"import gi; gi.require_version('{name}', '1.0'); from gi.repository import {name}"
    return _in_system_python(f"the typelib {name}", package, code)


def _element(name, package):
    def is_found():
        names = " ".join(_ELEMENTS.values()).split()
        return name in (_printed(sys.executable, "-c", _FIND_ELEMENTS, *names) or "").split()

    return Need(f"the element {name}", is_found, package)


def edgertinfer():
    return next(INSTALLED.glob("prefix/**/libgstedgert.so"), None)


NEEDS = {
    "cc": _program("cc", "build-essential", "-E", "-include", "linux/videodev2.h", "-xc", "-"),
    "c++": _program(os.environ.get("CXX", "c++"), "g++", "-E", "-include", "map", "-xc++", "-"),
    "cmake": _program("cmake", "cmake", "--version"),
    "ninja": _program("ninja", "ninja-build", "--version"),
    "dpkg-deb": _program("dpkg-deb", "dpkg", "--version"),
    "openssl": _program("openssl", "openssl", "version"),
    "strace": _program("strace", "strace", "-f", "--seccomp-bpf", "-e", "bind", "true"),
    "ffmpeg": _program("ffmpeg", "ffmpeg", "-version"),
    "libx264": _encoder("libx264"),
    "libx265": _encoder("libx265"),
    "libopenjpeg": _encoder("libopenjpeg"),
    "gst-launch-1.0": _program("gst-launch-1.0", "gstreamer1.0-tools", "--version"),
    "fonts": Need(
        "a font with Arabic letters", lambda: _printed("fc-list", ":charset=628"), "fontconfig"
    ),
    "gi": _in_system_python("the system Python's module gi", "python3-gi", "import gi"),
    "Gst": _typelib("Gst", "gir1.2-gstreamer-1.0"),
    "GstVideo": _typelib("GstVideo", "gir1.2-gst-plugins-base-1.0"),
    "GstRtspServer": _typelib("GstRtspServer", "gir1.2-gst-rtsp-server-1.0"),
    **{
        name: _element(name, package)
        for package in _ELEMENTS
        for name in _ELEMENTS[package].split()
    },
    "installed": Need(
        "what `make test-package` builds", (INSTALLED / "programs").is_dir, "pkg-config"
    ),
    "edgertinfer": Need(
        "edgertinfer from `make test-package`", edgertinfer, "libgstreamer-plugins-base1.0-dev"
    ),
    "edgertoverlay": Need(
        "edgertoverlay from `make test-package`",
        lambda: any(INSTALLED.glob("prefix/**/libgstedgertoverlay.so")),
        "libpango1.0-dev",
    ),
    "runner's module": Need(
        "edgert-run's module for GStreamer from `make test-package`",
        lambda: any(INSTALLED.glob("prefix/**/libedgert-run-gstreamer.so")),
        "libgstreamer-plugins-base1.0-dev",
    ),
    "footage": Need("the test footage in ../shared/data", FOOTAGE.is_dir, None),
}

# What edgert-run reads H.264 in MP4 with.
RUNNER_FILES = (
    *("runner's module", "filesrc", "decodebin", "qtdemux", "h264parse", "openh264dec"),
    *("videoconvert", "fakesink"),
)
# All that cameras/rtsp_server.py uses.
RTSP_SERVER = (
    *("gi", "GstRtspServer", "rtpbin", "udpsink", "appsrc", "x264enc", "rtph264pay", "jpegenc"),
    *("rtpjpegpay", "audiotestsrc", "alawenc", "rtppcmapay", "filesrc", "qtdemux"),
)


def missing(*names):
    return [name for name in dict.fromkeys(names) if not NEEDS[name].probe()]


def skip_reason(names):
    things = {}
    for name in names:
        things.setdefault(NEEDS[name].package, []).append(NEEDS[name].thing)
    return "needs " + "; ".join(
        ", ".join(things[package]) + (f" (Debian: {package})" if package else "")
        for package in things
    )


def fixture_needs(*names):
    """Goes below `@pytest.fixture`. Every test that uses the fixture gets these needs."""

    def declare(function):
        function.system_needs = names
        return function

    return declare
