"""The rules on what real drives bring: odd frames, a wrong zero, new drivers and lost heads."""

import random

import pytest
from pytest import approx

from made_up_drives import AWAY, LOST, OPEN, SHUT, at, events, events_of, eyes, head, judge, kinds

EMPTY = {**LOST, "seat_empty": 1}
SLUMPED = {**LOST, "lost_yaw": 0, "lost_pitch": -70}
DARK = {**LOST, "brightness": 3, "contrast": 1}
ASLEEP = ["microsleep", "sleep", "unresponsive"]


def active(judged):
    return [(event.kind, event.cause) for event in judged.active]


@pytest.mark.parametrize("fps", [5, 10, 25, 60])
@pytest.mark.parametrize(
    ("lasting", "kind", "seconds"),
    [
        (SHUT, "sleep", 3),
        (AWAY, "distraction", 3),
        ({**OPEN, "mouth_ratio": 0.8}, "yawn", 1.5),
        (EMPTY, "no_driver", 3),
        (DARK, "degraded", 2),
    ],
)
def test_one_odd_frame_never_restarts_a_timer(lasting, kind, seconds, fps):
    usual = {**OPEN, "mouth_ratio": 0}
    found = events((2, usual), *[(0.8, lasting), (1 / fps, usual)] * 5, (0.2, lasting), fps=fps)
    [(_, start, raised, end)] = [event for event in found if event[0] == kind]
    assert (start, end) == (2, None) and raised == approx(2 + seconds, abs=0.21)
    assert "blink" not in [event[0] for event in found]


def test_frames_that_flicker_do_not_add_up_to_a_closure_or_a_glance():
    assert set(kinds((2, OPEN), *[(0.05, SHUT), (0.05, OPEN)] * 50)) == {"blink"}
    assert kinds((2, OPEN), *[(0.05, AWAY), (0.05, OPEN)] * 50) == []
    assert kinds((2, OPEN), *[(0.2, SHUT), (0.15, OPEN)] * 10) == ["blink"] * 10


@pytest.mark.parametrize("period", [2, 3, 17])
def test_a_strobes_dark_frames_change_nothing(period):
    def strobed(seconds, signals):
        lit = ((period - 1) / 20, signals)
        return [lit, (0.05, {**DARK, "unlit": 1})] * round(seconds * 20 / period)

    scenes = (3.4, OPEN), (0.85, SHUT), (3.4, OPEN), (5.1, SHUT), (10.2, OPEN)
    judged = judge(*(part for scene in scenes for part in strobed(*scene)))
    assert [event[0] for event in events_of(judged)] == ["blink", "microsleep", "sleep"]
    assert judged[-1].perclos_valid == approx(1) and judged[-1].alert == 0


def test_frames_that_are_all_unlit_are_a_dark_picture():
    assert active(judge((1, OPEN), (5, {**DARK, "unlit": 1}))[-1]) == [("degraded", "dark")]


def test_a_picture_that_freezes_on_a_blink_is_only_degraded():
    live, still = {"change": 2}, {"change": 0}
    assert kinds((2, OPEN | live), (0.1, SHUT | live), (9, SHUT | still)) == ["degraded"]
    repeating = [(0.05, SHUT | live), (0.15, SHUT | still)] * 20
    assert kinds((2, OPEN | live), *repeating) == ["microsleep", "sleep"]


@pytest.mark.parametrize(
    "scenes",
    [
        [(20, {"head_yaw": 0})],
        [(20, head(0, left_eye_contrast=0, right_eye_contrast=0))],
        [(0.1, OPEN), (0.9, head(0, left_eye_contrast=0, right_eye_contrast=0))] * 20,
        [(1.4, LOST), (0.2, OPEN)] * 13,
    ],
    ids=["unmeasured", "sunglasses", "sunglasses that pass now and then", "a face now and then"],
)
def test_unknown_eyes_are_degraded_within_ten_seconds(scenes):
    [(kind, _, raised, end)] = events((2, OPEN), *scenes, (5, OPEN))
    assert kind == "degraded" and raised <= 12 and 21 < end < 24


def test_eyes_that_are_hidden_now_and_then_are_not_degraded():
    assert kinds(*[(1, {"head_yaw": 0}), (3, OPEN)] * 30) == []


