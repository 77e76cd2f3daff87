"""A model that checks itself as it opens."""

import base64
import hashlib
import json
import pickle

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

import edgert
from edgert._core import Manifest, _self_test_pictures, sidecar_path
from edgert.toolkit.graph import onnx_files
from tiny_models import constants
from toolkit_models import listing, normal, set_metadata, write_model

RECIPE = "color=rgb scale=1/255 mean=0.5"
FAULTS = [
    ("color=bgr scale=1/255 mean=0.5", "swapped colour channels"),
    ("color=rgb scale=1/510 mean=0.5", "half the recipe's scale"),
    ("color=rgb scale=1/255 mean=0.5 std=2", "twice the recipe's std"),
]


@pytest.fixture
def photos(tmp_path):
    folder, random = tmp_path / "photos", np.random.default_rng(0)
    folder.mkdir()
    for number in range(8):
        patches = Image.fromarray(random.integers(0, 256, (2, 3, 3), np.uint8))
        patches.resize((640, 360), Image.BILINEAR).save(folder / f"{number}.jpg")
    return folder


def network(path, head="topk"):
    ends = {
        "topk": ("1,5", "mean = GlobalAveragePool(last) output = Flatten(mean)"),
        "mask": ("1,5,32,32", "output = Identity(last)"),
    }
    shape, tail = ends["topk" if head == "topk" else "mask"]
    text = f"""(float[1,3,32,32] input) => (float[{shape}] output) {{
        maps = Conv(input, first)
        positive = Relu(maps)
        last = Conv(positive, second)
        {tail}
    }}"""
    return write_model(path, text, RECIPE, first=normal(8, 3, 1, 1), second=normal(5, 8, 1, 1) * 4)


def with_self_test(folder, photos, head="topk"):
    path = network(folder / "m.onnx", head)
    edgert.attach(path, path, head=head, self_test=photos)
    return path


def zeroed(path, name):
    model = onnx.load(path)
    (weights,) = (each for each in model.graph.initializer if each.name == name)
    weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights) * 0, name))
    onnx.save(model, damaged := path.with_name("damaged.onnx"))
    return damaged


def stored(path):
    return Manifest.of(edgert.Session(path)).self_test


@pytest.mark.parametrize("head", ["topk", "mask", "raw"])
@pytest.mark.parametrize("engine", ["onnxruntime", "edgert"])
def test_a_wrong_recipe_or_a_damaged_layer_keeps_it_from_opening(tmp_path, photos, head, engine):
    path = with_self_test(tmp_path, photos, head)
    edgert.Pipeline(path, engine=engine)
    for recipe, cause in FAULTS:
        with pytest.raises(edgert.ModelError, match=f"fails its self-test on cpu.*{cause}"):
            edgert.Pipeline(path, preprocess=recipe, engine=engine)
    for layer in ("first", "second"):
        with pytest.raises(edgert.ModelError, match="fails its self-test"):
            edgert.Model(zeroed(path, layer), engine=engine)


def test_it_is_small_asked_for_and_shown(tmp_path, photos, command):
    plain = network(tmp_path / "plain.onnx")
    assert "no self-test" in command("check", plain, status=1).stderr
    command("attach", plain, "-o", path := tmp_path / "m.onnx", "--self-test", photos)
    assert 200_000 < path.stat().st_size - plain.stat().st_size <= 300_000
    assert "4 pictures, which travel with the model" in command("inspect", path).stdout
    report = json.loads(command("check", path, "--json").stdout)
    assert report.pop("error") < 0.01
    counts = {"pictures": 4, "found": 4, "kept": 4, "lost": 0, "added": 0}
    assert report == {"passed": True, "device": "cpu", "faults": []} | counts
    wrong = ("--preprocess", FAULTS[0][0])
    assert "swapped colour" in command("check", path, *wrong, status=1).stdout
    assert "self-test" in command("run", path, photos, *wrong, status=1).stderr
    command("run", path, photos, *wrong, "--no-self-test")
    pickle.loads(pickle.dumps(edgert.Pipeline(path, preprocess=wrong[1], self_test=False)))


@pytest.mark.parametrize("size", [(640, 360), (9000, 2), (1, 1), (3, 5000)])
def test_a_picture_of_any_shape_keeps_its_colours(tmp_path, size):
    path = network(tmp_path / "m.onnx")
    edgert.attach(path, path, self_test=[Image.new("RGB", size, (200, 60, 20))])
    (picture,) = _self_test_pictures(Manifest.of(edgert.Session(path)))
    assert picture.width * picture.height <= 31_000
    np.testing.assert_allclose(edgert.Preprocess(1, 1)(picture).ravel(), (200, 60, 20), atol=2)


@pytest.mark.parametrize("step", ["optimize", "fp16", "int8", "hexagon"])
def test_it_passes_through_each_step(tmp_path, photos, step):
    path, new = with_self_test(tmp_path, photos, "mask"), tmp_path / "new.onnx"
    if step == "optimize":
        edgert.optimize(path, new)
    elif step == "hexagon":
        edgert.compile(path, new, target="qcs8255", calibration=photos)
    else:
        edgert.quantize(path, new, precision=step, calibration=photos)
    assert stored(new) == stored(path) != ""
    edgert.Pipeline(new)
    with pytest.raises(edgert.ModelError, match="swapped colour channels"):
        recipe = str(edgert.Model(new).preprocess)
        edgert.Model(new, preprocess=recipe.replace("color=rgb", "color=bgr"))


