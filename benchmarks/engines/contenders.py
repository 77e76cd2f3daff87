"""Each engine on one thread in float32, given the form of a network that suits it best."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import edgert
from edgert.options import Engine
from edgert.toolkit.graph.graphs import replace_nodes
from edgert.toolkit.rewriting.rewrites import expand_prelu
from engines.networks import Array

# Takes the number of an input, and returns the outputs in the model's order.
Runner = Callable[[int], Sequence[Any]]


@dataclass(frozen=True)
class Race:
    path: Path
    inputs: list[Array]

    def converted(self, suffix: str, make: Callable[[], bytes]) -> Path:
        """A file made from the network, which is kept for the next time."""
        path = self.path.parent / "converted" / (self.path.stem + suffix)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(make())
        return path

    def simplified(self) -> Path:
        """With fixed shapes, and with constants and BatchNorm folded."""

        def make() -> bytes:
            from edgert.toolkit.rewriting.simplify import simplify

            model = onnx.load(self.path)
            sides = model.graph.input[0].type.tensor_type.shape.dim
            for side, length in zip(sides, self.inputs[0].shape, strict=True):
                side.dim_value = length
            for output in model.graph.output:
                output.type.tensor_type.ClearField("shape")
            return bytes(simplify(model).SerializeToString())

        return self.converted(".onnx", make)


def session_runner(session: edgert.Session, race: Race) -> Runner:
    feeds = [{session.inputs[0].name: each} for each in race.inputs]
    return lambda number: list(session.run(feeds[number]).values())


def with_edgert(race: Race, engine: Engine = "edgert") -> Runner:
    return session_runner(edgert.Session(race.path, engine=engine), race)


def with_onnxruntime(race: Race) -> Runner:
    """Through edgert, whose call costs less than its own, and with PRelu rewritten for it."""

    def make() -> bytes:
        model = onnx.load(race.simplified())
        expand_prelu(model)
        return bytes(model.SerializeToString())

    return with_edgert(Race(race.converted(".ort.onnx", make), race.inputs), "onnxruntime")


def with_openvino(race: Race) -> Runner:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "NUM_STREAMS": 1}
    settings["ENABLE_CPU_PINNING"] = False
    model = openvino.Core().compile_model(race.simplified(), "CPU", settings)
    request = model.create_infer_request()
    return lambda number: request.infer(
        race.inputs[number], share_inputs=True, share_outputs=True
    ).to_tuple()


def with_xnnpack(race: Race) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    from engines.to_tflite import to_tflite

    path = race.converted(".tflite", lambda: to_tflite(onnx.load(race.simplified())))
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    results = [each["index"] for each in interpreter.get_output_details()]
    inputs = [np.ascontiguousarray(each.transpose(0, 2, 3, 1)) for each in race.inputs]

    def run(number: int) -> list[Any]:
        interpreter.set_tensor(source, inputs[number])
        interpreter.invoke()
        return [interpreter.get_tensor(each) for each in results]

    return run


def without_focus(model: onnx.ModelProto) -> onnx.ModelProto:
    """ncnn has no strided slice, so YOLOX's first eight become a convolution that picks pixels."""
    nodes = list(model.graph.node)
    if nodes[0].op_type == "Slice":
        joined = next(node for node in nodes if node.op_type == "Concat")
        picks = np.eye(12, dtype=np.float32).reshape(12, 2, 2, 3).transpose(0, 3, 2, 1)
        model.graph.initializer.append(onnx.numpy_helper.from_array(picks, "picks"))
        ends = [nodes[0].input[0], "picks"], joined.output
        picker = onnx.helper.make_node("Conv", *ends, kernel_shape=[2, 2], strides=[2, 2])
        replace_nodes(model.graph, [picker, *nodes[nodes.index(joined) + 1 :]])
    return model


def ncnn_layers(folder: Path) -> bytes:
    """ncnn can pad channels, but its converter leaves such a node as it found it."""
    layers = (folder / "m.ncnn.param").read_text()
    found = (folder / "m.pnnx.param").read_text()
    for name, added in re.findall(r"^Pad +(\S+) .* pads=\(0,0,0,0,0,(\d+),0,0\)", found, re.M):
        layers = re.sub(rf"^Pad( +{name} .*)", rf"Padding\1 8={added}", layers, flags=re.M)
    return layers.encode()


def with_ncnn(race: Race) -> Runner:
    import ncnn

    def make_weights() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(without_focus(onnx.load(race.simplified())), Path(folder, "m.onnx"))
            pnnx = str(files("pnnx") / "pnnx")
            subprocess.run([pnnx, "m.onnx", "fp16=0"], cwd=folder, check=True, capture_output=True)
            race.converted(".param", lambda: ncnn_layers(Path(folder)))
            return Path(folder, "m.ncnn.bin").read_bytes()

    weights = race.converted(".bin", make_weights)
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.load_param(str(weights.with_suffix(".param")))
    net.load_model(str(weights))
    inputs = [ncnn.Mat(each[0]).clone() for each in race.inputs]
    names = [f"out{number}" for number in range(len(net.output_names()))]

    def run(number: int) -> list[Any]:
        with net.create_extractor() as extractor:
            extractor.input("in0", inputs[number])
            return [extractor.extract(name)[1] for name in names]

    return run


PEERS: dict[str, Callable[[Race], Runner]] = {
    "onnxruntime": with_onnxruntime,
    "openvino": with_openvino,
    "xnnpack": with_xnnpack,
    "ncnn": with_ncnn,
}