@pytest.mark.parametrize("between", [LOST, EMPTY])
def test_a_face_that_is_seen_now_and_then_looking_away_is_a_distraction(between):
    found = events((10, OPEN), *[(0.4, AWAY), (1.4, between)] * 5)
    assert [event[:2] for event in found] == [("distraction", 10), ("unresponsive", 10)]


def test_the_zero_has_a_default_while_the_driver_looks_around():
    around = [(1, head(yaw)) for yaw in (-25, 0, 25) * 40]
    assert judge((0.05, AWAY))[0].away is True
    assert events(*around, (4, head(45))) == [("distraction", 120, 123, None)]
    assert judge(*around, (24, head(-20)))[-1].yaw == approx(0, abs=1)


@pytest.mark.parametrize("mount", [(45, 0), (-45, 10), (0, 35), (20, -28)])
def test_a_camera_off_the_axis_begins_with_no_alarm(mount):
    yaw, pitch = mount
    assert kinds((5, head(*mount)), (4, head(yaw - 15, pitch)), (9, head(*mount))) == []
    assert "distraction" in kinds((5, head(*mount)), (4, head(yaw + 45, pitch)))
    assert "distraction" in kinds((12, head(*mount)), (4, head(yaw - 45, pitch)))


def test_irises_that_are_seen_from_the_side_raise_no_alarm():
    road = head(-48, iris_yaw=-32)
    assert kinds((20, road)) == []
    assert kinds((20, road), (4, {**road, "iris_yaw": 3})) == ["distraction"]


def test_lids_that_are_nearly_shut_by_a_look_far_down_are_not_sleep():
    half_blinks = [(1.7, OPEN), (0.3, eyes(0.11))] * 5
    found = kinds(*half_blinks, (1, OPEN), (5, {**eyes(0.095), "head_pitch": -40}))
    assert found == ["blink"] * 5 + ["distraction"]


@pytest.mark.parametrize(("wrong", "road", "healed"), [(-38, 0, 21), (0, -38, 43)])
def test_a_wrong_zero_heals(wrong, road, healed):
    chance = random.Random(0)
    driving = [(0.1, head(road + chance.gauss(0, 3), chance.gauss(0, 3))) for _ in range(500)]
    judged = judge((12, head(wrong)), *driving)
    assert max(event[3] for event in events_of(judged)) < healed + 2
    assert judged[-1].alert == 0 and judged[-1].away is False


def test_the_zero_adapts_within_bounds():
    assert judge((10, OPEN), (240, head(8)), fps=5)[-1].yaw == approx(0, abs=0.5)
    sinking = [(6, head(0, -degrees)) for degrees in range(60)]
    assert ("unresponsive", "away") in active(judge((10, OPEN), *sinking, fps=5)[-1])


@pytest.mark.parametrize(("stare", "seconds"), [(AWAY, 100), (head(0, -40), 400), (head(80), 400)])
def test_a_long_stare_does_not_become_the_road(stare, seconds):
    assert judge((120, OPEN), (seconds, stare), fps=5)[-1].alert == 3


@pytest.mark.parametrize("pose", [head(0, -30), head(45, -10)])
@pytest.mark.parametrize("before", [20, 60])
def test_a_collapse_never_becomes_the_road(before, pose):
    judged = judge((before, OPEN), (300, pose), fps=5)
    assert {each.alert for each in judged[(before + 7) * 5 :]} == {3}


def test_a_camera_that_is_knocked_aside_heals_while_the_driver_looks_around():
    judged = judge((60, OPEN), *[(9, head(40)), (1, head(65))] * 9, (9, head(40)), fps=5)
    assert judged[-1].alert == 0 and judged[-1].yaw == approx(0, abs=1)


def test_a_zero_that_a_long_look_replaced_comes_back_at_once():
    judged = judge((30, head(-35)), (16, head(5)), (12, head(-35)), fps=5)
    assert {each.away for each in judged[49 * 5 :]} == {False} and judged[-1].alert == 0


