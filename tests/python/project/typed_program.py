"""For mypy to read, and never run. A line that must be rejected ends with the error's code."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from typing_extensions import assert_type

import edgert
from edgert.dms import EventDetector, Monitor, State

Arrays = dict[str, NDArray[Any]]

array = np.zeros((48, 64, 3), np.uint8)
frame = edgert.Frame(array, "bgr", matrix="bt709", range="full", rotation=90)
pre = edgert.Preprocess(224, 224, fit="letterbox", resize="pillow-bilinear", mean=(1, 2, 3))
model = edgert.Model("eyes.onnx", preprocess=pre, device=["cuda", "cpu"], threads=2)
monitor = edgert.dms.Monitor(Path("models"), sleep_seconds=2, zero_yaw=None, threads=2)
detector = EventDetector("thresholds.toml", sleep_seconds=2)


def width_of(frame: edgert.Frame) -> int:
    return frame.width


def what_the_docs_show() -> None:
    tensor = pre(frame)
    pre([frame, Image.new("RGB", (4, 4))], out=tensor)
    pre(frame, regions=[edgert.Region(cx=320, cy=240, width=200, height=200, angle=12)])
    edgert.Preprocess(color=pre.color, fit=pre.fit, dtype=np.float16, isa=edgert.active_isa())
    edgert.Frame.from_buffer(b"", frame.format, 64, 48, matrix=frame.matrix)
    print(frame.with_tags(**pre.diagnose(frame, tensor).frame_tags).to_array("gray"))
    session = edgert.Session("eyes.onnx", optimization="off")
    session.run({"input": tensor})
    edgert.Model(session.path, **session.options)
    edgert.devices(plugins={"qnn": Path("plugin.so")})
    edgert.boxes(model(frame)["out"], pre.transform(frame), format="yolov8")
    edgert.open_source("rtsp://cam/", transport="udp", read_timeout=2)
    Monitor(monitor, thresholds=monitor.thresholds, search_area=(0, 0, 640, 480))
    detector.update(0.0, left_eye_ratio=0.08, head_yaw=None)
    detector.update(**monitor(frame).signals)
    for event in next(edgert.stream(monitor, "drive.mp4", policy="all")).outputs.events:
        print(event.kind == "sleep", event.start, event.raised)


def outputs_follow_the_task() -> None:
    assert_type(edgert.stream(model, "drive.mp4"), edgert.Results[Arrays])
    assert_type(next(edgert.stream(model, [frame])).outputs, Arrays)
    assert_type(next(edgert.stream(pre, frame)).outputs, NDArray[Any])
    assert_type(edgert.stream(width_of, "-").poll(), edgert.Result[int] | None)
    assert_type(
        next(edgert.stream(lambda each: each.range, "-")).outputs, Literal["limited", "full"]
    )
    with edgert.stream(monitor, "drive.mp4") as results:
        assert_type([result.outputs for result in results], list[State])
    with edgert.Stream(model, policy="latest") as live:
        assert_type(live.poll(timeout=0.05), edgert.Result[Arrays] | None)
    assert_type(list(edgert.Stream(monitor)), list[edgert.Result[State]])
    assert_type(edgert.Stream(width_of), edgert.Stream[int])


async def so_do_awaited_ones(task: edgert.Task[State]) -> None:
    async for result in edgert.stream(task, "drive.mp4"):
        assert_type(result.outputs, State)
    assert_type(await anext(edgert.Stream(task)), edgert.Result[State])


def bare_annotations_take_any_outputs(
    task: edgert.Task, live: edgert.Stream, results: edgert.Results, result: edgert.Result
) -> None:
    assert_type(result.outputs, Any)
    assert_type(next(results).outputs, Any)
    bare_annotations_take_any_outputs(
        model, edgert.Stream(monitor), edgert.stream(task, "-"), next(live)
    )


def misspelt_options() -> None:
    edgert.Preprocess(224, 224, fit="leterbox")  # arg-type
    edgert.Preprocess(resize="bilinear")  # arg-type
    edgert.Preprocess(dtype="float64")  # arg-type
    edgert.Frame(array, "BGR")  # arg-type
    frame.with_tags(matrix="709")  # arg-type
    frame.to_array("grey")  # arg-type
    edgert.Model("m.onnx", optimization="none")  # arg-type
    edgert.boxes(array, pre.transform(frame), format="yolo")  # arg-type
    edgert.Stream(model, policy="newest")  # arg-type
    edgert.stream(model, "-", policy="every")  # arg-type
    edgert.open_source("rtsp://cam/", transport="sctp")  # arg-type
    print(monitor(frame).events[0].kind == "asleep")  # comparison-overlap
    print(monitor(frame).eyes == "shut")  # comparison-overlap


def misspelt_keywords() -> None:
    edgert.Model("m.onnx", thraeds=2)  # call-arg
    edgert.Model("m.onnx", threads="2")  # arg-type
    edgert.Session("m.onnx", devise="cpu")  # call-arg
    edgert.devices(ort_libary="libonnxruntime.so")  # call-arg
    Monitor(sleep_secs=2)  # call-arg
    Monitor(sleep_seconds=None)  # arg-type
    EventDetector(threads=2)  # call-arg
    detector.update(0.0, left_eye=0.08)  # call-arg
    edgert.dms.replay("frames.jsonl", sleep_secs=2)  # call-arg
    edgert.Stream(model, keep_frame=True)  # call-arg
    edgert.stream(model, "-", real_time=True)  # call-arg


def misspelt_names() -> None:
    print(edgert.Modle)  # attr-defined


def misread_outputs() -> None:
    for result in edgert.stream(monitor, "drive.mp4"):
        print(result.outputs.evnts)  # attr-defined
        print(result.outputs["events"])  # index
    print(next(edgert.Stream(monitor)).outputs.evnts)  # attr-defined
    print(next(edgert.stream(model, "-")).outputs.events)  # attr-defined
    print(next(edgert.stream(model, "-")).outputs[0])  # index
    print(next(edgert.Stream(width_of)).outputs.upper())  # attr-defined
