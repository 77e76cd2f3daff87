"""Small models and pictures for the toolkit's tests."""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from PIL import Image
from torch import nn

import edgert
from edgert._core import Manifest
from edgert.toolkit.graph import onnx_files

RECIPE = "width=32 height=32 color=rgb scale=1/255 mean=0.5 std=0.25"


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def write_model(path, text, recipe=None, opset=17, **constants):
    """`text` is a graph in ONNX's own syntax. Each node is named after its output."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> model {text}')
    for node in model.graph.node:
        node.name = node.output[0]
    for name, values in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    if recipe:
        onnx_files.set_manifest(model, Manifest(recipes={model.graph.input[0].name: recipe}))
    onnx_files.save(model, path)
    return path


def convnet(path, recipe=None, batch="1", side=32, **replaced):
    """Three convolutions, one of them on a residual branch, and a linear head."""
    weights = {
        "w1": normal(16, 3, 3, 3, seed=1) / 5,
        "b1": normal(16, seed=2) / 5,
        "w2": normal(16, 16, 3, 3, seed=3) / 10,
        "w3": normal(24, 16, 1, 1, seed=4) / 4,
        "w4": normal(10, 24, seed=5),
    }
    text = f"""(float[{batch},3,{side},{side}] input) => (float[{batch},10] output) {{
        conv1 = Conv<pads=[1,1,1,1]>(input, w1, b1)
        relu1 = Relu(conv1)
        pool = MaxPool<kernel_shape=[2,2], strides=[2,2]>(relu1)
        conv2 = Conv<pads=[1,1,1,1]>(pool, w2)
        sum = Add(conv2, pool)
        relu2 = Relu(sum)
        conv3 = Conv(relu2, w3)
        mean = GlobalAveragePool(conv3)
        flat = Flatten(mean)
        output = Gemm<transB=1>(flat, w4)
    }}"""
    return write_model(path, text, recipe, **(weights | replaced))


def picture(seed, side=48):
    coarse = np.random.default_rng(seed).integers(0, 256, (3, 3, 3), np.uint8)
    return Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC)


def write_photos(folder, count):
    folder.mkdir(exist_ok=True)
    for index in range(count):
        picture(index).save(folder / f"{index}.png")
    return folder


def with_statistics(module, side):
    """With fresh BatchNorm statistics a random network's output hardly depends on its input."""
    for part in module.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.momentum = None
    recipe = edgert.Preprocess(side, side, scale=1 / 255, mean=0.5, std=0.25)
    with torch.no_grad():
        module.train()(torch.from_numpy(recipe([picture(100 + seed) for seed in range(8)])))
    return module.eval()


def conv_bn_relu():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)),
    )


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def set_metadata(path, entries):
    model = onnx.load(path)
    helper.set_model_props(model, onnx_files.metadata(model) | entries)
    onnx.save(model, path)


def carrying(path, **items):
    """Unlike `attach`, it does not try the head on noise."""
    model = onnx.load(path)
    onnx_files.update_manifest(model, Manifest(**items))
    onnx.save(model, path)
    return path


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
