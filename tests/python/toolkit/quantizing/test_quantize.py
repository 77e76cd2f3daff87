import numpy as np
import onnx
import pytest
import torch

import edgert
from edgert.toolkit.measuring.probing import count_kernels
from edgert.toolkit.measuring.timing import Timing
from edgert.toolkit.quantizing import run, search, weights
from toolkit_models import (
    RECIPE,
    conv_bn_relu,
    listing,
    normal,
    operators,
    picture,
    set_metadata,
    with_statistics,
    write_model,
)

DISABLED = "optimization.disable_specified_optimizers"


@pytest.mark.parametrize("method", ["minmax", "percentile", "entropy"])
def test_every_layer_runs_as_integers_and_the_report_is_true(
    tmp_path, float_model, pictures, method
):
    path, frames = tmp_path / "int8.onnx", [picture(seed) for seed in range(50, 60)]
    report = edgert.quantize(
        float_model, path, calibration=pictures, validation=frames, method=method
    )
    assert (report.kernels.integer, report.kernels.total) == (4, 4)
    assert (report.bytes_before, report.bytes_after) == (
        float_model.stat().st_size,
        path.stat().st_size,
    )
    expected, actual = (edgert.Model(each)(frames)["output"] for each in (float_model, path))
    sqnr = 10 * np.log10(np.sum(expected**2) / np.sum((expected - actual) ** 2))
    assert report.outputs[0].sqnr_db == pytest.approx(sqnr, abs=0.01) and sqnr > 35
    assert report.outputs[0].agreement == np.mean(expected.argmax(1) == actual.argmax(1))


def test_a_module_needs_no_edits(tmp_path, pictures):
    module, path = with_statistics(conv_bn_relu(), 32), tmp_path / "int8.onnx"
    report = edgert.quantize(module, path, calibration=pictures, preprocess=RECIPE)
    assert (report.kernels.integer, report.kernels.total) == (3, 3)
    model = edgert.Model(path)
    expected = module(torch.from_numpy(model.preprocess(picture(0)))).detach()
    np.testing.assert_allclose(model(picture(0))["output"], expected, atol=0.02)
    assert listing(tmp_path) == ["int8.onnx"]


def test_correcting_the_bias_gains_accuracy(tmp_path, float_model, pictures, monkeypatch):
    def sqnr():
        return (
            edgert.quantize(float_model, tmp_path / "q.onnx", calibration=pictures)
            .outputs[0]
            .sqnr_db
        )

    corrected = sqnr()
    monkeypatch.setattr(weights, "mean_shift", lambda *_: 0)
    assert corrected > sqnr() + 1


@pytest.mark.parametrize(
    ("node", "shape", "sample", "mode"),
    [
        ("Conv(x, w)", (16, 3, 3, 3), (1, 3, 8, 8), "static"),
        ("Conv(x, w)", (16, 32, 3, 3), (1, 32, 8, 8), "static"),
        ("Conv<group=2>(x, w)", (16, 5, 3, 3), (1, 10, 8, 8), "static"),
        ("Conv<group=16>(x, w)", (16, 1, 3, 3), (1, 16, 8, 8), "static"),
        ("Conv<group=6>(x, w)", (6, 1, 3, 3), (1, 6, 8, 8), "static"),
        ("Gemm(x, w)", (65, 16), (1, 65), "static"),
        ("MatMul(x, w)", (65, 16), (1, 4, 65), "dynamic"),
    ],
)
@pytest.mark.parametrize("density", [1, 0.1])
def test_large_weights_and_inputs_do_not_saturate(tmp_path, node, shape, sample, mode, density):
    """Sparse weights keep all 8 bits in some channels, so they test the order of the pairs."""
    random = np.random.default_rng(0)
    large = np.float32(random.uniform(0.95, 1, shape) * (random.random(shape) < density))
    free = ",".join("?" * len(sample))
    text = f"(float[{','.join(map(str, sample))}] x) => (float[{free}] y) {{y = {node}}}"
    model = write_model(tmp_path / "m.onnx", text, w=large)
    data = [np.float32(random.uniform(0.95, 1, sample)) for _ in range(10)]
    report = edgert.quantize(model, tmp_path / "q.onnx", calibration=data, mode=mode)
    assert report.kernels.integer == 1
    assert report.outputs[0].max_error < 0.015 * report.outputs[0].peak


def test_no_pair_of_weights_can_overflow_on_any_machine():
    values = normal(500, 7, 3, 3)
    integers = weights.to_int8(values, weights.weight_scales(values)).astype(int)
    rows = integers.transpose(0, 2, 3, 1).reshape(500, -1)[:, :62]
    assert np.abs(rows.reshape(500, -1, 2).sum(axis=2)).max() * 255 < 2**15
    assert np.median(np.abs(integers).max(axis=(1, 2, 3))) > 90  # Seven bits would give 63.


