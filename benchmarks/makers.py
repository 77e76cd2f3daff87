"""Detectors, most with random weights, built and exported by their makers' own code.

Ultralytics is under the AGPL, and serves only as a reference. It patches torch and NumPy as it
loads, so tests run this in a process of its own.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cpu_torchvision import import_torchvision

# fmt: off
SIZES = [
    (1280, 720), (333, 500), (640, 480), (720, 1280), (97, 61), (416, 416), (1001, 333), (500, 375),
    (300, 901), (800, 600), (1920, 1080), (160, 160), (641, 479), (240, 320), (1024, 768),
    (555, 556), (352, 288), (480, 854), (123, 457), (960, 400),
]
# fmt: on

# Three grids straight from a few convolutions, for where a whole network would take too long.
SMALL_BODY = """
nc: 3
kpt_shape: [4, 3]
backbone:
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [16, 3, 2]]
head:
  - [[2, 3, 4], 1, {head}]
"""
SMALL = {
    "small": SMALL_BODY.format(head="Detect, [nc]"),
    "small-pose": SMALL_BODY.format(head="Pose, [nc, kpt_shape]"),
    "small-seg": SMALL_BODY.format(head="Segment, [nc, 32, 16]"),
    "small-obb": SMALL_BODY.format(head="OBB, [nc, 1]"),
    "small-end2end": SMALL_BODY.format(head="Detect, [nc]") + "end2end: True\nreg_max: 1\n",
}


def picture(number: int, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
    """BGR: ellipses on blurred noise, in one of SIZES."""
    rng = np.random.default_rng(number)
    width, height = size or SIZES[number % len(SIZES)]
    image = cv2.resize(rng.integers(0, 256, (9, 9, 3), np.uint8), (width, height))
    for _ in range(12):
        x, y, a, b = (rng.random(4) * [width, height, width / 5, height / 5]).astype(int).tolist()
        colour = rng.integers(0, 256, 3).tolist()
        cv2.ellipse(image, (x, y), (a, b), rng.uniform(0, 180), 0, 360, colour, -1)
    return np.asarray(image, np.uint8)


def resized(photos: Sequence[Path]) -> list[NDArray[np.uint8]]:
    """BGR: each stretched to one of SIZES."""
    return [
        np.asarray(cv2.resize(np.asarray(cv2.imread(str(path))), SIZES[i % len(SIZES)]), np.uint8)
        for i, path in enumerate(photos)
    ]


def import_ultralytics(folder: Path) -> Any:
    """Offline, with its settings in `folder`, and without its installing of packages."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    os.environ["YOLO_CONFIG_DIR"] = str(folder)
    folder.mkdir(parents=True, exist_ok=True)
    import_torchvision()
    import ultralytics
    from ultralytics.utils.nms import TorchNMS

    # Beside a torch without CUDA, torchvision has no NMS. Ultralytics brings its own for that.
    sys.modules["torchvision"].ops.nms = TorchNMS.nms
    return ultralytics


def enliven(network: Any, side: int) -> None:
    """Fresh weights give the same answer for every picture, until the norms have seen some."""
    import torch

    pictures = np.stack([picture(100 + i, (side, side)) for i in range(4)])
    pictures[0, : side // 4] = pictures[1, :, : side // 4] = 114  # A letterbox's padding.
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    network.eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train()
    with torch.no_grad():
        network(torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255)
    network.eval()


def export_ultralytics(name: str, side: int, folder: Path) -> Path:
    """`name` is one of SMALL or of Ultralytics' own models, and may end in +end2end."""
    path = folder / f"{name}-{side}.onnx"
    if path.exists():
        return path
    ultralytics = import_ultralytics(folder)
    import torch

    base = name.removesuffix("+end2end")
    with tempfile.TemporaryDirectory() as scratch:
        configuration = f"{base}.yaml"
        if base in SMALL:
            configuration = str(Path(scratch, configuration))
            Path(configuration).write_text(SMALL[base])
        torch.manual_seed(0)
        model = (ultralytics.RTDETR if "rtdetr" in base else ultralytics.YOLO)(configuration)
        with torch.no_grad():
            for key, values in model.model.model[-1].named_parameters():
                if "cv3." in key and key.count(".") == 3:  # Scores that do not tie at 1.
                    values.fill_(-2) if key.endswith("bias") else values.mul_(0.5)
                elif "cv2." in key and key.endswith("2.bias") and len(values) > 4:
                    values.copy_(-0.7 * torch.arange(len(values)).remainder(16))  # Smaller boxes.
                elif "bbox_head" in key and key.endswith("2.weight"):
                    values.normal_(0, 0.02)
        enliven(model.model, side)
        model.model.pt_path = str(Path(scratch, "model.pt"))  # Where it exports to.
        options = {"nms": False} if name.endswith("end2end") else {}
        shutil.move(model.export(format="onnx", imgsz=side, simplify=False, **options), path)
    return path


def export_detr(side: int, folder: Path) -> Path:
    """Facebook's trained DETR, from Hugging Face. Its labels go beside it, in a JSON list."""
    path = folder / f"detr-resnet-50-{side}.onnx"
    if path.exists():
        return path
    import_torchvision()
    import torch
    from transformers import AutoModelForObjectDetection

    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()

    class Outputs(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            outputs = self.model(pixels)
            return outputs.logits, outputs.pred_boxes

    with tempfile.TemporaryDirectory() as scratch:
        torch.onnx.export(
            Outputs().eval(),
            (torch.zeros(1, 3, side, side),),
            f"{scratch}/model.onnx",
            input_names=["pixel_values"],
            output_names=["logits", "pred_boxes"],
            dynamo=False,
        )
        path.with_suffix(".json").write_text(json.dumps(list(model.config.id2label.values())))
        shutil.move(f"{scratch}/model.onnx", path)
    return path
