"""Compiles the driver monitor's three models for a Hexagon NPU.

    python examples/compile_monitor.py qcs8255 npu-models/ drive1.mp4 drive2.mp4
    edgert dms cabin.mp4 --models npu-models/ --device qnn

The mesh and the eye model see crops, so the monitor runs on the CPU first to find those.
"""

import argparse
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import edgert
from edgert.toolkit import CompileReport

Crops = list[tuple[edgert.Frame, list[edgert.Region]]]

# Where there is no face, its outputs run to many thousands, which would take all the steps.
DETECTOR_RANGES = {"scores": (-8, 8), "boxes": (-64, 192)}


def square(
    points: NDArray[np.float32], scale: float, level: NDArray[np.float32], *, mirror: bool = False
) -> edgert.Region:
    """Around `points`, and turned so that the two points of `level` are."""
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), side = (low + high) / 2, scale * max(high - low)
    run, rise = level[1] - level[0]
    angle = math.degrees(math.atan2(rise, run))
    return edgert.Region(cx=x, cy=y, width=side, height=side, angle=angle, mirror=mirror)


def compile_monitor(
    models: Path, target: str, folder: Path, clips: Sequence[Path], every: int = 10
) -> Iterator[CompileReport]:
    monitor = edgert.dms.Monitor(models)
    faces: Crops = []
    eyes: Crops = []
    for clip in clips:
        for frame in islice(edgert.open_source(clip), 0, 100 * every, every):
            monitor.reset()
            if (state := monitor(frame)).face:
                points = state.landmarks[:, :2]
                right, left = points[[33, 133]], points[[362, 263]]
                faces.append((frame, [square(points, 1.5, points[[33, 263]])]))
                eyes.append(
                    (frame, [square(right, 2.3, right), square(left, 2.3, left, mirror=True)])
                )
    if not faces:
        raise edgert.InvalidInput("no face was found in the clips")
    whole = (frame for frame, _ in faces)
    for name, calibration in (("face_detector", whole), ("face_mesh", faces), ("eye", eyes)):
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
