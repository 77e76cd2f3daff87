"""Well-known architectures with seeded weights, exported as PyTorch writes them."""

import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from cpu_torchvision import import_torchvision


def block(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU6())


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(block(inputs, inputs, 3, stride, inputs), block(inputs, outputs, 1))


class Decoder(nn.Module):
    """A small U-Net of separable convolutions, as portrait segmenters are."""

    def __init__(self) -> None:
        super().__init__()
        steps = [(16, 24), (24, 48), (48, 96)]
        self.stem = block(3, 16, 3, stride=2)
        self.down = nn.ModuleList(separable(fine, coarse, stride=2) for fine, coarse in steps)
        self.up = nn.ModuleList(separable(coarse + fine, fine) for fine, coarse in steps[::-1])
        self.last = nn.ConvTranspose2d(16, 2, 2, stride=2)

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        maps = [self.stem(picture)]
        for layer in self.down:
            maps.append(layer(maps[-1]))
        x = maps.pop()
        for layer in self.up:
            enlarged = functional.interpolate(x, scale_factor=2, mode="bilinear")
            x = layer(torch.cat([enlarged, maps.pop()], dim=1))
        return torch.sigmoid(self.last(x))


def upscaler() -> nn.Module:
    """Dense convolutions on a large map, and nothing else."""
    last = nn.Conv2d(32, 12, 3, padding=1)
    return nn.Sequential(block(3, 32, 5), block(32, 32, 3), last, nn.PixelShuffle(2))


OURS: dict[str, Callable[[], nn.Module]] = {"decoder": Decoder, "upscaler": upscaler}


def build(architecture: str) -> nn.Module:
    library, _, name = architecture.partition("/")
    model: nn.Module
    if library == "timm":
        import_torchvision()
        import timm

        model = timm.create_model(name, exportable=True)
    elif library == "torchvision":
        backbone = {"weights_backbone": None} if name.startswith("lraspp") else {}
        model = import_torchvision().models.get_model(name, **backbone)
    else:
        model = OURS[architecture]()
    return model


def fit_normalization(model: nn.Module) -> None:
    """Fresh weights let the signal die out, and any engine would then pass the check of outputs."""
    model.train()
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            nn.init.uniform_(module.weight, 0.5, 1)
            nn.init.uniform_(module.bias, 0, 1)
    if any(isinstance(module, nn.BatchNorm2d) for module in model.modules()):
        coarse = functional.interpolate(torch.randn(4, 3, 6, 6), size=128, mode="bilinear")
        with torch.no_grad():
            model(coarse + torch.randn(4, 3, 128, 128))
    model.eval()


def export(architecture: str, shape: tuple[int, ...], path: Path) -> None:
    torch.manual_seed(0)
    model = build(architecture)
    fit_normalization(model)
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it takes a tenth of the time of the other.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            (torch.zeros(shape),),
            path,
            input_names=["input"],
            opset_version=17,
            dynamo=False,
        )
