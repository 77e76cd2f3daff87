"""When each frame of a video file is shown."""

from fractions import Fraction

import av
import numpy as np
import pytest

import edgert
from recordings import CODECS, WRAP, shown_by_ffmpeg

pytestmark = pytest.mark.needs("libx264", "libx265")


def encoded(ffmpeg, codec, format, *more, fps=10, frames=30):
    pictures = f"testsrc2=s=64x64:r={fps}:d={frames / fps}"
    codec = CODECS[codec].split()
    return ffmpeg("-f", "lavfi", "-i", pictures, "-c:v", *codec, *more, "-f", format, "-")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "video"


def times_in(path, **options):
    return [frame.timestamp for frame in edgert.open_source(path, **options)]


def assert_steady(path, count, fps):
    np.testing.assert_allclose(times_in(path), np.arange(count) / fps, atol=1e-3)


@pytest.mark.parametrize("fps", [10, 60])
@pytest.mark.parametrize(("codec", "format"), [("h264",) * 2, ("hevc",) * 2, ("mpeg4", "m4v")])
def test_a_bare_stream_has_the_rate_that_it_states(ffmpeg, path, codec, format, fps):
    path.write_bytes(encoded(ffmpeg, codec, format, fps=fps))
    assert edgert.open_source(path).fps == fps
    assert_steady(path, 30, fps)


def test_joined_bare_streams_keep_their_own_rates(ffmpeg, path):
    path.write_bytes(b"".join(encoded(ffmpeg, "h264", "h264", fps=fps) for fps in (10, 50)))
    np.testing.assert_allclose(np.diff(times_in(path)), [0.1] * 30 + [0.02] * 29)


@pytest.mark.parametrize(
    "how",
    [
        ("mjpeg", "mjpeg"),
        ("mjpeg", "mpjpeg"),
        ("hevc", "hevc", "-x265-params", "log-level=none:vui-timing-info=0"),
        ("h264", "h264", "-bsf:v", "h264_metadata=tick_rate=180000"),
    ],
    ids=["mjpeg", "multipart", "no timing", "only a clock"],
)
def test_the_monitor_asks_for_a_rate_that_is_not_stated(ffmpeg, face_models, path, how):
    path.write_bytes(encoded(ffmpeg, *how, frames=3))
    with pytest.raises(edgert.InvalidInput, match=r"give its frame rate \(--fps"):
        edgert.stream(edgert.dms.Monitor(face_models), path)
    assert (edgert.open_source(path).fps, times_in(path)) == (None, [None] * 3)
    assert times_in(path, fps=5) == [0, 0.2, 0.4]


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_an_untimed_frame_follows_the_last_timed_one(ffmpeg, path, codec):
    path.write_bytes(encoded(ffmpeg, codec, "vob", frames=60))
    with av.open(str(path)) as container:
        assert None in [picture.pts for picture in container.decode(video=0)]
    assert_steady(path, 60, 10)


@pytest.mark.parametrize(
    ("format", "start"), [("mpegts", WRAP + 3), ("vob", WRAP + 4), ("matroska", 60), ("flv", 60)]
)
def test_times_count_from_the_start_of_the_file(ffmpeg, path, format, start):
    path.write_bytes(encoded(ffmpeg, "h264", format, "-output_ts_offset", start))
    assert_steady(path, 30, 10)


def test_a_picture_that_starts_after_its_sound_is_as_late_as_in_ffmpeg(ffmpeg, tmp_path):
    inputs = "-f lavfi -i sine=d=3 -itsoffset 2 -f lavfi -i testsrc2=s=64x64:r=10:d=1"
    ffmpeg(*inputs.split(), "-vsync", "vfr", "-c:a", "flac", path := tmp_path / "v.mkv")
    assert times_in(path)[0] == 2
    assert times_in(path) == pytest.approx(shown_by_ffmpeg(ffmpeg, path))


@pytest.mark.parametrize("format", ["mpegts", "vob"])
@pytest.mark.parametrize("starts", [(0, 0, 0), (500, 20, 9000)])
def test_joined_streams_run_on_across_jumps_of_the_clock(ffmpeg, path, format, starts):
    parts = (encoded(ffmpeg, "h264", format, "-output_ts_offset", start) for start in starts)
    path.write_bytes(b"".join(parts))
    assert_steady(path, 90, 10)


def test_a_joined_stream_under_another_packet_number_is_a_second_track(ffmpeg, path, caplog):
    parts = (encoded(ffmpeg, "h264", "mpegts", "-mpegts_start_pid", pid) for pid in (256, 512))
    path.write_bytes(b"".join(parts))
    assert_steady(path, 30, 10)
    assert "has 2 video tracks" in caplog.text


def test_another_programme_that_begins_late_is_not_passed_over(ffmpeg, path):
    other = ("-mpegts_start_pid", 512, "-mpegts_pmt_start_pid", 4200)
    path.write_bytes(
        encoded(ffmpeg, "h264", "mpegts", frames=300) + encoded(ffmpeg, "h264", "mpegts", *other)
    )
    with pytest.raises(edgert.InvalidInput, match=r"another programme.* 300 frames were read"):
        times_in(path)


def test_an_edit_list_leaves_out_what_ffmpeg_does(ffmpeg, path, tmp_path):
    path.write_bytes(encoded(ffmpeg, "h264", "matroska"))
    ffmpeg("-ss", 1.2, "-i", path, "-c", "copy", trimmed := tmp_path / "v.mp4")
    assert_steady(trimmed, len(shown_by_ffmpeg(ffmpeg, trimmed)), 10)
    assert len(times_in(trimmed)) == 18


def test_b_frames_that_were_stamped_as_they_came_keep_the_rate(ffmpeg, path, tmp_path):
    path.write_bytes(encoded(ffmpeg, "h264", "h264"))
    ffmpeg("-i", path, "-c", "copy", wrapped := tmp_path / "v.mp4")
    times = times_in(wrapped)
    assert np.diff(times).min() > 0
    np.testing.assert_allclose(np.diff(times[6:]), 0.1)
    assert times[-1] == pytest.approx(0.1 * (len(times) - 1))


@pytest.mark.parametrize(
    ("stated", "shown"),
    [
        ([0, 0, 200, 200, 400], [0, 100, 200, 300, 400]),
        ([0, 100, 100, 200, 300], [0, 100, 200, 201, 300]),
        ([0, 100, 60000, 60100], [0, 100, 60000, 60100]),
    ],
    ids=["coarse", "one twice", "a pause"],
)
def test_times_always_rise_and_do_not_drift(path, stated, shown):
    with av.open(str(path), "w", "matroska") as container:
        stream = container.add_stream("ffv1", 10, width=32, height=32)
        for index, ms in enumerate(stated):
            picture = av.VideoFrame(32, 32)
            picture.pts = index
            (packet,) = stream.encode(picture)
            packet.time_base, packet.duration = Fraction(1, 1000), 100
            packet.pts = packet.dts = ms
            container.mux(packet)
    assert times_in(path) == [ms / 1000 for ms in shown]


def test_one_stray_time_moves_no_other_frame(ffmpeg, path):
    data = bytearray(encoded(ffmpeg, "h264", "flv", "-bf", 0))
    path.write_bytes(data)
    with av.open(str(path)) as container:
        tag = [packet.pos for packet in container.demux()][20]
    data[tag + 4 : tag + 7] = bytes(3)
    path.write_bytes(data)
    assert_steady(path, 30, 10)
