"""A model with its head: where the head comes from, and direct calls."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import numpy_helper

import edgert
import tiny_models
from compiled_models import echo_nef, echo_om
from edgert import Frame, InvalidInput, Model, Pipeline, Region
from edgert._core import Manifest
from pipeline_models import CORNERS, broken_scene, mirror, reader, scene
from references import noise
from tiny_models import tensor

FRAME = Frame(noise(np.random.default_rng(0), 50, 70, 3), "bgr")
TWO = (10, 20, 30, 40, 90, 1), (40, 8, 60, 30, 40, 0)
ULTRALYTICS = {"author": "Ultralytics", "task": "detect", "end2end": "True", "imgsz": "[64, 64]"}
ULTRALYTICS |= {"names": "{0: 'cat', 1: 'dog'}", "stride": "32", "channels": "1"}


def softmax(logits):
    powers = np.exp(np.float64(logits) - np.max(logits))
    return powers / powers.sum()


def scores_of(answer):
    """In the order of the classes."""
    return answer.scores[np.argsort(answer.classes)]


def test_the_caller_then_the_stored_head_then_the_maker_then_the_shape(tmp_path):
    with pytest.raises(InvalidInput, match=r"yolov5.*corners|corners.*yolov5"):
        Pipeline(reader(tmp_path / "bare.onnx"), head="boxes")
    made = reader(tmp_path / "made.onnx", metadata=ULTRALYTICS)
    assert Pipeline(made)(scene(*TWO)).labels == ["dog", "cat"]
    ours = Manifest(head=f"{CORNERS} min_score=0.5", labels=["a", "b"]).to_metadata()
    stored = reader(tmp_path / "stored.onnx", metadata=ULTRALYTICS | ours)
    assert Pipeline(stored)(scene(*TWO)).labels == ["b"]
    assert Pipeline(stored, head="min_score=0.3")(scene(*TWO)).labels == ["b", "a"]
    assert Pipeline(stored, labels=["x", "y"])(scene(*TWO)).labels == ["y"]
    assert Pipeline(stored, labels=[])(scene(*TWO)).labels is None
    assert Pipeline(stored, head="raw")(scene(*TWO))["output"].shape == (1, 20, 6)
    assert Pipeline(stored, head="mask").labels == []


def test_labels_may_be_a_list_a_mapping_or_a_file(tmp_path):
    path, file = reader(tmp_path / "m.onnx"), tmp_path / "names.txt"
    file.write_text("cat\n犬\n", encoding="utf-8")
    for labels in (("cat", "犬"), {1: "犬", 0: "cat"}, np.array(["cat", "犬"]), file, str(file)):
        assert Pipeline(path, head=CORNERS, labels=labels)(scene(*TWO)).labels == ["犬", "cat"]


@pytest.mark.parametrize(
    ("values", "operators", "expected"),
    [
        ([0.2, 0.3, 0.1], ["MatMul"], softmax),  # Logits, though they could be probabilities.
        ([4, -2, 0], ["MatMul", "Softmax", "Flatten", "Cast"], softmax),
        ([4, -2, 0], ["Softmax", "QuantizeLinear"], softmax),
        ([4, -2, 0], ["MatMul", "QuantizeLinear", "Flatten"], softmax),
        (
            [4, 3, -1],
            ["Sigmoid", "QuantizeLinear", "DequantizeLinear"],
            lambda x: 1 / (1 + np.exp(-x)),
        ),
    ],
)
@pytest.mark.parametrize("zero_point", [np.uint8(100), np.int8(-20)])
@pytest.mark.parametrize("held_in", ["initializers", "nodes"])
def test_the_graph_settles_the_activation(
    tmp_path, values, operators, expected, zero_point, held_in
):
    scale = np.float32(1 / 128 if {"Softmax", "Sigmoid"} & set(operators) else 1 / 16)
    constants = {"t0": np.float32([values]), "one": np.eye(3, dtype=np.float32)}
    constants |= {"scale": scale, "zero": zero_point}
    more = {
        "MatMul": ["one"],
        "QuantizeLinear": ["scale", "zero"],
        "DequantizeLinear": ["scale", "zero"],
    }
    nodes = [
        (name, [f"t{i}", *more.get(name, [])], [f"t{i + 1}"], {"to": 1} if name == "Cast" else {})
        for i, name in enumerate(operators)
    ]
    last = f"t{len(nodes)}"
    if held_in == "nodes":
        for name in list(constants):
            value = numpy_helper.from_array(np.asarray(constants.pop(name)))
            nodes.insert(0, ("Constant", [], [name], {"value": value}))
    dtype = (
        zero_point.dtype
        if operators.count("QuantizeLinear") > operators.count("DequantizeLinear")
        else "float32"
    )
    ends = [tensor("input", (1, 3, 8, 8))], [tensor(last, (1, 3), dtype)]
    pipeline = Pipeline(
        tiny_models.build(tmp_path / "m.onnx", nodes, *ends, constants, "color=rgb")
    )
    np.testing.assert_allclose(
        scores_of(pipeline(FRAME)), expected(np.float32(values)), atol=1 / 256
    )


def test_a_classifier_without_a_batch_axis(tmp_path):
    nodes = [("ReduceMean", ["input"], ["logits"], {"axes": [0, 1], "keepdims": 0})]
    ends = [tensor("input", (8, 12, 3))], [tensor("logits", (3,))]
    path = tiny_models.build(tmp_path / "m.onnx", nodes, *ends, recipe="scale=1/32")
    logits = Pipeline(path, head="raw")(FRAME)["logits"]
    assert logits.shape == (3,)
    np.testing.assert_allclose(scores_of(Pipeline(path)(FRAME)), softmax(logits), atol=1e-6)


def test_a_detector_and_a_segmenter_without_a_batch_axis(tmp_path):
    def pipeline_of(value, head):
        ends = [tensor("input", (3, 64, 64))], [tensor("output", value.shape)]
        nodes, constants = [("Identity", ["value"], ["output"])], {"value": value}
        path = tiny_models.build(tmp_path / "m.onnx", nodes, *ends, constants, "color=rgb")
        return Pipeline(path, head=head)

    columns = np.zeros((7, 84), np.float32)
    columns[:, 9] = 20, 30, 10, 20, 0, 0, 0.9
    [one] = pipeline_of(columns, "boxes")(scene())
    assert (one.box, one.index) == ((15, 20, 25, 40), 2)
    scores = np.zeros((3, 64, 64), np.float32)
    scores[2, :, 32:] = scores[1, :, :32] = 1
    assert pipeline_of(scores, "mask")(scene()).shares == {1: 0.5, 2: 0.5}


@pytest.mark.parametrize("batch", ["n", 1, 2])
def test_frames_and_regions_each_get_their_answer(tmp_path, batch):
    pipeline = Pipeline(tiny_models.classifier(tmp_path / "m.onnx", batch), head="k=10")
    regions = [Region(20 + i, 25, 10 + i, 20, 10 * i) for i in range(19)]
    frames = [FRAME.with_tags(rotation=turn) for turn in (0, 90, 180)]
    alone = [pipeline(FRAME, region=each) for each in regions] + [*map(pipeline, frames)]
    for got, right in zip(pipeline(FRAME, regions=regions) + pipeline(frames), alone, strict=True):
        np.testing.assert_allclose(scores_of(got), scores_of(right), atol=1e-5)
    assert pipeline([]) == pipeline(FRAME, regions=[]) == []


@pytest.mark.parametrize("batch", ["n", 1, 3])
def test_a_second_stage_sees_each_box_in_the_upright_frame(tmp_path, batch):
    second = mirror(tmp_path / "second.onnx", batch)
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, then=second)
    upright = scene(*[(10 + i, 22, 30 + i, 30 + i, 90 - i, 0) for i in range(18)]).to_array()
    stored = np.rot90(upright[..., 0].repeat(3, 0).repeat(2, 1))
    frame = Frame(np.ascontiguousarray(stored), "gray", rotation=90)
    found = pipeline(frame)
    assert len(found) == 18 and found[0].box == (20, 66, 60, 90)
    for one in found:
        right = Model(second)(frame, region=Region.from_box(one.box))
        np.testing.assert_array_equal(one.then["output"], right["output"], strict=True)
    assert len(pipeline(scene())) == 0


def test_its_regions_can_grow_and_follow_a_turned_box(tmp_path):
    rows = np.float32([[[30, 32, 20, 10, 0.9, 0, 0.5]]])
    first, second = tiny_models.constant(tmp_path / "m.onnx", rows), mirror(tmp_path / "2.onnx")
    growth = {"then_scale": 1.5, "then_square": True}
    [one] = Pipeline(first, head=f"{CORNERS} angle=yes", then=second, **growth)(scene())
    right = Model(second)(scene(), region=Region(30, 32, 30, 30, np.degrees(0.5)))
    np.testing.assert_allclose(one.then["output"], right["output"], atol=0.01)


def test_a_second_detector_answers_in_the_frames_pixels_and_may_have_a_third(tmp_path):
    inner = tiny_models.constant(tmp_path / "2.onnx", np.float32([[[16, 32, 48, 64, 0.9, 0]]]))
    second = Pipeline(
        inner, head=CORNERS, preprocess="fit=stretch", then=mirror(tmp_path / "3.onnx")
    )
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, then=second)
    [[part]] = [one.then for one in pipeline(scene((8, 20, 40, 36, 90, 0)))]
    assert part.box == (16, 28, 32, 36) and part.then["output"].shape == (1, 1, 8, 8)


def test_a_second_file_opens_with_the_firsts_settings(tmp_path):
    first, second = reader(tmp_path / "m.onnx"), mirror(tmp_path / "2.onnx")
    pipeline = Pipeline(first, head=CORNERS, then=second, threads=2, device="cpu")
    assert pipeline.then.model.session.options == pipeline.model.session.options


def test_direct_calls_track_by_their_timestamps_or_else_by_their_count(tmp_path):
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, track=edgert.Tracker(max_gap=1))
    frames = [
        scene((i, 20, i + 12, 40, 90, 0), (50 - i, 2, 62 - i, 18, 80, 0)) for i in range(0, 40, 2)
    ]
    ids = [pipeline(frame).tracks.tolist() for frame in frames[:8]]
    with pytest.raises(edgert.ModelError, match="NaN"):
        pipeline(broken_scene())
    ids += [found.tracks.tolist() for found in pipeline(frames[8:])]
    assert ids[3:] == [[1, 2]] * 17
    assert 1 not in pipeline(frames[-1].with_tags(timestamp=5)).tracks
    before = {*pipeline([frames[-1]] * 5)[-1].tracks}
    pipeline.reset()
    assert not before & {*pipeline([frames[-1]] * 5)[-1].tracks}
    assert pipeline(scene()).tracks.shape == (0,)


def test_threads_may_share_one(tmp_path):
    second = mirror(tmp_path / "2.onnx")
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, then=second, track=True)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(pipeline, [scene(*TWO)] * 200))
    assert {track for found in answers for track in found.tracks} - {-1} == {1, 2}
    assert len({found[1].then["output"].tobytes() for found in answers}) == 1


def test_a_pickle_holds_the_settings_and_not_the_tracks(tmp_path):
    pipeline = Pipeline(
        reader(tmp_path / "m.onnx"),
        head=f"{CORNERS} min_score=0.3",
        labels=["cat", "犬"],
        track=edgert.Tracker(start_score=0.5),
        then=Pipeline(tiny_models.classifier(tmp_path / "2.onnx"), head="k=2"),
        then_scale=2,
        then_square=True,
        threads=2,
    )
    frames = [scene(*TWO)] * 5
    first = pipeline(frames)[-1]
    pipeline.reset()
    copy = pickle.loads(pickle.dumps(pipeline, 0))
    again = copy(frames)[-1]
    assert (again.labels, again.tracks.tolist()) == (["犬", "cat"], [1, -1])
    assert [list(one.then) for one in again] == [list(one.then) for one in first]
    assert (copy.head, copy.model.session.options["threads"]) == (pipeline.head, 2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"head": "raw", "track": True}, "track needs boxes, but the head is raw"),
        ({"head": "raw", "then": "m.onnx"}, "then needs boxes"),
        ({"head": "raw", "labels": ["a"]}, "labels"),
        ({"track": "yes"}, "track is str"),
        ({"then": 5}, "then is int"),
        ({"then": "m.onnx", "then_scale": float("nan")}, "scale is nan"),
        ({"then_scale": 2}, "need `then`"),
        ({"labels": ["a", 1]}, "labels has 1 at 1"),
        ({"labels": {"a", "b"}}, "labels is set"),
        ({"threads": 2}, "already open"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(tmp_path, keywords, message):
    with pytest.raises(InvalidInput, match=message):
        Pipeline(Model(reader(tmp_path / "m.onnx")), **{"head": CORNERS, **keywords})


def test_regions_are_never_tracked_and_a_second_stage_owns_its_errors(tmp_path):
    path = reader(tmp_path / "m.onnx")
    tracking = Pipeline(path, head=CORNERS, track=True)
    with pytest.raises(InvalidInput, match="set track on the first"):
        Pipeline(path, head=CORNERS, then=tracking)
    with pytest.raises(InvalidInput, match="cannot be tracked"):
        tracking(scene(), regions=[Region(5, 5, 4, 4)])
    with pytest.raises(
        edgert.ModelError, match=r"in the second stage, .*2\.onnx carries no recipe"
    ):
        Pipeline(path, head=CORNERS, then=tiny_models.identity(tmp_path / "2.onnx"))
    nan = tiny_models.constant(tmp_path / "nan.onnx", np.full((1, 3), np.nan, np.float32))
    with pytest.raises(edgert.ModelError, match=r"in the second stage, .*NaN"):
        Pipeline(path, head=CORNERS, then=nan)(scene(*TWO))


@pytest.mark.parametrize("kind", ["static", "gears", "range", "kneron"])
def test_a_second_stage_on_an_npu(tmp_path, acl, plus, kind):
    path = {
        "static": lambda: echo_om(tmp_path / "m.om"),
        "gears": lambda: echo_om(tmp_path / "m.om", gears="batch"),
        "range": lambda: echo_om(tmp_path / "m.om", "-1,3,8,13", "least=1,3,8,13 most=4,3,8,13"),
        "kneron": lambda: echo_nef(tmp_path / "m.nef"),
    }[kind]()
    model = Model(path, preprocess="scale=1/256 mean=0.5")
    means = model.session.outputs[1].name
    second = Pipeline(model, head=f"topk output={means} activation=sigmoid")
    frame = scene(*[(10 + 5 * i, 22, 14 + 5 * i, 26, 90 - i, 0) for i in range(7)])
    found = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, then=second)(frame)
    assert len(found) == 7
    for one in found:
        logits = model(frame, region=one.region)[means].ravel()
        np.testing.assert_allclose(scores_of(one.then), 1 / (1 + np.exp(-logits)), atol=1e-6)
