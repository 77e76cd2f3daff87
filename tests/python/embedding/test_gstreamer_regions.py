"""Answers on the buffer, elements in a cascade, and the overlay."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import edgert
import tiny_models
from edgert import Frame, Model, Pipeline, Region
from gstreamer_bus import raw_file
from pipeline_models import CORNERS, pixels_of, reader
from processes import TIMEOUT
from references import noise
from system import SYSTEM_PYTHON, fixture_needs

SMALL = "video/x-raw,format=GRAY8,width=64,height=64"


@pytest.fixture(scope="module")
@fixture_needs(
    "gi", "GstVideo", "fakesink", "videotestsrc", "rawvideoparse", "appsrc", "videoconvert"
)
def play(environment):
    def run(script, *arguments, stdin=b""):
        command = [SYSTEM_PYTHON, Path(__file__).with_name(f"gstreamer_{script}.py"), *arguments]
        done = subprocess.run(
            command, env=environment, input=stdin, capture_output=True, timeout=TIMEOUT
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def detector(path, *rows, words="", recipe="color=rgb fit=stretch"):
    """The properties of a model that always finds `rows`, in 64ths of the picture."""
    tiny_models.constant(path, np.float32([rows]), recipe=recipe)
    return f'model={path} head="{CORNERS} {words}"'


def gray_file(folder, pictures):
    height, width = pictures[0].shape
    return raw_file(folder, np.reshape(pictures, (len(pictures), -1)), "gray8", "", width, height)


@pytest.mark.parametrize("in_cascade", [False, True])
def test_each_buffer_carries_its_own_frames_boxes_tracks_and_classes(play, tmp_path, in_cascade):
    first, second = reader(tmp_path / "m.onnx"), tiny_models.classifier(tmp_path / "2.onnx")
    pictures = [pixels_of((i, 20, i + 12, 40, 90, 1), (40, 8, 60, 30, 80, 0)) for i in range(12)]
    pictures[7] = pixels_of((255,) * 6)  # It fails, and still passes in its turn.
    converted = "videoconvert ! video/x-raw,format=RGB"  # That drops the regions' parameters.
    cascade = f"! {converted} ! edgertinfer regions=true model={second}"
    then = cascade if in_cascade else f"then={second}"
    element = f'edgertinfer model={first} head="{CORNERS}" track=true {then}'
    buffers = play("regions", f"{gray_file(tmp_path, pictures)} ! {element}")
    assert [each["pts"] for each in buffers] == [i * 40_000_000 for i in range(12)]
    assert buffers.pop(7)["regions"] == []
    del pictures[7]

    pipeline = Pipeline(first, head=CORNERS, track=True, then=second)
    for buffer, pixels in zip(buffers, pictures, strict=True):
        found = pipeline(Frame(pixels, "gray", timestamp=buffer["pts"] / 1e9))
        for region, one in zip(buffer["regions"], found, strict=True):
            x1, y1, x2, y2 = one.box
            assert (region["type"], region["box"]) == (
                f"class {one.index}",
                [x1, y1, x2 - x1, y2 - y1],
            )
            shares = dict(
                zip(("x_min", "y_min", "x_max", "y_max"), np.divide(one.box, 64), strict=True)
            )
            assert region["detection"] == {"confidence": one.score, "label_id": one.index, **shares}
            assert region.get("object_id", {"id": -1}) == {"id": one.track}
            assert region["edgert"] == {"pts": buffer["pts"]}
            best = region["classification"]
            assert best["label_id"] == one.then.classes[0]
            assert best["scores"] == pytest.approx(one.then.scores.tolist(), abs=1e-6)
    assert [each["object_id"]["id"] for each in buffers[-1]["regions"]] == [1, 2]


def test_a_live_buffer_does_not_wait_and_says_whose_answer_it_carries(play, tmp_path):
    path = tiny_models.classifier(tmp_path / "m.onnx")
    source = f"videotestsrc is-live=true num-buffers=40 ! {SMALL},framerate=100/1"
    buffers = play("regions", f"{source} ! edgertinfer model={path}")
    assert len(buffers) == 40 and buffers[0]["regions"] == []
    [region] = buffers[-1]["regions"]
    assert (region["type"], region["box"]) == ("frame", [0, 0, 64, 64])
    assert region["edgert"]["pts"] in [each["pts"] for each in buffers[:-1]]
    assert region["classification"]["label"] == f"class {region['classification']['label_id']}"


def test_another_elements_regions_are_chosen_by_label_and_become_parents(play, tmp_path):
    inner = detector(tmp_path / "m.onnx", [16, 32, 48, 64, 0.9, 2])
    element = f"edgertinfer {inner} regions=true region-labels=car,bus region-scale=2"
    given = "person,0,0,8,8", "car,20,24,16,8"
    buffers = play(
        "regions", f"appsrc format=time caps={SMALL} ! {element}", *given, stdin=bytes(4096)
    )
    assert [(each["type"], each["parent"], each["box"]) for each in buffers[1]["regions"]] == [
        ("person", 0, [0, 0, 8, 8]),
        ("car", 0, [20, 24, 16, 8]),
        ("class 2", 6, [20, 28, 16, 8]),
    ]


def test_a_turned_box_reaches_the_next_element_exactly(launch, tmp_path):
    pixels = noise(np.random.default_rng(0), 64, 64, 1)[..., 0]
    first = detector(tmp_path / "m.onnx", [30.3, 32, 20, 10.5, 0.9, 0, 0.5], words="angle=yes")
    second = tiny_models.identity(tmp_path / "2.onnx", (1, 1, 8, 8), recipe="color=gray")
    source = f"{gray_file(tmp_path, [pixels])} ! taginject tags=image-orientation=rotate-90"
    bus = launch(f"{source} ! edgertinfer {first}", f"model={second} regions=true")
    assert bus.results[1]["regions"] == [1]
    region = Region(30.3, 32, 20, 10.5, np.degrees(0.5))
    right = Model(second)(Frame(pixels, "gray", rotation=90), region=region)["output"]
    seen = bytes.fromhex(bus.results[1]["then"][0]["tensors"][0])
    np.testing.assert_allclose(np.frombuffer(seen, np.float32), right.ravel(), atol=0.01)


@pytest.mark.needs("edgertoverlay")
@pytest.mark.parametrize(
    ("pixel_format", "orientation", "aspect"),
    [
        ("I420", "rotate-0", 1),
        ("NV12", "rotate-90", 1),
        ("RGB", "rotate-180", 1),
        ("YUY2", "rotate-270", 2),
        ("BGRx", "flip-rotate-0", 2),
        ("GRAY8", "flip-rotate-180", 1),
    ],
)
def test_the_overlay_draws_where_a_player_shows_the_box(
    launch, tmp_path, pixel_format, orientation, aspect
):
    caps = f"format={pixel_format},width={128 // aspect},height=128,pixel-aspect-ratio={aspect}/1"
    source = f"videotestsrc num-buffers=1 pattern=black ! video/x-raw,{caps}"
    player = (
        "videoconvert ! videoscale ! video/x-raw,format=RGBA,width=128,height=128,"
        "pixel-aspect-ratio=1/1 ! videoflip video-direction=auto"
    )
    launch(
        f"{source} ! taginject tags=image-orientation={orientation}",
        detector(tmp_path / "m.onnx", [4, 20, 24, 56, 0.9, 0]),
        f"edgertoverlay captions=false ! {player} ! filesink location={tmp_path}/drawn",
    )
    inked = np.fromfile(tmp_path / "drawn", np.uint8).reshape(128, 128, 4)[..., :3].max(2) > 100
    rows, columns = np.nonzero(inked)
    sides = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert sides == pytest.approx((7, 39, 49, 113), abs=1)
    assert not inked[44:108, 12:44].any()


@pytest.mark.needs("edgertoverlay")
def test_the_overlay_draws_points_and_keeps_captions_in_a_cropped_picture(launch, tmp_path):
    row = [32, 0, 64, 48, 0.9, 0, 48, 32, 0.9, 40, 40, 0.1]
    source = (
        "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=RGBA,width=200,height=160"
    )
    launch(
        f"{source} ! videocrop left=72 top=32",
        detector(tmp_path / "m.onnx", row, words="keypoints=2"),
        f"edgertoverlay ! filesink location={tmp_path}/drawn",
    )
    light = np.fromfile(tmp_path / "drawn", np.uint8).reshape(128, 128, 4)[..., :3].max(2)
    assert light[64, 96] == 255 and light[80, 80] == 0  # The weak point is left out.
    caption = light[2:11, 66:124]
    assert 0.05 < (caption < 128).mean() < 0.5  # Dark letters on the box's colour.


@pytest.mark.needs("edgertoverlay")
def test_one_line_detects_tracks_classifies_draws_and_encodes(launch, footage, ffmpeg, tmp_path):
    clip = tmp_path / "clip.mp4"
    ffmpeg(
        "-i",
        footage / "video/smile_30fps.mp4",
        "-an",
        "-frames:v",
        "8",
        "-s",
        "640x360",
        "-pix_fmt",
        "yuv420p",
        clip,
    )
    faces, moods = (
        footage / "models/yunet_n_dynamic.onnx",
        tiny_models.classifier(tmp_path / "2.onnx"),
    )
    recipe = "width=320 height=192 color=bgr fit=letterbox"
    bus = launch(
        f"filesrc location={clip} ! decodebin ! "
        f'edgertinfer model={faces} preprocess="{recipe}" track=true',
        f"model={moods} regions=true",
        f"edgertoverlay ! x264enc ! mp4mux ! filesink location={tmp_path}/drawn.mp4",
    )
    last = bus.results[-1]
    assert (len(bus.results), last["tracks"], last["regions"]) == (16, [1], [1])
    before, after = (
        np.int16([frame.to_array() for frame in edgert.open_source(path)])
        for path in (clip, tmp_path / "drawn.mp4")
    )
    changed = np.abs(after - before).max(3)[-1] > 50
    x1, y1, x2, y2 = np.int32(np.round(last["boxes"][0]))
    assert changed[y1:y2, x1 - 1 : x1 + 1].any(1).mean() > 0.8
    assert changed[y1 - 10 : y1, x1:x2].mean() > 0.4 and changed[y2 + 8 :].mean() < 0.001


def test_what_downstream_refuses_is_reported(launch, tmp_path):
    path = tiny_models.classifier(tmp_path / "m.onnx")
    for count in (1, -1):
        source = f"videotestsrc num-buffers={count} ! {SMALL}"
        bus = launch(source, f"model={path}", "identity error-after=1 ! fakesink", fails=True)
        assert "reason error" in bus.text


def test_tracking_needs_the_time_of_each_frame(launch, tmp_path):
    (tmp_path / "raw").write_bytes(bytes(8192))
    tracking = f"{detector(tmp_path / 'm.onnx', [4, 20, 24, 56, 0.9, 0])} track=true"
    bus = launch(f"filesrc location={tmp_path}/raw ! {SMALL},framerate=0/1", tracking, fails=True)
    assert "needs the time of each frame" in bus.text


def test_a_live_pipeline_is_told_how_long_buffers_wait(play, tmp_path):
    assert (
        play(
            "playing", "latency", f"model={tiny_models.classifier(tmp_path / 'm.onnx')} policy=all"
        )
        == []
    )


def test_the_monitors_speed_can_be_set_while_it_plays(play, face_models):
    assert play("playing", "speed", f"task=dms model={face_models}") == []
