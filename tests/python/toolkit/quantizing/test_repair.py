"""Quantizing by the answers, and the kinds of graph that real models have."""

import numpy as np
import onnx
import pytest

import edgert
from edgert.toolkit.data.datasets import Dataset
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.quantizing import balancing, evidence, search
from edgert.toolkit.quantizing.calibration import Calibration, Method, calibrate
from toolkit_models import RECIPE, convnet, listing, normal, picture, write_model

pytestmark = pytest.mark.usefixtures("untimed")
UNEVEN = np.float32([300, 1, 1, 1]).reshape(4, 1, 1, 1)


def separable(path, between="Relu(a)", groups=1):
    """One channel dwarfs the rest, until the depthwise layer takes that back."""
    text = f"""(float[1,3,16,16] x) => (float[1,8,16,16] y) {{
        a = Conv(x, first) b = {between} c = Conv<group=4, pads=[1,1,1,1]>(b, depthwise)
        d = Relu(c) y = Conv<group={groups}>(d, last)
    }}"""
    weights = {"first": normal(4, 3, 1, 1) * UNEVEN, "last": normal(8, 4 // groups, 1, 1, seed=2)}
    return write_model(path, text, depthwise=normal(4, 1, 3, 3, seed=1) / UNEVEN, **weights)


def test_depthwise_layers_are_equalized(tmp_path):
    model, data = separable(tmp_path / "m.onnx"), normal(20, 3, 16, 16)
    report = edgert.quantize(model, tmp_path / "q.onnx", calibration=data)
    assert report.repairs[0] == "equalized depthwise layers"
    assert (report.kernels.integer, report.int8_share) == (3, 1)
    assert edgert.compare(model, report.path, data).passed


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("groups", [1, 2])
def test_equalizing_changes_no_float_answer(tmp_path, groups, last):
    model = onnx.load(separable(tmp_path / "m.onnx", groups=groups))
    batches = [{"x": normal(1, 3, 16, 16)}]
    ranges = calibrate(model, batches, "bdy", Method(), {"b": 1, "d": 1})
    balanced, _ = balancing.equalized(model, ranges, ["a", "c", "y"], batches, last=last)
    before, after = (open_session(each).run(batches[0])["y"] for each in (model, balanced))
    assert balanced != model
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_a_range_ends_where_its_activation_is_flat(tmp_path):
    text = """(float[4] a, float[4] b, float[4] c) => (float[4] x, float[4] y, float[4] z) {
        gate = Sigmoid(a) x = Mul(a, gate) y = Sigmoid(b) other = Sigmoid(c) z = Mul(c, y)
    }"""
    graph = onnx.load(write_model(tmp_path / "m.onnx", text)).graph
    wide = Calibration(dict.fromkeys("abc", (-90, 90)), {}, 1)
    narrow = balancing.without_flat_ends(graph, wide).ranges
    assert narrow == {"a": (-8, 90), "b": (-10, 10), "c": (-90, 90)}


def test_what_cannot_be_equalized_is_lifted(tmp_path):
    model, data = separable(tmp_path / "m.onnx", "Abs(a)"), normal(20, 3, 16, 16)
    report = edgert.quantize(model, tmp_path / "q.onnx", calibration=data)
    assert report.higher_precision == {"a": "fp32", "c": "fp32"}
    assert report.int8_share == 32 / 80 and edgert.compare(model, report.path, data).passed


def test_culprits_are_found_in_few_trials():
    harms, trials = {"17": 5, "90": 3}, []

    def harm_of(layers):
        trials.append(layers)
        return sum(harms.get(name, 0.01) for name in layers)

    worst = search.worst_first(list(map(str, range(128))), harm_of)
    assert [next(worst), next(worst)] == ["17", "90"] and len(trials) < 30


def test_batches_that_were_not_kept_are_checked_too(tmp_path, monkeypatch):
    """The second is held out of calibration and lies far outside the ranges."""
    monkeypatch.setattr(evidence, "_MOST_KEPT", 2)
    text = "(float[1,8] x) => (float[1,4] y) {y = MatMul(x, w)}"
    model, data = write_model(tmp_path / "m.onnx", text, w=normal(8, 4)), normal(40, 8)
    data[1] *= 30
    with pytest.raises(edgert.ModelError, match=r"dB.*Tried"):
        edgert.quantize(model, tmp_path / "q.onnx", calibration=data)
    assert listing(tmp_path) == ["m.onnx"]
    report = edgert.quantize(model, tmp_path / "q.onnx", calibration=iter(data))
    assert "checked on 2 of its 40" in report.notes[0]


def test_the_truth_holds_the_metric(tmp_path, float_model, command):
    pipeline = edgert.Pipeline(float_model)
    for seed in range(12):
        folder = tmp_path / "photos" / str(pipeline(picture(seed)).classes[0])
        folder.mkdir(parents=True, exist_ok=True)
        picture(seed).save(folder / f"{seed}.png")
    words = ("quantize", float_model, "--calibration", folder.parent, "--truth", folder.parent)
    assert "1.0000 -> 1.0000" in command(*words, "-o", tmp_path / "q.onnx").stdout
    coarse = ("--method=percentile", "--percentile=51", "--min-sqnr=-99", "--max-drop=0")
    command(*words, *coarse, "-o", tmp_path / "none.onnx", status=1)
    assert not (tmp_path / "none.onnx").exists()


def with_nms(path):
    """A box for each of 64 cells, none of which overlap."""
    text = """(float[1,3,32,32] input) => (float[n,6] found) {
        logits = Conv<strides=[4,4]>(input, w) map = Sigmoid(logits) scores = Reshape(map, flat)
        chosen = NonMaxSuppression(boxes, scores, most, overlap, least)
        which = Gather<axis=1>(chosen, two) column = Reshape(map, upright)
        rows = Concat<axis=1>(table, column, zeros) found = Gather(rows, which)
    }"""
    corners = np.float32([(x, y) for y in range(0, 32, 4) for x in range(0, 32, 4)])
    table = np.hstack([corners, corners + 4])
    constants = {"flat": [1, 1, 64], "upright": [64, 1], "most": [64], "two": np.int64(2)}
    constants |= {"overlap": np.float32([0.5]), "least": np.float32([0.6]), "table": table}
    constants |= {"boxes": table[None], "zeros": table[:, :1] * 0, "w": normal(1, 3, 4, 4) / 4}
    return write_model(path, text, RECIPE, **constants)


@pytest.mark.parametrize("head", ["boxes format=corners", "raw"])
@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_a_detector_with_nms_in_its_graph(tmp_path, pictures, head, precision):
    model, path = with_nms(tmp_path / "m.onnx"), tmp_path / "q.onnx"
    edgert.quantize(model, path, calibration=pictures, precision=precision, head=head)
    report = edgert.compare(model, path, pictures)
    assert report.passed and report.answers.kept > 200
    assert precision == "fp16" or report.answers.faded + report.answers.risen > 0
    blind = onnx.load(model)
    blind.graph.initializer[-1].raw_data = bytes(len(blind.graph.initializer[-1].raw_data))
    onnx.save(blind, path)
    assert not edgert.compare(model, path, pictures, head=head).passed


def test_the_data_that_judges_must_show_something(tmp_path, pictures):
    model, path = with_nms(tmp_path / "m.onnx"), tmp_path / "q.onnx"
    blank = {"calibration": np.zeros((2, 3, 32, 32), np.float32), "precision": "fp16"}
    with pytest.raises(edgert.InvalidInput, match=r"finds nothing.*its recipe"):
        edgert.quantize(model, path, **blank)
    assert edgert.quantize(model, path, validation=pictures, **blank).answers.kept > 200


def test_fp16_with_a_resize(tmp_path):
    text = """(float[1,3,8,8] x) => (float[1,4,16,16] y) <float[4] scales> {
        a = Conv(x, w) y = Resize(a, , scales)
    }"""
    constants = {"w": normal(4, 3, 1, 1), "scales": np.float32([1, 1, 2, 2])}
    model = write_model(tmp_path / "m.onnx", text, **constants)
    assert edgert.quantize(model, tmp_path / "q.onnx", precision="fp16").outputs[0].sqnr_db > 55


@pytest.mark.parametrize("opset", [9, 11, 13])
def test_an_old_opset_with_a_free_batch(tmp_path, opset):
    text = """(float[n,3,4,4] x) => (float[n,5] y) {
        a = Conv(x, w) shape = Shape(a) batch = Gather(shape, first)
        wanted = Concat<axis=0>(batch, rest) flat = Reshape(a, wanted) y = MatMul(flat, v)
    }"""
    constants = {"w": normal(2, 3, 1, 1), "v": normal(32, 5), "first": [0], "rest": [32]}
    model = write_model(tmp_path / "m.onnx", text, opset=opset, **constants)
    report = edgert.quantize(model, tmp_path / "q.onnx", calibration=normal(30, 3, 4, 4))
    assert edgert.Session(report.path).run(normal(3, 3, 4, 4))["y"].shape == (3, 5)


def test_names_that_the_graph_already_has(tmp_path, pictures):
    model = onnx.load(convnet(tmp_path / "m.onnx", RECIPE))
    taken = {"w1": "conv1/weights", "b1": "conv1/bias", "w2": "relu1/scale", "sum": "relu1/exact"}
    for tensor in model.graph.initializer:
        tensor.name = taken.get(tensor.name, tensor.name)
    for names in (each for node in model.graph.node for each in (node.input, node.output)):
        names[:] = [taken.get(name, name) for name in names]
    onnx.save(model, tmp_path / "m.onnx")
    options = {"calibration": pictures, "keep_float": ["conv2"]}
    assert edgert.quantize(tmp_path / "m.onnx", tmp_path / "q.onnx", **options).kernels.integer == 3


def test_the_monitors_own_mesh(tmp_path, face_models):
    data = [picture(0, 192)]
    report = edgert.quantize(face_models / "face_mesh.onnx", tmp_path / "q.onnx", calibration=data)
    assert report.int8_share > 0.33


def test_max_batches_are_spread_over_a_folder_sorted_by_class(tmp_path):
    for name in "abcd":
        (tmp_path / name).mkdir()
        for index in range(3):
            picture(index).save(tmp_path / name / f"{index}.png")
    assert [each.name.split("/")[-2] for each in Dataset(tmp_path, 4)] == list("abcd")
    assert [int(row[0][0]) for row in Dataset(np.arange(12), 4)] == [0, 3, 6, 9]


def test_yunet_in_int8_passes_though_an_output_is_all_noise(tmp_path, footage):
    source, path = footage / "models" / "yunet_n_dynamic.onnx", tmp_path / "q.onnx"
    data = {"preprocess": "width=160 height=160 color=bgr", "max_batches": 8}
    report = edgert.quantize(source, path, calibration=footage / "cabin", **data)
    assert report.int8_share == 1 and min(each.sqnr_db for each in report.outputs) < 15
    for head in (None, "raw"):
        assert edgert.compare(source, path, footage / "cabin", head=head, **data).passed