def test_a_pruned_channel_keeps_its_bias(tmp_path):
    text = "(float[1,8] x) => (float[1,2] y) {y = Gemm<transB=1>(x, w, b)}"
    model = write_model(
        tmp_path / "m.onnx", text, w=normal(2, 8) * np.float32([[1], [0]]), b=np.float32([0, 3])
    )
    edgert.quantize(model, tmp_path / "q.onnx", calibration=normal(50, 8))
    assert edgert.Session(tmp_path / "q.onnx").run(normal(1, 8))["y"][0, 1] == pytest.approx(3)


def detector(path, head):
    text = f"""(float[1,3,32,32] input) => (float[1,?,32,32] output) {{
        conv = Conv(input, stem)
        features = Sigmoid(conv)
        {head}
    }}"""
    positive = np.abs(normal(5, 8, 1, 1))
    both = (
        positive
        / positive.sum(1, keepdims=True)
        * np.float32([640, 640, 640, 640, 1]).reshape(5, 1, 1, 1)
    )
    constants = {"stem": normal(8, 3, 1, 1), "both": both, "box": both[:4], "score": both[4:]}
    constants["identity"] = np.eye(5, dtype=np.float32).reshape(5, 5, 1, 1)
    return write_model(path, text, RECIPE, **{k: v for k, v in constants.items() if k in text})


@pytest.mark.parametrize(
    ("head", "repairs"),
    [
        ("a = Conv(features, box) b = Conv(features, score) output = Concat<axis=1>(a, b)", []),
        ("output = Conv(features, both)", ["a scale for each output channel"]),
    ],
    ids=["joined", "one layer"],
)
def test_scores_survive_beside_coordinates(tmp_path, pictures, head, repairs):
    model, path = detector(tmp_path / "m.onnx", head), tmp_path / "q.onnx"
    report = edgert.quantize(model, path, calibration=pictures)
    assert (report.repairs, report.kernels.integer) == (repairs, report.kernels.total)
    expected, actual = (edgert.Model(each)(picture(77))["output"][0, 4] for each in (model, path))
    assert np.ptp(expected) > 0.1 and np.abs(actual - expected).max() < 0.02


def test_a_collapse_is_an_error_that_names_the_node(tmp_path, pictures):
    head = "culprit = Conv(features, both) output = Conv(culprit, identity)"
    model = detector(tmp_path / "m.onnx", head)
    with pytest.raises(edgert.ModelError, match=r"collapsed.*index 4 of axis 1.*Tried.*'culprit'"):
        edgert.quantize(model, tmp_path / "q.onnx", calibration=pictures)
    assert listing(tmp_path) == ["m.onnx"]


@pytest.fixture
def fragile(tmp_path):
    """Layer c reads a small part of its input through large weights, so rounding hurts it most."""
    text = """(float[1,16] x) => (float[1,16] e) {
        a = Gemm(x, wa) p = Tanh(a) b = Gemm(p, wb) q = Mul(b, uneven)
        c = Gemm(q, wc) r = Tanh(c) e = Gemm(r, wa)
    }"""
    uneven = np.float32([12] + [1] * 15)
    constants = {"wa": normal(16, 16) / 4, "wb": normal(16, 16, seed=1) / 4, "uneven": uneven}
    constants["wc"] = normal(16, 16, seed=2) / 4 / uneven[:, None]
    return write_model(tmp_path / "m.onnx", text, **constants)


def test_mixed_precision_spares_the_fewest_layers(tmp_path, fragile):
    path, data = tmp_path / "q.onnx", normal(200, 16)
    plain = edgert.quantize(fragile, path, calibration=data, min_sqnr=30)
    assert (plain.higher_precision, plain.int8_share) == ({"c": "fp32"}, 0.75)
    report = edgert.quantize(fragile, path, calibration=data, precision="mixed", min_sqnr=30)
    assert report.higher_precision == {"c": "fp16"} and next(iter(report.sensitivity_db)) == "c"
    assert (report.kernels.integer, report.kernels.total) == (3, 4)
    assert edgert.compare(fragile, path, normal(50, 16, seed=5), min_sqnr=29).passed
    assert (
        sum(t.data_type == onnx.TensorProto.FLOAT16 for t in onnx.load(path).graph.initializer) == 1
    )
    with pytest.raises(edgert.ModelError, match="even with every layer in FP16"):
        edgert.quantize(fragile, path, calibration=data, precision="mixed", min_sqnr=120)


def test_mixed_precision_follows_the_users_metric(tmp_path, fragile):
    tests, reference = normal(20, 1, 16, seed=3), edgert.Session(fragile)

    def closeness(session):
        return -np.mean([np.abs(session.run(x)["e"] - reference.run(x)["e"]) for x in tests])

    options = {"calibration": normal(200, 16), "metric": closeness}
    plain = edgert.quantize(fragile, tmp_path / "q.onnx", **options)
    mixed = edgert.quantize(
        fragile, tmp_path / "q.onnx", precision="mixed", min_metric=plain.metric / 2, **options
    )
    assert mixed.higher_precision == {"c": "fp16"}
    assert closeness(edgert.Session(mixed.path)) == mixed.metric >= plain.metric / 2


