import copy
import math
import pickle

import numpy as np
import pytest

import edgert


def box(x, y=100.0, width=40.0, height=80.0):
    return [x, y, x + width, y + height]


def follow(frames, tracker=None, score=0.9):
    """`frames` holds (time, boxes). Returns each frame's ids."""
    tracker = tracker or edgert.Tracker()
    return [
        tracker.update(boxes, [score] * len(boxes), timestamp=time).tolist()
        for time, boxes in frames
    ]


def still(times):
    return [(time, [box(100)]) for time in times]


def test_an_object_has_its_id_from_the_second_frame_and_a_stray_box_never():
    frames = still(np.arange(6) / 30)
    frames[3][1].insert(0, box(500))
    assert follow(frames) == [[-1], [1], [1], [-1, 1], [1], [1]]


def test_ids_follow_the_boxes_in_any_order():
    rng, tracker = np.random.default_rng(0), edgert.Tracker()
    seen = set()
    for frame in range(30):
        order = rng.permutation(6)
        boxes = np.array([box(50 * each + 3 * frame) for each in order], np.float32)
        ids = tracker.update(boxes, np.full(6, 0.9), timestamp=frame / 30)
        assert ids.dtype == np.int64
        seen |= set(zip(order, ids, strict=True)) if frame else set()
    assert len(seen) == 6 == len({track for _, track in seen})


@pytest.mark.parametrize("fps", [4, 10, 30, 120])
@pytest.mark.parametrize("scale", [1 / 1000, 1, 20])
def test_two_that_cross_keep_their_ids_at_any_rate_and_size(fps, scale):
    rng = np.random.default_rng(fps)
    frames = []
    for time in np.arange(4 * fps) / fps:
        boxes = np.array([box(100 * time), box(400 - 100 * time, 105)]) + rng.normal(0, 1, (2, 4))
        hidden = abs(time - 2) < 0.4
        if time < 1 or rng.random() < 0.6:
            frames.append((time, boxes[: 1 if hidden else 2] * scale))
    ids = follow(frames)[2:]
    assert {tuple(row) for row in ids} == {(1, 2), (1,)}


def test_it_follows_a_box_that_never_overlaps_its_last_and_one_that_grows_fast():
    fast = [(frame / 30, [box(25 * frame, 0, 20, 20)]) for frame in range(30)]
    sides = 20 * 3 ** (np.arange(45) / 30)
    growing = [(frame / 30, [box(-s, -s, 2 * s, 2 * s)]) for frame, s in enumerate(sides)]
    assert follow(fast)[3:] == [[1]] * 27
    assert follow(growing)[1:] == [[1]] * 44


def test_a_shaking_camera_changes_no_id():
    rng = np.random.default_rng(0)
    scene = np.array([box(55 * each, 30 * (each % 3)) for each in range(10)])
    shaken = [scene + np.tile(rng.normal(0, 10, 2), 2) * (frame > 2) for frame in range(60)]
    ids = follow([(frame / 30, boxes) for frame, boxes in enumerate(shaken)])
    assert ids[1:] == [list(range(1, 11))] * 59


@pytest.mark.parametrize("empty_frames", [0, 3, 200])
@pytest.mark.parametrize(
    ("options", "gap", "track"),
    [({}, 1.4, 1), ({}, 1.6, 2), ({"max_gap": 30}, 29, 1), ({"max_gap": 0.2}, 0.3, 2)],
)
def test_the_wait_is_in_seconds_whatever_the_frames(options, gap, track, empty_frames):
    absent = [(time, []) for time in np.linspace(0, gap, empty_frames + 2)[1:-1]]
    frames = [*still(np.arange(-9, 1) / 30), *absent, *still([gap, gap + 1 / 30])]
    assert follow(frames, edgert.Tracker(**options))[-1] == [track]


def test_a_camera_slower_than_the_wait_still_tracks():
    assert follow(still([0, 5, 10, 15, 20, 200, 205]))[2:] == [[1], [1], [1], [-1], [2]]


def test_an_object_that_stopped_while_hidden_is_found_again():
    moving = [(frame / 30, [box(8 * frame)]) for frame in range(31)]
    hidden = [(frame / 30, []) for frame in range(31, 60)]
    assert follow([*moving, *hidden, (2, [box(240)])])[-1] == [1]


def test_a_new_clock_or_a_reset_ends_the_tracks_and_jitter_does_not():
    tracker = edgert.Tracker()
    assert follow(still([9, 9.1, 9.1, 9.05, 9.2]), tracker)[1:] == [[1]] * 4
    assert follow(still([0, 0.1]), tracker) == [[-1], [2]]
    tracker.reset()
    assert tracker.size == 0
    assert follow(still([0.2, 0.3]), tracker) == [[-1], [3]]


def test_a_track_keeps_to_its_class():
    tracker = edgert.Tracker()
    for frame, classes in enumerate([[3, 7], [3, 7], [7, 3], [5, 3]]):
        ids = tracker.update([box(0), box(0)], [0.9, 0.9], classes, timestamp=frame / 30)
        assert ids.tolist() == [[-1, -1], [1, 2], [2, 1], [-1, 1]][frame]


