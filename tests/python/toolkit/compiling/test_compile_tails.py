"""A Kneron chip with the CPU behind it, and graphs that are spelt anew for a chip."""

import numpy as np
import pytest

import edgert
from edgert._core import read_sidecar, sidecar_path
from toolkit_models import RECIPE, convnet, normal, picture, write_model


@pytest.fixture
def segmenter(tmp_path):
    """The KL720 has no Softmax. The stand-in echoes its input, and so does this convolution."""
    text = """(float[1,3,32,32] input) => (float[1,3,32,32] output) {
        conv = Conv(input, w)
        output = Softmax<axis=1>(conv)
    }"""
    return write_model(tmp_path / "m.onnx", text, RECIPE, w=np.eye(3, dtype="f")[..., None, None])


@pytest.fixture
def nef(segmenter, toolchains, plus, pictures, tmp_path):
    plus.reset("dongles=KL720:flash")
    settings = {"calibration": pictures, "max_batches": 4, "toolchain": toolchains.python}
    report = edgert.compile(
        segmenter, tmp_path / "m.nef", target="kl720", head="mask", self_test=pictures, **settings
    )
    assert "the CPU runs the last 1 nodes" in report.notes[0] and "Softmax" in report.notes[0]
    return tmp_path / "m.nef"


def test_the_chip_and_the_cpu_open_as_one_pipeline(nef, segmenter):
    assert read_sidecar(nef)[0]["outputs"] == [("conv", (1, 3, 32, 32))]
    expected, found = (edgert.Model(path)(picture(1)) for path in (segmenter, nef))
    assert list(found) == ["output"]
    np.testing.assert_allclose(found["output"], expected["output"], atol=0.02)
    edgert.attach(nef, labels=["red", "green", "blue"])
    pipeline = edgert.Pipeline(nef)
    assert pipeline.labels == ["red", "green", "blue"]
    assert isinstance(pipeline(picture(1)), edgert.Mask)

    with pytest.raises(edgert.DeviceUnavailable, match="tail that runs on the CPU, which strict"):
        edgert.Session(nef, strict=True)
    text = sidecar_path(nef).read_text()
    for damaged, cause in (
        (text.replace("\ntail ", "\ntail ?"), "damaged"),
        (text.replace("\ntail ", "\ntail ////"), "cannot load"),
        (text.replace('output "conv"', 'output "other"'), "'conv' .* the chip does not give"),
    ):
        sidecar_path(nef).write_text(damaged)
        with pytest.raises(edgert.ModelError, match=f"has a tail .*{cause}"):
            edgert.Session(nef)


def test_a_cut_that_leaves_the_cpu_the_work_is_refused(tmp_path):
    text = """(float[1,3,32,32] input) => (float[1,8,32,32] output) {
        first = Conv(input, w1)
        soft = Softmax<axis=1>(first)
        output = Conv(soft, w2)
    }"""
    weights = {"w1": normal(8, 3, 1, 1), "w2": normal(8, 8, 1, 1)}
    source = write_model(tmp_path / "m.onnx", text, RECIPE, **weights)
    with pytest.raises(edgert.ModelError, match=r"(?s)72.7% of the.*'soft' \(Softmax\)"):
        edgert.compile(source, tmp_path / "m.nef", target="kl720", dry_run=True)


def test_pytorchs_global_pool_runs_on_the_kl520(tmp_path):
    text = """(float[1,3,8,8] input) => (float[1,5] output) {
        conv = Conv(input, w1)
        mean = ReduceMean(conv, axes)
        flat = Reshape(mean, shape)
        output = Gemm<transB=1>(flat, w2)
    }"""
    constants = {"axes": np.array([-1, -2]), "shape": np.array([1, 4])}
    weights = {"w1": normal(4, 3, 1, 1), "w2": normal(5, 4)}
    source = write_model(tmp_path / "m.onnx", text, "scale=1/255", 18, **constants, **weights)
    assert not edgert.compile(source, tmp_path / "m.nef", target="kl520", dry_run=True).notes


def test_an_fp16_model_is_widened_for_kneron(tmp_path):
    edgert.quantize(convnet(tmp_path / "m.onnx", RECIPE), tmp_path / "h.onnx", precision="fp16")
    report = edgert.compile(tmp_path / "h.onnx", tmp_path / "m.nef", target="kl720", dry_run=True)
    assert not report.notes
