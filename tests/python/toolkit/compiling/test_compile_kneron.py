"""`edgert compile` for Kneron, against stand-ins for ktc, kneronnxopt and docker."""

import json
import sys

import numpy as np
import pytest
from PIL import Image

import edgert
from edgert._core import Manifest, read_sidecar
from toolchains import IMAGE
from toolkit_models import RECIPE, convnet, listing, normal, picture, write_model

STDC_RECIPE = "width=724 height=362 color=bgr resize=pillow-bilinear scale=1/256 mean=0.5"


def stdc(path):
    """One of each of an STDC network's parts: a dense block, attention and an upsampling head."""
    text = """(float[1,3,362,724] input) => (float[1,19,h,w] output) {
        stem = Conv<strides=[8,8], pads=[1,1,1,1]>(input, w1)
        normed = BatchNormalization(stem, ones, zeros, zeros, ones)
        first = Relu(normed)
        skip = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(first)
        second = Conv<strides=[2,2], pads=[1,1,1,1]>(first, w2)
        joined = Concat<axis=1>(skip, second)
        pooled = GlobalAveragePool(joined)
        attention = Sigmoid(pooled)
        refined = Mul(joined, attention)
        larger = Resize<mode="linear">(refined, , scales)
        output = Conv(larger, w3)
    }"""
    weights = {"w1": normal(4, 3, 3, 3), "w2": normal(4, 4, 3, 3), "w3": normal(19, 8, 1, 1)}
    constants = {
        "ones": np.ones(4, "f"),
        "zeros": np.zeros(4, "f"),
        "scales": np.float32([1, 1, 2, 2]),
    }
    return write_model(path, text, **weights, **constants)


@pytest.fixture
def to_nef(toolchains, pictures, tmp_path):
    def run(source, **settings):
        usual = {"target": "kl630", "calibration": pictures, "toolchain": toolchains.python}
        return edgert.compile(source, tmp_path / "m.nef", **usual | settings)

    return run


def test_the_reference_job(toolchains, command, footage, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for index, file in enumerate(sorted((footage / "photos" / "calib").iterdir())[:4]):
        (photos / f"{index}{file.suffix}").symlink_to(file)
    noise = np.random.default_rng(0).integers(0, 256, (1024, 2048, 3), np.uint8)
    Image.fromarray(noise).save(photos / "4.bmp")  # At the size of Cityscapes.
    path = tmp_path / "out" / "stdc.nef"
    done = command(
        *("compile", stdc(tmp_path / "stdc.onnx"), "-o", path, "--target", "kl630", "--json"),
        *("--calibration", photos, "--preprocess", STDC_RECIPE, "--toolchain", toolchains.python),
        *("--model-id", 20008, "--model-version", "0001"),
    )
    report = json.loads(done.stdout)
    assert report["calibration_batches"] == 5 and "reserves" in report["notes"][0]
    optimize = {"duplicate_shared_weights": 1, "skip_check": False, "skip_fuse_qkv": True}
    assert toolchains.calls() == [
        {"call": "optimize", **optimize},
        {
            "call": "ModelConfig",
            "id": 20008,
            "version": "0001",
            "platform": "630",
            "input_fmt": None,
        },
        {"call": "evaluate", "id": 20008, "bits": "int8"},
        {"call": "analysis", "id": 20008, "percentage": 0.999, "bits": "int8"},
        {"call": "compile", "ids": [20008]},
    ]
    tensors = np.load(toolchains.record / "20008.npz")["input_kn"]
    for file, tensor in zip(sorted(photos.iterdir()), tensors, strict=True):
        with Image.open(file) as image:
            resized = image.convert("RGB").resize((724, 362), Image.Resampling.BILINEAR)
        expected = np.asarray(resized)[..., ::-1].transpose(2, 0, 1) / 256 - 0.5
        assert np.abs(tensor[0] - expected).max() <= 1 / 256

    kept = ["bie", "evaluation.html", "evaluation.txt", "optimized.onnx"]
    names = [f"stdc.20008.{ending}" for ending in kept]
    assert listing(path.parent) == [*names, "stdc.nef", "stdc.nef.edgert"]
    recipe = edgert.Preprocess.parse(STDC_RECIPE)
    assert read_sidecar(path) == [
        {
            "id": 20008,
            "inputs": [("input", (1, 3, 362, 724))],
            "outputs": [("output", (1, 19, 46, 92))],
            "manifest": Manifest(recipes={"input": recipe}),
        }
    ]
    optimized = edgert.Model(path.with_name(names[-1]))
    assert np.array_equal(optimized.preprocess(picture(0)), recipe(picture(0)))


def test_several_models_each_with_its_own_data(toolchains, to_nef, float_model, pictures, tmp_path):
    text = "(float[1,4] a, float[1,4] b) => (float[1,4] output) { output = Sub(a, b) }"
    pair = write_model(tmp_path / "pair.onnx", text)
    arrays = {"b": normal(3, 4, seed=1), "a": normal(3, 4, seed=2)}
    to_nef([float_model, pair], calibration=[pictures, arrays], max_batches=3, activation_bits=16)
    assert [stored["id"] for stored in read_sidecar(tmp_path / "m.nef")] == [32768, 32769]
    assert {call["bits"] for call in toolchains.calls() if "bits" in call} == {"int16"}
    assert np.load(toolchains.record / "32768.npz")["input_kn"].shape == (3, 1, 3, 32, 32)
    given = np.load(toolchains.record / "32769.npz")
    assert all(np.array_equal(given[f"{name}_kn"][:, 0], arrays[name]) for name in arrays)

    with pytest.raises(edgert.InvalidInput, match="32768, 32769"):
        edgert.attach(tmp_path / "m.nef", preprocess="color=bgr")
    report = edgert.attach(tmp_path / "m.nef", preprocess="color=bgr", model_id=32768)
    first, second = read_sidecar(tmp_path / "m.nef")
    assert first["manifest"].recipes["input"].color == "bgr" and not second["manifest"].recipes
    assert "replaces" in report.notes[0]


def test_in_the_container(toolchains, command, float_model, pictures, tmp_path):
    words = ("compile", float_model, "-o", tmp_path / "m.nef", "--target", "kl730")
    words += ("--calibration", pictures, "--option", "percentage=1.0")
    words += ("--option", "input_fmt=4W4C8B", "--image")
    assert "docker pull" in command(*words, "kneron/toolchain:v0.1", status=1).stderr
    command(*words, IMAGE)
    assert "--network=none" in toolchains.calls("docker")[-1]["words"]
    assert toolchains.calls("analysis")[0]["percentage"] == 1.0
    assert toolchains.calls("ModelConfig")[0]["input_fmt"] == "4W4C8B"
    assert read_sidecar(tmp_path / "m.nef")[0]["id"] == 32768


def test_ctrl_c_removes_the_container(toolchains, float_model, pictures, tmp_path):
    words = ("compile", float_model, "-o", tmp_path / "m.nef", "--target", "kl630")
    toolchains.interrupt(*words, "--calibration", pictures, "--image", IMAGE)
    started, removed = (call["words"] for call in toolchains.calls("docker")[-2:])
    assert removed[0] == "rm" and f"--name={removed[-1]}" in started
    assert listing(tmp_path) == ["float.onnx"]


@pytest.mark.parametrize("python", [None, "no-such-python", sys.executable])
def test_a_missing_toolchain_says_how_to_get_it(to_nef, float_model, tmp_path, python):
    with pytest.raises(edgert.DeviceUnavailable, match="docker pull kneron/toolchain"):
        to_nef(float_model, toolchain=python)
    assert listing(tmp_path) == ["float.onnx"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("fail", "analysis of model 32768: .*does not know"),
        ("killed", "killed by signal 9"),
        ("no file", "ktc.compile: .*None"),
        ("cut", "damaged"),
    ],
)
def test_a_failure_writes_nothing(toolchains, to_nef, float_model, tmp_path, fault, message):
    toolchains.fault(fault)
    with pytest.raises(edgert.ModelError, match=message):
        to_nef(float_model)
    assert listing(tmp_path) == ["float.onnx"]


