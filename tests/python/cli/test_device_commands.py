"""Each command that opens a model, on .om and .nef files and the stand-in libraries."""

import json
import os

import numpy as np
import pytest
from PIL import Image

import tiny_models
from compiled_models import echo_model, echo_nef, echo_om, write_nef, write_sidecar
from processes import run_edgert

RECIPE = "color=bgr scale=0.00390625 mean=0.5"
SHAPE = (1, 3, 8, 13)
# The Kneron stand-in holds these exactly.
VALUES = (np.random.default_rng(0).integers(0, 256, SHAPE) / 256 - 0.5).astype(np.float32)


def entry(model="only", recipe=RECIPE):
    tensors = 'input "input" 1,3,8,13\noutput "echo" 1,3,8,13\noutput "mean" 1,3'
    return f'model {model}\n{tensors}\npreprocess "input" {recipe}'


def report(*words, **keywords):
    return json.loads(run_edgert(*words, "--json", **keywords).stdout)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    for index in range(3):
        pixels = np.random.default_rng(index).integers(0, 256, (8, 13, 3), np.uint8)
        Image.fromarray(pixels).save(f"photos/{index}.png")


@pytest.fixture(params=["ascend", "kneron"])
def device(request):
    return request.param


@pytest.fixture
def model(request, device, tmp_path, stand_in_folder):
    """It names `stand_in_folder`, so that its needs are known before the test runs."""
    request.getfixturevalue({"ascend": "acl", "kneron": "plus"}[device])
    path = echo_om(tmp_path / "m.om") if device == "ascend" else echo_nef(tmp_path / "m.nef")
    write_sidecar(path, entry())
    return path


def test_devices_and_inspect(model, device):
    found = report("devices")["devices"]
    (name,) = (d["name"] for d in found if d["available"] and d["name"].startswith(device))
    text = run_edgert("inspect", model, "--device", name).stdout
    assert f"all on {name}" in text and "float32 (1, 3, 8, 13)" in text and "color=bgr" in text


def test_inspect_reads_the_sidecar_where_the_device_is_absent(tmp_path):
    path = write_nef(tmp_path / "m.nef", "KL630", echo_model(model_id=1) + echo_model(model_id=2))
    assert "libkplus" in run_edgert("inspect", path, status=1).stderr
    write_sidecar(path, f"{entry(1)}\n{entry(2, 'color=gray')}")
    assert "holds 1, 2; give --model-id" in run_edgert("inspect", path, status=1).stderr
    shown = report("inspect", path, "--model-id", 2)
    assert shown["device"] is None and "color=gray" in shown["recipes"]["input"]["text"]
    run_edgert("inspect", path, "--model-id", 2, "--device", "kneron", status=1)


def test_bench_and_run(model, device):
    for source in ((), ("photos",)):
        timed = report("bench", model, *source, "--runs", 3, "--warmup", 1)
        assert timed["device"].startswith(device) and timed["runs"] == 3
    lines = run_edgert("run", model, "photos", "--jsonl", "-").stdout.splitlines()
    assert [json.loads(line)["index"] for line in lines] == [0, 1, 2]


def test_compare_passes_the_source_and_fails_a_wrong_recipe(model, device, tmp_path):
    source = tiny_models.echo(tmp_path / "m.onnx", recipe=RECIPE)
    same = report("compare", source, model, "--data", "photos", "--max-error", 0.004)
    assert same["passed"] and same["batches"] == 3 and same["devices"][1].startswith(device)
    write_sidecar(model, entry(recipe=RECIPE.replace("bgr", "rgb")))
    wrong = report("compare", source, model, "--data", "photos", status=1)
    assert wrong["notes"] == ["the recipes differ: color bgr -> rgb"]


def infer(model, info, *flags, **keywords):
    (model.parent / "info.txt").write_text(info)
    words = ("--input_info_file_path=info.txt", "--infer_res_save_path=out", "--res_save_type=npy")
    return run_edgert("infer", "--model_path", model, *words, *flags, **keywords)


@pytest.mark.parametrize("sync", [True, False])
def test_infer(model, sync):
    VALUES.tofile("a.bin")
    done = infer(model, "a a.bin\n", "--device_id=0", f"--sync_infer={sync}")
    assert done.stdout.startswith("[INFO] Infer time:\ntotal infer num: 1\n")
    np.testing.assert_array_equal(np.load("out/a.0.npy"), VALUES, strict=True)
    np.testing.assert_allclose(np.load("out/a.1.npy"), VALUES.mean((2, 3)), atol=0.004)


def test_infer_picks_the_card_and_each_samples_gear(acl, tmp_path):
    acl.reset("devices=2")
    model = echo_om(tmp_path / "m.om", gears="batch")
    for batch in (1, 2, 3):
        VALUES.repeat(batch, 0).tofile(f"{batch}.bin")
    info = "two 2.bin (2,3,8,13)\none 1.bin (1,3,8,13)\n"
    refused = infer(model, f"{info}three 3.bin (3,3,8,13)", status=1)
    assert "line 3" in refused.stderr and not (tmp_path / "out").exists()
    assert json.loads(infer(model, info, "--device_id=1", "--json").stdout)["device"] == "ascend:1"
    assert [len(np.load(f"out/{key}.0.npy")) for key in ("one", "two")] == [1, 2]


def test_a_library_flag_serves_in_place_of_its_variable(model, device):
    variable, flag = {
        "ascend": ("EDGERT_ACL_LIBRARY", "--acl-library"),
        "kneron": ("EDGERT_KPLUS_LIBRARY", "--kplus-library"),
    }[device]
    environment = dict(os.environ)
    library = environment.pop(variable)
    assert report("inspect", model, flag, library, env=environment)["device"].startswith(device)


def test_bench_leaves_normalisation_to_the_dongle_on_request(plus, tmp_path):
    path = echo_nef(tmp_path / "m.nef")
    words = ("bench", path, "photos", "--on-device", "--runs", 1, "--preprocess")
    assert report(*words, RECIPE)["runs"] == 1
    assert "on_device" in run_edgert(*words, "scale=0.001 mean=0.1", status=1).stderr
