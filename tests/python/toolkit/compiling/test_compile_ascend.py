"""`edgert compile` for Ascend, against a stand-in for atc."""

import json

import numpy as np
import onnx
import pytest

import edgert
from edgert._core import Manifest, read_sidecar
from toolkit_models import RECIPE, convnet, listing, picture, write_model

TARGET = "ascend310p3"
FREE = "(float[n,3,h,w] input) => (float[n,3,h,w] output) { output = Relu(input) }"
PAIR = """(float[1,3,h,w] image, float[1,t] words) => (float[1,3,h,w] a, float[1,t] b) {
    a = Relu(image)
    b = Relu(words)
}"""


def gears(*shapes):
    return [{"input": shape} for shape in shapes]


def test_writes_the_model_and_its_sidecar_and_nothing_else(
    toolchains, command, float_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    path = "my models.om; é/eyes v1.om"  # atc refuses most of this, and cuts a name at ".om".
    done = command("compile", float_model, "-o", path, "--target", "Ascend310P3", "--json")
    assert json.loads(done.stdout)["files"] == [path, f"{path}.edgert"]
    assert listing(tmp_path) == ["float.onnx", "my models.om; é", path, f"{path}.edgert"]
    assert read_sidecar(path) == [
        {
            "id": None,
            "inputs": [("input", (1, 3, 32, 32))],
            "outputs": [("output", (1, 10))],
            "manifest": Manifest(recipes={"input": RECIPE}, head="topk activation=softmax"),
        }
    ]
    flags = toolchains.calls("atc")[0]["flags"]
    assert (flags["soc_version"], flags["input_shape"]) == ("Ascend310P3", "input:1,3,32,32")


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        (FREE, "--shape 2,3,8,6", {"input_shape": "input:2,3,8,6"}),
        (
            FREE,
            "--gear 1,3,8,8 --gear 4,3,8,8",
            {"input_shape": "input:-1,3,8,8", "dynamic_batch_size": "1,4"},
        ),
        (
            FREE,
            "--gear 1,3,8,6 --gear 1,3,8,12",
            {"input_shape": "input:1,3,-1,-1", "dynamic_image_size": "8,6;8,12"},
        ),
        (
            PAIR,
            "--gear words=1,5;image=1,3,8,6 --gear 1,3,4,6;1,7",
            {"input_shape": "image:1,3,-1,6;words:1,-1", "dynamic_dims": "8,5;4,7"},
        ),
        (FREE, "--shape-range 1,3,8,8 4,3,8,64", {"input_shape": "input:1~4,3,8,8~64"}),
        (FREE, "--shape 1,3,8,8 --precision origin", {"precision_mode_v2": "origin"}),
        (
            FREE,
            "--shape 1,3,8,8 --precision allow_mix_precision --option output_type=FP16",
            {"precision_mode": "allow_mix_precision", "output_type": "FP16"},
        ),
    ],
)
def test_flags(toolchains, command, tmp_path, text, words, expected):
    source, path = write_model(tmp_path / "m.onnx", text), tmp_path / "m.om"
    command("compile", source, "-o", path, "--target", TARGET, *words.split())
    assert expected.items() <= toolchains.calls("atc")[0]["flags"].items()
    assert listing(tmp_path) == ["m.om", "m.om.edgert", "m.onnx"]


@pytest.mark.parametrize(
    ("channels", "recipe"),
    [
        (3, "color=rgb scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225"),
        (3, "color=bgr resize=area fit=letterbox pad=114 mean=103.53,116.28,123.675 std=57"),
        (1, "color=gray fit=crop short_side=20 scale=2/255 mean=1"),
    ],
)
def test_the_host_and_aipp_together_give_the_recipe(toolchains, tmp_path, channels, recipe):
    shape = f"float[1,{channels},12,16]"
    text = f"({shape} input) => ({shape} output) {{ output = Relu(input) }}"
    source = write_model(tmp_path / "m.onnx", text, recipe)
    edgert.compile(source, tmp_path / "m.om", target=TARGET, aipp=True)
    (stored,) = read_sidecar(tmp_path / "m.om")
    pixels = stored["manifest"].recipes["input"](picture(1))
    assert (pixels.dtype, pixels.shape) == (np.uint8, dict(stored["inputs"])["input"])
    fields = toolchains.calls("atc")[0]["aipp"]["input"]
    least, factor = (
        np.float16([fields[f"{key}_chn_{index}"] for index in range(channels)]).astype(float)
        for key in ("min", "var_reci")
    )
    on_chip = ((pixels - least) * factor).transpose(0, 3, 1, 2)
    expected = edgert.Model(source).preprocess(picture(1))
    assert np.abs(on_chip - expected).max() <= 0.7 * factor.max()  # The host rounds to bytes.


