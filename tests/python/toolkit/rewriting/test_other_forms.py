"""Rewrites for compilers, each held to ONNX Runtime's result for the graph before."""

import numpy as np
import onnx
import pytest

import edgert
from edgert.toolkit.graph.graphs import opset_of
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.rewriting import expansions
from edgert.toolkit.rewriting.editing import Editor
from edgert.toolkit.rewriting.opsets import at_opset
from toolkit_models import normal, operators, write_model

CONSTANTS = {
    "gain": normal(7, seed=1),
    "shift": normal(7, seed=2),
    "sides": np.array([-1, -2]),
    "twice": np.float32([1, 1, 2, 2]),
    **{name: np.array([n]) for n, name in enumerate(("zero", "one", "two", "three"))},
    "five": np.array([5]),
    "far": np.array([2**62]),
    "pads": np.array([0, 0, 1, 1, 0, 0, 1, 1]),
}


def model_of(path, body, opset, rank=4):
    text = f"(float[1,3,5,7] x) => (float[{','.join('abcd'[:rank])}] y) {{ {body} }}"
    return onnx.load(write_model(path / "m.onnx", text, opset=opset, **CONSTANTS))


def assert_same(first, second):
    onnx.checker.check_model(second, full_check=True)
    expected, found = (open_session(each).run(normal(1, 3, 5, 7))["y"] for each in (first, second))
    np.testing.assert_allclose(found, expected, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "body",
    [
        "y = ReduceMean<noop_with_empty_axes=0>(x, sides)",
        "y = ReduceMax(x)",
        "p, q, y = Split<axis=3, num_outputs=3>(x)",
        'y = Resize<mode="linear", antialias=0, keep_aspect_ratio_policy="stretch">(x, , twice)',
        'y = Pad<mode="reflect">(x, pads)',
        "y = LayerNormalization<epsilon=0.1>(x, gain, shift)",
        "y = LayerNormalization<axis=3>(x, gain)",
        "y = Gelu(x)",
        'y = Gelu<approximate="tanh">(x)',
        "y = Mish(x)",
        "y = AveragePool<kernel_shape=[2,2], dilations=[1,1]>(x)",
        "y = Cast<to=1, saturate=1>(x)",
    ],
)
def test_a_lower_opset_gives_the_same(tmp_path, body):
    model = model_of(tmp_path, body, 20)
    lowered = at_opset(model, 15)
    assert (opset_of(model), opset_of(lowered)) == (20, 15)
    assert_same(model, lowered)


@pytest.mark.parametrize(
    "body",
    [
        'y = Resize<mode="linear", antialias=1>(x, , twice)',
        'y = Pad<mode="wrap">(x, pads)',
        "y = AveragePool<kernel_shape=[2,2], dilations=[2,2]>(x)",
    ],
)
def test_what_has_no_older_form_is_named(tmp_path, body):
    with pytest.raises(edgert.ModelError, match=r"node 'y' .* no form at opset 15"):
        at_opset(model_of(tmp_path, body, 20), 15)


@pytest.mark.parametrize(
    ("body", "opset", "rank", "count"),
    [
        ("y = ReduceMean(x, sides)", 18, 4, 1),
        ("y = ReduceMean<axes=[2,3], keepdims=0>(x)", 17, 2, 1),
        ("y = ReduceMean<axes=[1,2]>(x)", 17, 4, 0),
    ],
)
def test_a_mean_over_a_map_becomes_a_pool(tmp_path, body, opset, rank, count):
    model, edited = (model_of(tmp_path, body, opset, rank) for _ in range(2))
    assert Editor(edited).apply(expansions.mean_as_pool) == count
    assert_same(model, edited)


@pytest.mark.parametrize(
    ("body", "rule", "count"),
    [
        ("y = HardSwish(x)", expansions.expand_hard_gate, 1),
        ("y = HardSigmoid<alpha=0.7, beta=0.3>(x)", expansions.expand_hard_gate, 1),
        ("y = Div(x, gain)", expansions.division_as_product, 1),
        ("y = Slice(x, three, far, two, five)", expansions.strided_slice_as_conv, 1),
        ("y = Slice(x, zero, far, three, two)", expansions.strided_slice_as_conv, 0),
        ("y = Slice(x, one, far, one, three)", expansions.strided_slice_as_conv, 0),
    ],
)
def test_another_spelling_gives_the_same(tmp_path, body, rule, count):
    model, edited = (model_of(tmp_path, body, 17) for _ in range(2))
    assert Editor(edited).apply(rule) == count
    assert_same(model, edited)


@pytest.mark.parametrize("opset", [9, 17])
def test_batch_norm_folds_into_weights_in_constant_nodes(tmp_path, opset):
    text = """(float[n,1,2,2] x) => (float[n,8] y) {
        w = Constant<value=float[2,1,1,1] {2, -3}>()
        gain = Constant<value=float[2] {0.5, 4}>()
        shift = Constant<value=float[2] {1, 2}>()
        variance = Identity(gain)
        shape = Constant<value=int64[2] {0, -1}>()
        conv = Conv(x, w)
        normed = BatchNormalization(conv, gain, shift, shift, variance)
        y = Reshape(normed, shape)
    }"""
    edgert.optimize(write_model(tmp_path / "m.onnx", text, opset=opset), tmp_path / "o.onnx")
    assert operators(tmp_path / "o.onnx") == ["Conv", "Reshape"]
