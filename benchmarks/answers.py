"""How well `compare`, `quantize` and `eval` judge published detectors by their answers.

    python benchmarks/answers.py DATA [blinded] [faces] [yolox]

DATA holds models/, cabin/, labels/cabin_faces.json, photos/calib and photos/eval.
"""

import argparse
import contextlib
import io
import json
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

import edgert
from edgert.toolkit.measuring.timing import time_pair
from timing import conditions

_MODELS = {
    "ultraface-RFB-320": ("color=rgb mean=127 std=128", "boxes format=ssd"),
    "yunet_n_dynamic": ("width=416 height=416 color=bgr", "boxes format=yunet"),
    "yolox_nano": ("color=bgr fit=letterbox align=top-left pad=114", "boxes format=yolox"),
}
_BLINDING_STEP = 15  # Every 15th picture.


def attached(name: str, data: Path, folder: Path) -> Path:
    recipe, head = _MODELS[name]
    path = folder / f"{name}.onnx"
    edgert.attach(data / "models" / path.name, path, preprocess=recipe, head=head)
    return path


def answers(model: Path, pictures: list[Path], head: str | None = None) -> list[edgert.Detections]:
    pipeline = edgert.Pipeline(model, head=head)
    return [pipeline(edgert.read_image(each)) for each in pictures]


def unmatched(
    ours: list[edgert.Detections], theirs: list[edgert.Detections], above: float
) -> tuple[int, int]:
    """How many of ours have no box of their class at an IoU of 0.5, of how many.

    It shares no code with edgert's own matching.
    """
    missing = count = 0
    for found, others in zip(ours, theirs, strict=True):
        for one in found[found.scores > above]:
            box, boxes = np.array(one.box), others.boxes[others.classes == one.index]
            sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
            both = sides.clip(0).prod(axis=1)
            either = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) - both
            missing += not (both > either / 2).any()
            count += 1
    return missing, count


def blind_in_turn(data: Path, folder: Path) -> NDArray[np.bool_]:
    """Zeroes the weights of each of UltraFace's convolutions.

    A row says whether half of the faces are lost, whether none is, and whether `compare` passes the
    model with its head and without.
    """
    source, path = attached("ultraface-RFB-320", data, folder), folder / "blinded.onnx"
    pictures = sorted((data / "cabin").iterdir())[::_BLINDING_STEP]
    faces, rows = answers(source, pictures), []
    for name in [node.input[1] for node in onnx.load(source).graph.node if node.op_type == "Conv"]:
        model = onnx.load(source)
        weights = next(each for each in model.graph.initializer if each.name == name)
        weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights) * 0, name))
        onnx.save(model, path)
        lost, count = unmatched(faces, answers(path, pictures), 0)
        passed = (edgert.compare(source, path, pictures, head=h).passed for h in (None, "raw"))
        rows.append((2 * lost >= count, lost == 0, *passed))
    return np.array(rows)


def blinded(data: Path, folder: Path) -> None:
    blind, whole, with_head, without = blind_in_turn(data, folder).T
    for label, chosen in (("lose half of their faces", blind), ("lose none", whole)):
        print(
            f"{chosen.sum()} of {len(chosen)} models {label}; compare passes "
            f"{with_head[chosen].sum()} with the head, and {without[chosen].sum()} without"
        )


def by_pycocotools(model: Path, pictures: Path, truth: Path) -> tuple[float, float]:
    content = json.loads(truth.read_text())
    paths = [pictures / image["file_name"] for image in content["images"]]
    results = [
        {
            "image_id": image["id"],
            "category_id": 1,
            "score": one.score,
            "bbox": _corner_and_size(one),
        }
        for image, found in zip(
            content["images"], answers(model, paths, "min_score=0.001"), strict=True
        )
        for one in found
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        coco = import_module("pycocotools.coco").COCO(truth)
        run = import_module("pycocotools.cocoeval").COCOeval(coco, coco.loadRes(results), "bbox")
        run.evaluate(), run.accumulate(), run.summarize()
    return run.stats[0], run.stats[1]


def _corner_and_size(found: Any) -> list[float]:
    x1, y1, x2, y2 = found.box
    return [x1, y1, x2 - x1, y2 - y1]


def faces(data: Path, folder: Path) -> None:
    cabin, truth = data / "cabin", data / "labels" / "cabin_faces.json"
    for name in ("ultraface-RFB-320", "yunet_n_dynamic"):
        source, result = attached(name, data, folder), folder / f"{name}.int8.onnx"
        report = edgert.quantize(source, result, calibration=cabin)
        passed = [edgert.compare(source, result, cabin, head=h).passed for h in (None, "raw")]
        print(f"\n{name}: {report.int8_share:.0%} INT8; passes with and without a head: {passed}")
        scores = edgert.evaluate([source, result], cabin, truth)
        direct = by_pycocotools(result, cabin, truth)
        gap = np.abs(np.subtract(direct, list(scores.models[1].metrics.values()))).max()
        print(f"{scores}\npycocotools, called directly, differs by {gap:.6f}", flush=True)


def yolox(data: Path, folder: Path) -> None:
    source, result = attached("yolox_nano", data, folder), folder / "yolox.int8.onnx"
    print(f"\n{edgert.quantize(source, result, calibration=data / 'photos' / 'calib')}")
    pictures = sorted((data / "photos" / "eval").iterdir())
    before, after = answers(source, pictures), answers(result, pictures)
    (lost, count), (added, _) = unmatched(before, after, 0.5), unmatched(after, before, 0.5)
    print(f"on eval, of {count} above 0.5: {1 - lost / count:.1%} kept, {added / count:.1%} added")
    model = edgert.Model(source, engine="onnxruntime")
    inputs = {model.input.name: model.preprocess(edgert.read_image(pictures[0]))}
    time = time_pair((model.session, inputs), (edgert.Session(result), inputs))
    print(f"against the float model on ONNX Runtime: {time.row()[1]}")


CASES: dict[str, Callable[[Path, Path], None]] = {
    case.__name__: case for case in (blinded, faces, yolox)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print(conditions())
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[name](arguments.data, Path(folder))


if __name__ == "__main__":
    main()
