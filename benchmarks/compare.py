"""What `edgert compare`, with no limit given, makes of a classifier with known faults.

    python benchmarks/compare.py MODEL PHOTOS

PHOTOS has the folders calib and eval.
"""

import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

import edgert
from edgert._core import Manifest
from edgert.toolkit.graph import onnx_files

Fault = Callable[[onnx.ModelProto], None]


def in_recipe(old: str, new: str) -> Fault:
    def change(model: onnx.ModelProto) -> None:
        recipes = onnx_files.manifest_of(model).recipes
        changed = {name: re.sub(old, new, str(recipe)) for name, recipe in recipes.items()}
        onnx_files.update_manifest(model, Manifest(recipes=changed))

    return change


def zero_weights(model: onnx.ModelProto) -> None:
    """A quarter of the middle convolution's filters."""
    filters = [tensor for tensor in model.graph.initializer if len(tensor.dims) == 4]
    tensor = filters[len(filters) // 2]
    lost = len(tensor.raw_data) // 4
    tensor.raw_data = bytes(lost) + tensor.raw_data[lost:]


FAULTS = {
    "BGR for RGB": in_recipe("color=rgb", "color=bgr"),
    "mean and std of 0.5": in_recipe(r"mean=\S+ std=\S+", "mean=0.5 std=0.5"),
    "OpenCV's linear resize": in_recipe(r"resize=\S+", "resize=linear"),
    "damaged weights": zero_weights,
}


def main(source: Path, photos: Path) -> None:
    def show(label: str, candidate: Path) -> None:
        report = edgert.compare(source, candidate, photos / "eval", max_batches=100)
        (output,) = report.outputs
        print(
            f"{label:<24}{output.agreement:>7.0%}{output.sqnr_db:>7.1f} dB, limit "
            f"{report.default_min_sqnr[output.name]}: {'passed' if report.passed else 'failed'}"
        )

    with tempfile.TemporaryDirectory() as folder:
        candidate = Path(folder, "candidate.onnx")
        edgert.quantize(source, candidate, calibration=photos / "calib", max_batches=50)
        show("8-bit", candidate)
        for label, fault in FAULTS.items():
            model = onnx_files.load(source)
            fault(model)
            onnx_files.write(model, candidate)
            show(label, candidate)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
