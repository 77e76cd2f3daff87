"""The networks that engines race on. Each is made once, into a folder."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from edgert.toolkit.data.wheels import read_members
from edgert.toolkit.rewriting.tflite_import import convert

Array = NDArray[np.float32]

MEDIAPIPE = "mediapipe==0.10.21"
FACE_MODELS = {
    "face_detection/face_detection_short_range.tflite": (
        "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"
    ),
    "face_landmark/face_landmark.tflite": (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
    ),
    "iris_landmark/iris_landmark.tflite": (
        "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f"
    ),
}


class _SameNames(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return name


@dataclass(frozen=True)
class Network:
    name: str
    # One of FACE_MODELS, the name of an ONNX file that the user has, or an architecture.
    origin: str
    height: int = 224
    width: int = 224
    pixels: tuple[float, float] = (-2, 2)  # The range of its input.

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return 1, 3, self.height, self.width

    def inputs(self, count: int) -> list[Array]:
        rng = np.random.default_rng(0)
        return [rng.uniform(*self.pixels, self.shape).astype(np.float32) for _ in range(count)]

    def file(self, cache: Path, folders: Sequence[Path]) -> Path | None:
        """None for a trained model that is in none of `folders`."""
        path = cache / f"{self.name}.onnx"
        if path.exists():
            return path
        cache.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        if self.origin.endswith(".onnx"):
            found = [each / self.origin for each in folders if (each / self.origin).exists()]
            if not found:
                return None
            shutil.copyfile(found[0], unfinished)
        elif self.origin in FACE_MODELS:
            member = f"mediapipe/modules/{self.origin}"
            wheel = next((w for each in folders for w in each.glob("mediapipe-*.whl")), None)
            data = read_members(MEDIAPIPE, {member: FACE_MODELS[self.origin]}, wheel)[member]
            onnx.save(convert(data, _SameNames()), unfinished, format="protobuf")
        else:
            from engines.untrained import export  # Importing torch takes seconds.

            export(self.origin, self.shape, unfinished)
        return unfinished.rename(path)


SEVEN = [
    Network("face_mesh", "face_landmark/face_landmark.tflite", 192, 192, (0, 1)),
    Network("blazeface", "face_detection/face_detection_short_range.tflite", 128, 128, (-1, 1)),
    Network("mobilenet_v3_small", "torchvision/mobilenet_v3_small"),
    Network("shufflenet_v2", "torchvision/shufflenet_v2_x1_0"),
    Network("mnasnet_0_5", "torchvision/mnasnet0_5"),
    Network("mobilenet_v2", "torchvision/mobilenet_v2"),
    Network("yolox_nano", "yolox_nano.onnx", 416, 416, (0, 255)),
]
RACED = [
    *SEVEN,
    Network("ultraface", "ultraface-RFB-320.onnx", 240, 320, (-1, 1)),
    Network("yunet", "yunet_n_dynamic.onnx", 320, 320, (0, 255)),
]
ASSORTED = [
    Network("eye", "iris_landmark/iris_landmark.tflite", 64, 64, (0, 1)),
    Network("mobilenet_v1", "timm/mobilenetv1_100"),
    Network("mobilenet_v3_large", "torchvision/mobilenet_v3_large"),
    Network("efficientnet_lite0", "timm/tf_efficientnet_lite0"),
    Network("efficientnet_b0", "torchvision/efficientnet_b0"),
    Network("ghostnet", "timm/ghostnet_100"),
    Network("regnet_y_400mf", "torchvision/regnet_y_400mf"),
    Network("squeezenet", "torchvision/squeezenet1_1"),
    Network("resnet18", "torchvision/resnet18"),
    Network("convnext_atto", "timm/convnext_atto"),
    Network("vit_tiny", "timm/vit_tiny_patch16_224"),
    Network("lraspp", "torchvision/lraspp_mobilenet_v3_large", 256, 256),
    Network("decoder", "decoder", 256, 256),
    Network("upscaler", "upscaler", 120, 160),
    Network("yolo11n", "yolo11n.onnx", 640, 640, (0, 1)),
]
