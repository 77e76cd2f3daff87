"""Compiles the driver monitor's three models for a Hexagon NPU.

    python examples/compile_monitor.py qcs8255 npu-models/ drive1.mp4 drive2.mp4
    edgert dms cabin.mp4 --models npu-models/ --device qnn

The mesh's trunk sees crops, and its parts see the trunk's features, so both run on the CPU first.
"""

import argparse
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import edgert
from edgert.toolkit import CompileReport

# Where there is no face, its outputs run to many thousands, which would take all the steps.
DETECTOR_RANGES = {"scores": (-8, 8), "boxes": (-64, 192)}


def face_region(landmarks: NDArray[np.float32]) -> edgert.Region:
    """The monitor's own: a square around the face, turned so that the eyes are level."""
    points = landmarks[:, :2]
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), side = (low + high) / 2, 1.5 * max(high - low)
    run, rise = points[263] - points[33]
    angle = math.degrees(math.atan2(rise, run))
    return edgert.Region(cx=x, cy=y, width=side, height=side, angle=angle)


def compile_monitor(
    models: Path, target: str, folder: Path, clips: Sequence[Path], every: int = 10
) -> Iterator[CompileReport]:
    monitor = edgert.dms.Monitor(models)
    trunk = edgert.Model(models / "face_trunk.onnx")
    faces, parts = [], []
    for clip in clips:
        for frame in islice(edgert.open_source(clip), 0, 100 * every, every):
            monitor.reset()
            if (state := monitor(frame)).face:
                region = face_region(state.landmarks)
                faces.append((frame, [region]))
                parts.append(edgert.dms.face_parts_inputs(trunk(frame, region=region)))
    if not faces:
        raise edgert.InvalidInput("no face was found in the clips")
    whole = (frame for frame, _ in faces)
    features = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
    calibrations: dict[str, Any] = {
        "face_detector": whole,
        "face_trunk": faces,
        "face_parts": features,
    }
    for name, calibration in calibrations.items():
        yield edgert.compile(
            models / f"{name}.onnx",
            folder / f"{name}.onnx",
            target=target,
            calibration=calibration,
            activation_bits=16,  # With 8, landmarks move by several pixels.
            clamp=DETECTOR_RANGES if name == "face_detector" else None,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="A Hexagon chip, such as qcs8255.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("clips", type=Path, nargs="+", help="Videos of drivers, from your camera.")
    parser.add_argument("--models", type=Path, default=edgert.dms.default_models_dir())
    given = parser.parse_args()
    try:
        for report in compile_monitor(given.models, given.target, given.folder, given.clips):
            print(report, end="\n\n")
    except edgert.Error as error:
        parser.exit(1, f"Error: {error}\n")


if __name__ == "__main__":
    main()
