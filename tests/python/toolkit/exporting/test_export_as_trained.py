"""Modules as training leaves them: averaged, in bfloat16, home-made, or from torchvision."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

import edgert
from edgert.toolkit.exporting.published import own_filter
from toolkit_models import conv_bn_relu, normal


def test_an_averaged_model(tmp_path):
    module, sample = torch.optim.swa_utils.AveragedModel(conv_bn_relu()).eval(), normal(1, 3, 8, 8)
    edgert.export(module, sample, tmp_path / "m.onnx", opset=17)
    expected = module(torch.from_numpy(sample)).detach()
    found = edgert.Session(tmp_path / "m.onnx").run(sample)["output"]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_bfloat16_is_exported_as_float32(tmp_path):
    module, sample = conv_bn_relu().bfloat16().eval(), torch.randn(1, 3, 8, 8).bfloat16()
    report = edgert.export(module, sample, tmp_path / "m.onnx", opset=17)
    found = edgert.Session(report.path).run(sample.float().numpy())["output"]
    np.testing.assert_allclose(found, module(sample).detach().float(), atol=0.02)
    assert "bfloat16" in report.notes[0] and module[0].weight.dtype == torch.bfloat16


class PlainLanguageModel(nn.Module):
    def __init__(self, config, wrap):
        super().__init__()
        self.config, self.wrap = config, wrap
        self.table, self.head = nn.Embedding(11, 4), nn.Linear(4, 11)

    def forward(self, input_ids, attention_mask):
        return self.wrap(self.head(self.table(input_ids) * attention_mask[..., None]))


@pytest.mark.parametrize(
    ("config", "wrap"),
    [
        (SimpleNamespace(vocab_size=11), lambda logits: logits),
        ({"width": 4}, lambda logits: SimpleNamespace(logits=logits)),
        (None, lambda logits: {"logits": logits, "hidden": 2 * logits}),
    ],
)
def test_a_language_model_that_is_a_plain_module(tmp_path, config, wrap):
    module, ids = PlainLanguageModel(config, wrap), np.array([[1, 10, 3]])
    edgert.export(module, None, tmp_path / "m.onnx", opset=17)
    found = edgert.Session(tmp_path / "m.onnx").run({"input_ids": ids, "attention_mask": ids**0})
    expected = module.head(module.table(torch.from_numpy(ids))).detach()
    assert list(found) == ["logits"]
    np.testing.assert_allclose(found["logits"], expected, atol=1e-5)


@pytest.mark.parametrize("name", ["resnet18", "efficientnet_b0", "efficientnet_b1"])
def test_a_torchvision_network_has_its_own_filter(torchvision, name):
    with torch.device("meta"):
        module = torchvision.models.get_model(name, num_classes=2)
    transform = torchvision.models.get_model_weights(name).DEFAULT.transforms()
    assert own_filter(module) == f"pillow-{transform.interpolation.value}"


@pytest.mark.parametrize(("word", "resize"), [("", "pillow-bilinear"), ("resize=area", "area")])
def test_a_recipe_without_a_filter_gets_it(tmp_path, command, torchvision, word, resize):
    words = ("squeezenet1_1", "--random-weights", "--opset", 17, "-o", tmp_path / "m.onnx")
    command("export", *words, "--preprocess", f"width=32 height=32 {word}")
    assert edgert.Model(tmp_path / "m.onnx").preprocess.resize == resize
