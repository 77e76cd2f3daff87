"""What an output may replace."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import edgert
import tiny_models
from compiled_models import echo_om
from edgert._files.whole import put_in_place
from writing import invoke, snapshot


def refused(command, why):
    before = snapshot()
    assert why in invoke(command, status=1)
    assert snapshot() == before


@pytest.mark.parametrize("video", ["a.mp4", "a.mkv", "a.mov"])
def test_a_video_replaces_its_like_with_its_mode_but_no_recording(face_models, video):
    shutil.copy("clip.mp4", video)
    Path(video).chmod(0o600)
    command = f"dms --models {face_models} --video {video} clip.mp4"
    refused(command, "give --overwrite")
    invoke(f"{command} --overwrite")
    invoke(command)
    assert Path(video).stat().st_mode & 0o777 == 0o600
    assert next(iter(edgert.open_source(video))).width == 512
    refused(f"dms --models {face_models} --video {video} {video} --overwrite", "already an input")


@pytest.mark.parametrize(
    "command",
    [
        "run m.onnx photos --jsonl",
        "run m.onnx photos --trace",
        "dms --replay log.jsonl --jsonl",
        "dms --replay log.jsonl --events",
        "dms --replay log.jsonl --report",
        "optimize m.onnx -o",
        "attach m.onnx --preprocess color=bgr -o",
        "quantize m.onnx --precision fp16 -o",
    ],
)
def test_only_an_output_of_the_same_kind_is_replaced_unasked(command):
    invoke("dms --replay log.jsonl --events events --report report")
    tiny_models.identity("bare.onnx")
    other = "report" if command.endswith("--events") else "events"
    for name in ("clip.mp4", "labels.txt", "bare.onnx", other):
        refused(f"{command} {name}", "give --overwrite")
    Path("clip.mp4").chmod(0o640)
    invoke(f"{command} clip.mp4 --overwrite")
    invoke(f"{command} clip.mp4")
    assert Path("clip.mp4").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "command",
    [
        "optimize m.onnx -o m.onnx --to features",
        "optimize m.onnx -o hard.onnx",
        "run split.onnx photos --jsonl weights.bin",
        "run boxes.onnx photos --then split.onnx --trace weights.bin",
        "optimize split.onnx -o weights.bin",
        "attach split.onnx --preprocess color=bgr -o weights.bin",
        "quantize m.onnx --calibration photos -o photos/1.png",
        "quantize m.onnx --calibration links -o photos/1.png",
        "compile m.onnx --target qcs8255 --calibration photos -o hard.onnx",
        "run m.onnx links --jsonl photos/1.png",
        "run m.onnx photos --jsonl same --trace same",
    ],
)
def test_an_input_is_not_replaced_even_if_asked(command):
    os.link("m.onnx", "hard.onnx")
    Path("links").mkdir()
    Path("links/a.png").symlink_to("../photos/1.png")
    refused(f"{command} --overwrite", "already an input")


def test_the_toolkits_functions_keep_the_same_rule():
    photos = sorted(Path("photos").iterdir())
    with pytest.raises(edgert.InvalidInput, match="already an input"):
        edgert.quantize("m.onnx", photos[0], calibration=photos, overwrite=True)
    tiny_models.identity("bare.onnx")
    with pytest.raises(edgert.InvalidInput, match="--overwrite"):
        edgert.optimize("bare.onnx", "clip.mp4")
    edgert.optimize("bare.onnx", "clip.mp4", overwrite=True)
    edgert.optimize("bare.onnx", "clip.mp4")  # With no recipe, it is still known as edgert's.
    edgert.attach("bare.onnx", "bare.onnx", preprocess="color=bgr")
    assert edgert.Model("bare.onnx").preprocess.color == "bgr"


def test_weights_that_the_source_shares_with_an_earlier_result_stay():
    onnx.save(onnx.load("m.onnx"), "o.onnx", save_as_external_data=True, location="o.onnx.data")
    shutil.copy("o.onnx", "copy.onnx")
    refused("optimize copy.onnx -o o.onnx", "already an input")


def test_a_vendors_file_is_not_compiled_over_though_it_has_a_sidecar():
    echo_om(Path("other.om"))
    refused("attach other.om --preprocess color=bgr -o v.om", "give --overwrite")
    invoke("attach v.om --preprocess color=bgr")
    refused("compile m.onnx --target ascend310p3 -o v.om", "give --overwrite")


def test_fetching_spares_a_model_of_your_own(face_models, mediapipe_wheel):
    shutil.copytree(face_models, "face")
    shutil.copy("m.onnx", "face/eye.onnx")
    refused(f"models fetch face --from {mediapipe_wheel}", "eye.onnx exists")


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("lines", ["", "--jsonl -"])
def test_a_folder_never_holds_two_runs(lines):
    invoke("run m.onnx photos -o out")
    Path("out/notes.txt").write_text("mine")
    Path("out/000002.0.logits.npy").chmod(0o600)
    invoke(f"run m.onnx clip.mp4 -o out {lines}")
    assert Path("out/000002.0.logits.npy").stat().st_mode & 0o777 == 0o600
    assert names_in("out") == [*(f"00000{i}.0.logits.npy" for i in range(4)), "notes.txt"]
    invoke(f"run seg.onnx photos/0.png --head mask -o out {lines}")
    assert names_in("out") == ["000000.png", "notes.txt"]
    refused("run seg.onnx out/000000.png --head mask -o out --overwrite", "already an input")
    invoke(f"run m.onnx photos/0.png -o out {lines}")
    assert names_in("out") == ["000000.0.logits.npy", "notes.txt"]


def test_numbered_pictures_are_no_masks():
    Path("out").mkdir()
    Image.new("P", (4, 4)).save("out/000001.png")
    refused("run seg.onnx photos --head mask -o out", "give --overwrite")
    invoke("run m.onnx photos -o out")
    assert np.asarray(Image.open("out/000001.png")).shape == (4, 4)


def test_a_run_that_fails_to_start_changes_nothing(face_models):
    Path("photos/0.png").write_text("no picture")
    Path("bad").mkdir()
    shutil.copy("photos/0.png", "bad")
    invoke("dms --replay log.jsonl --events e.jsonl --jsonl f.jsonl")
    files = "--events e.jsonl --jsonl f.jsonl --report new/r.html --trace new/t.json"
    refused(f"dms bad --fps 20 --models {face_models} {files}", "0.png")
    refused("run m.onnx bad -o new --jsonl new/f.jsonl", "0.png")
    assert not Path("new").exists()


def test_files_that_belong_together_all_move_though_a_signal_comes(monkeypatch):
    replace = Path.replace

    def interrupted(draft, target):
        monkeypatch.setattr(Path, "replace", replace)
        replace(draft, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        put_in_place({Path(name): Path("out", name) for name in ("m.onnx", "v.om")})
    assert names_in("out") == ["m.onnx", "v.om"]
