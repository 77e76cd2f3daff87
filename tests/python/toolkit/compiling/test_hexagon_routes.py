"""Quantized models and detectors on their way to Hexagon, with Qualcomm's compiler and emulator."""

import numpy as np
import onnx
import pytest
import torch

import edgert
from edgert.toolkit.compiling.hexagon.htp import Htp
from edgert.toolkit.rewriting.widening import without_rounding
from toolkit_models import (
    RECIPE,
    conv_bn_relu,
    listing,
    normal,
    operators,
    picture,
    with_statistics,
    write_model,
)

pytest.importorskip("onnxruntime_qnn", reason="needs the qnn extra, and so Python 3.11")


@pytest.fixture
def to_qnn(pictures, tmp_path):
    def run(source, **settings):
        usual = {"target": "qcs8255", "calibration": pictures, "max_batches": 6}
        return edgert.compile(source, tmp_path / "m.qnn.onnx", **usual | settings)

    return run


@pytest.fixture
def handed_over(monkeypatch):
    """The QDQ models that Qualcomm's compiler gets."""
    models, original = [], Htp.compile

    def compile_and_keep(htp, source, quantized, *rest):
        models.append(quantized)
        original(htp, source, quantized, *rest)

    monkeypatch.setattr(Htp, "compile", compile_and_keep)
    return models


def assert_steps_kept(source, handed):
    (before, own), (after, kept) = without_rounding(onnx.load(source)), without_rounding(handed)
    assert len(own.ranges) >= 4 and len(own.weights) >= 3
    for limits in own.ranges.values():
        assert any(np.allclose(limits, each, rtol=1e-5) for each in kept.ranges.values())
    weights = [onnx.numpy_helper.to_array(tensor) for tensor in after.graph.initializer]
    for tensor in before.graph.initializer:
        if tensor.name in own.weights:
            values = onnx.numpy_helper.to_array(tensor)
            assert any(np.array_equal(values, each) for each in weights), tensor.name


def test_the_file_from_quantize_keeps_its_steps(to_qnn, handed_over, float_model, tmp_path):
    """Its ranges come from other data than `compile` gets."""
    source, data = tmp_path / "int8.onnx", [picture(seed) for seed in range(100, 110)]
    edgert.quantize(float_model, source, calibration=data, method="percentile", percentile=99.9)
    report = to_qnn(source)
    assert report.activation_bits == 8 and report.outputs[0].sqnr_db > 30
    assert operators(report.path) == ["EPContext"]
    assert_steps_kept(source, handed_over[-1])


@pytest.mark.parametrize("opset", [17, 18])
def test_a_trained_quantization_keeps_its_steps(to_qnn, handed_over, tmp_path, opset):
    batch = torch.from_numpy(edgert.Preprocess.parse(RECIPE)([picture(100), picture(101)]))
    module = with_statistics(conv_bn_relu(), 32)
    prepared = edgert.qat.prepare(module, calibration=[batch], weight_bits=4)
    edgert.export(prepared, None, tmp_path / "qat.onnx", preprocess=RECIPE, opset=opset)
    report = to_qnn(tmp_path / "qat.onnx")
    assert report.activation_bits == 8 and report.outputs[0].sqnr_db > 30
    assert_steps_kept(tmp_path / "qat.onnx", handed_over[-1])


def test_dynamic_quantization_is_a_limit_of_the_chip(to_qnn, float_model, tmp_path):
    edgert.quantize(float_model, tmp_path / "int8.onnx", mode="dynamic")
    with pytest.raises(edgert.ModelError, match="the HTP takes only static ranges"):
        to_qnn(tmp_path / "int8.onnx", dry_run=True)


def test_8_bit_probabilities_stay_probabilities(to_qnn, tmp_path):
    text = """(float[1,3,32,32] input) => (float[1,1000] output) {
        mean = GlobalAveragePool(input)
        flat = Flatten(mean)
        logits = Gemm<transB=1>(flat, w, b)
        output = Softmax(logits)
    }"""
    bias = np.zeros(1000, "f")
    bias[7] = np.log(999 * 0.82 / 0.18)
    source = write_model(tmp_path / "m.onnx", text, RECIPE, w=normal(1000, 3) / 50, b=bias)
    report = to_qnn(source, activation_bits=8, min_sqnr=15)
    best = edgert.Pipeline(report.path)(picture(1))
    assert best.classes[0] == 7 and best.scores[0] == pytest.approx(0.82, abs=0.02)