def test_the_search_drops_layers_that_are_not_needed():
    assert search.fewest("abcdef", lambda kept: kept >= {"b", "e"}) == ["b", "e"]
    assert search.fewest("abc", lambda kept: True) == []


def test_fp16_halves_the_weights_and_keeps_the_interface(tmp_path, float_model, pictures, command):
    path = tmp_path / "half.onnx"
    command("quantize", float_model, "-o", path, "--precision", "fp16")
    assert path.stat().st_size < 0.6 * float_model.stat().st_size
    assert edgert.Model(path).input.dtype == np.float32
    assert edgert.compare(float_model, path, pictures, min_sqnr=55).passed


def test_a_layer_kept_in_float_really_runs_in_float(tmp_path):
    text = """(float[1,8,4,4] x) => (float[1,8,4,4] c) {
        a = Conv(x, w) b = Conv(a, other) norm = BatchNormalization(b, gain, bias, bias, gain)
        c = Conv(norm, w)
    }"""
    constants = {"w": normal(8, 8, 1, 1), "bias": normal(8), "gain": 1 + abs(normal(8))}
    constants["other"] = normal(8, 8, 1, 1, seed=1)
    model, data = write_model(tmp_path / "m.onnx", text, **constants), normal(20, 8, 4, 4)
    report = edgert.quantize(model, tmp_path / "q.onnx", calibration=data, keep_float=["b"])
    assert (report.kernels.integer, report.kernels.total) == (2, 3)
    assert report.session_options == {DISABLED: "WeightBiasQuantization"}


def test_the_float_model_is_never_overwritten(float_model, pictures):
    with pytest.raises(edgert.InvalidInput, match="already an input"):
        edgert.quantize(float_model, float_model, calibration=pictures)


def test_session_applies_the_options_that_a_model_stores(tmp_path):
    """Left alone, ONNX Runtime turns this product into a float Gemm, whose sums differ slightly."""
    text = "(float[1,5,64] x) => (float[1,5,8] y) {p = MatMul(x, w) y = Add(p, b)}"
    model, path = (
        write_model(tmp_path / "m.onnx", text, w=normal(64, 8), b=normal(8)),
        tmp_path / "q.onnx",
    )
    report = edgert.quantize(model, path, calibration=normal(20, 5, 64))
    assert report.session_options == {DISABLED: "MatMulAddFusion"} and report.kernels.integer == 1

    def result(**config):
        return edgert.Session(path, config=config).run(normal(1, 5, 64))["y"].tobytes()

    assert result() == result(**{DISABLED: "MatMulAddFusion"}) != result(**{DISABLED: "None"})
    stripped = onnx.load(path)
    del stripped.metadata_props[:]
    onnx.save(stripped, path)
    assert count_kernels(edgert.Session(path)).integer == 0


@pytest.mark.parametrize(
    ("key", "value"), [("session.optimized_model_filepath", "copy.onnx"), (DISABLED, "Other")]
)
def test_a_model_may_store_only_listed_options(float_model, key, value):
    set_metadata(float_model, {f"edgert.session.{key}": value})
    with pytest.raises(edgert.ModelError, match="a model may only set"):
        edgert.Session(float_model)


@pytest.mark.parametrize("ratio", [0.5, 1.3])
def test_says_when_int8_is_slower(tmp_path, float_model, pictures, monkeypatch, ratio):
    monkeypatch.setattr(run, "time_pair", lambda *_: Timing(1, ratio, ratio))
    report = edgert.quantize(float_model, tmp_path / "q.onnx", calibration=pictures)
    assert ("INT8 is slower" in str(report)) == (ratio > 1)


def test_an_old_opset_is_raised(tmp_path):
    text = "(float[1,8] x) => (float[1,4] y) {y = MatMul(x, w)}"
    model = write_model(tmp_path / "m.onnx", text, opset=11, w=normal(8, 4))
    edgert.quantize(model, tmp_path / "q.onnx", calibration=normal(50, 8))
    assert "QuantizeLinear" in operators(tmp_path / "q.onnx")
    with pytest.raises(edgert.ModelError, match="already quantized"):
        edgert.quantize(tmp_path / "q.onnx", tmp_path / "again.onnx", calibration=normal(50, 8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "int4"}, "int8, fp16, mixed"),
        ({"precision": "mixed"}, "needs a limit"),
        ({"method": "mean"}, "minmax, percentile, entropy"),
        ({"mode": "fast"}, "auto, static, dynamic"),
        ({"min_agreement": 95}, "0 to 1"),
        ({"min_metric": 1}, "needs a metric"),
        ({"max_drop": 0.1}, "needs the truth"),
        ({"min_kept": 0.9}, "needs a head"),
        ({"max_batches": 0}, "1 or more"),
        ({"keep_float": ["conv9"]}, "the nearest: conv"),
    ],
)
def test_bad_requests(tmp_path, float_model, pictures, options, message):
    with pytest.raises(edgert.InvalidInput, match=message):
        edgert.quantize(float_model, tmp_path / "q.onnx", calibration=pictures, **options)
