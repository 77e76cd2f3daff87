"""edgert's answers beside those of each maker's own decoder, on pictures of mixed sizes.

    python benchmarks/decoders.py yolo11n-pose rtdetr-l detr --folder build/makers

Random weights magnify a difference of one level, so both sides decode edgert's tensor, and that is
compared with the maker's own tensor in turn. Prints one line of JSON for each model.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import edgert
import makers
from cpu_torchvision import import_torchvision

Array = NDArray[Any]


@dataclass
class Gaps:
    """The worst differences over all pictures."""

    detections: int = 0
    unmatched: int = 0
    levels: float = 0
    pixels: float = 0
    score: float = 0
    degrees: float = 0
    mask_iou: float = 1

    def widen(self, name: str, ours: Array, theirs: Array) -> None:
        setattr(self, name, max(getattr(self, name), float(np.abs(ours - theirs).max(initial=0))))

    def agree(self) -> bool:
        same = self.detections > 0 and self.unmatched == 0 and self.mask_iou >= 0.99
        near = self.pixels <= 0.5 and self.score <= 0.001 and self.degrees <= 0.01
        return same and near and self.levels <= 1.01


@dataclass
class Expected:
    boxes: Array
    scores: Array
    classes: Array
    more: dict[str, Array] = field(default_factory=dict)  # keypoints, angles or masks.


def compare(found: edgert.Detections, expected: Expected, gaps: Gaps) -> None:
    """Each of the maker's detections takes the nearest of ours that is left."""
    left, boxes, scores, classes = set(range(len(found))), found.boxes, found.scores, found.classes
    more = {name: getattr(found, name) for name in expected.more}
    for i, box in enumerate(expected.boxes):
        distance = np.abs(boxes - box).max(1) + 100 * np.abs(scores - expected.scores[i])
        near = [j for j in left if classes[j] == expected.classes[i] and distance[j] < 5]
        if not near:
            gaps.unmatched += 1
            continue
        j = min(near, key=distance.__getitem__)
        left.remove(j)
        gaps.detections += 1
        gaps.widen("pixels", boxes[j], box)
        gaps.widen("score", scores[j], expected.scores[i])
        if "keypoints" in more:
            ours, theirs = more["keypoints"][j], expected.more["keypoints"][i]
            gaps.widen("pixels", ours[:, :2], theirs[:, :2])
            gaps.widen("score", ours[:, 2 : theirs.shape[1]], theirs[:, 2:])
        if "angles" in more:
            turn = (more["angles"][j] - expected.more["angles"][i] + 90) % 180
            gaps.widen("degrees", turn, np.array(90))
        if "masks" in more:
            ours, theirs = more["masks"][j], expected.more["masks"][i]
            iou = np.count_nonzero(ours & theirs) / np.count_nonzero(ours | theirs)
            gaps.mask_iou = min(gaps.mask_iou, float(iou))
    # Ultralytics drops an object whose mask is empty, which a lazy mask cannot know.
    gaps.unmatched += sum("masks" not in more or bool(more["masks"][j].any()) for j in left)


def expected_of(result: Any, size: tuple[int, int]) -> Expected:
    """Without the boxes that lie wholly in the padding, which edgert never reports."""
    listed = result.boxes if result.obb is None else result.obb
    # With random weights, YOLO26 gives some sizes below zero.
    boxes, more = np.sort(listed.xyxy.numpy().reshape(-1, 2, 2), 1).reshape(-1, 4), {}
    inside = boxes.clip(0, size * 2)
    seen = (inside[:, 2:] > inside[:, :2]).all(1)
    if result.obb is not None:
        centre, sides, angle = np.split(listed.xywhr.numpy(), [2, 4], axis=1)
        boxes = np.hstack([centre - abs(sides) / 2, centre + abs(sides) / 2])
        more["angles"] = np.degrees(angle[:, 0])
    else:
        boxes = inside
    if result.keypoints is not None:
        more["keypoints"] = result.keypoints.data.numpy()
    if result.masks is not None:
        more["masks"] = result.masks.data.numpy() > 0
    more = {name: values[seen] for name, values in more.items()}
    return Expected(boxes[seen], listed.conf.numpy()[seen], listed.cls.numpy()[seen], more)


