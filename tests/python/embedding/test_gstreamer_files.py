"""edgertinfer and Python make the same tensor of the same file."""

import pytest

import edgert
import tiny_models
from gstreamer_bus import check_pictures

BT601, BT709 = (
    ["-colorspace", name, "-color_primaries", name, "-color_trc", name]
    for name in ("smpte170m", "bt709")
)
FULL = ["-color_range", "pc"]
H264 = ["-c:v", "libx264", "-profile:v", "baseline"]
HEVC = ["-c:v", "libx265", "-x265-params", "log-level=none:scaling-list=default:temporal-layers=1"]


@pytest.fixture
def encode(ffmpeg, tmp_path):
    def write(name, size, *options):
        source = ["-f", "lavfi", "-i", f"testsrc2=size={size}", "-frames:v", 1]
        if not name.endswith(".y4m") and "-c:v" not in options:
            options += ("-profile:v", "baseline")  # OpenH264 holds back frames of other profiles.
        ffmpeg(*source, "-pix_fmt", "yuv420p", *options, tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def letterbox(tmp_path):
    recipe = "color=rgb fit=letterbox"
    return tiny_models.identity(tmp_path / "letterbox.onnx", (1, 3, 16, 16), recipe=recipe)


@pytest.mark.needs("qtdemux", "matroskademux", "h264parse", "openh264dec", "y4mdec")
@pytest.mark.needs("tsdemux", "h265parse", "libde265dec", "libx265")
@pytest.mark.parametrize(
    ("name", "size", "options", "tags"),
    [
        ("untagged.mp4", "640x480", [], ("bt601", "limited", 640)),
        ("untagged.mp4", "1024x576", [], ("bt601", "limited", 1024)),
        ("untagged.mp4", "540x960", [], ("bt601", "limited", 540)),
        ("untagged.mp4", "1280x720", [], ("bt709", "limited", 1280)),
        ("untagged.y4m", "1280x720", [], ("bt709", "limited", 1280)),
        ("tagged.mp4", "1280x720", BT601, ("bt601", "limited", 1280)),
        ("only-matrix.mp4", "1280x720", BT601[:2], ("bt601", "limited", 1280)),
        ("tagged.mp4", "320x240", BT709, ("bt709", "limited", 320)),
        ("full.mkv", "320x240", [*BT709, "-color_range", "pc"], ("bt709", "full", 320)),
        ("full.mp4", "320x240", [*BT709, *FULL], ("bt709", "full", 320)),
        ("only-range.mp4", "320x240", FULL, ("bt601", "full", 320)),
        ("only-range.ts", "1280x720", [*FULL, *H264], ("bt709", "full", 1280)),
        ("only-range.h264", "322x242", FULL, ("bt601", "full", 322)),
        ("only-range.mp4", "320x240", [*FULL, *HEVC], ("bt601", "full", 320)),
        ("only-matrix.ts", "320x240", [*BT709[:2], *FULL, *HEVC], ("bt709", "full", 320)),
        ("full.y4m", "320x240", FULL, ("bt601", "full", 320)),
        ("untagged.y4m", "360x640", [], ("bt601", "limited", 360)),
        ("anamorphic.mp4", "160x240", ["-vf", "setsar=2"], ("bt601", "limited", 320)),
        ("anamorphic.mkv", "360x240", ["-aspect", "4:3"], ("bt601", "limited", 320)),
    ],
)
def test_a_file_gives_pythons_tensor(launch, encode, letterbox, name, size, options, tags):
    path = encode(name, size, *options)
    [frame] = edgert.open_source(path)
    assert (frame.matrix, frame.range, frame.width) == tags
    bus = launch(f"filesrc location={path} ! decodebin", f"model={letterbox}")
    check_pictures(bus, letterbox, [frame])


@pytest.mark.needs("qtdemux", "h264parse", "openh264dec", "rtph264depay")
@pytest.mark.parametrize(
    ("between", "range"),
    [
        ("qtdemux ! rtph264pay ! rtph264depay ! decodebin", "full"),
        ("decodebin ! queue ! videoconvert ! video/x-raw,format=NV12", "full"),
        ("decodebin ! capssetter caps=video/x-raw,colorimetry=bt709", "limited"),
    ],
)
def test_the_range_is_followed_until_an_element_changes_the_colours(
    launch, encode, letterbox, between, range
):
    path = encode("full.mp4", "320x240", *FULL)
    matrix = "bt709" if "capssetter" in between else None
    frames = list(edgert.open_source(path, color_range=range, color_matrix=matrix))
    bus = launch(f"filesrc location={path} ! {between}", f"model={letterbox}")
    check_pictures(bus, letterbox, frames)