def test_a_16_bit_swish_on_a_map_of_10_rows(to_qnn, tmp_path):
    text = """(float[1,32,10,10] input) => (float[1,32,10,10] output) {
        conv = Conv<pads=[1,1,1,1]>(input, w1)
        gate = Sigmoid(conv)
        swish = Mul(conv, gate)
        output = Conv<pads=[1,1,1,1]>(swish, w2)
    }"""
    weights = {f"w{seed}": normal(32, 32, 3, 3, seed=seed) / 17 for seed in (1, 2)}
    source = write_model(tmp_path / "m.onnx", text, **weights)
    report = to_qnn(source, calibration=normal(2, 32, 10, 10), activation_bits=16)
    assert report.outputs[0].sqnr_db > 35


class TestADetector:
    """Its one output joins boxes of up to 4,000 pixels with scores of up to 1."""

    HEAD = "boxes format=yolov8 clip=no"

    def write(self, path, bias):
        text = """(float[1,3,32,32] input) => (float[1,5,16] output) {
            cells = AveragePool<kernel_shape=[8,8], strides=[8,8]>(input)
            shifts = Conv(cells, w1)
            logits = Conv(cells, w2, b2)
            flat_shifts = Reshape(shifts, rows)
            flat_logits = Reshape(logits, rows)
            boxes = Add(flat_shifts, anchors)
            scores = Sigmoid(flat_logits)
            output = Concat<axis=1>(boxes, scores)
        }"""
        anchors = np.float32([np.arange(16) * 270, *np.full((3, 16), 20)])
        weights = {"w1": normal(4, 3, 1, 1) / 4, "w2": normal(1, 3, 1, 1, seed=3)}
        constants = {"rows": np.array([1, -1, 16]), "anchors": anchors, "b2": np.float32([bias])}
        return write_model(path, text, RECIPE, **weights, **constants)

    def test_leaves_its_decoding_to_the_cpu(self, to_qnn, pictures, tmp_path, caplog):
        source = self.write(tmp_path / "m.onnx", -1)
        report = to_qnn(source, head=self.HEAD, labels=["thing"], self_test=pictures)
        assert report.activation_bits == 8 and report.answers.kept and not report.answers.lost
        assert operators(report.path)[::5] == ["EPContext", "Concat"]
        expected, found = (
            edgert.Pipeline(source, head=self.HEAD)(picture(2)),
            edgert.Pipeline(report.path)(picture(2)),
        )
        np.testing.assert_allclose(found.scores[:3], expected.scores[:3], atol=0.03)
        assert found[0].label == "thing" and "to the CPU" not in caplog.text

    def test_is_refused_if_it_loses_its_answers(self, to_qnn, tmp_path):
        source = self.write(tmp_path / "m.onnx", -1)
        with pytest.raises(edgert.ModelError, match="on the emulator, the detections do not hold"):
            to_qnn(source, head=self.HEAD, clamp={"output": (0, 5000)}, activation_bits=8)
        assert listing(tmp_path) == ["m.onnx"]

    def test_needs_data_in_which_it_finds_something(self, to_qnn, tmp_path):
        with pytest.raises(edgert.InvalidInput, match="finds nothing in this data"):
            to_qnn(self.write(tmp_path / "m.onnx", -30), head=self.HEAD)


def test_a_result_that_fails_its_self_test_is_not_written(to_qnn, float_model, pictures, tmp_path):
    """Grey calibration data leaves no steps for the self-test's pictures."""
    with pytest.raises(edgert.ModelError, match="self-test"):
        to_qnn(float_model, calibration=normal(6, 3, 32, 32) / 100, self_test=pictures)
    assert listing(tmp_path) == ["float.onnx"]
