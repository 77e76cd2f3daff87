"""Takes a PyTorch module to INT8 and streams it. The recipe is written once, and travels along.

python examples/torch_to_int8.py CALIBRATION_PHOTOS VIDEO OUT.onnx
"""

import sys

import torch
from torch import nn

import edgert


def main(photos: str, video: str, path: str) -> None:
    torch.manual_seed(0)
    module = nn.Sequential(  # Your trained network goes here.
        nn.Conv2d(3, 16, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 10),
    )
    recipe = edgert.Preprocess(96, 96, color="rgb", scale=1 / 255, mean=0.5, std=0.5)
    print(edgert.quantize(module, path, calibration=photos, preprocess=recipe))

    for result in edgert.stream(edgert.Model(path), video):
        [(index, score)] = edgert.topk(result.outputs["output"], k=1)
        print(f"frame {result.index}: class {index} ({score:.2f})")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