def test_weak_boxes_continue_a_track_but_are_slow_to_start_one():
    frames = still(np.arange(8) / 30)
    assert follow(frames, score=0.1) == [[-1]] * 8
    assert follow(frames, score=0.4) == [[-1]] * 3 + [[1]] * 5
    tracker = edgert.Tracker()
    follow(frames[:2], tracker)
    assert follow(frames[2:], tracker, score=0.1) == [[1]] * 6
    assert tracker.update([box(100), box(102)], [0.2, 0.9], timestamp=0.3).tolist() == [-1, 1]


def test_the_pairs_are_the_best_together_and_not_one_by_one():
    """Every box but one lies nearer to its neighbour's track than to its own."""
    row = np.array([box(10 * each) for each in range(8)])
    ids = follow([(0, row), (0.03, row), (0.06, row), (0.09, row + np.array([6, 0, 6, 0]))])
    assert ids[-1] == list(range(1, 9))


def test_thousands_of_boxes_keep_their_ids():
    rng = np.random.default_rng(0)
    places = np.indices((70, 70)).reshape(2, -1).T * 30.0
    scene = np.hstack([places, places + 24])
    ids = follow(
        [(frame / 30, scene + frame + rng.normal(0, 0.5, (4900, 4))) for frame in range(3)]
    )
    assert ids[1] == ids[2] == list(range(1, 4901))


def test_a_heap_of_equal_boxes_gets_no_id_twice():
    ids = [each for each in follow([(n / 30, [box(0)] * 1000) for n in range(3)])[-1] if each > 0]
    assert len(ids) == len(set(ids)) > 0


def test_memory_is_bounded_and_what_is_in_view_keeps_its_place():
    rng, tracker = np.random.default_rng(0), edgert.Tracker(max_gap=math.inf, max_tracks=20)
    for frame in range(100):
        places = rng.uniform(1e3, 1e6, (30, 1))
        boxes = [box(0), *np.hstack([places, places, places + 9, places + 9])]
        ids = tracker.update(boxes, [0.9] + [0.8] * 30, timestamp=0)
        assert ids[0] == (1 if frame else -1)
        assert tracker.size == 20


def test_extreme_numbers_do_no_harm():
    rng, tracker = np.random.default_rng(0), edgert.Tracker(max_gap=math.inf)
    for time in np.sort(10 ** rng.uniform(-320, 300, 200)):
        sides = 10 ** rng.uniform(-12, 9, (4, 2))
        boxes = np.vstack([box(-5e8), [5, 5, 5, 9], np.hstack([-sides, sides])])
        ids = tracker.update(boxes, np.ones(6), [0, 0, 1, 1, 1, 1], timestamp=time)
    assert ids[:2].tolist() == [1, -1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": [[0, 0, math.nan, 9]]}, "box 0 is"),
        ({"boxes": [[0, 0, math.inf, 9]]}, "box 0 is"),
        ({"boxes": [[100, 100, 40, 80]]}, "x1 <= x2"),
        ({"boxes": [[0, 0, 9, 9, 1]]}, r"\(N, 4\)"),
        ({"boxes": [0, 0, 9, 9]}, r"\(N, 4\)"),
        ({"boxes": None}, "boxes is NoneType"),
        ({"boxes": "abcd"}, "boxes is str"),
        ({"scores": [0.9, 0.9]}, "1 boxes and 2 scores"),
        ({"scores": [math.nan]}, "score 0 is nan"),
        ({"classes": [1, 2]}, "1 boxes and 2 classes"),
        ({"classes": []}, "classes is empty"),
        ({"classes": [0.5]}, "whole number"),
        ({"classes": [2**40]}, "whole number"),
        ({"timestamp": math.nan}, "timestamp is nan"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(change, message):
    tracker = edgert.Tracker()
    follow(still([0, 0.1]), tracker)
    with pytest.raises(edgert.InvalidInput, match=message):
        tracker.update(**{"boxes": [box(100)], "scores": [0.9], "timestamp": 99, **change})
    assert follow(still([0.2]), tracker) == [[1]]


@pytest.mark.parametrize(
    "option",
    [{"start_score": 2}, {"confident_score": math.nan}, {"max_gap": -1}, {"max_tracks": 0}],
)
def test_bad_options_are_refused(option):
    with pytest.raises(edgert.InvalidInput, match=next(iter(option))):
        edgert.Tracker(**option)


def test_a_copy_has_the_tracks_and_a_pickle_the_options():
    tracker = edgert.Tracker(start_score=0.05, confident_score=0.05)
    follow(still([0, 0.1]), tracker)
    assert follow(still([0.2]), copy.deepcopy(tracker)) == [[1]]
    assert follow(still([0, 0.1]), pickle.loads(pickle.dumps(tracker)), score=0.1) == [[-1], [1]]
