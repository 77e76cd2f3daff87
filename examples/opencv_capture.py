"""Classifies the newest frame of an OpenCV capture, dropping those that the model has no time for.

python examples/opencv_capture.py MODEL.onnx CAMERA_NUMBER_OR_FILE
"""

import sys

import cv2

import edgert


def show(result: edgert.Result) -> None:
    [(index, score)] = edgert.topk(next(iter(result.outputs.values())), k=1)
    print(f"frame {result.index}: class {index} ({score:.2f}) after {1e3 * result.latency:.1f} ms")


def main(model: str, source: str) -> None:
    capture = cv2.VideoCapture(int(source) if source.isdigit() else source)
    if not capture.isOpened():
        raise SystemExit(f"cannot open {source}")
    with edgert.Stream(edgert.Model(model), policy="latest") as live:
        ok, image = capture.read()
        while ok:
            live.submit(edgert.Frame(image, "bgr"))
            while result := live.poll():
                show(result)
            ok, image = capture.read(image)  # submit() is done with the array, so it is reused.
        live.finish()
        for result in live:
            show(result)
        print(f"{live.stats.submitted} frames, {live.stats.dropped} dropped")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
