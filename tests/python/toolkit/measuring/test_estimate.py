import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import edgert
import tiny_models
from tiny_models import build, tensor


def exported(module, example, path):
    torch.onnx.export(module.eval(), (example,), path, dynamo=False)
    return path


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "gmac", "millions"), [("resnet18", 1.81, 11.7), ("mobilenet_v2", 0.30, 3.5)]
)
def test_published_counts(tmp_path, torchvision, name, gmac, millions):
    module, image = getattr(torchvision.models, name)(), torch.zeros(1, 3, 224, 224)
    report = edgert.estimate(exported(module, image, tmp_path / "m.onnx"))
    assert (round(report.macs / 1e9, 2), round(report.weight_bytes / 1e6, 1)) == (gmac, millions)


class Mixed(nn.Module):
    """Its crop depends on the data, which shape inference cannot follow."""

    def __init__(self):
        super().__init__()
        self.up = nn.ConvTranspose2d(4, 6, 3, stride=2, groups=2)
        self.down = nn.Conv2d(6, 8, (3, 1), stride=2, dilation=2, groups=2)
        self.dense = nn.Linear(8, 5)

    def forward(self, x):
        maps = self.down(self.up(x)).flatten(2).transpose(1, 2)
        tokens = self.dense(maps[:, : (x >= 0).sum() // 100])
        return torch.einsum("...ic,...jc->...ij", tokens, tokens) @ tokens


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_counts_equal_pytorchs(tmp_path):
    module, image = Mixed(), torch.rand(2, 4, 9, 9)
    with FlopCounterMode(display=False) as counter:
        module(image)
    report = edgert.estimate(exported(module, image, tmp_path / "m.onnx"))
    assert 2 * report.macs == counter.get_total_flops()
    assert set(report.macs_by_operator) == {"ConvTranspose", "Conv", "MatMul", "Einsum"}


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("nodes", "shape", "constants", "macs"),
    [
        ([("Gemm", ["x", "w"], ["y"], {"transA": 1})], (7, 3), {"w": ones(7, 5)}, 3 * 7 * 5),
        (
            [("LSTM", ["x", "w", "r"], ["y"], {"hidden_size": 5})],
            (6, 2, 3),
            {"w": ones(1, 20, 3), "r": ones(1, 20, 5)},
            6 * 2 * 4 * 5 * (3 + 5),
        ),
        (
            [("MatMul", ["w", "w"], ["folded"]), ("MatMul", ["x", "folded"], ["y"])],
            (4,),
            {"w": ones(4, 4)},
            16,
        ),
    ],
    ids=["transposed", "recurrent", "constant"],
)
def test_worked_examples(tmp_path, nodes, shape, constants, macs):
    path = build(tmp_path / "m.onnx", nodes, [tensor("x", shape)], [tensor("y", None)], constants)
    assert edgert.estimate(path).macs == macs


def test_bytes_and_the_arithmetic(tmp_path, command):
    path = tiny_models.classifier(tmp_path / "m.onnx", batch="n")
    flags = ("--target", "SA8295P", "--utilization", 0.5, "--shape", "2,3,32,32", "--json")
    report = json.loads(command("estimate", path, *flags).stdout)
    maps = 2 * 16 * 15 * 15
    assert report["macs"] == maps * 27 + 2 * 160 and report["weight_bytes"] == 16 * 27 + 160
    assert report["activation_bytes"] == 2 * 3 * 32 * 32 + 2 * maps + 2 * 16 + 2 * 10
    assert report["peak_activation_bytes"] == 2 * maps
    (chip,) = report["chips"]
    seconds = 2 * report["macs"] / 15e12
    assert (chip["latency_ms"], chip["fps"]) == pytest.approx((seconds * 1e3, 2 / seconds))
    assert chip["fps_range"] == pytest.approx([chip["fps"] * 0.6, chip["fps"] * 1.2])
    assert (chip["target"], chip["memory_gb"], chip["watts"]) == ("qcs8295", 12, [8, 12])


def test_frame_rates_are_judged_for_each_chip(tmp_path, command):
    path = tiny_models.classifier(tmp_path / "m.onnx", side="side", recipe="width=65 height=65")
    fps = edgert.estimate(path, target="qcs8255", utilization=1).chips[0].fps
    report = edgert.estimate(path, utilization=14 / fps)  # 14, 16.2 and 25.8 fps.
    assert [(c.meets_15_fps, c.meets_30_fps) for c in report.chips] == [
        (False, False),
        (True, False),
        (True, False),
    ]
    text = command("estimate", path).stdout
    assert all(words in text for words in ("qcs8775", "(1, 3, 65, 65)", "not a measurement", "40%"))


def test_quantizing_changes_no_count(float_model, pictures, tmp_path):
    edgert.quantize(float_model, tmp_path / "int8.onnx", calibration=pictures, max_batches=4)
    before, after = (edgert.estimate(path) for path in (float_model, tmp_path / "int8.onnx"))
    assert after.macs == before.macs
    assert after.weight_bytes == pytest.approx(before.weight_bytes, 0.02)  # It adds biases.


def test_refusals(tmp_path, command):
    model = tiny_models.classifier(tmp_path / "m.onnx")
    free = tiny_models.classifier(tmp_path / "free.onnx", side="side", recipe=None)
    (tmp_path / "m.om").write_bytes(b"IMOD")
    for words, message in [
        ((model, "--target", "kl630"), "qcs8255"),
        ((model, "--shape", "1,3,64,64"), "the model needs"),
        ((model, "--utilization", "nan"), "utilization"),
        ((free,), "--shape input="),
        ((tmp_path / "m.om",), "is compiled"),
        ((tiny_models.identity(tmp_path / "i.onnx"),), "no convolution"),
    ]:
        assert message in command("estimate", *words, status=1).stderr
