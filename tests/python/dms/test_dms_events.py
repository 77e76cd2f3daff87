"""The event logic on made-up signals, its thresholds file, and replay. No model is involved."""

import json
import math
import random
import typing
from itertools import pairwise

import pytest
from pytest import approx

import edgert
from edgert.dms import EventDetector, replay
from made_up_drives import (
    AWAY,
    DROPPED,
    LOST,
    OPEN,
    SHUT,
    events,
    events_of,
    eyes,
    frames,
    judge,
    kinds,
)


@pytest.mark.parametrize("fps", [5, 15, 30, 120])
def test_each_threshold_crossed_is_an_event_with_the_same_start(fps):
    assert events((2, OPEN), (7, SHUT), (1, OPEN), fps=fps) == [
        ("microsleep", 2, 3, 9),
        ("sleep", 2, 5, 9),
        ("unresponsive", 2, 8, 9),
    ]


def test_an_event_is_raised_by_the_frame_that_crosses_its_threshold():
    judged = judge((2, OPEN), (4, SHUT))
    raised = {i: [event.kind for event in each.events] for i, each in enumerate(judged)}
    assert {i: kind for i, kind in raised.items() if kind} == {60: ["microsleep"], 100: ["sleep"]}
    assert [event.end for event in judged[-1].active] == [None, None]


def test_a_short_closure_is_a_blink_and_a_long_one_is_not():
    assert events((1, OPEN), (0.2, SHUT), (1, OPEN)) == [("blink", 1, 1.2, 1.2)]
    assert kinds((1, OPEN), (1.5, SHUT), (1, OPEN)) == ["microsleep"]


def test_lids_that_hover_at_the_threshold_are_one_closure():
    hovering = [(0.1, eyes(ratio)) for ratio in (0.15, 0.19) * 20]
    assert kinds((2, OPEN), *hovering, (1, OPEN)) == ["microsleep", "sleep"]


@pytest.mark.parametrize("gap", [LOST, DROPPED], ids=["lost", "dropped"])
def test_a_timer_runs_through_a_brief_gap_but_not_a_long_one(gap):
    assert events((1, OPEN), (1.5, SHUT), (1, gap), (1.5, SHUT), (1, OPEN)) == [
        ("microsleep", 1, 2, 5),
        ("sleep", 1, 4, 5),
    ]
    assert kinds((1, OPEN), (2, SHUT), (2, gap), (2, SHUT), (1, OPEN)) == ["microsleep"] * 2
    assert kinds((1, AWAY), (1, gap), (1.5, AWAY), zero_yaw=0) == ["distraction"]


def test_a_timestamp_that_runs_backwards_restarts_the_timers():
    detector = EventDetector()
    judged = [detector.update(**s) for _ in range(2) for s in frames((2.5, SHUT))]
    assert events_of(judged) == [("microsleep", 0, 1, 2.45), ("microsleep", 0, 1, None)]


@pytest.mark.parametrize(
    "unseen",
    [
        LOST,
        {**SHUT, "face": False},
        {"head_yaw": 0},
        eyes(math.nan),
        {**SHUT, "head_yaw": 70},
        {**OPEN, "head_pitch": -70},
        {**SHUT, "left_eye_contrast": 0.01, "right_eye_contrast": 0.01},
    ],
)
def test_eyes_that_cannot_be_seen_are_neither_closed_nor_open(unseen):
    judged = judge((1, OPEN), (0.2, SHUT), (7, unseen))
    assert {(each.eyes, each.openness) for each in judged[24:]} == {("unknown", None)}
    assert not {event[0] for event in events_of(judged)} & {"blink", "microsleep", "sleep"}
    assert judged[-1].perclos_valid == approx(1.2 / 8.15, abs=0.01)


def test_one_eye_is_enough():
    covered = {**SHUT, "left_eye_ratio": 0.4, "left_eye_contrast": 0.01}
    assert kinds((1, OPEN), (2, covered)) == ["microsleep"]
    assert kinds((1, OPEN), (2, {"right_eye_ratio": 0.07})) == ["microsleep"]


