"""Video files, made by the real FFmpeg and compared with what it shows."""

import threading

import av
import numpy as np
import pytest
from PIL import Image

import edgert
from edgert import InvalidInput
from recordings import tag_rotation


def pattern(size="128x96", frames=5):
    """Smooth, so that chroma upsampling does not matter, and different at each corner and time."""
    ramps = "geq=r='40+170*X/W':g='40+170*Y/H':b='200-100*X*Y/W/H-N'"
    return ["-f", "lavfi", "-i", f"color=s={size}:r=25:d={frames / 25},format=gbrp,{ramps}"]


def assert_as_ffmpeg_shows(ffmpeg, path, tolerance=4):
    frames = list(edgert.open_source(path))
    ours = np.array([frame.to_array() for frame in frames], int)
    raw = ffmpeg(
        "-i",
        path,
        "-sws_flags",
        "accurate_rnd+full_chroma_int",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    )
    assert np.abs(ours - np.frombuffer(raw, np.uint8).reshape(ours.shape)).max() <= tolerance
    return frames


@pytest.mark.parametrize(
    ("tag", "matrix"), [("smpte170m", "bt601"), ("bt709", "bt709"), ("bt2020nc", "bt2020")]
)
@pytest.mark.parametrize(("range", "name"), [("tv", "limited"), ("pc", "full")])
def test_yuv_planes_come_with_their_tags(ffmpeg, tmp_path, tag, matrix, range, name):
    path = tmp_path / "v.mp4"
    ffmpeg(*pattern(), "-pix_fmt", "yuv420p", "-colorspace", tag, "-color_range", range, path)
    frames = assert_as_ffmpeg_shows(ffmpeg, path)
    assert {(f.format, f.matrix, f.range) for f in frames} == {("i420", matrix, name)}


@pytest.mark.parametrize(
    ("pixels", "codec", "format"),
    [
        ("yuv422p", "ffv1", "i422"),
        ("yuv444p", "ffv1", "i444"),
        ("yuvj420p", "mjpeg", "i420"),
        ("gray", "ffv1", "gray"),
        ("gray10le", "ffv1", "gray16"),
        ("yuyv422", "rawvideo", "yuyv"),
        ("nv12", "rawvideo", "nv12"),
        ("bgr24", "rawvideo", "bgr"),
        ("yuv420p10le", "ffv1", "rgb"),
        ("pal8", "png", "rgb"),
    ],
)
@pytest.mark.parametrize("size", ["128x96", "126x94"])
def test_decoder_formats(ffmpeg, tmp_path, pixels, codec, format, size):
    ffmpeg(*pattern(size), "-pix_fmt", pixels, "-c:v", codec, tmp_path / "v.nut")
    assert assert_as_ffmpeg_shows(ffmpeg, tmp_path / "v.nut", 6)[0].format == format


@pytest.mark.parametrize(
    ("tag", "range"), [("bt709", "tv"), ("bt2020nc", "pc"), ("smpte240m", "tv")]
)
def test_the_conversion_of_ten_bit_video_follows_its_tags(ffmpeg, tmp_path, tag, range):
    ffmpeg(
        *pattern(),
        "-pix_fmt",
        "yuv420p10le",
        "-colorspace",
        tag,
        "-color_range",
        range,
        "-c:v",
        "ffv1",
        tmp_path / "v.mkv",
    )
    assert_as_ffmpeg_shows(ffmpeg, tmp_path / "v.mkv")


def test_a_gif(ffmpeg, tmp_path):
    ffmpeg(*pattern(), tmp_path / "v.gif")
    assert len(assert_as_ffmpeg_shows(ffmpeg, tmp_path / "v.gif", 0)) == 5


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [1, -1])
def test_a_rotation_tag_is_upright_as_ffmpeg_shows_it(ffmpeg, tmp_path, degrees, flip):
    ffmpeg(*pattern(), "-pix_fmt", "yuv420p", tmp_path / "v.mp4")
    tag_rotation(tmp_path / "v.mp4", degrees, flip)
    assert assert_as_ffmpeg_shows(ffmpeg, tmp_path / "v.mp4")[0].rotation == degrees


