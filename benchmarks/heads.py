"""What a detector costs beside its model: against Ultralytics, and against reading the output.

Each contender gets outputs of YOLO11n's shape, (1, 84, 8400), with 100 candidates on 10 objects.
"""

import argparse
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import edgert
import makers
import timing
from cpu_torchvision import import_torchvision
from edgert._core import _Head

FRAMES = 8


def output_of(seed: int) -> NDArray[np.float32]:
    rng = np.random.default_rng(seed)
    output = rng.random((1, 84, 8400), np.float32)
    output /= 100
    output[0, :4] = rng.uniform(20, 600, (4, 8400))
    for number, cells in enumerate(rng.choice(8400, (10, 10), replace=False)):
        box = rng.uniform([80, 200, 30, 30], [560, 440, 120, 120])
        output[0][:4, cells] = box[:, None] + rng.normal(0, 1, (4, 10))
        output[0][4 + 7 * number, cells] = rng.uniform(0.3, 0.95, 10)
    return output


def compiled_nms(boxes: Any, scores: Any, iou: float) -> Any:
    """OpenCV's, in the place of torchvision's, which does not load beside a torch without CUDA."""
    import torch

    rectangles = boxes.numpy().astype(float)
    rectangles[:, 2:] -= rectangles[:, :2]
    return torch.as_tensor(cv2.dnn.NMSBoxes(rectangles, scores.numpy(), 0, iou)).long()


def cpu_microseconds(
    contenders: dict[str, timing.Contender], frames: int, rounds: int
) -> dict[str, float]:
    by_round = timing.cpu_time_by_round(contenders, frames, rounds)
    return {name: float(np.median(times)) * 1e6 for name, times in by_round.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/makers"), help="for exports")
    parser.add_argument("--rounds", type=int, default=30)
    arguments = parser.parse_args()
    path = makers.export_ultralytics("yolo11n", 640, arguments.folder)
    theirs = makers.import_ultralytics(arguments.folder).YOLO(path)
    import torch

    pictures = [makers.picture(i, (1280, 720)) for i in range(FRAMES)]
    outputs = [output_of(i) for i in range(FRAMES)]
    tensors = [torch.from_numpy(output) for output in outputs]
    theirs.predict(pictures[0], verbose=False)
    predictor = theirs.predictor
    import_torchvision().ops.nms = compiled_nms
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    # The steps of a Pipeline, which has no way to leave its model out.
    pipeline = edgert.Pipeline(path)
    preprocess, session = pipeline.model.preprocess, pipeline.model.session
    head = _Head(
        pipeline.head, image=session.inputs[0], outputs=session.outputs, labels=pipeline.labels
    )
    buffer = np.empty(preprocess.shape, np.float32)
    transform = preprocess.transform(edgert.Frame(pictures[0], "bgr"))

    def with_edgert(i: int) -> Any:
        frame = edgert.Frame(pictures[i], "bgr")
        preprocess(frame, out=buffer)
        found: Any = head({"output0": outputs[i]}, preprocess.transform(frame))
        return found.boxes

    def with_ultralytics(i: int) -> Any:
        with torch.inference_mode():
            tensor = predictor.preprocess([pictures[i]])
            return predictor.postprocess(tensors[i], tensor, [pictures[i]])[0].boxes.xyxy.numpy()

    for i in range(FRAMES):
        assert len(with_edgert(i)) == 10
        np.testing.assert_allclose(with_edgert(i), with_ultralytics(i), atol=0.01)
    print(timing.conditions())
    times = cpu_microseconds(
        {"edgert": with_edgert, "Ultralytics": with_ultralytics}, FRAMES, arguments.rounds
    )
    report("1280x720 to boxes, without the model", times)
    contenders: dict[str, timing.Contender] = {
        "edgert": lambda i: head({"output0": outputs[i]}, transform),
        "NumPy's max": lambda i: outputs[i].max(),
        "OpenCV's norm": lambda i: cv2.norm(outputs[i][0], cv2.NORM_INF),
    }
    report("Decoding and NMS", cpu_microseconds(contenders, FRAMES, arguments.rounds))

    rng = np.random.default_rng(0)
    for count in (10_000, 100_000):  # At one density, so that the share that stays is the same.
        corners = rng.uniform(0, 20 * count**0.5, (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(10, 100, (count, 2))])
        scores = rng.random(count, np.float32)
        print(f"nms of {count} boxes: {time_nms(boxes, scores):.0f} us")


def time_nms(boxes: NDArray[Any], scores: NDArray[Any]) -> float:
    return cpu_microseconds({"nms": lambda _: edgert.nms(boxes, scores)}, 1, 3)["nms"]


def report(name: str, times: dict[str, float]) -> None:
    ratio = times["edgert"] / min(time for who, time in times.items() if who != "edgert")
    listed = ", ".join(f"{who} {time:.0f} us" for who, time in times.items())
    print(f"{name}: {listed}; ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
