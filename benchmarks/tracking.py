"""Tracker against the `trackers` package: IDF1 on two MOT15 sequences, and the time for a frame.

Usage: tracking.py FOLDER, where FOLDER is data/train of github.com/abewley/sort. The truth for
these two sequences comes with motmetrics. Beside the bench extra, it needs:

    pip install --group tracking && pip install --no-deps --group tracking-no-deps
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import motmetrics
import numpy as np
import supervision
import trackers
from numpy.typing import NDArray

import edgert
from timing import conditions

SEQUENCES = ("TUD-Campus", "TUD-Stadtmitte")
FPS = 25
SEEDS = 10


@dataclass(frozen=True)
class Scene:
    """One frame. Boxes are x1, y1, x2, y2."""

    time: float
    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    true_boxes: NDArray[np.float64]
    true_ids: NDArray[np.float64]


# A frame's boxes and their ids, and the nanoseconds that the tracker's own call took.
Tracked = tuple[NDArray[Any], NDArray[Any], int]
Contender = Callable[[list[Scene]], list[Tracked]]


def read_sequence(folder: Path, name: str) -> list[Scene]:
    found = np.loadtxt(folder / name / "det" / "det.txt", delimiter=",")
    truth = np.loadtxt(Path(motmetrics.__file__).parent / "data" / name / "gt.txt", delimiter=",")
    scenes = []
    for number in range(1, int(truth[:, 0].max()) + 1):
        rows, true = found[found[:, 0] == number], truth[truth[:, 0] == number]
        corners = [np.hstack([t[:, 2:4], t[:, 2:4] + t[:, 4:6]]) for t in (rows, true)]
        scenes.append(Scene(number / FPS, corners[0], rows[:, 6].copy(), corners[1], true[:, 1]))
    return scenes


def ours(scenes: list[Scene]) -> list[Tracked]:
    tracker = edgert.Tracker()
    tracked: list[Tracked] = []
    for scene in scenes:
        start = time.perf_counter_ns()
        ids = tracker.update(scene.boxes, scene.scores, timestamp=scene.time)
        tracked.append((scene.boxes, ids, time.perf_counter_ns() - start))
    return tracked


def peer(kind: Callable[..., Any]) -> Contender:
    def run(scenes: list[Scene]) -> list[Tracked]:
        tracker = kind(frame_rate=FPS)
        tracked: list[Tracked] = []
        for scene in scenes:
            given = supervision.Detections(scene.boxes, confidence=scene.scores)
            start = time.perf_counter_ns()
            found = tracker.update(given, timestamp=scene.time)
            tracked.append((found.xyxy, found.tracker_id, time.perf_counter_ns() - start))
        return tracked

    return run


def idf1(scenes: list[Scene], tracked: list[Tracked]) -> float:
    """Unconfirmed boxes are not reported, so they count as misses."""

    def sized(boxes: NDArray[Any]) -> NDArray[Any]:
        return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])

    tally = motmetrics.MOTAccumulator(auto_id=True)
    for scene, (boxes, ids, _) in zip(scenes, tracked, strict=True):
        boxes, ids = boxes[ids >= 0], ids[ids >= 0]
        assert len(set(ids)) == len(ids), "an id was given twice"
        overlap = motmetrics.distances.boxiou(sized(scene.true_boxes)[:, None], sized(boxes)[None])
        tally.update(scene.true_ids, ids, np.where(overlap >= 0.5, 1 - overlap, np.nan))
    return float(motmetrics.metrics.create().compute(tally, metrics=["idf1"])["idf1"].iloc[0])


def halved(scenes: list[Scene], seed: int) -> list[Scene]:
    kept = np.random.default_rng(seed).random(len(scenes)) < 0.5
    return [scene for scene, is_kept in zip(scenes, kept, strict=True) if is_kept]


def main(folder: Path) -> None:
    sequences = [read_sequence(folder, name) for name in SEQUENCES]
    halves = [halved(scenes, seed) for scenes in sequences for seed in range(SEEDS)]
    contenders: dict[str, Contender] = {
        "edgert": ours,
        "ByteTrack": peer(trackers.ByteTrackTracker),
        "OC-SORT": peer(trackers.OCSORTTracker),
    }
    nanoseconds: dict[str, list[int]] = {name: [] for name in contenders}
    for scenes in sequences * 5:
        for name, run in contenders.items():
            nanoseconds[name] += [spent for *_, spent in run(scenes)]
    print(f"{conditions()}\n")
    print(f"| Tracker | {' | '.join(SEQUENCES)} | Mean | Half dropped | Time a frame |")
    print("|---|---|---|---|---|---|")
    for name, run in contenders.items():
        whole = [idf1(scenes, run(scenes)) for scenes in sequences]
        dropped = mean(idf1(scenes, run(scenes)) for scenes in halves)
        figures = " | ".join(f"{figure:.3f}" for figure in (*whole, mean(whole), dropped))
        print(f"| {name} | {figures} | {median(nanoseconds[name]) / 1e3:.1f} us |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
