import json

import numpy as np
import pytest

import edgert
from edgert.toolkit.measuring.fidelity import measure
from tiny_models import build, identity, tensor
from toolkit_models import RECIPE, convnet, normal


def fidelity(reference, candidate):
    return measure([({"y": np.asarray(reference)}, {"y": np.asarray(candidate)})])[0]


def test_figures_match_a_worked_example():
    result = fidelity([[3.0, 4.0], [6.0, 0.0], [0.0, 8.0]], [[4.0, 3.5], [6.0, 0.0], [0.0, 8.0]])
    assert result.sqnr_db == pytest.approx(20)  # 125 over 1.25
    assert (result.agreement, result.max_error, result.collapse) == (2 / 3, 1, None)


def test_nan_is_a_collapse_but_a_shared_mask_is_not():
    assert "NaN" in fidelity([[1.0, 2.0]], [[1.0, np.nan]]).collapse
    assert fidelity([[1.0, -np.inf]], [[1.0, -np.inf]]).max_error == 0


def test_lost_scores_show_beside_good_coordinates():
    boxes = np.random.default_rng(0).random((1, 100, 5)) * [640, 640, 640, 640, 1]
    result = fidelity(boxes, np.round(boxes / 2.5) * 2.5)
    assert result.sqnr_db > 50 and "index 4 of axis 2" in result.collapse


def test_a_logit_that_sits_near_zero_is_not_a_collapse():
    logits = normal(50, 4) / 200 + [6, -4, 0.07, 2]
    assert fidelity(logits, logits + 0.06).collapse is None


def test_a_model_equals_itself_at_another_batch_size(tmp_path, float_model, pictures, command):
    free = convnet(tmp_path / "free.onnx", RECIPE, batch="n")
    words = ("--data", pictures, "--max-error", 0, "--json")
    report = json.loads(command("compare", free, float_model, *words).stdout)
    assert (report["passed"], report["batches"], report["outputs"][0]["sqnr_db"]) == (
        True,
        30,
        None,
    )
    assert edgert.compare(free, float_model, [normal(3, 3, 32, 32)]).batches == 3
    assert "random" in edgert.compare(free, float_model).notes[0]


@pytest.mark.parametrize(
    "fault",
    [
        {"recipe": RECIPE.replace("rgb", "bgr")},
        {"recipe": RECIPE, "w2": normal(16, 16, 3, 3, seed=9) / 10},
    ],
    ids=["recipe", "weights"],
)
def test_fails_past_a_limit(tmp_path, float_model, pictures, command, fault):
    other = convnet(tmp_path / "other.onnx", **fault)
    result = command("compare", float_model, other, "--data", pictures, "--min-sqnr", 30, status=1)
    assert "below 30 dB" in result.stderr and "failed" in result.stdout


def test_preprocess_serves_the_model_without_a_recipe(tmp_path, float_model, pictures):
    bare = convnet(tmp_path / "bare.onnx")
    with pytest.raises(edgert.ModelError, match="carries no recipe"):
        edgert.compare(float_model, bare, pictures)
    assert edgert.compare(float_model, bare, pictures, preprocess=RECIPE, max_error=0).passed


def test_a_wrong_recipe_fails_with_no_limit_given_and_is_named(tmp_path, pictures):
    right, wrong = (
        identity(tmp_path / f"{color}.onnx", recipe=f"color={color}") for color in ("rgb", "bgr")
    )
    for data in (pictures, None):
        report = edgert.compare(right, wrong, data)
        assert "dB, below" in report.failures[-1] and not report.passed
        assert report.notes[-1] == "the recipes differ: color rgb -> bgr"


def test_an_offset_does_not_flatter_the_default_limit(tmp_path):
    def model(error):
        constants = {"shift": np.float32([4 + error, 4 - error])}
        ends = [tensor("x", (1, 2))], [tensor("y", (1, 2))]
        return build(tmp_path / f"{error}.onnx", [("Add", ["x", "shift"], ["y"])], *ends, constants)

    data = np.float32([[1, -1], [-1, 1]])  # A variation of 1 in an energy of 17: 12.3 dB.
    good, bad = (edgert.compare(model(0), model(error), data) for error in (0.17, 0.18))
    assert (good.default_min_sqnr, good.passed, bad.passed) == ({"y": 27.3}, True, False)
    assert edgert.compare(model(0), model(0.18), data, min_sqnr=20).passed


def test_names_and_axes_of_one_that_a_compiler_changed(tmp_path):
    def model(name, nodes, output_shape):
        ends = [tensor(name, (1, 4))], [tensor(f"{name}_out", output_shape)]
        return build(tmp_path / f"{name}.onnx", nodes, *ends, {"axes": np.int64([2, 3])})

    source = model("x", [("Identity", ["x"], ["x_out"])], (1, 4))
    compiled = model("z", [("Unsqueeze", ["z", "axes"], ["z_out"])], (1, 4, 1, 1))
    report = edgert.compare(source, compiled, {"x": normal(5, 4)}, max_error=0)
    assert (report.passed, report.batches) == (True, 5)


def test_pictures_suit_models_of_different_batches(tmp_path, float_model, pictures):
    other = convnet(tmp_path / "four.onnx", RECIPE, batch=4)
    assert edgert.compare(float_model, other, pictures, min_sqnr=100).passed


def test_one_model_on_the_cpu_and_the_hexagon_emulator(float_model, pictures, command):
    pytest.importorskip("onnxruntime_qnn", reason="needs the qnn extra, and so Python 3.11")
    words = ("compare", float_model, float_model, "--data", pictures, "--max-batches", 3)
    words += ("--device=qnn",)
    report = json.loads(command(*words, "--strict", "--json").stdout)
    assert (report["devices"], report["emulated"]) == (["cpu", "qnn"], [False, True])
    assert report["time"] is None and 40 < report["outputs"][0]["sqnr_db"] < 100
    assert "off by" in command(*words, "--max-error=0", status=1).stderr
    assert "'cuda' is not available" in command(*words, "--reference-device=cuda", status=1).stderr


def test_random_tensors_need_the_same_inputs(tmp_path, float_model):
    with pytest.raises(edgert.ModelError, match=r"takes float32 \(1, 3, 8, 12\); models with"):
        edgert.compare(float_model, identity(tmp_path / "other.onnx"))
