import base64
import io
import json
import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

import edgert
from pipeline_models import CORNERS, pixels_of, reader
from toolkit_models import RECIPE, carrying, convnet, normal, write_model

pytestmark = pytest.mark.usefixtures("untimed")
ULTRAFACE = "color=rgb mean=127 std=128"


def altered(source, path, **changes):
    model = onnx.load(source)
    for tensor in model.graph.initializer:
        if tensor.name in changes:
            values = numpy_helper.to_array(tensor)
            changed = (values * changes[tensor.name]).astype(values.dtype)
            tensor.CopyFrom(numpy_helper.from_array(changed, tensor.name))
    onnx.save(model, path)
    return path


@pytest.fixture
def scenes(tmp_path):
    """Ten clear objects, a weak one, and one that is only just clear."""
    folder = tmp_path / "scenes"
    folder.mkdir()
    for index in range(10):
        more = {3: [(40, 40, 60, 60, 26, 1)], 7: [(40, 40, 60, 60, 55, 1)]}.get(index, [])
        Image.fromarray(pixels_of((8, 8, 30, 30, 90, 0), *more)).save(folder / f"<b>{index}.png")
    return folder


@pytest.fixture
def detector(tmp_path):
    return carrying(reader(tmp_path / "detector.onnx"), head=CORNERS)


def with_scores_divided(detector, divisor):
    return altered(detector, detector.with_name("weaker.onnx"), units=[1, 1, 1, 1, divisor, 1])


def test_crossing_the_threshold_is_no_loss(detector, scenes):
    report = edgert.compare(detector, with_scores_divided(detector, 1.1), scenes)
    answers = report.answers
    assert (report.passed, answers.kept, answers.lost, answers.faded) == (True, 11, 0, 1)
    assert answers.score_shift == pytest.approx(9.55 / 11 * (1 - 1 / 1.1), abs=1e-4)


def test_a_loss_fails_and_the_page_shows_it(tmp_path, detector, scenes, command):
    weaker, page = with_scores_divided(detector, 3), tmp_path / "page.html"
    result = command("compare", detector, weaker, "--data", scenes, "--report", page, status=1)
    assert "10 kept, 1 lost, 0 added" in result.stdout and "<b>7.png: 1 lost" in result.stdout
    assert "loses 1 of 11" in result.stderr
    html = page.read_text()
    assert "<b>" not in html and html.index("7.png") < html.index("3.png")
    sources = re.findall(r'(?:src|href)="([^"]*)"', html)
    pictures = [base64.b64decode(s.removeprefix("data:image/jpeg;base64,")) for s in sources]
    assert len(pictures) == 10 and pictures[0] != pictures[1]
    assert Image.open(io.BytesIO(pictures[0])).size == (64, 64)
    lenient = command("compare", detector, weaker, "--data", scenes, "--min-kept=0.9", "--json")
    assert json.loads(lenient.stdout)["answers"]["worst"][0]["lost"] == 1


def test_scores_that_the_head_refuses_are_a_failure(detector, scenes):
    report = edgert.compare(detector, with_scores_divided(detector, 0.1), scenes)
    assert "cannot read the candidate's outputs" in report.failures[0]


def test_a_model_without_a_head_borrows_the_others(tmp_path, detector, scenes):
    bare = reader(tmp_path / "bare.onnx")
    for models in ((bare, detector), (detector, bare)):
        assert edgert.compare(*models, scenes).answers.kept == 12


def test_other_labels_are_other_answers(tmp_path):
    from tiny_models import classifier

    source, names = classifier(tmp_path / "m.onnx"), list("abcdefghij")
    edgert.attach(source, tmp_path / "a.onnx", labels=names)
    edgert.attach(source, tmp_path / "b.onnx", labels=["b", "a", *names[2:]])
    report = edgert.compare(tmp_path / "a.onnx", tmp_path / "b.onnx")
    assert report.failures == ["2 labels differ: class 0 is 'a', but became 'b'"]
    assert not report.passed and edgert.compare(source, tmp_path / "b.onnx").passed


def test_a_batch_of_arrays_is_read_item_by_item(tmp_path):
    model = reader(tmp_path / "free.onnx", batch="n")
    batch = np.float32([[pixels_of(*[(8, 8, 30, 30, 90, c) for c in range(n)])] for n in (1, 2)])
    assert edgert.compare(model, model, [batch], head=CORNERS).answers.kept == 3


def test_data_that_shows_nothing_is_an_error(detector):
    with pytest.raises(edgert.InvalidInput, match=r"finds nothing.*recipe \(.*color=gray"):
        edgert.compare(detector, detector, [edgert.Frame(pixels_of(), "gray")])
    assert edgert.compare(
        *[detector] * 2, [edgert.Frame(pixels_of((1, 1, 9, 9, 30, 0)), "gray")]
    ).passed


def test_classes_go_by_rank_only_if_the_model_says_that_it_has_them(tmp_path, pictures):
    first = convnet(tmp_path / "first.onnx", RECIPE)
    second = convnet(tmp_path / "second.onnx", RECIPE, w4=-normal(10, 24, seed=5))
    assert edgert.compare(first, second, pictures).answers is None
    report = edgert.compare(first, second, pictures, head="topk k=1")
    assert report.answers.lost > 25 and "top classes do not hold" in report.failures[0]


def test_a_mask_that_loses_a_small_class_fails(tmp_path):
    text = "(float[1,1,32,32] x) => (float[1,2,32,32] y) {y = Conv(x, w, b)}"
    weights = {"w": np.float32([0, 1]).reshape(2, 1, 1, 1), "b": np.float32([100, 0])}
    first = write_model(tmp_path / "first.onnx", text, "color=gray", **weights)
    second = altered(first, tmp_path / "second.onnx", w=0.9)
    pixels = np.zeros((32, 32), np.uint8)
    pixels[:4, :4] = 105
    report = edgert.compare(first, second, [edgert.Frame(pixels, "gray")], head="mask")
    assert report.outputs[0].agreement > 0.98 and report.outputs[0].sqnr_db > 30
    assert (report.answers.lost, report.passed) == (1, False)


@pytest.mark.parametrize("head", [None, "raw"])
def test_a_blinded_ultraface_fails(tmp_path, footage, head):
    source, data = footage / "models" / "ultraface-RFB-320.onnx", footage / "cabin"
    convs = [node for node in onnx.load(source).graph.node if node.op_type == "Conv"]
    options = {"preprocess": ULTRAFACE, "head": head, "max_batches": 3}
    blind = altered(source, tmp_path / "blind.onnx", **{convs[3].input[1]: 0})
    report = edgert.compare(source, blind, data, **options)
    assert report.outputs[0].agreement > 0.99
    assert (report.passed, report.answers.kept) == (False, 0)
    with pytest.raises(edgert.InvalidInput, match=r"finds nothing.*std=128"):
        edgert.compare(source, blind, [Image.new("RGB", (64, 48))], **options)
