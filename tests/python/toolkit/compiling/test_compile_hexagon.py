"""`edgert compile` for Hexagon, with Qualcomm's real compiler and emulator."""

import json
from itertools import islice

import numpy as np
import onnx
import pytest

import edgert
import tiny_models
from compile_monitor import DETECTOR_RANGES, compile_monitor
from edgert.toolkit.compiling.hexagon.quantizer import HtpQuantizer
from edgert.toolkit.measuring.fidelity import measure
from edgert.toolkit.quantizing.calibration import Method
from toolkit_models import RECIPE, convnet, listing, normal, operators, picture, write_model

pytest.importorskip("onnxruntime_qnn", reason="needs the qnn extra, and so Python 3.11")


@pytest.fixture
def to_qnn(pictures, tmp_path):
    def run(source, **settings):
        usual = {"target": "qcs8255", "calibration": pictures, "max_batches": 10}
        return edgert.compile(source, tmp_path / "m.qnn.onnx", **usual | settings)

    return run


def test_compile_then_run_with_no_flags(command, float_model, pictures, tmp_path):
    path = tmp_path / "m.qnn.onnx"
    words = ("compile", float_model, "-o", path, "--target", "qcs8255", "--calibration", pictures)
    assert "emulator time, which is no chip's speed" in command(*words).stdout
    report = json.loads(command(*words, "--json", "--min-sqnr", 25).stdout)  # Over the first.
    assert (report["calibration_batches"], report["validation_batches"]) == (24, 6)
    assert (report["measured_on"], report["device_ms"]) == ("emulator", None)
    assert report["activation_bits"] == 8 and 25 < report["outputs"][0]["sqnr_db"] < 60
    assert listing(tmp_path) == ["float.onnx", "m.qnn.onnx"] and operators(path) == ["EPContext"]
    assert onnx.load(path).ir_version == onnx.load(float_model).ir_version

    compiled, source = edgert.Model(path), edgert.Model(float_model)
    assert compiled.session.device == "qnn" and compiled.preprocess == source.preprocess
    picture(77).save(tmp_path / "new.png")
    line = json.loads(command("run", path, tmp_path / "new.png", "--jsonl", "-").stdout)
    assert line["topk"][0]["class"] == source(picture(77))["output"].argmax()


def test_its_8_bit_probabilities_get_no_second_softmax(to_qnn, tmp_path):
    source = tiny_models.classifier(tmp_path / "logits.onnx")
    model = onnx.load(source)
    (output,) = model.graph.output
    model.graph.node.append(onnx.helper.make_node("Softmax", [output.name], ["shares"]))
    output.name = "shares"
    onnx.save(model, source)
    to_qnn(source)
    best = edgert.Pipeline(tmp_path / "m.qnn.onnx")(picture(77))
    expected = edgert.Model(source)(picture(77))["shares"][0]
    assert expected.max() > 0.3
    np.testing.assert_allclose(best.scores, expected[best.classes], atol=0.05)


@pytest.mark.parametrize(
    ("chip", "numbers"),
    [
        ({"target": "SA8255P"}, {73, 52}),
        ({"target": "qcs8295"}, {68, 39}),
        ({"target": "qcs8775", "options": {"vtcm_mb": 8}}, {73, 52}),
        ({"target": None, "soc_model": 77, "htp_arch": 73}, {73, 77}),
    ],
)
def test_each_chip(to_qnn, float_model, chip, numbers):
    """The metadata only echoes the options, so this looks in the binary's own header."""
    (node,) = onnx.load(to_qnn(float_model, max_batches=3, **chip).path).graph.node
    binary = next(each.s for each in node.attribute if each.name == "ep_cache_context")
    assert numbers <= set(np.frombuffer(binary[:4096], "<u4").tolist())


def test_16_bits_and_the_method_change_the_result(to_qnn, float_model):
    plain, wide, clipped = (
        to_qnn(float_model, **settings).outputs[0].sqnr_db
        for settings in ({}, {"activation_bits": 16}, {"method": "percentile", "percentile": 97})
    )
    assert wide > plain + 3 and clipped < plain - 3


def test_16_bits_leave_room_for_values_not_yet_seen(to_qnn, float_model):
    data = normal(4, 3, 32, 32)
    report = to_qnn(float_model, calibration=data, validation=1.7 * data, activation_bits=16)
    assert report.outputs[0].sqnr_db > 35