def test_a_driver_asleep_from_the_first_frame_is_not_calibrated_as_awake():
    judged = judge((60, eyes(0.12)), (2, OPEN))
    assert {each.eyes for each in judged[:1200]} == {"closed"}
    assert events_of(judged)[1] == ("sleep", 0, 3, 60)
    assert judged[-1].openness == approx(1, abs=0.02)


@pytest.mark.parametrize(("wide", "shut"), [(0.2, 0.05), (0.45, 0.16)])
def test_openness_runs_between_the_drivers_own_levels(wide, shut):
    middle = eyes((wide + shut) / 2)
    judged = judge((5, eyes(wide)), (2, eyes(shut)), (5, eyes(wide)), (0.1, middle))
    assert [judged[i].openness for i in (99, 139, -1)] == approx([1, 0, 0.5], abs=0.02)


def test_the_open_level_does_not_sink_with_a_tiring_driver():
    assert judge((30, OPEN), (300, eyes(0.22)), fps=5)[-1].openness == approx(0.6, abs=0.03)


def test_perclos_leaves_out_blinks_and_unseen_time():
    assert judge(*[(0.8, OPEN), (0.2, SHUT)] * 40)[-1].perclos == 0
    last = judge(*[(3.2, OPEN), (0.8, SHUT), (0.5, OPEN), (0.5, LOST)] * 24)[-1]
    assert (last.perclos, last.perclos_valid) == approx((0.8 / 4.5, 0.9), abs=0.005)


def test_drowsy_waits_for_30_seconds_of_seen_eyes_and_ends_when_the_driver_recovers():
    nodding = [(1.2, OPEN), (0.8, SHUT)]
    found = events(*nodding * 10, (10, LOST), *nodding * 10, (70, OPEN))
    [(_, _, raised, end)] = [event for event in found if event[0] == "drowsy"]
    assert raised == approx(40, abs=0.1) and 80 < end < 100


def test_a_yawn_lasts_longer_than_a_word():
    wide, shut = {**OPEN, "mouth_ratio": 0.8}, {**OPEN, "mouth_ratio": 0.02}
    assert events((0.5, wide), (0.5, shut), (3, wide), (1, shut)) == [("yawn", 1, 2.5, 4)]


def test_a_long_glance_is_a_distraction_and_then_unresponsive():
    judged = judge((1, OPEN), (7, AWAY), (1, OPEN), zero_yaw=0)
    assert events_of(judged) == [("distraction", 1, 4, 8), ("unresponsive", 1, 7, 8)]
    assert judged[150].active[1].cause == "away"
    assert kinds((2.9, AWAY), (1, OPEN), zero_yaw=0) == []
    assert kinds((4, {**OPEN, "head_pitch": -35}), zero_yaw=0) == ["distraction"]


def test_a_glance_with_the_eyes_alone_counts_and_a_blink_does_not_end_it():
    sidelong = {**OPEN, "head_yaw": 10, "iris_yaw": 28}
    scenes = (2, sidelong), (0.2, SHUT), (1.5, sidelong)
    assert kinds(*scenes, zero_yaw=0) == ["blink", "distraction"]


def test_short_glances_add_up():
    assert events(*[(2, AWAY), (1, OPEN)] * 5, (2, OPEN), zero_yaw=0) == [
        ("short_distraction", 0, 14, 16)
    ]
    glances, never = [(2, AWAY), (3, OPEN)] * 5, {"short_distraction_reset_seconds": 30}
    assert kinds(*glances, zero_yaw=0) == []
    assert events(*glances, zero_yaw=0, **never) == [("short_distraction", 0, 22, 24)]
    assert kinds(*[(2, AWAY), (6, OPEN)] * 10, zero_yaw=0, **never) == []


def test_the_zero_is_learned_or_set_for_a_camera_off_to_the_side():
    road, camera = {**OPEN, "head_yaw": -35, "head_pitch": 10}, OPEN
    judged = judge((10, road), (7, camera))
    assert (judged[100].away, judged[190].away) == (False, False)
    assert (judged[190].yaw, judged[-1].yaw, judged[-1].pitch) == (0, 35, -10)
    assert events_of(judged)[0] == ("distraction", 10, 13, None)
    assert events((1, road), (4, camera), zero_yaw=-35, zero_pitch=10)[0][:2] == ("distraction", 1)


