"""The matching of two answers, which compare, quantize and a model's self-test share."""

import cv2
import numpy as np
import pytest

import edgert
from edgert._core import _Agreement, _Head

SIDE = 100
SAME = edgert.Preprocess(SIDE, SIDE).transform(edgert.Frame(np.zeros((SIDE, SIDE), "u1"), "gray"))
BOX, ELSEWHERE = [10, 10, 50, 50], [60, 60, 90, 90]


def match(head, *sides):
    answers = []
    for side in sides:
        outputs = {f"y{i}": np.float32(each) for i, each in enumerate(side)}
        ports = [(name, "float32", each.shape) for name, each in outputs.items()]
        reader = _Head(head, image=("x", "float32", (1, 3, SIDE, SIDE)), outputs=ports)
        answers.append(reader(outputs, SAME))
    return _Agreement.of_answers(*answers, head)


def match_rows(ours, theirs, words="", more=()):
    padding = [0] * len(ours[0])
    sides = ([[[*rows, padding]], *more] for rows in (ours, theirs))
    return match(f"boxes format=corners {words}", *sides)


def counts(agreement):
    names = ("kept", "lost", "added", "faded", "risen")
    return {name: getattr(agreement, name) for name in names if getattr(agreement, name)}


def faults(*parts):
    total = _Agreement()
    for count, part in parts:
        for _ in range(count):
            total.add(part)
    return "; ".join(total.faults(_Agreement.LEAST_KEPT))


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([[*BOX, 0.9, 1]], [[12, 10, 50, 52, 0.3, 1]], {"kept": 1}),
        ([[*BOX, 0.9, 1]], [[*BOX, 0.2, 1]], {"lost": 1}),
        ([[*BOX, 0.9, 1]], [[*BOX, 0.9, 2]], {"lost": 1, "added": 1}),
        ([[*BOX, 0.9, 1]], [[*ELSEWHERE, 0.3, 1]], {"lost": 1, "risen": 1}),
        ([[*BOX, 0.26, 1]], [[*BOX, 0.24, 1]], {"faded": 1}),
        ([[*BOX, 0.9, 1]], [[*BOX, 0.9, 1], [*BOX, 0.8, 1]], {"kept": 1, "added": 1}),
    ],
)
def test_detections_match_by_class_and_overlap(ours, theirs, expected):
    assert counts(match_rows(ours, theirs)) == expected


def test_what_is_clear_follows_the_threshold():
    rows = [[*BOX, 0.75, 0]], [[*BOX, 0.1, 0]]
    assert counts(match_rows(*rows)) == {"lost": 1}
    assert counts(match_rows(*rows, "min_score=0.7")) == {"faded": 1}
    full = [[*BOX, 0.81, 0], [*ELSEWHERE, 0.8, 0]], [[*BOX, 0.8, 0], [*ELSEWHERE, 0.81, 0]]
    assert counts(match_rows(*full, "max_boxes=1")) == {"faded": 1, "risen": 1}


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([21, 21, 0.9, 90, 90, 0], "kept"),
        ([26, 20, 1, 0, 0, 0], "lost"),
        ([20, 20, 0, 0, 0, 0], "lost"),
    ],
)
def test_visible_points_must_stay(points, expected):
    ours, theirs = [*BOX, 0.9, 0, 20, 20, 1, 30, 30, 0.1], [*BOX, 0.9, 0, *points]
    assert counts(match_rows([ours], [theirs], "keypoints=2")) == {expected: 1}


def test_an_objects_mask_must_stay():
    prototypes = -np.ones((1, 3, 25, 25))
    prototypes[0, 0, :, :8] = prototypes[0, 1, :, :9] = prototypes[0, 2, :8] = 1
    first, wider, across = ([[*BOX, 0.9, 0, *each]] for each in np.eye(3))
    assert counts(match_rows(first, wider, "masks=yes", [prototypes])) == {"kept": 1}
    assert counts(match_rows(first, across, "masks=yes", [prototypes])) == {"lost": 1}


def test_turned_boxes_overlap_as_opencv_says():
    random, kept = np.random.default_rng(0), 0
    for _ in range(50):
        ours = np.array([50, 50, 40, 16, random.uniform(0, 3)])
        theirs = ours + random.normal(size=5) * [3, 3, 3, 2, 0.4]
        shapes = [((x, y), (w, h), np.degrees(turn)) for x, y, w, h, turn in (ours, theirs)]
        both = cv2.contourArea(cv2.convexHull(cv2.rotatedRectangleIntersection(*shapes)[1]))
        iou = both / (ours[2] * ours[3] + theirs[2] * theirs[3] - both)
        found = match_rows(
            *([[*each[:4], 0.9, 0, each[4]]] for each in (ours, theirs)), "angle=yes"
        )
        assert found.overlap == pytest.approx(iou if iou > 0.5 else 0, abs=1e-3)
        kept += found.kept
    assert 10 < kept < 45


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ([0.9, 0.05, 0.05], {"kept": 1}),
        ([0.4, 0.5, 0.1], {"faded": 1, "risen": 1}),
        ([0.05, 0.9, 0.05], {"lost": 1}),
        ([0.4, 0.1, 0.5], {"lost": 1}),
    ],
)
def test_classes_match_by_rank_and_may_swap_in_a_near_tie(theirs, expected):
    assert counts(match("topk", [[[0.5, 0.4, 0.1]]], [[theirs]])) == expected


def test_masks_match_by_the_iou_of_each_class_but_the_background():
    ours, theirs = np.zeros((2, 1, SIDE, SIDE))
    ours[0, :10, :50] = theirs[0, :10, :45] = 1
    ours[0, 20:30, :10] = 2
    ours[0, 40, :5] = 3
    theirs[0, 60:70, :10] = 4
    found = match("mask", [ours], [theirs])
    assert counts(found) == {"kept": 1, "lost": 1, "faded": 1, "added": 1}
    assert found.overlap == pytest.approx(0.9)


@pytest.mark.parametrize("as_logits", [False, True])
@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_background_does_not_hide_a_lost_response(axes, as_logits):
    scores = np.random.default_rng(0).uniform(0.001, 0.02, (1, 4000, 3))
    scores[..., 2] = np.linspace(0.01, 0.99, 4000)  # A coordinate, which has no background.
    weaker = scores.copy()
    scores[0, 7, :2], weaker[0, 7, :2] = 0.95, (0.9, 0.6)
    sides = (np.log(s / (1 - s)) if as_logits else s for s in (scores, weaker))
    channels = _Agreement.of_responses(*(np.float32(side.transpose(axes)) for side in sides))
    assert list(map(counts, channels)) == [{"kept": 1}, {"lost": 1}, {}]


def test_the_verdict():
    def one(our_score, their_score, box=BOX):
        return match_rows([[*BOX, our_score, 0]], [[*box, their_score, 0]])

    kept, lost, added, faded = one(0.9, 0.9), one(0.9, 0), one(0, 0.9), one(0.3, 0.2)
    assert not faults((24, kept), (1, lost), (1, added), (4, faded))
    assert "loses 1 of 24" in faults((23, kept), (1, lost))
    assert "adds 2 to 25" in faults((25, kept), (2, added))
    assert "10 weak ones of 40 are gone" in faults((30, kept), (10, faded))
    assert not faults((30, kept), (10, faded), (10, one(0.2, 0.3)))
    assert "keeps none" in faults((1, faded))
    assert "mean IoU is 0.60" in faults((5, one(0.9, 0.9, [20, 10, 60, 50])))
