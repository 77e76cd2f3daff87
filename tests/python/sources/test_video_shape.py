"""Which track of a video file is read, and the shape and colours that it is given."""

import numpy as np
import pytest

import edgert
from edgert import InvalidInput, open_source
from edgert._sources.live.decoder import Decoder

pytestmark = pytest.mark.needs("libx264")


def flat(size, color="gray"):
    return ["-f", "lavfi", "-i", f"color={color}:s={size}:r=10:d=0.5"]


def sizes_in(path, **options):
    return [(frame.width, frame.height) for frame in open_source(path, **options)]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi"])
@pytest.mark.parametrize("defaults", [("0", "0"), ("default", "0"), ("0", "default")])
def test_the_track_is_ffmpegs_choice_with_a_note(ffmpeg, tmp_path, caplog, name, defaults):
    flags = "-map 0 -map 1 -disposition:0 {} -disposition:1 {}".format(*defaults)
    ffmpeg(*flat("32x32"), *flat("64x64"), *flags.split(), path := tmp_path / name)
    pixels = len(ffmpeg("-i", path, "-frames:v", 1, "-pix_fmt", "gray", "-f", "rawvideo", "-"))
    assert [width * height for width, height in sizes_in(path)] == [pixels] * 5
    assert "2 video tracks" in caplog.text and "--video-track" in caplog.text


def test_a_track_can_be_chosen_and_cover_art_is_none(ffmpeg, tmp_path, caplog):
    ffmpeg(*flat("128x128"), "-frames:v", 1, cover := tmp_path / "cover.png")
    flags = "-map 0 -map 1 -map 2 -c:v:0 png -disposition:0 attached_pic"
    ffmpeg("-i", cover, *flat("32x32"), *flat("64x64"), *flags.split(), path := tmp_path / "v.mp4")
    assert [sizes_in(path, video_track=n) for n in (0, 1)] == [[(32, 32)] * 5, [(64, 64)] * 5]
    assert not caplog.text
    assert (128, 128) not in sizes_in(path)
    with pytest.raises(InvalidInput, match=r"no video track 2, only 0 \(h264 32x32\), 1 \("):
        open_source(path, video_track=2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"video_track": -1}, "a number from 0"),
        ({"video_track": 0}, "only in a video file"),
        ({"color_matrix": "709"}, "one of: bt601 bt709 bt2020"),
        ({"color_range": "pc"}, "one of: limited full"),
        ({"color_range": "full"}, "for a video, a camera or raw frames"),
        ({"live": True}, "can be live"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        open_source([], **options)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.h264"])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_the_pixel_aspect_of_the_bitstream(ffmpeg, tmp_path, name, pixels):
    ffmpeg(
        *flat("32x64"), "-vf", "setsar=2", "-pix_fmt", pixels, "-c:v", "libx264", tmp_path / name
    )
    shapes = {(f.pixel_aspect, f.width, f.height) for f in open_source(tmp_path / name)}
    assert shapes == {(2, 64, 64)}


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
@pytest.mark.parametrize("in_bitstream", [0, 1, 3])
def test_the_containers_pixel_aspect_goes_first(ffmpeg, tmp_path, name, in_bitstream):
    ffmpeg(
        *flat("32x64"), "-vf", f"setsar={in_bitstream}", "-c:v", "libx264", tmp_path / "plain.ts"
    )
    ffmpeg("-i", tmp_path / "plain.ts", "-c", "copy", "-aspect", "1:1", tmp_path / name)
    assert {frame.pixel_aspect for frame in open_source(tmp_path / name)} == {2}


def test_the_pixel_aspect_may_change_in_mid_stream(ffmpeg, tmp_path):
    parts = [
        ffmpeg(*flat("32x64"), "-vf", f"setsar={aspect}", "-c:v", "libx264", "-f", "mpegts", "-")
        for aspect in (2, 1, 3)
    ]
    (tmp_path / "v.ts").write_bytes(b"".join(parts))
    found = [frame.pixel_aspect for frame in open_source(tmp_path / "v.ts")]
    assert found == [2] * 5 + [1] * 5 + [3] * 5


def test_a_cameras_decoder_reads_the_pixel_aspect_too(ffmpeg):
    decoder = Decoder("h264", lambda _: None)
    data = ffmpeg(*flat("32x64"), "-vf", "setsar=2", "-frames:v", 1, "-f", "h264", "-")
    decoder.decode(data, None, 0)
    decoder.restart(0)
    assert [capture.frame.pixel_aspect for capture in decoder.ready] == [2]


YUV = (120, 90, 190)
RGB = {
    ("bt601", "limited"): (220, 86, 44),
    ("bt709", "limited"): (232, 96, 41),
    ("bt709", "full"): (218, 98, 49),
}


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "raw"])
@pytest.mark.parametrize(
    ("size", "options", "tags"),
    [
        ((640, 480), {}, ("bt601", "limited")),
        ((1280, 720), {}, ("bt709", "limited")),
        ((1280, 720), {"color_matrix": "bt601"}, ("bt601", "limited")),
        ((64, 48), {"color_matrix": "bt709", "color_range": "full"}, ("bt709", "full")),
    ],
)
def test_untagged_video_follows_the_cores_rule_unless_told(
    ffmpeg, tmp_path, pixels, size, options, tags
):
    area = size[0] * size[1]
    path = tmp_path / "v.yuv"
    np.repeat(np.uint8(YUV), [area, area // 4, area // 4]).tofile(path)
    if pixels == "raw":
        options = {**options, "size": size, "format": "i420"}
    else:
        raw = ["-s", "{}x{}".format(*size), "-i", path]
        ffmpeg(*raw, "-pix_fmt", pixels, "-c:v", "ffv1", path := tmp_path / "v.nut")
    (frame,) = edgert.open_source(path, **options)
    np.testing.assert_allclose(frame.to_array()[8, 8], RGB[tags], atol=2)
