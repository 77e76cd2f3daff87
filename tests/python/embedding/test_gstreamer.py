"""edgertinfer as installed, under gst-launch-1.0, against the Python API on the same pixels."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgert
import tiny_models
from edgert import Frame
from edgert._native import libraries
from gstreamer_bus import check_pictures, raw_file
from processes import TIMEOUT, run_edgert
from system import SYSTEM_PYTHON
from toolkit_models import RECIPE, convnet, normal, picture

PATTERN = "videotestsrc num-buffers=3 ! video/x-raw,format=NV12,width=64,height=48"
RESULT_TYPES = {"index": "gint64", "dropped": "gint64", "pts": "guint64"}
RESULT_TYPES |= {"timestamp": "double", "latency": "double"}


@pytest.mark.parametrize(
    ("name", "ffmpeg_name", "ours"),
    [
        ("nv12", "nv12", "nv12"),
        ("nv21", "nv21", "nv21"),
        ("i420", "yuv420p", "i420"),
        ("y42b", "yuv422p", "i422"),
        ("y444", "yuv444p", "i444"),
        ("yuy2", "yuyv422", "yuyv"),
        ("uyvy", "uyvy422", "uyvy"),
        ("rgb", "rgb24", "rgb"),
        ("bgr", "bgr24", "bgr"),
        ("rgba", "rgba", "rgba"),
        ("bgrx", "bgr0", "bgra"),
        ("gray8", "gray", "gray"),
        ("gray16-le", "gray16le", "gray16"),
    ],
)
def test_each_format_is_read_in_place(launch, pictures, mirror, tmp_path, name, ffmpeg_name, ours):
    buffers = pictures(ffmpeg_name)
    sink = f"filesink location={tmp_path}/passed"
    bus = launch(raw_file(tmp_path, buffers, name, "framerate=8/1"), f"model={mirror}", sink)
    tags = {"bits": 16} if ours == "gray16" else {}
    frames = [Frame.from_buffer(each, ours, width=160, height=90, **tags) for each in buffers]
    check_pictures(bus, mirror, frames)
    assert [(r["index"], r["timestamp"], r["pts"]) for r in bus.results] == [
        (i, i / 8, i * 125_000_000) for i in range(3)
    ]
    assert bus.stats["stages"] == [
        "preprocess",
        "inference",
        "head",
        "queue",
        "latency",
    ]  # No "copy".
    assert (tmp_path / "passed").read_bytes() == buffers.tobytes()


def test_strides_and_offsets_come_from_the_video_meta(launch, pictures, mirror, tmp_path):
    packed = pictures("nv12", 50, 34)
    padded = np.full((3, 70, 64), 255, np.uint8)
    padded[:, 1:35, :50], padded[:, 48:65, :50] = np.split(packed.reshape(3, -1, 50), [34], axis=1)
    layout = "plane-strides=<64,64> plane-offsets=<64,3072>"
    source = raw_file(tmp_path, padded.reshape(3, -1), "nv12", layout, 50, 34)
    frames = [Frame(each.reshape(-1, 50), "nv12") for each in packed]
    check_pictures(launch(source, f"model={mirror}"), mirror, frames)


def test_yv12_has_its_chroma_planes_swapped(launch, pictures, mirror, tmp_path):
    buffers = pictures("yuv420p")
    y, u, v = np.split(buffers, [14400, 18000], axis=1)
    bus = launch(raw_file(tmp_path, np.hstack([y, v, u]), "yv12"), f"model={mirror}")
    check_pictures(bus, mirror, [Frame(each.reshape(-1, 160), "i420") for each in buffers])


@pytest.mark.parametrize(
    ("colorimetry", "tags"),
    [("bt709", {"matrix": "bt709"}), ("1:4:0:0", {"range": "full"})],
)
def test_colours_follow_the_caps(launch, pictures, mirror, tmp_path, colorimetry, tags):
    buffers = pictures("nv12")
    caps = f"capssetter caps=video/x-raw,colorimetry={colorimetry}"
    bus = launch(f"{raw_file(tmp_path, buffers, 'nv12')} ! {caps}", f"model={mirror}")
    check_pictures(bus, mirror, [Frame(each.reshape(-1, 160), "nv12", **tags) for each in buffers])


@pytest.mark.parametrize(("setting", "rotation"), [("auto", 90), ("rotate-180", 180)])
def test_frames_are_turned_upright(launch, pictures, mirror, tmp_path, setting, rotation):
    buffers = pictures("gray")
    source = f"{raw_file(tmp_path, buffers, 'gray8')} ! taginject tags=image-orientation=rotate-90"
    frames = [Frame(each.reshape(-1, 160), "gray", rotation=rotation) for each in buffers]
    check_pictures(launch(source, f"model={mirror} rotation={setting}"), mirror, frames)


def test_a_crop_that_is_only_noted_on_the_buffer_is_applied(launch, pictures, mirror, tmp_path):
    buffers = pictures("nv12")
    source = f"{raw_file(tmp_path, buffers, 'nv12')} ! videocrop left=20 top=10 right=40 bottom=4"
    planes = [np.split(each.reshape(-1, 160)[:, 20:120], [90]) for each in buffers]
    frames = [Frame(np.vstack([y[10:86], uv[5:43]]), "nv12") for y, uv in planes]
    check_pictures(launch(source, f"model={mirror}", "fakevideosink"), mirror, frames)


def test_the_size_and_format_may_change(launch, mirror):
    def part(caps):
        return f"videotestsrc num-buffers=2 pattern=white ! video/x-raw,{caps} ! joined."

    parts = part("format=RGB,width=33,height=17"), part("format=GRAY8,width=320,height=240")
    bus = launch(f"{' '.join(parts)} concat name=joined", f"model={mirror}")
    seen = [np.frombuffer(bytes.fromhex(r["tensors"][0]), np.float32) for r in bus.results]
    assert len(seen) == 4 and np.min(seen) >= 235


def test_class_scores_get_topk(launch, pictures, tmp_path):
    path, buffers = tiny_models.classifier(tmp_path / "m.onnx", recipe=None), pictures("nv12")
    recipe = "color=bgr scale=1/255"
    bus = launch(raw_file(tmp_path, buffers, "nv12"), f'model={path} top=3 preprocess="{recipe}"')
    model = edgert.Model(path, preprocess=recipe)
    for result, each in zip(bus.results, buffers, strict=True):
        best = edgert.topk(model(Frame(each.reshape(-1, 160), "nv12"))["logits"], 3)
        assert list(zip(result["classes"], result["scores"], strict=True)) == best


@pytest.mark.parametrize(
    ("dtype", "shape", "head"),
    [
        ("float32", (1, 3), "topk"),
        ("float16", (1, 3, 1, 1), "topk"),
        ("uint8", (1, 3), "topk"),
        ("uint16", (1, 3), "raw"),
        ("int64", (1, 3), "raw"),
        ("float32", (3,), "raw"),
        ("float32", (3, 1), "raw"),
        ("float32", (1, 1, 3), "raw"),
    ],
)
def test_the_element_and_the_command_choose_the_same_head(launch, tmp_path, dtype, shape, head):
    path = tiny_models.constant(tmp_path / "m.onnx", np.array([1, 3, 2], dtype).reshape(shape))
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    line = json.loads(run_edgert("run", path, tmp_path / "a.png", "--jsonl", "-").stdout)
    message = launch(PATTERN, f"model={path}").results[0]
    if head == "topk":
        assert message["classes"] == [row["class"] for row in line["topk"]] == [1, 2, 0]
        assert [round(each, 6) for each in message["scores"]] == [r["score"] for r in line["topk"]]
    else:
        assert line["outputs"] == {"output": {"dtype": dtype, "shape": list(shape)}}
        assert (message["dtypes"], message["shapes"]) == ([dtype], [list(shape)])


@pytest.mark.parametrize(
    ("head", "shape", "fields"),
    [
        ("topk", (1, 3), {"classes": "int", "scores": "double"}),
        ("mask", (1, 2, 8, 8), {"width": "int", "height": "int", "mask": "buffer"}),
    ],
)
def test_messages_have_the_documented_fields(launch, tmp_path, head, shape, fields):
    path = tiny_models.constant(tmp_path / "m.onnx", np.ones(shape, np.float32))
    bus = launch(PATTERN, f"model={path} head={head}")
    assert bus.types("edgert") == RESULT_TYPES | fields
    assert bus.types("edgert-stats") == {
        **dict.fromkeys(("submitted", "processed", "dropped", "failed", "in-flight"), "gint64"),
        "stages": "string",
        **dict.fromkeys(("mean-ms", "p50-ms", "p95-ms", "p99-ms", "max-ms"), "double"),
    }


def test_boxes_are_in_the_frames_pixels(launch, tmp_path):
    rows = np.float32([[[8, 16, 24, 40, 0.75, 3], [40, 16, 50, 40, 0.5, 1]]])
    path = tiny_models.constant(tmp_path / "m.onnx", rows)
    result = launch(PATTERN, f"model={path} head=boxes box-format=corners min-score=0.6").results[0]
    assert [result[key] for key in ("classes", "scores", "boxes")] == [
        [3],
        [0.75],
        [[8, 8, 24, 32]],
    ]


def test_the_head_is_the_models_own_below_the_line_and_its_single_words(launch, tmp_path):
    rows = np.float32(
        [[[8, 16, 24, 40, 0.75, 1], [40, 16, 50, 40, 0.5, 0], [2, 16, 6, 40, 0.3, 0]]]
    )
    path = tiny_models.constant(tmp_path / "m.onnx", rows)
    edgert.attach(path, path, head="boxes format=corners min_score=0.6", labels=["cat", "dog"])
    for properties, labels in [
        ("head=auto", ["dog"]),
        ('head="boxes min_score=0.4"', ["dog", "cat"]),
        ('min-score=0.25 head="boxes min_score=0.4"', ["dog", "cat", "cat"]),
    ]:
        assert launch(PATTERN, f"model={path} {properties}").results[0]["labels"] == labels


def test_boxes_are_tracked_and_get_a_second_models_answer(launch, tmp_path):
    path = tiny_models.constant(tmp_path / "m.onnx", np.float32([[[8, 16, 24, 40, 0.9, 3]]]))
    second = tiny_models.constant(tmp_path / "2.onnx", np.float32([[0.25, 0.75]]))
    bus = launch(PATTERN, f"model={path} head=boxes box-format=corners track=true then={second}")
    assert bus.results[-1]["tracks"] == [1]
    assert bus.results[-1]["then"] == [{"classes": [1, 0], "scores": [0.75, 0.25]}]


def test_frames_that_fail_in_the_head_end_the_pipeline(launch, tmp_path):
    path = tiny_models.constant(tmp_path / "m.onnx", np.full((1, 3), np.nan, np.float32))
    bus = launch("videotestsrc", f"model={path}", fails=True)
    assert re.search("30 frames in a row failed.*NaN", bus.text)


def test_a_mask_has_the_frames_size(launch, tmp_path):
    scores = np.zeros((1, 3, 64, 64), np.float32)
    scores[0, 2, :, 32:] = scores[0, 0, :, :32] = 1
    path = tiny_models.constant(tmp_path / "m.onnx", scores)
    result = launch(PATTERN, f"model={path} head=mask").results[0]
    assert (result["width"], result["height"]) == (64, 48)
    assert bytes.fromhex(result["mask"]) == bytes([0] * 32 + [2] * 32) * 48


@pytest.mark.parametrize(("live", "policy"), [(False, "auto"), (True, "auto"), (True, "all")])
def test_only_a_live_source_loses_frames(launch, tmp_path, live, policy):
    slow = tiny_models.classifier(tmp_path / "m.onnx", side=768)
    source = f"videotestsrc num-buffers=40 is-live={live} ! video/x-raw,width=8,framerate=90000/1"
    bus = launch(source, f"model={slow} policy={policy}")
    stats = bus.stats
    assert (stats["dropped"] > 0) == (live and policy == "auto")
    assert stats["dropped"] == sum(result["dropped"] for result in bus.results)
    assert (stats["submitted"], stats["in-flight"]) == (40, 0)
    assert stats["processed"] == len(bus.results) == 40 - stats["dropped"]
    assert [r["pts"] / 1e9 for r in bus.results] == pytest.approx(
        [r["timestamp"] for r in bus.results]
    )


@pytest.mark.needs("gi", "Gst", "videotestsrc", "fakesink")
@pytest.mark.parametrize("holds_buffers", [False, True])
def test_an_application_can_seek_and_restart(environment, mirror, tmp_path, holds_buffers):
    model = tiny_models.classifier(tmp_path / "m.onnx") if holds_buffers else mirror
    application = Path(__file__).with_name("gstreamer_application.py")
    subprocess.run(
        [SYSTEM_PYTHON, application, model, "20"], env=environment, timeout=TIMEOUT, check=True
    )


def test_failed_frames_are_reported_and_the_pipeline_goes_on(launch, tmp_path):
    path = tiny_models.sum_and_product(tmp_path / "m.onnx", (1, 3, 8, 8), recipe="color=rgb")
    bus = launch(PATTERN, f"model={path}")
    assert ["'b' is missing" in result["error"] for result in bus.results] == [True] * 3
    assert bus.stats["failed"] == 3 and bus.text.count("WARNING: from element") == 1


def test_a_short_buffer_is_counted_and_skipped(launch, mirror, tmp_path):
    for i, size in enumerate((4608, 100, 4608)):
        (tmp_path / f"{i}.nv12").write_bytes(bytes(size))
    caps = "video/x-raw,format=NV12,width=64,height=48,framerate=30/1"
    bus = launch(f"multifilesrc location={tmp_path}/%d.nv12 caps={caps}", f"model={mirror}")
    assert [bus.stats[key] for key in ("submitted", "processed", "failed")] == [3, 2, 1]
    assert "100 bytes cannot be mapped" in bus.text


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("", "set model=FILE"),
        ("model=missing.onnx", "missing.onnx"),
        ("model={model} preprocess=colour=rgb", "colour"),
        ("model={model} output=other", "it gives: output"),
        ("model={model} device=abacus", "abacus"),
        ("model={model} head=boxes", "(1, 3, 12, 16)"),
        ("model={model} thresholds=sleep_seconds=2", "does not apply to task=model"),
        ("model={model} head=tpok", "tpok"),
        ("model={model} track=true", "track needs boxes"),
        ("model={model} plugins=qnn", "KEY=VALUE"),
        ("model={model} provider-options=a=1", "has no provider options, but 'a'"),
        ("model={model} inter-threads=2 engine=edgert", "inter_threads=2"),
        ("model={model} region-scale=2", "without regions=true"),
        ("model={model} regions=true policy=latest", "queue leaky"),
        ("task=dms track=true", "does not apply to task=dms"),
        ("task=dms self-test=false", "self-test does not apply"),
        ("task=dms model=nowhere", "nowhere"),
        ("task=dms thresholds=sleep_seconds", "NAME=NUMBER"),
        ("task=dms thresholds=nap_seconds=2", "nap_seconds"),
        ("task=dms search-area=1,2,3", "x1,y1,x2,y2"),
    ],
)
def test_a_bad_setting_stops_the_pipeline_with_its_cause(launch, mirror, properties, message):
    text = launch("videotestsrc", properties.format(model=mirror), fails=True).text
    assert message in re.search(r"ERROR: from element \S*edgertinfer0: (.*)", text)[1]


def test_a_hexagon_file_runs_on_the_emulator(launch, tmp_path):
    pytest.importorskip("onnxruntime_qnn", reason="needs the qnn extra, and so Python 3.11")
    source, path = convnet(tmp_path / "float.onnx", recipe=RECIPE), tmp_path / "m.qnn.onnx"
    data = normal(4, 3, 32, 32)
    edgert.compile(source, path, target="qcs8255", calibration=data, validation=data)
    pixels = np.asarray(picture(3))
    frames = raw_file(tmp_path, pixels.reshape(1, -1), "rgb", "", 48, 48)
    plugin = libraries.installed_plugins()["qnn"]
    [result] = launch(frames, f"model={path} plugins=qnn={plugin} strict=true").results
    right = edgert.Pipeline(path)(Frame(pixels, "rgb"))
    assert (result["classes"], result["scores"]) == (right.classes.tolist(), right.scores.tolist())


def test_the_driver_monitor_raises_its_events_on_real_video(launch, footage, face_models):
    clip = footage / "video/blinks_then_sleep.mp4"
    source = f"filesrc location={clip} ! qtdemux ! h264parse ! openh264dec"
    bus = launch(source, f'task=dms model={face_models} thresholds="sleep_seconds=2"')
    assert len(bus.results) == 203 and all(result["face"] for result in bus.results)
    assert {bus.results[i]["eyes"] for i in range(90, 175)} == {"closed"}
    assert {bus.results[i]["eyes"] for i in range(20, 38)} == {"open"}
    assert "sleep" in bus.results[170]["active"]
    kinds = [event["kind"] for event in bus.named("edgert-event")]
    assert kinds == ["blink", "blink", "blink", "microsleep", "sleep"]
    [sleep] = [event for event in bus.named("edgert-event-end") if event["kind"] == "sleep"]
    times = [sleep[key] for key in ("start", "raised", "end")]
    assert times == pytest.approx([4.4, 6.4, 8.85], abs=0.15)
    numbers = "box", "openness", "yaw", "pitch", "roll", "gaze-yaw", "gaze-pitch", "perclos"
    assert bus.types("edgert") == {
        **RESULT_TYPES,
        **{"face": "boolean", "eyes": "string", "active": "string"},
        **{"alert": "int", "away": "boolean"},
        **dict.fromkeys(numbers, "double"),
    }
    assert bus.types("edgert-event-end") == {
        "kind": "string",
        **dict.fromkeys(("start", "raised", "end"), "double"),
    }
    assert "end" not in bus.named("edgert-event")[-1]


def test_the_monitor_notices_a_silent_live_source(launch, face_models):
    source = "videotestsrc is-live=true num-buffers=2 ! video/x-raw,framerate=1/2"
    limits = "degraded_seconds=0.2 max_gap_seconds=0.2"
    bus = launch(source, f'task=dms model={face_models} thresholds="{limits}"')
    silent = next(result for result in bus.results if result.get("silent"))
    assert silent["active"] == ["degraded"] and silent["index"] == 1
    assert bus.named("edgert-event-end")[0]["cause"] == "silent"
    assert (bus.stats["submitted"], bus.stats["processed"]) == (2, 2)
