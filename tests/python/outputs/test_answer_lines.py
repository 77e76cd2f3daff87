"""The core's reading of an output, as the lines of `edgert run` have it."""

import json

import numpy as np
import pytest

import edgert
import tiny_models
from edgert._outputs.answers import AnswerOutputs, record_answers
from edgert._outputs.frame_files import FrameFiles

FRAME = edgert.Frame(np.zeros((48, 64), np.uint8), "gray", timestamp=0)
START = '{"index": 0, "timestamp": 0.0, '


@pytest.fixture
def describe(tmp_path):
    """The JSON and the text for a model that always gives `output`, without their starts."""

    def run(output, head, labels=None):
        model = tiny_models.constant(tmp_path / "m.onnx", output)
        printed = []
        outputs = AnswerOutputs(
            lines=printed.append,
            text=printed.append,
            arrays=FrameFiles(tmp_path, "raw") if head == "raw" else None,
            arrays_named_from=tmp_path,
        )
        pipeline = edgert.Pipeline(model, head=head, labels=labels)
        record_answers(edgert.stream(pipeline, [FRAME]), outputs)
        text, line = printed
        return line.replace(START, "{"), text.removeprefix("     0    0.000 s  ")

    return run


def test_topk(describe):
    assert describe(np.float32([[0.1, 0.6543216, 0.2456784]]), "k=2", ["a", "b\ud800", "c"]) == (
        '{"topk": [{"class": 1, "label": "b\\\\ud800", "score": 0.654322},'
        ' {"class": 2, "label": "c", "score": 0.245678}]}',
        "b\\ud800 0.654, c 0.246",
    )


def test_the_text_of_a_box_is_not_rounded_twice(describe):
    rows = np.float32([[[11.496, 16, 24, 40, 0.75, 3]]])
    assert describe(rows, "boxes format=corners") == (
        '{"boxes": [{"class": 3, "score": 0.75, "box": [11.5, 8.0, 24.0, 32.0]}]}',
        "class 3 0.75 at [11, 8, 24, 32]",
    )
    assert describe(rows, "boxes format=corners min_score=0.9") == (
        '{"boxes": []}',
        "nothing",
    )


def test_a_mask_lists_the_classes_that_it_has(describe):
    classes = np.zeros((1, 64, 64), np.int64)
    classes[:, :, :16], classes[:, :, 16:32] = 7, 255
    assert describe(classes, "mask") == (
        '{"classes": [{"class": 0, "share": 0.5}, {"class": 7, "share": 0.25}]}',
        "class 0 50.0%, class 7 25.0%",
    )


def test_raw_outputs_name_their_files(describe, tmp_path):
    line, text = describe(np.float32([[1, 2, 3]]), "raw")
    file = tmp_path / "000000.0.output.npy"
    assert line == json.dumps(
        {"outputs": {"output": {"dtype": "float32", "shape": [1, 3], "file": str(file)}}}
    )
    assert (text, np.load(file).tolist()) == ("output float32 (1, 3)", [[1, 2, 3]])


@pytest.mark.parametrize(
    ("output", "head", "message"),
    [
        (np.ones((1, 3)), "topk", "2 names, but the model has 3 classes"),
        (np.ones((1, 4, 8, 8)), "mask", "2 names, but the model has 4 classes"),
        (np.ones((1, 9, 20)), "boxes format=yolov8", "2 names, but the model has 5 classes"),
        (np.ones((1, 20, 9)), "boxes format=yolov5", "2 names, but the model has 4 classes"),
        (np.full((1, 8, 8), 2), "mask", "gave class 2, but the labels file has 2"),
        (np.float32([[[8, 16, 24, 40, 1, -1]]]), "boxes format=corners", "class -1"),
        (np.ones((1, 2)), "output=other", "no output 'other'; it gives: output"),
    ],
)
def test_what_does_not_fit_the_output_is_refused(describe, output, head, message):
    with pytest.raises(edgert.Error, match=message):
        describe(output, head, ["a", "b"])