def against_ultralytics(path: Path, pictures: Sequence[Array], most: int = 40) -> Gaps:
    """The file is given no recipe, format or labels. About `most` candidates pass the threshold."""
    ultralytics = makers.import_ultralytics(path.parent)
    import torch

    if "rtdetr" in path.name:
        from ultralytics.models.rtdetr import RTDETRPredictor

        predictor = RTDETRPredictor(overrides={"save": False, "verbose": False, "mode": "predict"})
        predictor.setup_model(str(path), verbose=False)
    else:
        model = ultralytics.YOLO(path)
        model.predict(pictures[0], retina_masks=True, rect=False, verbose=False)
        predictor = model.predictor
    ours, own_preprocess, gaps = edgert.Model(path), predictor.preprocess, Gaps()
    everything = edgert.Pipeline(ours, head="min_score=0 nms=no max_boxes=100000 clip=no")
    for picture in pictures:
        frame = edgert.Frame(picture, "bgr")
        scores = everything(frame).scores[most - 10 : most + 10]
        widest = np.diff(scores).argmin()  # Clear of any score, as > and >= differ.
        least = float(scores[widest : widest + 2].mean())
        tensor = ours.preprocess(frame)
        predictor.preprocess = lambda _, tensor=tensor: torch.from_numpy(tensor)
        predictor.args.conf = least
        (result,) = predictor(picture)
        gaps.widen("levels", tensor * 255, own_preprocess([picture]).numpy() * 255)
        pipeline = edgert.Pipeline(ours, head=f"min_score={least}")
        gaps.unmatched += pipeline.labels != list(result.names.values())
        compare(pipeline(frame), expected_of(result, (frame.width, frame.height)), gaps)
    return gaps


def against_hugging_face(
    path: Path, pictures: Sequence[Array], processor: str = "Detr", min_score: float = 0.05
) -> Gaps:
    """`processor` is Detr, or RTDetr for sigmoid scores. Neither clips its boxes."""
    import_torchvision()
    import torch
    import transformers

    recipe = (
        "resize=pillow-bilinear scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225"
        if processor == "Detr"
        else "resize=pillow-bilinear scale=1/255"
    )
    words = "format=detr" if processor == "Detr" else "format=detr activation=sigmoid"
    pipeline = edgert.Pipeline(
        path, preprocess=recipe, head=f"{words} min_score={min_score} clip=no"
    )
    preprocess, gaps = pipeline.model.preprocess, Gaps()
    size = {"height": preprocess.height, "width": preprocess.width}
    theirs = getattr(transformers, f"{processor}ImageProcessorPil")(size=size)
    levels = 255 * np.reshape(preprocess.std, (-1, 1, 1))
    for picture in pictures:
        frame = edgert.Frame(picture, "bgr")
        tensor = theirs(picture[..., ::-1].copy(), return_tensors="np")["pixel_values"]
        gaps.widen("levels", preprocess(frame) * levels, tensor * levels)
        outputs = {name: torch.tensor(array) for name, array in pipeline.model(frame).items()}
        (result,) = theirs.post_process_object_detection(
            argparse.Namespace(**outputs), min_score, [picture.shape[:2]]
        )
        expected = Expected(*(result[key].numpy() for key in ("boxes", "scores", "labels")))
        compare(pipeline(frame), expected, gaps)
    return gaps


def against_opencv(path: Path, pictures: Sequence[Array], min_score: float = 0.3) -> Gaps:
    """YuNet, from pixels to faces on both sides. OpenCV pads to 32 pixels, and never clips."""
    session, gaps = edgert.Session(path), Gaps()
    for picture in pictures:
        size = picture.shape[1], picture.shape[0]
        _, faces = cv2.FaceDetectorYN.create(str(path), "", size, min_score).detect(picture)
        rows = np.zeros((0, 15)) if faces is None else faces
        boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        points = {"keypoints": rows[:, 4:14].reshape(-1, 5, 2)}
        width, height = (-(-side // 32) * 32 for side in size)
        pipeline = edgert.Pipeline(
            session,
            preprocess=f"color=bgr width={width} height={height}",
            head=f"min_score={min_score} clip=no",
        )
        padded = edgert.Region.from_box([0, 0, width, height])
        found = pipeline(edgert.Frame(picture, "bgr"), region=padded)
        compare(found, Expected(boxes, rows[:, 14], np.zeros(len(rows)), points), gaps)
    return gaps


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="Ultralytics' names, detr, or YuNet's file")
    parser.add_argument("--folder", type=Path, default=Path("build/makers"), help="for exports")
    parser.add_argument("--side", type=int, default=320)
    parser.add_argument("--count", type=int, default=len(makers.SIZES), help="of pictures")
    parser.add_argument("--photos", type=Path, help="a folder of JPEGs, for the trained models")
    arguments = parser.parse_args()
    pictures = [makers.picture(i) for i in range(arguments.count)]
    if arguments.photos:
        pictures = makers.resized(sorted(arguments.photos.glob("*.jpg"))[: arguments.count])
    arguments.folder.mkdir(parents=True, exist_ok=True)
    agree = True
    for name in arguments.models:
        if name.endswith(".onnx"):
            gaps = against_opencv(Path(name), pictures)
        elif name == "detr":
            path = makers.export_detr(arguments.side, arguments.folder)
            gaps = against_hugging_face(path, pictures)
        else:
            path = makers.export_ultralytics(name, arguments.side, arguments.folder)
            gaps = against_ultralytics(path, pictures)
        print(json.dumps({"model": name, "agree": gaps.agree(), **asdict(gaps)}), flush=True)
        agree &= gaps.agree()
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
