import numpy as np
import pytest
import torch
from torch import nn

import edgert
from toolkit_models import conv_bn_relu, operators, with_statistics


def stripes(count):
    """Ten classes of faint stripes, told apart by their angle, under noise."""
    labels = torch.randint(10, (count,))
    angle = (labels * torch.pi / 10).reshape(-1, 1, 1, 1)
    y, x = torch.meshgrid(torch.arange(12.0), torch.arange(12.0), indexing="ij")
    waves = torch.sin(1.2 * (x * angle.cos() + y * angle.sin()) + 6.3 * torch.rand(count, 1, 1, 1))
    return waves + 0.5 * torch.randn(count, 3, 12, 12), labels


def train(module, steps, rate):
    optimizer = torch.optim.Adam(module.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    module.train()
    for _ in range(steps):
        images, labels = stripes(32)
        optimizer.zero_grad()
        nn.functional.cross_entropy(module(images), labels).backward()
        optimizer.step()
        schedule.step()
    return module.eval()


def test_training_recovers_what_rounding_loses(tmp_path):
    """At 8 bits this network loses nothing, so its weights are held to -1, 0 and 1."""
    images, labels = stripes(1000)

    def accuracy(module):
        report = edgert.export(
            module, images[:2], tmp_path / "m.onnx", dynamic_batch=True, opset=17
        )
        assert report.kernels is None or report.kernels.integer == report.kernels.total == 3
        scores = edgert.Session(report.path).run(images.numpy())["output"]
        return np.mean(scores.argmax(1) == labels.numpy())

    module = train(conv_bn_relu(), 300, 2e-2)
    rounded = edgert.qat.prepare(module, calibration=[stripes(64) for _ in range(4)], weight_bits=2)
    in_float, after_rounding = accuracy(module), accuracy(rounded)
    after_training = accuracy(train(rounded, 300, 1e-2))
    assert in_float > 0.95
    assert after_rounding < in_float - 0.1
    assert after_training > in_float - 0.03


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(inplace=True)
        )
        self.branch = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.BatchNorm2d(8))
        self.mix = nn.Conv2d(16, 8, 1)
        self.head = nn.Linear(8, 4)

    def forward(self, x):
        x = nn.functional.max_pool2d(self.stem(x), 2)
        y = self.branch(x)
        y += x
        x = self.mix(torch.cat([y.relu(), x], 1))
        return self.head(x.flatten(2).transpose(1, 2)).mean(1)


@pytest.mark.parametrize("opset", [13, 18])
def test_a_residual_network_runs_on_integer_kernels(tmp_path, opset):
    module, images = with_statistics(Residual(), 12), stripes(16)[0]
    expected = module(images).detach()
    prepared = edgert.qat.prepare(module)
    prepared(images).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in prepared.parameters())
    assert torch.equal(module(images), expected)

    report = edgert.export(
        prepared, images[:1], tmp_path / "m.onnx", opset=opset, dynamic_batch=True
    )
    assert (report.kernels.integer, report.kernels.total) == (4, 4)
    assert prepared.training and "BatchNormalization" not in operators(report.path)
    actual = edgert.Session(report.path).run(images.numpy())["output"]
    np.testing.assert_allclose(actual, prepared.eval()(images).detach(), atol=1e-3)
    np.testing.assert_allclose(actual, expected, atol=0.02)


@pytest.mark.parametrize(("name", "layers"), [("resnet18", 21), ("shufflenet_v2_x0_5", 57)])
def test_published_networks_need_no_edits(tmp_path, torchvision, name, layers):
    module = with_statistics(torchvision.models.get_model(name, num_classes=5), 64)
    images = torch.randn(4, 3, 64, 64)
    prepared = edgert.qat.prepare(module, calibration=[images])
    report = edgert.export(prepared, images[:1], tmp_path / "m.onnx", opset=17)
    assert report.kernels.integer == report.kernels.total == layers


def test_ranges_are_saved_with_the_weights():
    module, images = conv_bn_relu(), stripes(8)[0]
    trained = edgert.qat.prepare(module, calibration=[images]).eval()
    resumed = edgert.qat.prepare(module).eval()
    with pytest.raises(edgert.InvalidInput, match="no activation ranges"):
        resumed(images)
    resumed.load_state_dict(trained.state_dict())
    resumed(100 * images)
    assert torch.equal(resumed(images), trained(images))


class Untraceable(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("module", "message"), [(Untraceable(), "cannot trace"), (nn.ReLU(), "nothing to quantize")]
)
def test_refuses_what_it_cannot_prepare(module, message):
    with pytest.raises(edgert.ModelError, match=message):
        edgert.qat.prepare(module)
