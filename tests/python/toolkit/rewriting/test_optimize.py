import json

import numpy as np
import pytest

import edgert
from edgert.toolkit.measuring.probing import count_kernels
from edgert.toolkit.rewriting import optimizing
from toolkit_models import RECIPE, convnet, listing, normal, operators, picture, write_model


@pytest.fixture
def untidy(tmp_path):
    text = """(float[batch,3,32,32] input) => (float[batch,n] output) {
        doubled = Add(weights, weights)
        conv = Conv(input, doubled)
        norm = BatchNormalization(conv, gain, shift, shift, gain)
        same = Identity(norm)
        bent = PRelu(same, slope)
        dead = Sigmoid(bent)
        batch = Shape<end=1>(bent)
        sides = Concat<axis=0>(batch, rest)
        output = Reshape(bent, sides)
    }"""
    return write_model(
        tmp_path / "untidy.onnx",
        text,
        RECIPE,
        weights=normal(128, 3, 5, 5),
        gain=1 + abs(normal(128)),
        shift=normal(128, seed=1),
        slope=normal(128, 1, 1, seed=2),
        rest=[-1],
    )


def test_folds_cleans_and_fixes_shapes(tmp_path, untidy, command):
    path = tmp_path / "out.onnx"
    words = ("--target", "generic", "--shape", "2,3,32,32", "--json")
    report = json.loads(command("optimize", untidy, "-o", path, *words).stdout)
    assert operators(path) == ["Conv", "PRelu", "Reshape"]
    assert (report["nodes_before"], report["nodes_after"], report["rewrites"]) == (9, 3, {})
    assert edgert.Session(path).outputs[0].shape == (2, 128 * 28 * 28)
    expected, actual = (edgert.Model(each)(picture(0))["output"] for each in (untidy, path))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_the_cpu_target_rewrites_prelu_and_repeats_exactly(tmp_path, untidy):
    first, second = tmp_path / "1.onnx", tmp_path / "2.onnx"
    report = edgert.optimize(untidy, first)
    edgert.optimize(untidy, second)
    assert report.rewrites == {"expand_prelu": 1} and "PRelu" not in operators(first)
    assert first.read_bytes() == second.read_bytes()


def test_a_rewrite_that_changes_the_outputs_is_caught(tmp_path, untidy, monkeypatch):
    def drop_slopes(model):
        node = next(node for node in model.graph.node if node.op_type == "PRelu")
        node.op_type, node.input[1:] = "Relu", []
        return 1

    monkeypatch.setitem(optimizing.TARGETS, "cpu", (drop_slopes,))
    with pytest.raises(edgert.ModelError, match="differs from the source"):
        edgert.optimize(untidy, tmp_path / "new" / "out.onnx")
    assert listing(tmp_path) == ["untidy.onnx"]


def test_the_halves_of_a_cut_make_the_whole(tmp_path, float_model):
    front = edgert.optimize(float_model, tmp_path / "front.onnx", outputs=["pool"])
    back = edgert.optimize(float_model, tmp_path / "back.onnx", inputs=["pool"])
    assert (list(front.recipes), back.recipes) == (["input"], {})
    assert operators(front.path) == ["Conv", "Relu", "MaxPool"]
    actual = edgert.Session(back.path).run(edgert.Model(front.path)(picture(0)))
    expected = edgert.Model(float_model)(picture(0))
    np.testing.assert_allclose(actual["output"], expected["output"], atol=1e-4)


def test_a_quantized_model_stays_quantized(tmp_path, float_model, pictures):
    quantized = edgert.quantize(float_model, tmp_path / "int8.onnx", calibration=pictures)
    report = edgert.optimize(quantized.path, tmp_path / "out.onnx")
    assert count_kernels(edgert.Session(report.path)) == quantized.kernels
    assert report.outputs[0].max_error == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "toaster"}, "must be one of: cpu, generic"),
        ({"outputs": ["pol"]}, "did you mean 'pool'"),
        ({"inputs": ["relu2"], "outputs": ["pool"]}, "do not depend on 'relu2'"),
        ({"shapes": {"input": (1, 3, 64, 64)}}, "only free dimensions"),
        ({"shapes": {"image": (1, 3, 32, 32)}}, "is for no input"),
    ],
)
def test_bad_requests(tmp_path, float_model, options, message):
    with pytest.raises(edgert.InvalidInput, match=message):
        edgert.optimize(float_model, tmp_path / "out.onnx", **options)
    assert listing(tmp_path) == ["float.onnx"]


def test_attach_stores_a_recipe_that_fits(tmp_path, command):
    bare, path = convnet(tmp_path / "bare.onnx"), tmp_path / "out.onnx"
    refused = command("attach", bare, "-o", path, "--preprocess", "width=64 height=64", status=1)
    assert "32 is needed" in refused.stderr and not path.exists()
    command("attach", bare, "-o", path, "--preprocess", "color=bgr scale=1/255")
    expected = edgert.Model(bare, preprocess="color=bgr scale=1/255")(picture(0))["output"]
    np.testing.assert_array_equal(edgert.Model(path)(picture(0))["output"], expected)
    assert "replaces the recipe" in str(edgert.attach(path, path, preprocess=RECIPE))


@pytest.mark.parametrize("name", ["attach", "optimize", "quantize"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_model_leaves_the_output_alone(tmp_path, float_model, command, name, kept):
    whole, path = float_model.read_bytes(), tmp_path / "out.onnx"
    float_model.write_bytes(whole[: int(kept * len(whole))])
    path.write_text("earlier")
    result = command(name, float_model, "-o", path, "--overwrite", "--preprocess", RECIPE, status=1)
    assert ("cut off or damaged" if kept else "empty") in result.stderr
    assert (listing(tmp_path), path.read_text()) == (["float.onnx", "out.onnx"], "earlier")