def test_looking_up_from_a_phone_that_was_taken_for_the_road():
    judged = judge((120, head(0, -30)), (20, OPEN), (4, head(0, -30)), fps=5)
    assert judged[135 * 5].away is False and ("distraction", None) in active(judged[-1])


def test_a_zero_that_was_set_stays():
    assert judge((200, AWAY), zero_yaw=0, fps=5)[-1].yaw == 40


def test_the_zero_is_learned_only_while_moving():
    judged = judge(*at(0, (60, AWAY)), *at(50, (20, OPEN)))
    assert {each.alert for each in judged} == {0} and judged[1199].yaw == 40


@pytest.mark.parametrize("gone", [LOST, EMPTY])
def test_a_new_driver_gets_new_eye_levels(gone):
    narrow = [(3, eyes(0.19)), (0.2, eyes(0.05))] * 4
    judged = judge((40, eyes(0.42)), (5, gone), *narrow, (1, eyes(0.19)))
    assert [event[0] for event in events_of(judged)] == ["no_driver"] + ["blink"] * 4
    assert judged[-1].openness == approx(1, abs=0.02)
    assert kinds((40, eyes(0.42)), (5, gone), (4, SHUT)) == ["no_driver", "microsleep", "sleep"]


@pytest.mark.parametrize("before", [(0.3, eyes(0.19)), (40, OPEN)], ids=["at first", "later"])
def test_narrow_eyes_after_a_blink_are_open(before):
    assert kinds(before, (0.2, SHUT), (10, eyes(0.19))) == ["blink"]


def test_looking_down_has_its_own_limit():
    assert kinds((10, OPEN), (4, head(0, -27))) == ["distraction"]
    assert kinds((10, OPEN), (4, head(27)), (4, head(0, 27)), (4, head(0, -15))) == []
    assert kinds((10, OPEN), (4, head(0, -27)), down_degrees=30) == []


@pytest.mark.parametrize(
    "down",
    [{"head_pitch": -35}, {"head_pitch": -45}, {"head_pitch": -60}, {"iris_pitch": -35}],
    ids=str,
)
def test_lids_that_follow_the_gaze_down_are_not_sleep(down):
    lowered = {**eyes(0.14), "iris_pitch": 0, **down}
    assert kinds((10, OPEN), (5, lowered)) == ["distraction"]
    blinking = (0.2, SHUT), (2, lowered), (0.2, {**lowered, **eyes(0.05), **down}), (2, lowered)
    assert set(kinds((10, OPEN), *blinking)) <= {"blink", "distraction"}


@pytest.mark.parametrize(
    "dropped", [{**eyes(0.13), "head_pitch": -40}, {**SHUT, "head_pitch": -70}, SLUMPED]
)
def test_a_sleeper_whose_head_drops_is_still_asleep(dropped):
    found = events((10, OPEN), (0.6, SHUT), (6, dropped))
    assert [event[0] for event in found if event[1] == 10] == ASLEEP


def test_eyes_that_shut_after_the_head_has_dropped_are_sleep():
    assert "sleep" in kinds((10, OPEN), (1, head(0, -35)), (4, {**SHUT, "head_pitch": -35}))


@pytest.mark.parametrize(
    "scenes",
    [
        [(8, SLUMPED)],
        [(8, {**LOST, "lost_yaw": -90})],
        [(0.1, head(12)), (0.1, head(24)), (8, LOST)],
        [(0.1, head(0, -10)), (0.1, head(0, -20)), (8, LOST)],
    ],
    ids=["slumped", "turned", "lost while turning", "lost while dropping"],
)
def test_a_lost_head_is_still_there(scenes):
    assert kinds((10, OPEN), *scenes) == ["distraction", "unresponsive"]


def test_no_driver_means_an_empty_seat():
    assert kinds((10, OPEN), (8, LOST)) == ["no_driver"]
    assert kinds((10, OPEN), (1, AWAY), (8, EMPTY)) == ["no_driver"]
    assert kinds(*at(0, (10, OPEN), (1, AWAY), (8, LOST))) == ["no_driver"]
    assert active(judge((10, OPEN), (1, AWAY), (40, LOST))[-1]) == [("no_driver", None)]
    assert "no_driver" not in kinds(*at(80, (10, OPEN), (1, AWAY), (40, LOST)))