def test_no_zero_is_learned_from_a_head_that_looks_all_around():
    judged = judge(*[(1, {**OPEN, "head_yaw": yaw}) for yaw in (-30, 0, 30) * 10])
    assert {each.yaw for each in judged} == {-30, 0, 30}


@pytest.mark.parametrize(
    ("picture", "kind", "cause"),
    [
        ({"face": False, "brightness": 2, "contrast": 1, "change": 0}, "degraded", "dark"),
        ({"face": False, "brightness": 120, "contrast": 2, "change": 1}, "degraded", "blocked"),
        ({**OPEN, "brightness": 120, "contrast": 40, "change": 0}, "degraded", "frozen"),
        ({"face": False, "brightness": 120, "contrast": 40, "change": 1}, "no_driver", None),
    ],
)
def test_a_picture_without_a_driver_says_why(picture, kind, cause):
    last = judge((1, OPEN), (9, picture))[-1]
    assert [(event.kind, event.cause, event.start) for event in last.active] == [(kind, cause, 1)]
    assert last.eyes == "unknown"


def test_a_classifier_takes_the_place_of_the_ratios():
    assert kinds((2, {**OPEN, "left_eye_open": 0.1, "right_eye_open": 0.2})) == ["microsleep"]


@pytest.mark.parametrize("seed", range(20))
def test_any_signals_give_well_formed_events_that_each_end_once(seed):
    chance = random.Random(seed)
    odd = (None, math.nan, math.inf, -1e300, 1e300, 0, -1)
    detector, time, lasting = EventDetector(zero_yaw=0 if seed % 2 else None), 0.0, []
    for _ in range(60):
        signals = dict(chance.choice([OPEN, SHUT, AWAY, LOST]))
        for name in chance.sample(edgert._core._SIGNALS[2:], 3):
            signals[name] = chance.choice([*odd, chance.random(), 100 * chance.random()])
        time += chance.choice([0] * 10 + [-5, 2, 1e6])
        for _ in range(chance.randrange(60)):
            time += chance.choice([0, 0.03, 0.1, 0.3])
            judged = detector.update(time, **signals)
            lasting += [(e.kind, e.start, e.raised) for e in judged.events]
            for event in judged.ended:
                lasting.remove((event.kind, event.start, event.raised))
                assert event.start <= min(event.raised, event.end)
                assert event.raised <= event.end or event.kind == "blink"
            assert sorted(lasting) == sorted((e.kind, e.start, e.raised) for e in judged.active)
            assert judged.alert in range(4)
            for share in (judged.openness, judged.perclos, judged.perclos_valid):
                assert share is None or 0 <= share <= 1


def test_reset_forgets_the_driver():
    detector = EventDetector()
    first = [detector.update(**s).openness for s in frames((3, eyes(0.22)))]
    detector.reset()
    assert [detector.update(**s).openness for s in frames((3, eyes(0.22)))] == first
    assert first[0] < 0.7 and first[-1] == approx(1)


def test_thresholds_come_from_a_file_and_keywords_override_it(tmp_path):
    file = tmp_path / "limits.toml"
    file.write_bytes(b"\xef\xbb\xbfversion = 1\r\nsleep_seconds = 2 # s\r\nzero_yaw = -20.5\r\n")
    limits = EventDetector(file, zero_yaw=None, yawn_seconds=4).thresholds
    assert limits == {**EventDetector().thresholds, "sleep_seconds": 2, "yawn_seconds": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"sleep_second = 2", "did you mean sleep_seconds"),
        (b"[eyes]\nsleep_seconds = 2", "top level"),
        (b"sleep_seconds = '2'", "a number is needed"),
        (b"sleep_seconds = true", "a number is needed"),
        (b"sleep_seconds = 2,5", "line 1"),
        (b"sleep_seconds = nan", "must be 0 to 3600"),
        (b"drowsy_above = 15", "must be 0 to 1"),
        (b"close_below = 0.9", "must lie below"),
        (b"version = 2", "version is 2"),
        ("# café".encode("cp1252"), "save it as UTF-8$"),
        (b"#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=lambda value: str(value[:24]),
)
def test_a_bad_thresholds_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "limits.toml").write_bytes(text)
    with pytest.raises(edgert.InvalidInput, match=rf"limits\.toml.*{message}"):
        EventDetector(tmp_path / "limits.toml")


