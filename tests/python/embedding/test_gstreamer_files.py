"""edgertinfer and Python make the same tensor of the same file."""

import pytest

import edgert
import tiny_models
from gstreamer_bus import check_pictures

BT601, BT709 = (
    ["-colorspace", name, "-color_primaries", name, "-color_trc", name]
    for name in ("smpte170m", "bt709")
)


@pytest.fixture
def encode(ffmpeg, tmp_path):
    def write(name, size, *options):
        source = ["-f", "lavfi", "-i", f"testsrc2=size={size}", "-frames:v", 1]
        if not name.endswith(".y4m"):
            options += ("-profile:v", "baseline")  # OpenH264 holds back frames of other profiles.
        ffmpeg(*source, "-pix_fmt", "yuv420p", *options, tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def letterbox(tmp_path):
    recipe = "color=rgb fit=letterbox"
    return tiny_models.identity(tmp_path / "letterbox.onnx", (1, 3, 16, 16), recipe=recipe)


@pytest.mark.needs("qtdemux", "matroskademux", "h264parse", "openh264dec", "y4mdec")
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
