import json

import numpy as np
import pytest
from toolkit_models import RECIPE, convnet, normal

import edgert
from edgert.toolkit.fidelity import measure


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
