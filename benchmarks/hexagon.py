"""Compiles real models for Hexagon, and measures their accuracy on Qualcomm's emulator.

    python benchmarks/hexagon.py resnet18 PHOTOS
    python benchmarks/hexagon.py faces CLIP CALIBRATION_CLIP...

PHOTOS holds the folders calib and eval. ResNet-18 is downloaded, and needs timm. The face models
come from `edgert models fetch`. Nothing here is a speed: the emulator's time is no chip's.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import edgert
from edgert.toolkit.measuring.chips import CHIPS

_FRAMES = 4


def resnet18(photos: Path, folder: Path) -> None:
    from cpu_torchvision import import_torchvision
    from edgert.toolkit.exporting.zoo import load_model

    import_torchvision()
    loaded, source = load_model("timm/resnet18.a1_in1k"), folder / "float.onnx"
    edgert.export(loaded.module, None, source, preprocess=loaded.published.recipe)
    for chip, count in zip(CHIPS, (100, 4, 4), strict=True):
        report = edgert.compile(
            source,
            folder / f"{chip.name}.onnx",
            target=chip.name,
            calibration=photos / "calib",
            validation=islice(edgert.open_source(photos / "eval"), count),
        )
        print(report, end="\n\n", flush=True)


def landmarks(clip: Path, models: Path, device: str) -> NDArray[np.float64]:
    command = [sys.executable, "-m", "edgert", "dms", str(clip), "--full", "--landmarks"]
    command += ["--models", str(models), "--device", device, "--jsonl", "-"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return np.array([json.loads(line)["landmarks"] for line in lines])[..., :2]


def faces(clip: Path, calibration: list[Path], models: Path, folder: Path) -> None:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "compile_monitor.py"))
    for report in example["compile_monitor"](models, "qcs8255", folder, calibration):
        print(report, end="\n\n", flush=True)
    start = folder / "start.mkv"
    cut = ["ffmpeg", "-v", "error", "-i", str(clip), "-frames:v", str(_FRAMES), "-c:v", "ffv1"]
    subprocess.run([*cut, str(start)], check=True)
    shifts = landmarks(start, folder, "qnn") - landmarks(start, models, "cpu")
    for index, pixels in enumerate(np.linalg.norm(shifts, axis=2)):
        print(f"frame {index}: {pixels.mean():.2f} px from the CPU, {pixels.max():.2f} at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=("resnet18", "faces"))
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--models", type=Path, default=edgert.dms.default_models_dir())
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.case == "resnet18":
            resnet18(given.paths[0], Path(folder))
        else:
            faces(given.paths[0], given.paths[1:], given.models, Path(folder))


if __name__ == "__main__":
    main()