def test_a_cut_model_is_tested_on_its_own_outputs(tmp_path, photos):
    path, cut = with_self_test(tmp_path, photos), tmp_path / "cut.onnx"
    assert edgert.optimize(path, cut, outputs=["positive"]).self_test_pictures == 4
    with pytest.raises(edgert.ModelError, match="self-test"):
        edgert.Model(zeroed(cut, "first"))
    report = edgert.optimize(path, cut, inputs=["positive"])
    assert stored(cut) == "" and "the self-test is dropped" in report.notes[-1]


@pytest.mark.parametrize("target", ["ascend310p3", "kl730"])
def test_it_runs_on_an_npu(toolchains, acl, plus, tmp_path, photos, target):
    """The stand-ins give their input back, so any other layer acts as if it were damaged."""
    path = tmp_path / ("m.om" if "ascend" in target else "m.nef")
    settings = {"target": target, "self_test": photos}
    if target == "kl730":
        plus.reset("dongles=KL730:flash")
        settings |= {"calibration": photos, "toolchain": toolchains.python}

    def compile_with(weights):
        text = "(float[1,3,8,8] input) => (float[1,3,8,8] output) { output = Conv(input, same) }"
        same = np.float32(weights)[..., None, None]
        edgert.compile(write_model(tmp_path / "m.onnx", text, RECIPE, same=same), path, **settings)

    compile_with(np.eye(3))
    assert "\nformat 2\n" in sidecar_path(path).read_text()
    edgert.Model(path)
    for recipe, cause in FAULTS:
        with pytest.raises(edgert.ModelError, match=cause):
            edgert.Model(path, preprocess=recipe)
    compile_with(np.diag([1, -1, 1]))
    with pytest.raises(edgert.ModelError, match="fails its self-test"):
        edgert.Model(path)
    edgert.attach(path, self_test=photos)  # From the device's own answers.
    edgert.Model(path)


def test_what_could_not_open_or_proves_nothing_is_not_written(tmp_path, photos):
    path, new = with_self_test(tmp_path, photos), tmp_path / "new.onnx"
    blind = constants(tmp_path / "b.onnx", {"out": np.zeros((1, 9, 6), np.float32)}, recipe=RECIPE)
    before = listing(tmp_path)
    with pytest.raises(edgert.ModelError, match="swapped colour"):
        edgert.attach(path, new, preprocess=FAULTS[0][0])
    for head in ("boxes format=corners", "raw"):
        with pytest.raises(edgert.InvalidInput, match=r"finds nothing.*Check its recipe"):
            edgert.attach(blind, new, head=head, self_test=photos)
    with pytest.raises(edgert.InvalidInput, match="whole pictures"):
        edgert.attach(path, new, self_test=normal(2, 3, 32, 32))
    assert listing(tmp_path) == before
    edgert.attach(path, new, preprocess=FAULTS[0][0], self_test=photos)


def test_points_that_have_moved_fail_it(tmp_path, photos):
    def detector(name, x, **metadata):
        rows = np.float32([[[8, 16, 56, 48, 0.9, 0, x, 20, 1, 30, 40, 1]]])
        return constants(tmp_path / name, {"out": rows}, recipe=RECIPE, metadata=metadata)

    path = detector("m.onnx", 20)
    edgert.attach(path, path, head="boxes format=corners keypoints=2", self_test=photos)
    with pytest.raises(edgert.ModelError, match="fails its self-test"):
        edgert.Model(detector("moved.onnx", 44, **edgert.Session(path).metadata))


def test_a_damaged_self_test_is_an_error_and_never_a_crash(tmp_path):
    path, random = network(tmp_path / "m.onnx"), np.random.default_rng(0)
    edgert.attach(path, path, self_test=[Image.new("RGB", (2, 2), "red")])
    text = stored(path)
    set_metadata(path, {"edgert.self_test": text[:-8]})
    with pytest.raises(edgert.ModelError, match="self-test is damaged"):
        edgert.Model(path)
    refused = 0
    for _ in range(200):  # With a hash that fits, so that the contents are read.
        content = bytearray(base64.b64decode(text[17:] + "=="))
        content[random.integers(len(content))] = random.integers(256)
        body = base64.b64encode(content).rstrip(b"=")
        forged = f"{hashlib.sha256(body).hexdigest()[:16]}:{body.decode()}"
        set_metadata(path, {"edgert.self_test": forged})
        try:
            edgert.Model(path)
        except edgert.ModelError:
            refused += 1
    assert 20 < refused < 200


def test_a_trained_detector(footage, tmp_path):
    source, path = footage / "models" / "ultraface-RFB-320.onnx", tmp_path / "m.onnx"
    recipe = "color=rgb mean=127 std=128"
    edgert.attach(source, path, preprocess=recipe, head="boxes", self_test=footage / "cabin")
    edgert.Pipeline(path)
    for wrong, cause in (
        (recipe.replace("rgb", "bgr"), "swapped"),
        (recipe + " scale=0.5", "half"),
    ):
        with pytest.raises(edgert.ModelError, match=cause):
            edgert.Pipeline(path, preprocess=wrong)
    first = next(node for node in onnx_files.load(path).graph.node if node.op_type == "Conv")
    with pytest.raises(edgert.ModelError, match=r"loses|keeps none"):
        edgert.Pipeline(zeroed(path, first.input[1]))