def test_results_carry_uneven_timestamps(tmp_path):
    with av.open(str(tmp_path / "v.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 1000, width=32, height=32)
        for ms in (0, 33, 66, 400, 433):
            picture = av.VideoFrame(32, 32)
            picture.pts = ms
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    assert [r.timestamp for r in edgert.stream(repr, tmp_path / "v.mkv")] == [
        0,
        0.033,
        0.066,
        0.4,
        0.433,
    ]


@pytest.mark.parametrize("name", ["v.mkv", "v.flv"])
def test_long_steps_of_a_variable_rate_are_not_damage(ffmpeg, tmp_path, name):
    inputs = ["-f", "lavfi", "-i", "testsrc2=d=4", "-f", "lavfi", "-i", "anoisesrc=d=4:r=44100"]
    uneven = ["-vf", "select='lt(mod(n,33),1)+gt(n,95)'", "-vsync", "vfr"]
    ffmpeg(*inputs, *uneven, "-c:v", "libx264", tmp_path / name)
    assert len(list(edgert.open_source(tmp_path / name))) == 7


@pytest.mark.parametrize("name", ["v.avi", "v.mp4", "v.h264"])
def test_b_frames_come_with_their_times_in_order(ffmpeg, tmp_path, name):
    ffmpeg(
        *pattern(frames=30),
        "-c:v",
        "libx264",
        "-x264-params",
        "bframes=2:b-adapt=0",
        tmp_path / name,
    )
    for fps, expected in [(None, 25), (10, 10)]:
        times = [frame.timestamp for frame in edgert.open_source(tmp_path / name, fps=fps)]
        np.testing.assert_allclose(times, np.arange(30) / expected)


def test_a_closed_source_simply_ends(ffmpeg, tmp_path):
    ffmpeg(*pattern(), tmp_path / "v.mp4")
    source = edgert.open_source(tmp_path / "v.mp4")
    next(frames := iter(source))
    source.close()
    assert list(frames) == []


def test_the_size_may_change_in_mid_stream(ffmpeg, tmp_path):
    sizes = ["320x240", "640x360", "240x320"]
    parts = [
        ffmpeg(*pattern(size), "-pix_fmt", "yuv420p", "-c:v", "libx264", "-f", "mpegts", "-")
        for size in sizes
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    pre = edgert.Preprocess(16, 16)
    results = list(
        edgert.stream(lambda f: (f"{f.width}x{f.height}", pre(f)), tmp_path / "joined.ts")
    )
    assert [r.outputs[0] for r in results] == np.repeat(sizes, 5).tolist()
    assert all(
        np.abs(r.outputs[1] - results[i % 5].outputs[1]).max() < 8 for i, r in enumerate(results)
    )


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi"])
def test_a_cut_off_video_gives_its_frames_and_then_an_error(ffmpeg, tmp_path, name):
    path = tmp_path / name
    ffmpeg(*pattern(frames=100), "-c:v", "mjpeg", "-movflags", "faststart", path)
    assert len(list(edgert.open_source(path))) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    seen = []
    with pytest.raises(InvalidInput, match="cut off"):
        seen.extend(result.index for result in edgert.stream(repr, path))
    assert 40 < len(seen) < 70


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi", "v.flv"])
def test_damage_in_the_middle_loses_only_its_own_frames_and_is_reported(ffmpeg, tmp_path, name):
    path = tmp_path / name
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=128x96:d=4", "-c:v", "libx264", "-g", 1, path)
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    data = bytearray(path.read_bytes())
    start, end = starts[40] - 16, starts[50] - 16
    data[start:end] = b"\xff" * (end - start)
    path.write_bytes(data)
    seen = []
    with pytest.raises(InvalidInput, match=r"damaged.*; [78]\d frames were read|damaged.*; 90 fr"):
        seen.extend(frame.timestamp for frame in edgert.open_source(path))
    if name != "v.avi":  # Its times are only the count of its packets.
        assert seen[-1] == pytest.approx(3.96)


def test_fps_keeps_the_place_of_a_frame_that_cannot_be_decoded(ffmpeg, tmp_path):
    path = tmp_path / "v.mov"
    ffmpeg(*pattern(), "-c:v", "png", path)
    parts = path.read_bytes().split(b"\x89PNG")
    path.write_bytes(b"\x89PNG".join(parts[:3]) + b"none" + b"\x89PNG".join(parts[3:]))
    seen = []
    with pytest.raises(InvalidInput, match="4 frames were read"):
        seen.extend(frame.timestamp for frame in edgert.open_source(path, fps=10))
    assert seen == [0, 0.1, 0.3, 0.4]
    with pytest.raises(InvalidInput, match="already open; give fps to open_source"):
        edgert.stream(repr, edgert.open_source(path), fps=10)


def test_the_pixel_format_and_its_tags_may_change_in_mid_stream(ffmpeg, tmp_path):
    kinds = [
        ("yuv420p", "bt709", "tv"),
        ("yuv444p", "bt470bg", "pc"),
        ("yuv420p10le", "bt709", "tv"),
    ]
    segment = "-pix_fmt {} -colorspace {} -color_range {} -c:v libx264 -qp 0 -f mpegts -"
    expected = []
    for kind in kinds:
        (part := tmp_path / "part.ts").write_bytes(
            ffmpeg(*pattern(), *segment.format(*kind).split())
        )
        expected += assert_as_ffmpeg_shows(ffmpeg, part)
        with (tmp_path / "joined.ts").open("ab") as joined:
            joined.write(part.read_bytes())
    pre = edgert.Preprocess(16, 16)
    found = [result.outputs for result in edgert.stream(pre, tmp_path / "joined.ts")]
    assert [frame.format for frame in expected[::5]] == ["i420", "i444", "rgb"]
    np.testing.assert_array_equal(found, [edgert.Preprocess(16, 16)(frame) for frame in expected])


def test_another_thread_may_close_a_file_while_it_is_decoded(ffmpeg, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=320x240:d=4", tmp_path / "v.mp4")
    for delay in np.linspace(0, 0.01, 20):
        source = edgert.open_source(tmp_path / "v.mp4")
        (closer := threading.Timer(delay, source.close)).start()
        times = [frame.timestamp for frame in source]
        closer.join()
        np.testing.assert_allclose(times, np.arange(len(times)) / 25)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts"])
def test_longer_audio_and_trimming_are_not_damage(ffmpeg, tmp_path, name):
    ffmpeg(
        *pattern(frames=50), "-f", "lavfi", "-i", "sine=d=5", "-pix_fmt", "yuv420p", tmp_path / name
    )
    assert len(list(edgert.open_source(tmp_path / name))) == 50
    ffmpeg("-ss", 0.5, "-i", tmp_path / name, "-t", 1, "-c", "copy", tmp_path / f"trimmed-{name}")
    assert len(list(edgert.open_source(tmp_path / f"trimmed-{name}"))) > 10


def test_files_that_are_no_video_are_refused_with_the_cause(ffmpeg, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.mp4 does not exist"):
        edgert.stream(repr, tmp_path / "absent.mp4")
    ffmpeg(*pattern(), tmp_path / "whole.mp4")
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", tmp_path / "sound.wav")
    cover = ["-frames:v", 1, "-c:v", "png", "-disposition:v", "attached_pic"]
    ffmpeg("-i", tmp_path / "sound.wav", *pattern(), *cover, tmp_path / "album.flac")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "headless.mp4").write_bytes((tmp_path / "whole.mp4").read_bytes()[:900])
    (tmp_path / "notes.txt").write_text("some notes\n" * 500)
    (tmp_path / "folder").mkdir()
    for name, message in {
        "empty.mp4": "empty",
        "headless.mp4": "cut off",
        "sound.wav": "no video stream",
        "album.flac": "no video stream",
        "notes.txt": "text file|not a video",
        "folder": "holds no image",
    }.items():
        with pytest.raises(InvalidInput, match=f"{name}.*({message})"):
            edgert.stream(repr, tmp_path / name)


def test_a_file_name_is_only_a_name(ffmpeg, tmp_path, monkeypatch):
    ffmpeg(*pattern(), tmp_path / "v.mp4")
    (tmp_path / "v.mp4").rename(tmp_path / "concat:08:15 é %d.mp4")
    monkeypatch.chdir(tmp_path)
    assert len(list(edgert.open_source("concat:08:15 é %d.mp4"))) == 5


def test_a_folder_in_natural_order_past_a_bad_file(tmp_path):
    (tmp_path / "more").mkdir()
    names = ["frame2.PNG", "frame10.bmp", "more/a.png"]
    for shade, name in enumerate(names):
        Image.new("L", (4, 4), shade).save(tmp_path / name)
    for name in ("._frame2.png", "notes.txt", "frame5.jpg"):
        (tmp_path / name).write_text("no image")
    results, seen = edgert.stream(lambda frame: frame.to_array().max(), tmp_path, fps=10), []
    with pytest.raises(InvalidInput, match=r"1 of 4 images were left out.*frame5\.jpg"):
        seen.extend((r.outputs, r.timestamp) for r in results)
    assert seen == [(0, 0), (1, 0.2), (2, 0.3)]
    assert results.source.files == [tmp_path / name for name in names]