def test_aipp_goes_with_gears_of_image_size(toolchains, tmp_path):
    source = write_model(tmp_path / "m.onnx", FREE, RECIPE)
    sizes = gears((1, 3, 32, 32), (1, 3, 16, 24))
    report = edgert.compile(source, tmp_path / "m.om", target=TARGET, gears=sizes, aipp=True)
    assert report.models[0].inputs == {"input": (1, -1, -1, 3)}
    assert toolchains.calls("atc")[0]["aipp"]["input"]["src_image_size_w"] == "0"


def test_a_dry_run_prints_the_plan_and_needs_no_toolchain(command, float_model, tmp_path):
    words = ("compile", float_model, "-o", tmp_path / "m.om", "--target", "ascend310b4")
    plan = command(*words, "--aipp", "--dry-run").stdout
    assert "atc --model=" in plan and "--soc_version=Ascend310B4" in plan and "aipp_op {" in plan
    missing = command(*words, "--toolchain", tmp_path / "atc", status=1).stderr
    assert "CANN" in missing and "set_env.sh" in missing
    assert listing(tmp_path) == ["float.onnx"]


def test_all_problems_are_listed_at_once(tmp_path):
    text = """(float[n,4] input) => (float[n,4] output) {
        whole = QuantizeLinear(input, step)
        output = DequantizeLinear(whole, step)
    }"""
    source = write_model(tmp_path / "m.onnx", text, opset=19, step=np.float32(0.1))
    with pytest.raises(edgert.ModelError) as caught:
        edgert.compile(source, tmp_path / "m.om", target=TARGET, dry_run=True)
    for part in ("--shape input=n,4", "node 'whole' (QuantizeLinear)"):
        assert part in str(caught.value)


def test_an_operator_outside_onnx_is_named(float_model, tmp_path):
    def check(source, **settings):
        return edgert.compile(source, tmp_path / "m.om", target=TARGET, dry_run=True, **settings)

    model = onnx.load(float_model)
    model.graph.node[1].op_type, model.graph.node[5].op_type = "grid_sampler", "AscendQuant"
    onnx.save(model, float_model)
    with pytest.raises(edgert.ModelError, match=r":\n  node 'relu1' \(grid_sampler\)[^\n]*$"):
        check(float_model)
    assert check(float_model, allow_operators="grid_sampler").models[0].recipes
    del model.graph.node[0]
    onnx.save(model, float_model)
    with pytest.raises(edgert.ModelError, match="reads 'conv1', which nothing gives"):
        check(float_model, allow_operators="grid_sampler")


def test_a_needlessly_new_ir_version_is_lowered(toolchains, float_model, tmp_path):
    model = onnx.load(float_model)
    model.ir_version = 10
    onnx.save(model, float_model)
    report = edgert.compile(float_model, tmp_path / "m.om", target=TARGET)
    assert "IR version 10" in str(report.notes) and onnx.load(float_model).ir_version == 10


@pytest.mark.parametrize(("opset", "given"), [(9, 11), (18, 15), (21, 15)])
def test_the_opset_becomes_one_that_every_atc_reads(toolchains, tmp_path, opset, given):
    text = "(float[1,4] input) => (float[1,4] output) { output = Relu(input) }"
    source = write_model(tmp_path / "m.onnx", text, opset=opset)
    report = edgert.compile(source, tmp_path / "m.om", target=TARGET)
    assert f"a copy at {given}" in report.notes[0] and toolchains.calls("atc")


def test_an_operator_of_a_newer_opset_is_left_to_a_newer_atc(tmp_path):
    text = "(float[1,1,4,4] a, float[1,4,4,2] b) => (float[1,1,4,4] c) { c = GridSample(a, b) }"
    source = write_model(tmp_path / "m.onnx", text)
    report = edgert.compile(source, tmp_path / "m.om", target=TARGET, dry_run=True)
    assert "newer than 8.0" in report.notes[0] and "(GridSample)" in report.notes[0]


