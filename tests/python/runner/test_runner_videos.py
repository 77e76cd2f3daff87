"""edgert-run reads a file through GStreamer as `edgert` does through FFmpeg."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from printed import lines_of
from recordings import tag_rotation
from system import RUNNER_FILES
from writing import invoke

pytestmark = [pytest.mark.usefixtures("inputs"), pytest.mark.needs(*RUNNER_FILES)]
SCENE = "-f lavfi -i testsrc2=size=96x64:rate={}:duration=1"
SOUND = "-f lavfi -i sine=duration=2"
TWO_TRACKS = (
    f"{SCENE.format(10)} -f lavfi -i smptebars=size=128x96:rate=10:duration=1 -map 0 -map 1"
)


def both(runner, source, status=0):
    done = runner(f"run m.onnx {source} --jsonl ours", status)
    invoke(f"run m.onnx {source} --jsonl theirs", status)
    return lines_of("ours"), lines_of("theirs"), done.stderr


@pytest.mark.needs("matroskademux", "tsdemux")
@pytest.mark.parametrize(
    ("making", "name"),
    [
        (SCENE.format("24000/1001"), "a.mp4"),
        (f"{SCENE.format(30)} {SOUND} -vf setsar=2 -color_range pc -colorspace bt709", "a.mp4"),
        (rf"{SCENE.format(30)} -vf select=not(between(n\,5\,14)) -fps_mode passthrough", "a.mkv"),
        (f"{SCENE.format(25)} -c:v libx264", "a.ts"),
        (f"-itsoffset 0.5 {SCENE.format(10)} -fps_mode passthrough", "a.mp4"),
        (SCENE.format(10), "a.h264"),
        (SCENE.format(60), "a.h264"),
        (f"{TWO_TRACKS} -disposition:0 0 -disposition:1 default", "a.mkv"),
        (TWO_TRACKS, "a.mp4"),
    ],
)
def test_the_same_pictures_at_the_same_times(runner, ffmpeg, making, name):
    ffmpeg(*making.split(), "-bf", 0, name)  # OpenH264 does not decode B-frames exactly.
    ours, theirs, notes = both(runner, name)
    assert ours == theirs and ("has 2 video tracks" in notes) == ("-map" in making)
    if "-map" in making:
        ours, theirs, _ = both(runner, f"{name} --video-track 1 --fps 7")
        assert ours == theirs


def test_a_turned_video_is_upright(runner, ffmpeg):
    ffmpeg(*SCENE.format(3).split(), "-bf", 0, "a.mp4")
    tag_rotation(Path("a.mp4"), 90)
    ours, theirs, _ = both(runner, "a.mp4")
    assert ours == theirs


@pytest.mark.needs("jpegparse", "jpegdec", "pngdec")
@pytest.mark.parametrize(("name", "turn"), [("a.png", 1), ("a.jpg", 1), ("a.jpg", 6), ("a.jpg", 5)])
def test_a_picture_is_shown_as_edgert_shows_it(runner, name, turn):
    pixels = np.zeros((48, 64, 3), np.uint8)
    pixels[:16, :32] = 250, 120, 10
    tags = Image.Exif()
    tags[0x0112] = turn
    Image.fromarray(pixels).save(name, quality=100, subsampling=0, exif=tags)
    [ours], [theirs], _ = both(runner, f"{name} -k 10")
    scores = [{row["class"]: row["score"] for row in line["topk"]} for line in (ours, theirs)]
    assert ours["file"] == name and scores[0] == pytest.approx(scores[1], rel=0.02)


@pytest.mark.needs("matroskademux", "avidemux")
@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("-movflags faststart", "a.mp4"),
        ("-movflags frag_keyframe+empty_moov", "a.mp4"),
        ("", "a.mkv"),
        ("-c:v libx264", "a.avi"),
    ],
)
def test_a_cut_file_gives_its_frames_and_then_an_error(runner, ffmpeg, flags, name):
    ffmpeg(*SCENE.format(50).split(), "-g", 20, "-bf", 0, *flags.split(), name)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 7 // 10])
    ours, theirs, notes = both(runner, name, status=1)
    assert "cut off or damaged" in notes and len(ours) > 15 and ours[:15] == theirs[:15]


@pytest.mark.needs("jpegparse", "jpegdec")
def test_what_is_no_timed_video_is_refused(runner, ffmpeg, face_models):
    ffmpeg(*SOUND.split(), "sound.mp4")
    ffmpeg(*SCENE.format(3).split(), "a.mjpeg")
    # A playlist could name any address. This one names a file, to show that it is not followed.
    ffmpeg(*SCENE.format(3).split(), "a.m3u8")
    for source, message in {
        "absent.mp4": "does not exist",
        "labels.txt": "cannot read the video",
        "sound.mp4": "no video stream",
        "a.m3u8": "cannot read the video",
        "clip.mp4 --video-track 1": "no video track 1",
        "clip.mp4 --size 64x48 --pixel-format i420": "other sources have their own",
        "photos": "reads no folders",
    }.items():
        assert message in runner(f"run m.onnx {source}", 1).stderr, source
    assert "has no capture times" in runner(f"dms a.mjpeg --models {face_models}", 1).stderr