def test_free_dimensions_come_from_the_recipe(to_qnn, tmp_path):
    source = convnet(tmp_path / "m.onnx", batch="n", side="s")
    with pytest.raises(edgert.ModelError, match="--shape input=n,3,s,s"):
        to_qnn(source)
    report = to_qnn(source, preprocess=RECIPE, max_batches=2)
    assert edgert.Model(report.path).input.shape == (1, 3, 32, 32)


def test_a_transformer_block_with_two_inputs(to_qnn, tmp_path):
    text = """(float[1,4,8] x, float[1,4,8] y) => (float[1,4,8] output) {
        sum = Add(x, y)
        normed = LayerNormalization(sum, gain)
        mixed = MatMul(normed, w)
        scaled = Div(mixed, root)
        erf = Erf(scaled)
        lifted = Add(erf, one)
        gated = Mul(mixed, lifted)
        gelu = Mul(gated, half)
        output = Softmax(gelu)
    }"""
    scalars = {"root": np.float32(2**0.5), "one": np.float32(1), "half": np.float32(0.5)}
    source = write_model(
        tmp_path / "m.onnx", text, gain=np.ones(8, "f"), w=normal(8, 8) / 3, **scalars
    )
    data = {"x": normal(40, 4, 8, seed=1), "y": normal(40, 4, 8, seed=2)}
    assert to_qnn(source, calibration=data, max_batches=None).outputs[0].sqnr_db > 20


def test_a_wholly_quantized_model_is_compiled_as_it_is(to_qnn, float_model, tmp_path):
    source, quantizer = tmp_path / "qdq.onnx", HtpQuantizer(onnx.load(float_model))
    quantizer.calibrate([{"input": normal(1, 3, 32, 32)}], Method())
    onnx.save(quantizer.write(8), source)
    report = to_qnn(source, max_batches=3)
    assert report.calibration_batches == 0 and report.outputs[0].sqnr_db > 35
    with pytest.raises(edgert.InvalidInput, match="already quantized"):
        to_qnn(source, activation_bits=16)


def test_an_operator_that_the_htp_refuses_is_named(to_qnn, tmp_path):
    text = """(float[1,3,32,32] input) => (float[1,3] output) {
        conv = Conv(input, w)
        output = Det(conv)
    }"""
    source = write_model(tmp_path / "m.onnx", text, RECIPE, w=normal(3, 3, 1, 1) / 9)
    with pytest.raises(
        edgert.ModelError, match=r"qcs8255:\n  the HTP refuses node 'output' \(Det\)"
    ):
        to_qnn(source)
    assert listing(tmp_path) == ["m.onnx"]


def test_a_missed_limit_keeps_the_earlier_result(to_qnn, float_model, tmp_path):
    (tmp_path / "m.qnn.onnx").write_text("earlier")
    with pytest.raises(edgert.ModelError, match=r"on the emulator, .* below 90 dB"):
        to_qnn(float_model, min_sqnr=90, overwrite=True)
    assert (tmp_path / "m.qnn.onnx").read_text() == "earlier"


