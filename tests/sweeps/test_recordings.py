"""The blink clip in many guises: each has FFmpeg's frames, and the plain clip's one sleep."""

import av
import numpy as np
import pytest

import edgert
from recordings import BARE, HEIGHT, WIDTH, WRAP, Recording, cuts_that_pass, shown_by_ffmpeg, watch

pytestmark = pytest.mark.needs("libx264", "libx265")

RECORDINGS = [
    *(Recording("mp4", "h264", fps) for fps in (10, 24, 60, None)),
    *(Recording("mp4", "h264", 15, rotation=degrees) for degrees in (90, 180, 270)),
    Recording("mp4", "h264", aspect=2),
    Recording("mp4", "hevc", 30, start=100, aspect=0.75),
    Recording("mp4", "h264", 12, aspect=2, rotation=90),
    Recording("mp4", "mpeg4", tracks="road cabin sound"),
    Recording("mp4", "h264", 15, tracks="sound cabin road"),
    Recording("mov", "mjpeg", 10, aspect=1.5),
    Recording("mov", "hevc", None, rotation=270),
    Recording("fragments", "h264", 10),
    Recording("fragments", "h264", 30, tracks="road sound cabin"),
    Recording("fragments", "hevc", None, aspect=2),
    Recording("mkv", "h264", None, start=3600),
    Recording("mkv", "hevc", 15, aspect=2, tracks="road cabin"),
    Recording("mkv", "mjpeg", 12, tracks="cabin road sound"),
    Recording("mkv", "mpeg2", 50),
    Recording("mkv-pipe", "h264", 25, tracks="cabin sound"),
    Recording("mkv-pipe", "mpeg4", None, start=7),
    Recording("webm", "vp8", 15, aspect=2),
    Recording("webm", "vp9", None, start=20),
    Recording("avi", "h264", 10),
    Recording("avi", "h264", None),
    Recording("avi", "mpeg4", 30, aspect=2, tracks="cabin sound"),
    Recording("avi", "mjpeg", 15, tracks="road cabin"),
    Recording("avi-pipe", "h264", 25),
    Recording("avi-pipe", "mjpeg", 10, tracks="sound cabin"),
    Recording("flv", "h264", 30, start=50, tracks="cabin sound"),
    Recording("flv", "h264", None, aspect=2),
    Recording("flv-pipe", "h264", 12),
    *(Recording("ts", "h264", fps, start=WRAP) for fps in (10, 60, None)),
    Recording("ts", "hevc", 25, start=50000, aspect=2),
    Recording("ts", "mpeg2", 25, start=WRAP, tracks="road sound cabin"),
    Recording("ts", "mpeg4", 15),
    Recording("m2ts", "h264", 24, tracks="cabin sound"),
    *(Recording("vob", "h264", fps) for fps in (10, 20, 60)),
    Recording("vob", "h264", 25, start=WRAP, aspect=2, tracks="cabin sound"),
    Recording("vob", "hevc", 15),
    Recording("vob", "h264", None),
    Recording("mpg", "mpeg4", None),
    Recording("vob", "mpeg2", 30, tracks="road cabin"),
    Recording("mpg", "h264", 12, start=1000),
    Recording("mpg", "mpeg2", 25, tracks="sound cabin"),
    Recording("asf", "wmv", 15, tracks="cabin sound"),
    Recording("asf", "h264", None),
    Recording("asf-pipe", "wmv", 10, aspect=2),
    Recording("ogg", "theora", 12, aspect=2),
    Recording("nut", "h264", None, start=9, tracks="road cabin"),
    Recording("nut", "mpeg4", 10, aspect=0.75),
    Recording("ivf", "vp8", 10),
    Recording("y4m", "raw", 10, aspect=2),
    *(Recording(codec, codec, fps) for codec in ("h264", "hevc") for fps in (10, 30, 60)),
    Recording("h264", "h264", 15, aspect=2),
    Recording("hevc", "hevc", 12, aspect=1.5),
    Recording("m2v", "mpeg2", 24),
    Recording("m4v", "mpeg4", 10, aspect=2),
    Recording("m4v", "mpeg4", None),
]


@pytest.fixture(scope="module")
def clip(footage):
    return footage / "video" / "blinks_then_sleep.mp4"


@pytest.fixture(scope="module")
def monitor(face_models):
    return edgert.dms.Monitor(face_models)


@pytest.fixture(scope="module")
def plain_sleep(monitor, clip):
    (sleep,) = watch(monitor, clip)[1]
    return sleep


@pytest.fixture(params=RECORDINGS, ids=str)
def recording(request):
    return request.param


@pytest.fixture
def path(recording, ffmpeg, clip, request):
    return recording.make(ffmpeg, clip, request.config.cache.mkdir("recordings"))


def test_ffmpegs_frames_and_one_sleep(ffmpeg, monitor, plain_sleep, path, record_property):
    with edgert.open_source(path) as source:
        first = next(iter(source))
    assert first.width / first.height == pytest.approx(WIDTH / HEIGHT, abs=0.01)
    times, sleeps = watch(monitor, path)
    assert len(times) == len(shown_by_ffmpeg(ffmpeg, path))
    assert np.diff(times).min() > 0
    assert sleeps == [pytest.approx(plain_sleep, abs=0.15)]
    record_property("seconds_off", np.abs(np.subtract(sleeps[0], plain_sleep)).max())


def test_a_cut_is_called_one(recording, path, tmp_path, record_property):
    passed = cuts_that_pass(path, tmp_path)
    record_property("cuts_that_pass", len(passed))
    if recording.container in BARE:
        return  # No length is stated anywhere, so all that is asked is that any error names a cut.
    assert [size for size in passed if not _is_between_packets(recording, path, size)] == []


def _is_between_packets(recording, path, size):
    """Where a format without a length might just as well have ended."""
    if packet := {"ts": 188, "m2ts": 192, "vob": 2048, "mpg": 2048}.get(recording.container):
        return size % packet == 0
    with av.open(str(path)) as container:
        starts = {packet.pos for packet in container.demux()}
    return recording.container.endswith("pipe") and size in starts