@pytest.mark.parametrize(
    ("target", "body", "message"),
    [
        ("kl520", "output = Sigmoid(input)", r"'output' \(Sigmoid\).*on kl630, kl720, kl730"),
        ("kl720", "output = Softmax(input)", r"\(Softmax\): the chip lacks"),
        ("kl630", "output = Abs(input)", r"\(Abs\): the chip lacks"),
        ("kl730", "output = Floor(input)", r"\(Floor\): the chip lacks this operator\nCut"),
        ("kl630", "output = Clip(input, three)", "minimum of 0"),
        ("kl630", "output = Pow(input, three)", "power of 2"),
        ("kl520", "m = GlobalAveragePool(input) output = Add(m, input)", "256 pixels, not 1024"),
        ("kl730", "output = Abs(input)", None),
        ("kl520", "c = Floor(three) d = Identity(input) output = Add(d, c)", None),
        ("kl520", "unused = Floor(input) output = Relu(input)", None),
        ("kl630", "s = Shape(input) output = Reshape(input, s)", None),
    ],
)
def test_operators_that_a_chip_lacks_are_named(to_nef, tmp_path, target, body, message):
    text = f"(float[1,3,32,32] input) => (float[1,3,32,32] output) {{ {body} }}"
    source = write_model(tmp_path / "m.onnx", text, RECIPE, three=np.float32(3))
    if message:
        with pytest.raises(edgert.ModelError, match=message):
            to_nef(source, target=target, dry_run=True)
    allowed = [body.split("(")[0].split()[-1]] if message else []
    report = to_nef(source, target=target, dry_run=True, allow_operators=allowed)
    assert "skip_fuse_qkv=True" in str(report) and listing(tmp_path) == ["m.onnx"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"calibration": None}, "needs calibration"),
        ({"calibration": normal(2, 3, 8, 8)}, "the data holds"),
        ({"model_id": 0}, "model ids"),
        ({"model_id": [1, 2]}, "one model id for each"),
        ({"model_version": "1"}, "four hex digits"),
        ({"target": "kl520", "activation_bits": 16}, "no 16-bit"),
        ({"options": {"input_fmt": "4W4C8B"}}, "only the KL730"),
        ({"activation_bits": 4}, "8 or 16"),
        ({"image": IMAGE}, "not both"),
        ({"image": "--privileged", "toolchain": None}, "not the name"),
        ({"aipp": True}, "aipp is for Ascend"),
        ({"target": "ascend310"}, "is for Kneron"),
    ],
)
def test_refuses_before_the_toolchain_runs(toolchains, to_nef, float_model, settings, message):
    with pytest.raises(edgert.InvalidInput, match=message):
        to_nef(float_model, **settings)
    assert not toolchains.calls()


def test_a_free_batch_must_be_fixed(to_nef, tmp_path):
    source = convnet(tmp_path / "m.onnx", RECIPE, batch="n")
    with pytest.raises(edgert.ModelError, match="--shape input=n,3,32,32"):
        to_nef(source, dry_run=True)
    report = to_nef(source, dry_run=True, shapes={"input": (1, 3, 32, 32)})
    assert report.models[0].outputs == {"output": (1, 10)}


def test_a_nef_holds_at_most_16_models(to_nef, float_model):
    with pytest.raises(edgert.InvalidInput, match="at most 16"):
        to_nef([float_model] * 17, dry_run=True)