class TestLogitsThatDwarfTheirPositives:
    """As a face detector's do: from -10,000 where there is nothing, to 4 on a face."""

    @pytest.fixture
    def detector(self, tmp_path):
        text = """(float[1,2,4,4] input) => (float[1,32,1] scores) {
            near = Conv(input, first)
            far = Conv(input, second)
            a = Reshape(near, column)
            b = Reshape(far, column)
            scores = Concat<axis=1>(a, b)
        }"""
        first, second = (np.float32(w).reshape(1, 2, 1, 1) for w in ([4, 0], [0, -10000]))
        column = np.array([1, 16, 1])
        return write_model(tmp_path / "m.onnx", text, first=first, second=second, column=column)

    data = np.random.default_rng(0).random((10, 2, 4, 4), np.float32)

    def test_are_refused_at_8_bits(self, to_qnn, detector, tmp_path):
        with pytest.raises(edgert.ModelError, match=r"'scores'.*positive.*--clamp"):
            to_qnn(detector, calibration=self.data, activation_bits=8)
        assert listing(tmp_path) == ["m.onnx"]

    @pytest.mark.parametrize(("clamp", "bits"), [(None, 16), ({"scores": (-8, 8)}, 8)])
    def test_are_repaired(self, to_qnn, detector, clamp, bits):
        report = to_qnn(detector, calibration=self.data, clamp=clamp)
        expected, found = (
            edgert.Session(path).run(self.data[:1])["scores"][0, :16]
            for path in (detector, report.path)
        )
        assert report.activation_bits == bits and np.abs(found - expected).max() < 0.2

    def test_count_as_a_collapse_in_any_comparison(self, detector):
        exact = edgert.Session(detector).run(self.data[:1])["scores"]
        coarse, fine = (
            measure([({"s": exact}, {"s": np.rint(exact / step) * step})])[0] for step in (40, 0.2)
        )
        assert coarse.sqnr_db > 40 and "positive values" in coarse.collapse and not fine.collapse


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"calibration": None}, "needs calibration"),
        ({"soc_model": 52}, "a target, or else"),
        ({"target": None, "soc_model": 52}, "both are needed"),
        ({"target": None, "soc_model": "SA8295", "htp_arch": 68}, "both are needed"),
        ({"target": None, "soc_model": 52, "htp_arch": 68}, "has htp_arch 73"),
        ({"target": None, "soc_model": 9999, "htp_arch": 73}, "does not know the soc_model"),
        ({"options": {"backend_type": "cpu"}}, "for edgert to set"),
        ({"clamp": {"scores": (0, 1)}}, "float outputs are: output"),
        ({"clamp": {"output": (1, 0)}}, "a low and a higher"),
        ({"calibration": "no_such_folder"}, "folder no_such_folder does not exist"),
        ({"percentile": 99}, "needs the method"),
        ({"method": "median"}, "minmax"),
        ({"toolchain": "atc"}, "is for Ascend"),
    ],
)
def test_refusals(to_qnn, float_model, tmp_path, settings, message):
    with pytest.raises(edgert.Error, match=message):
        to_qnn(float_model, **settings)
    assert listing(tmp_path) == ["float.onnx"]


def test_without_the_qnn_extra_only_a_dry_run_works(to_qnn, float_model, tmp_path, monkeypatch):
    monkeypatch.setattr("edgert._native.libraries.installed_plugins", dict)
    assert "soc_model=52 htp_arch=73" in str(to_qnn(float_model, dry_run=True))
    with pytest.raises(edgert.DeviceUnavailable, match="`qnn` extra"):
        to_qnn(float_model)
    assert listing(tmp_path) == ["float.onnx"]


def test_the_source_is_never_replaced(float_model, pictures):
    with pytest.raises(edgert.InvalidInput, match="already an input"):
        edgert.compile(float_model, float_model, target="qcs8255", calibration=pictures)


def test_the_face_detector_at_8_bits_is_refused_or_repaired(to_qnn, face_models, footage):
    source, clips = face_models / "face_detector.onnx", footage / "video"
    frames = list(islice(edgert.open_source(clips / "head_turn.mp4"), 0, 100, 20))
    with pytest.raises(edgert.ModelError, match=r"'scores'.*positive values"):
        to_qnn(source, calibration=frames, activation_bits=8)
    repaired = to_qnn(source, calibration=frames, activation_bits=8, clamp=DETECTOR_RANGES).path
    face = next(iter(edgert.open_source(clips / "blinks_then_sleep.mp4")))
    expected, found = (edgert.Model(path)(face)["scores"] for path in (source, repaired))
    assert found.max() > 1 and expected.flat[found.argmax()] > 1


def test_the_driver_monitor_follows_the_cpu(face_models, footage, tmp_path):
    clips = footage / "video"
    reports = compile_monitor(face_models, "qcs8255", tmp_path, [clips / "smile_30fps.mp4"], 100)
    assert [report.activation_bits for report in reports] == [16] * 3
    npu, cpu = edgert.dms.Monitor(tmp_path, device="qnn"), edgert.dms.Monitor(face_models)
    for frame in islice(edgert.open_source(clips / "blinks_then_sleep.mp4"), 2):
        shifts = npu(frame).landmarks[:, :2] - cpu(frame).landmarks[:, :2]
        assert 0 < np.linalg.norm(shifts, axis=1).mean() < 2