TWO = gears((1, 3, 32, 32), (2, 3, 32, 32))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "ascend910"}, "must be one of:\n  Ascend: ascend310, "),
        ({"target": None}, "no target"),
        ({"gears": TWO[:1]}, "2 to 100 gears"),
        ({"gears": TWO * 2}, "all differ"),
        ({"gears": gears((1, 3, 8, 8), (1, 4, 8, 8))}, "only free dimensions"),
        ({"gears": gears((1, 3, 8, 8), (1, 3, 4, 4))}, "none of the shapes"),
        ({"gears": TWO, "shape_range": TWO}, "not both"),
        ({"shape_range": TWO[::-1]}, "least shape first"),
        ({"shape_range": TWO, "target": "ascend310b1"}, "no shape ranges"),
        ({"shape_range": TWO, "aipp": True}, "AIPP needs fixed shapes"),
        ({"gears": TWO, "aipp": True, "preprocess": "width=32 height=32 mean=-1"}, "subtracts 0"),
        ({"gears": TWO, "precision": "int8"}, "force_fp16"),
        ({"gears": TWO, "options": {"output": "x"}}, "for edgert to set"),
        ({"gears": TWO, "options": {"external_weight": 1}}, "weights in files of their own"),
        ({"gears": TWO, "options": {"a=b --c": "x"}}, "plain name"),
        ({"gears": TWO, "calibration": "photos"}, "calibration is for Kneron"),
        ({"shapes": {"input": (1, 3, 16, 16)}}, "32"),
    ],
)
def test_refuses_before_atc_runs(toolchains, tmp_path, settings, message):
    source = write_model(tmp_path / "m.onnx", FREE, RECIPE)
    with pytest.raises(edgert.Error, match=message):
        edgert.compile(source, tmp_path / "m.om", **{"target": TARGET} | settings)
    assert not toolchains.calls() and listing(tmp_path) == ["m.onnx"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("fail", r"(?s)exit status 1.*Op \[Mystery\]"), ("no file", "no model"), ("cut", "damaged")],
)
def test_a_failure_keeps_the_earlier_result(toolchains, float_model, tmp_path, fault, message):
    (tmp_path / "m.om").write_text("earlier")
    toolchains.fault(fault)
    with pytest.raises(edgert.ModelError, match=message):
        edgert.compile(float_model, tmp_path / "m.om", target=TARGET, overwrite=True)
    assert listing(tmp_path) == ["float.onnx", "m.om"]
    assert (tmp_path / "m.om").read_text() == "earlier"


def test_ctrl_c_ends_atc_and_its_children(toolchains, float_model, tmp_path):
    toolchains.interrupt("compile", float_model, "-o", tmp_path / "m.om", "--target", TARGET)
    assert listing(tmp_path) == ["float.onnx"]


def test_attach_replaces_only_the_sidecar(toolchains, command, tmp_path):
    path = tmp_path / "m.om"
    report = edgert.compile(convnet(tmp_path / "m.onnx"), path, target=TARGET)
    assert "no recipe" in report.notes[-1]
    before = path.read_bytes()
    command("attach", path, "--preprocess", RECIPE)
    assert "32" in command("attach", path, "--preprocess", "width=8 height=8", status=1).stderr
    (stored,) = read_sidecar(path)
    assert stored["manifest"].recipes == {"input": edgert.Preprocess.parse(RECIPE)}
    assert stored["outputs"] == [("output", (1, 10))] and path.read_bytes() == before

    copy = tmp_path / "copy.om"
    edgert.attach(path, copy, preprocess="color=bgr")
    assert (
        copy.read_bytes() == before
        and read_sidecar(copy)[0]["manifest"].recipes["input"].color == "bgr"
    )
    assert read_sidecar(path) == [stored]
    copy.write_bytes(before[:-1])
    assert "cut off" in command("attach", copy, "--preprocess", RECIPE, status=1).stderr


@pytest.mark.parametrize("step", ["optimize", "quantize", "compile"])
def test_a_compiled_file_is_no_source(tmp_path, step):
    (tmp_path / "m.om").write_bytes(b"IMOD")
    settings = {"target": "qcs8255"} if step == "compile" else {}
    with pytest.raises(edgert.ModelError, match="already compiled"):
        getattr(edgert, step)(tmp_path / "m.om", tmp_path / "m.onnx", **settings)


def test_options_keep_their_text_and_their_paths(command, float_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = ["version=2.30", "a=1e3", "b=True", "c=x=y", "fusion_switch_file=f.cfg", "new=./n.cfg"]
    words = ["compile", float_model, "-o", "m.om", "--target", TARGET, "--dry-run", "--json"]
    words += [f"--option={pair}" for pair in given]
    sent = json.loads(command(*words).stdout)["plan"][0].split()[-6:]
    paths = [f"fusion_switch_file={tmp_path}/f.cfg", f"new={tmp_path}/n.cfg"]
    assert sent == [f"--{pair}" for pair in given[:4] + paths]
    assert "'a' is given twice" in command(*words, "--option=a=2", status=2).stderr
