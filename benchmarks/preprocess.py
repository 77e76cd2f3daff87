"""Preprocessing against its peers: from Python, one thread each, interleaved, outputs checked.

python benchmarks/preprocess.py            the headline cases, against every peer
python benchmarks/preprocess.py --sweep    many formats and sizes, against the tuned peers
"""

import os

# Before the libraries load, because they size their thread pools as they do.
os.environ.update(OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from typing import TYPE_CHECKING

import cv2
import numpy as np

import peers
from peers import IMAGENET, Array, Case, Job
from timing import Contender, conditions, median_microseconds

if TYPE_CHECKING:
    from edgert.options import PixelFormat

Peers = dict[str, Callable[[Case], Job | None]]

FRAMES = 8
FULL_HD, HD = (1920, 1080), (1280, 720)
TO_224 = f"width=224 height=224 {IMAGENET}"
LETTERBOX = "width=640 height=640 fit=letterbox scale=1/255"
HEADLINE = {
    "BGR 1920x1080 to 224x224": Case("bgr", FULL_HD, TO_224),
    "BGR 1920x1080 to 224x224, one scale": Case("bgr", FULL_HD, "width=224 height=224 scale=1/255"),
    "BGR 1920x1080 to 640x640 letterbox": Case("bgr", FULL_HD, LETTERBOX),
    "the same, peers keep their padding": Case("bgr", FULL_HD, LETTERBOX, padding_kept=True),
    "its 640x360 content alone": Case("bgr", FULL_HD, "width=640 height=360 scale=1/255"),
    "BGR 640x480 to 256x256": Case("bgr", (640, 480), f"width=256 height=256 {IMAGENET}"),
    "NV12 1280x720 to 224x224": Case("nv12", HD, TO_224),
    "I420 1280x720 to 224x224": Case("i420", HD, TO_224),
    "YUYV 1280x720 to 224x224": Case("yuyv", HD, TO_224),
    "grey 1280x800 to 224x224": Case(
        "gray", (1280, 800), "width=224 height=224 color=gray scale=1/255"
    ),
    "turned region of BGR 1280x720 to 192x192": Case(
        "bgr", HD, "width=192 height=192 scale=1/255", angle=12
    ),
    "RGB 1920x1080 to 724x362, pillow-bilinear": Case(
        "rgb", FULL_HD, "width=724 height=362 color=bgr resize=pillow-bilinear scale=1/256 mean=0.5"
    ),
    "RGB 1920x1080 to 224x224, pillow-bilinear": Case(
        "rgb", FULL_HD, f"{TO_224} resize=pillow-bilinear"
    ),
}
TUNED_PEERS: Peers = {"tuned OpenCV": peers.tuned_opencv, "cykooz": peers.cykooz}
ALL_PEERS: Peers = {
    **TUNED_PEERS,
    "blobFromImage": peers.blob_from_image,
    "kornia-rs": peers.kornia,
    "ncnn": peers.with_ncnn,
    "plain": peers.plain_opencv,
}


def sweep() -> Iterator[tuple[str, Case]]:
    formats: list[PixelFormat] = ["bgr", "bgra", "gray", "gray16", "nv12", "i420", "yuyv"]
    sizes = [
        (FULL_HD, 224, 224),
        (HD, 640, 360),
        ((640, 480), 416, 416),
        ((640, 480), 640, 480),
        ((320, 240), 640, 640),
    ]
    filters = ["nearest", "linear", "area", "pillow-bilinear", "pillow-bicubic"]
    for format, output in product(formats, ["float", "bytes"]):
        if (format, output) == ("gray16", "bytes"):
            continue
        base = "color=gray " if format.startswith("gray") else ""
        base += "scale=1/255" if output == "float" else "layout=nhwc dtype=uint8"
        for (size, width, height), filter in product(sizes, filters):
            case = Case(format, size, f"width={width} height={height} resize={filter} {base}")
            yield f"{format} {size[0]}x{size[1]} to {width}x{height} {filter} {output}", case
        square = f"width=224 height=224 {base}"
        yield f"{format} turned region {output}", Case(format, HD, square, angle=25)
        yield f"{format} upright region {output}", Case(format, HD, square, angle=0)
        yield f"{format} rotated 90 {output}", Case(format, HD, square, rotation=90)


def levels_apart(case: Case, ours: Array, theirs: Array) -> float:
    """The largest difference, in levels of 0-255."""
    if case.pre.layout == "nhwc":
        return float(np.abs(ours.reshape(theirs.shape).astype(int) - theirs).max())
    rows = theirs.shape[-2]  # Some peers make a letterbox's content only.
    top = (case.out_size[1] - rows) // 2
    per_level = np.reshape([case.pre.scale / std for std in case.pre.std], (-1, 1, 1))
    return float(np.abs((ours[0, :, top : top + rows] - theirs) / per_level).max())


def compare(name: str, case: Case, candidates: Peers, rounds: int) -> float | None:
    """Prints one line, and returns the fastest peer's time over ours."""
    jobs = {peer: job for peer, make in candidates.items() if (job := make(case))}
    if not jobs:
        return None
    rng = np.random.default_rng(0)
    arrays = [case.make_array(rng) for _ in range(FRAMES)]
    ours = peers.ours(case)
    for (peer, job), array in product(jobs.items(), arrays):
        apart = levels_apart(case, ours(array), job(array))
        if apart > (2 if case.format in peers.YUV_TO_RGB else 1) + 1e-3:
            raise SystemExit(f"{name}: {peer} and edgert are {apart:.2f} levels apart")

    def on_frames(job: Job) -> Contender:
        return lambda frame: job(arrays[frame])

    contenders = {peer: on_frames(job) for peer, job in {"edgert": ours, **jobs}.items()}
    times = median_microseconds(contenders, FRAMES, rounds)
    own = times.pop("edgert")
    ranked = sorted(times, key=times.__getitem__)
    others = ", ".join(f"{peer} {times[peer]:.0f}" for peer in ranked)
    print(f"{name:<52}{own:7.0f} {times[ranked[0]] / own:6.2f}x  {others}", flush=True)
    return times[ranked[0]] / own


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--sweep", action="store_true")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--peer", choices=ALL_PEERS, help="run against this peer alone")
    parser.add_argument("--rounds", type=int, help="default: 60, or 10 for the sweep")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    cases, candidates = (sweep(), TUNED_PEERS) if arguments.sweep else (HEADLINE.items(), ALL_PEERS)
    if arguments.peer:
        candidates = {arguments.peer: ALL_PEERS[arguments.peer]}
    rounds = arguments.rounds or (10 if arguments.sweep else 60)
    print(f"{conditions()}, {FRAMES} distinct frames, {rounds} rounds, median microseconds")
    print(f"{'case':<52}{'edgert':>7} {'ratio':>7}  peers, fastest first")
    found = (
        compare(name, case, candidates, rounds) for name, case in cases if arguments.only in name
    )
    ratios = [ratio for ratio in found if ratio is not None]
    if arguments.sweep and ratios:
        slower = sum(ratio < 1 for ratio in ratios)
        print(
            f"{len(ratios)} cases: median {np.median(ratios):.2f}x, "
            f"lowest {min(ratios):.2f}x, {slower} below 1x"
        )


if __name__ == "__main__":
    main()