def test_thresholds_and_logs_follow_a_byte_order_mark(tmp_path):
    (tmp_path / "limits.toml").write_text("sleep_seconds = 2", "utf-16")
    # Long enough to be read in several blocks.
    lines = [json.dumps({**s, "note": "é" * 400}) for s in frames((1, OPEN), (2.5, SHUT))]
    (tmp_path / "log.jsonl").write_text("\r\n".join(lines), "utf-16")
    replayed = [
        each.assessment for each in replay(tmp_path / "log.jsonl", tmp_path / "limits.toml")
    ]
    assert len(replayed) == 70 and events_of(replayed)[-1] == ("sleep", 1, 3, None)


def test_bad_signals_are_refused():
    with pytest.raises(edgert.InvalidInput, match="unknown signal 'ear'"):
        EventDetector().update(0, ear=0.3)
    with pytest.raises(edgert.InvalidInput, match="not a finite number"):
        EventDetector().update(math.nan)


def test_the_types_of_replay_can_be_read_at_run_time():
    assert {"path", "keywords", "return"} < typing.get_type_hints(replay).keys()


def test_replay_reads_a_log_from_any_source(tmp_path):
    lines = [json.dumps({**s, "added_later": [1]}) for s in frames((1, OPEN), (2.5, SHUT))]
    lines[5:5] = ["", '{"index": 5, "timestamp": 0.25, "error": "it failed"}']
    lines[9] = '{"index": 7.0, "timestamp": 0.35, "left_eye_ratio": NaN, "head_yaw": 1e999}'
    (log := tmp_path / "log.jsonl").write_text("\r\n".join(lines), "utf-8-sig")
    replayed = list(replay(log, sleep_seconds=2))
    assert all(b.frame == a.frame + 1 for a, b in pairwise(replayed)) and len(replayed) == 70
    assert events_of([each.assessment for each in replayed]) == [
        ("microsleep", 1, 2, None),
        ("sleep", 1, 3, None),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"timestamp": 1, "face": tr', "not one whole JSON object"),
        ("[1, 2]", "not a JSON object"),
        ('{"kind": "blink", "start": 1}', "not from --events"),
        ('{"timestamp": "1", "face": true}', "needs a `timestamp`"),
        ('{"timestamp": 1, "topk": []}', "none of the signals"),
        ('{"timestamp": 1, "face": "no"}', "true or false"),
        ('{"timestamp": 1, "head_yaw": "3"}', "a number is needed"),
        ("[" * 100000, "not one whole JSON object"),
        ("1" * (2 << 20), "longer than 1 MB"),
    ],
    ids=lambda value: value[:24],
)
def test_replay_names_the_line_that_it_cannot_read(tmp_path, line, message):
    (log := tmp_path / "log.jsonl").write_text(f'{{"timestamp": 0, "face": false}}\n{line}\n')
    replayed = replay(log)
    assert next(replayed).assessment.eyes == "unknown"
    with pytest.raises(edgert.InvalidInput, match=f"line 2 of .*{message}"):
        next(replayed)


def test_a_frozen_picture_teaches_a_zero_only_if_the_head_is_still_there_after_it():
    still, live = ({"brightness": 120, "contrast": 40, "change": change} for change in (0, 3))
    assert kinds((12, AWAY | still), (12, OPEN | live)) == ["degraded"]
    turn = (0.1, OPEN | live), (4, AWAY | live)
    assert kinds((10, OPEN | still), *turn) == ["degraded", "distraction"]


def test_a_short_distraction_that_was_lost_from_sight_is_not_raised_again():
    raised = kinds((10.5, AWAY), (2, LOST), (5, OPEN), zero_yaw=0, zero_pitch=0)
    assert raised.count("short_distraction") == 1


def test_missing_frames_do_not_stretch_a_blink_past_a_microsleeps_length():
    assert events((1, OPEN), (0.9, SHUT), (1, DROPPED), (1, OPEN)) == [("blink", 1, 2.9, 1.85)]
