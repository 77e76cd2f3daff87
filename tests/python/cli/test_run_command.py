"""`edgert run` on a pipeline: its head, tracks, second stage, drawings and fleets."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgert
import tiny_models
from processes import run_edgert
from writing import invoke, snapshot, write_inputs


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()


def lines_of(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def run(*words):
    invoke(["run", *words, "--jsonl", "f.jsonl"])
    return lines_of("f.jsonl")


def test_flags_go_over_the_line_and_the_line_over_the_model():
    rows = np.float32([[[8, 16, 24, 40, score, 1] for score in (0.9, 0.6, 0.4, 0.3)]])
    tiny_models.constant("d.onnx", rows, name="a b%20")
    edgert.attach("d.onnx", "d.onnx", head="boxes format=corners min_score=0.7", labels=["a", "b"])

    def scores(*flags):
        return [box["score"] for box in run("d.onnx", "photos/0.png", *flags)[0]["boxes"]]

    assert scores() == scores("--output-name", "a b%20") == scores("--head", "boxes") == [0.9]
    assert scores("--head", "min_score=0.5") == [0.9, 0.6]
    assert scores("--head", "boxes min_score=0.5", "--min-score", "0.35") == [0.9, 0.6, 0.4]
    assert scores("--min-score", "0.1", "--iou", "0.5") == [0.9]
    assert lines_of("f.jsonl")[0]["boxes"][0]["label"] == "b"
    assert "outputs" in run("d.onnx", "photos/0.png", "-o", "out")[0]


def test_a_folder_gets_the_masks_of_a_model_that_carries_that_head():
    edgert.attach("seg.onnx", "seg.onnx", head="mask")
    assert run("seg.onnx", "photos/0.png", "-o", "out")[0]["mask"] == "out/000000.png"


def test_each_box_has_its_track_its_points_and_its_second_answer():
    tiny_models.constant("d.onnx", np.float32([[[8, 16, 24, 40, 0.9, 0, 10, 20, 0.5]]]))
    head = "boxes format=corners keypoints=1"
    flags = "--track", "--then", "m.onnx", "--then-scale", "1.5", "--then-square"
    boxes = [line["boxes"][0] for line in run("d.onnx", "clip.mp4", "--head", head, *flags)]
    assert [box["track"] for box in boxes] == [-1, 1, 1, 1]
    region = edgert.Region.from_box((8, 8, 24, 32), scale=1.5, square=True)
    for box, frame in zip(boxes, edgert.open_source("clip.mp4"), strict=True):
        assert box["keypoints"] == [[10, 12, 0.5]]
        expected = edgert.Pipeline("m.onnx")(frame, region=region).scores
        assert [each["score"] for each in box["then"]["topk"]] == pytest.approx(expected, abs=1e-6)


def test_a_video_has_each_frame_drawn_at_its_time():
    invoke("run boxes.onnx clip.mp4 --video v.mp4")
    pairs = zip(edgert.open_source("clip.mp4"), edgert.open_source("v.mp4"), strict=True)
    for frame, written in pairs:
        expected = edgert.draw(frame, edgert.Pipeline("boxes.onnx")(frame)).convert("L")
        off, undrawn = (
            np.abs(each.to_array("gray") - np.asarray(expected, int))[2:32, 20:44].mean()
            for each in (written, frame)
        )
        assert written.timestamp == pytest.approx(frame.timestamp) and off < undrawn / 2


def test_pictures_without_times_make_a_steady_video():
    invoke("run m.onnx photos --video v.mkv")
    times = [frame.timestamp for frame in edgert.open_source("v.mkv")]
    assert times == pytest.approx(np.arange(5) / 30, abs=1e-3)


@pytest.mark.parametrize("name", ["o.png", "o.JPG"])
def test_a_picture_gives_a_picture_that_replaces_only_its_like(name):
    Image.new("RGB", (8, 8)).save(name)
    command = f"run boxes.onnx photos/0.png --video {name}"
    assert "give --overwrite" in invoke(command, status=1)
    invoke(f"{command} --overwrite")
    invoke(command)
    frame = edgert.read_image("photos/0.png")
    expected = np.asarray(edgert.draw(frame, edgert.Pipeline("boxes.onnx")(frame)), int)
    assert np.abs(Image.open(name) - expected).mean() <= (0 if name == "o.png" else 8)


def test_a_folder_of_pictures_gives_a_folder_of_one_run():
    invoke("run boxes.onnx photos --video out")
    Path("photos/1.png").rename("photos/路 b.png")
    invoke("run boxes.onnx photos --video out")
    names = ["000000.0", "000001.2", "000002.3", "000003.4", "000004.路_b"]
    assert sorted(path.name for path in Path("out").iterdir()) == [f"{n}.jpg" for n in names]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("m.onnx clip.mp4 --video o.png", 1, "can hold one picture"),
        ("m.onnx clip.mp4 --video o.avi", 1, ".mkv, or in .png"),
        ("m.onnx clip.mp4 --video drawn", 2, "name of a file"),
        ("m.onnx photos --video -", 2, "name of a file"),
        ("m.onnx photos --video photos/drawn", 2, "inside SOURCE"),
        ("seg.onnx photos --head mask --video out -o out", 2, "a folder of their own"),
        ("m.onnx photos --head raw --video v.mp4", 2, "--video needs --head"),
        ("boxes.onnx photos --video v.mp4 -o out", 2, "in place of -o"),
        ("boxes.onnx photos --track -o out", 2, "in place of -o"),
        ("m.onnx photos --head iou=x", 2, "--head"),
        ("m.onnx photos --track", 1, "boxes"),
        ("boxes.onnx photos --then absent.onnx", 1, "absent.onnx does not exist"),
        ("boxes.onnx photos --then m.onnx --jsonl m.onnx --overwrite", 1, "already an input"),
        ("m.onnx drives", 2, "add --out"),
        ("m.onnx drives --jobs 2", 2, "need --out"),
        ("m.onnx drives --out out --video v.mp4", 2, "names the files itself"),
        ("m.onnx drives --out out --realtime", 2, "leave out --realtime"),
        ("m.onnx photos --out out", 1, "holds no recording"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(words, status, message):
    before = snapshot()
    assert message in invoke(f"run {words}", status=status)
    assert snapshot() == before


def test_a_fleet_gives_each_recording_its_own_lines_and_resumes():
    shutil.copy("clip.mp4", "drives/b.mp4")
    shutil.copy("photos/0.png", "drives/still.png")
    flags = "--track --then m.onnx --labels labels.txt"
    command = f"run boxes.onnx drives --out out --jobs 1 --json {flags}"
    done = run_edgert(*command.split())
    assert json.loads(done.stdout)["done"] == 2 and "still.png" in done.stderr
    alone = run("boxes.onnx", "clip.mp4", *flags.split())
    assert lines_of("out/a.mp4/frames.jsonl") == lines_of("out/b.mp4/frames.jsonl") == alone
    assert json.loads(Path("out/a.mp4/summary.json").read_text())["results"]["head"] == "boxes"
    shutil.copy("boxes.onnx", "moved.onnx")
    assert '"skipped": 2' in invoke(
        f"{command} --threads 2 --no-self-test".replace("boxes.onnx", "moved.onnx")
    )
    Path("other.txt").write_text("\n".join("klmnopqrst"))
    for changed, setting in {
        f"{command} --min-score 0.5": "head",
        f"{command} --labels other.txt": "labels",
        f"{command} --then seg.onnx": "then.model",
        f"{command} --then-scale 2": "then_scale",
        f"{command} --preprocess color=bgr": "preprocess",
        command.replace("--track", ""): "track",
    }.items():
        assert f"other settings ({setting} was" in invoke(changed, status=1)


def test_a_fleet_notices_new_weights_in_a_file_of_any_name():
    command = "run split.onnx drives --out out --jobs 1"
    run_edgert(*command.split())
    (-np.fromfile("weights.bin", np.float32)).tofile("weights.bin")
    assert "other settings (model.weights was" in invoke(command, status=1)


def test_a_fleet_keeps_masks_beside_their_lines():
    run_edgert("run", "seg.onnx", "drives", "--head", "mask", "--out", "out", "--jobs", 1)
    pairs = zip(lines_of("out/a.mp4/frames.jsonl"), edgert.open_source("clip.mp4"), strict=True)
    for line, frame in pairs:
        expected = edgert.Pipeline("seg.onnx", head="mask")(frame).classes
        assert np.array_equal(Image.open(Path("out/a.mp4", line["mask"])), expected)


def test_a_mixed_folder_names_the_recordings_that_it_passes_over():
    shutil.copy("clip.mp4", "photos/clip.mp4")
    done = run_edgert("run", "m.onnx", "photos", "--json")
    assert json.loads(done.stdout)["processed"] == 5 and "clip.mp4" in done.stderr
