"""The alert and the speed, on made-up signals. Passing these is no claim of compliance."""

import pytest

from edgert.dms import EventDetector
from made_up_drives import AWAY, LOST, OPEN, SHUT, alerts, at, head, judge, kinds

LEAD = 10
GLANCES = [(2, AWAY), (1, OPEN)] * 5
DOWN = head(0, -31)
COVERED = head(left_eye_contrast=0, right_eye_contrast=0)

# What follows ten attentive seconds, the level that it calls for, and the earliest and latest
# second for that. The times are from public summaries of Euro NCAP's protocols and of ADDW.
SCENARIOS = {
    "long distraction, owl": ([(5, head(50))], 2, 3, 4),
    "long distraction, lizard": ([(5, head(iris_yaw=35))], 2, 3, 4),
    "long distraction, lizard at the lap": ([(5, head(iris_yaw=0, iris_pitch=-30))], 2, 3, 4),
    "long distraction, body lean": ([(0.3, head(40, -20)), (5, {**LOST, "lost_yaw": 90})], 2, 3, 4),
    "short distraction": (GLANCES, 2, 14, 14.5),
    "short distraction, lizard": ([(2, head(iris_yaw=-35)), (1, OPEN)] * 5, 2, 14, 14.5),
    "microsleep": ([(2, SHUT)], 2, 1, 2),
    "sleep": ([(4, SHUT)], 3, 3, 3.5),
    "unresponsive, eyes shut": ([(7, SHUT)], 3, 3, 6),
    "unresponsive, not back after a warning": ([(7, AWAY)], 3, 6, 6.2),
    "unresponsive, not back after a short distraction's warning": (
        [*[(1.9, AWAY), (1, OPEN)] * 5, (5, AWAY)],
        3,
        18,
        18.3,
    ),
    "unresponsive, slumped": ([(7, {**LOST, "lost_pitch": -70})], 3, 6, 6.2),
    "drowsy": ([(0.8, SHUT), (1.2, OPEN)] * 15, 1, 20, 30),
    "camera blocked": ([(11, {**LOST, "brightness": 90, "contrast": 1})], 1, 0, 10),
    "camera dark": ([(11, {**LOST, "brightness": 2, "contrast": 1})], 1, 0, 10),
    "eyes covered": ([(11, COVERED)], 1, 0, 10),
    "eyes unknown": ([(11, {"head_yaw": 0})], 1, 0, 10),
    "no driver": ([(11, {**LOST, "seat_empty": 1})], 1, 0, 10),
    "ADDW, area 3": ([(7, DOWN)], 2, 3, 3.5),
    "ADDW, area 3 with tracking lost": ([(0.9, DOWN), (0.2, LOST)] * 4, 2, 3, 3.5),
    "ADDW, area 3 with a frame on the road": ([(0.9, DOWN), (0.1, OPEN)] * 4, 2, 3, 3.5),
}
each_scenario = pytest.mark.parametrize("name", SCENARIOS)


@each_scenario
@pytest.mark.parametrize("kmh", [20, 50, 130, None])
def test_each_scenario_has_its_alert_in_time(name, kmh):
    scenes, level, earliest, latest = SCENARIOS[name]
    changes = alerts(*at(kmh, (LEAD, OPEN), *scenes), fps=10)
    assert max(to for _, to in changes) >= level
    assert earliest <= round(next(time for time, to in changes if to == level) - LEAD, 2) <= latest


@each_scenario
@pytest.mark.parametrize("kmh", [0, 19.9])
def test_below_20_kmh_the_events_are_recorded_and_there_is_no_alert(name, kmh):
    scenes = (LEAD, OPEN), *SCENARIOS[name][0]
    assert alerts(*at(kmh, *scenes), fps=10) == []
    if "tracking lost" not in name:
        assert kinds(*at(kmh, *scenes), fps=10) == kinds(*at(80, *scenes), fps=10)


def test_ordinary_driving_raises_no_alert():
    mirrors = (4, OPEN), (0.2, SHUT), (1, head(45)), (2.5, OPEN), (1.5, head(0, -30))
    assert alerts(*mirrors * 10, (2, head(mouth_ratio=0.8))) == []


def test_the_alert_escalates_and_recovers_gradually():
    assert alerts((10, OPEN), (4, SHUT), (9, OPEN)) == [(11, 2), (13, 3), (16, 2), (17, 1), (18, 0)]
    assert alerts((10, OPEN), (4, AWAY), (9, OPEN)) == [(13, 2), (16, 1), (17, 0)]


def test_only_attention_lowers_an_alert():
    asleep = (10, OPEN), (4, SHUT)
    assert judge(*asleep, (20, LOST))[-1].alert == 3
    assert judge(*asleep, *[(1.5, OPEN), (0.5, AWAY)] * 5)[-1].alert == 3
    odd = [(0.9, OPEN), (0.05, AWAY), (0.9, OPEN), (0.15, SHUT)] * 3
    assert judge(*asleep, *odd)[-1].alert == 0
    assert judge(*asleep, (9, COVERED))[-1].alert == 1


@pytest.mark.parametrize("gone", [SHUT, AWAY])
@pytest.mark.parametrize("moving", [1, 7])
def test_unresponsive_keeps_its_level_if_it_began_while_moving(gone, moving):
    scenes = [*at(80, (10, OPEN), (moving, gone)), *at(0, (20 - moving, gone), (5, OPEN))]
    judged = judge(*scenes)
    assert {each.alert for each in judged[321:630]} == {3} and judged[-1].alert == 0


def test_stopping_ends_any_other_alert():
    scenes = [*at(80, (10, OPEN), (4, AWAY)), *at(5, (1.5, AWAY)), *at(80, (5, OPEN))]
    assert alerts(*scenes)[:2] == [(13, 2), (14, 0)]


def test_time_away_while_parked_does_not_count_after_moving_off():
    assert alerts(*at(0, (5, OPEN), (20, AWAY)), *at(30, (7, AWAY))) == [(28, 2), (31, 3)]
    assert alerts(*at(0, (5, OPEN), (20, AWAY)), *at(30, (1, AWAY)), *at(0, (5, AWAY))) == []
    assert alerts(*at(0, (5, OPEN), *GLANCES), *at(30, *GLANCES[:4], (5, OPEN))) == []


def test_one_odd_speed_does_not_restart_the_alerts_timer():
    scenes = [*at(30, (10, OPEN), (2, AWAY)), *at(0, (0.05, AWAY)), *at(30, (2, AWAY))]
    assert alerts(*scenes) == [(13.05, 2)]


def test_an_old_speed_is_unknown_and_counts_as_moving():
    judged = judge(*at(0, (5, SHUT)), (4, SHUT))
    assert [(judged[i].speed_kmh, judged[i].alert) for i in (155, 165)] == [(0, 0), (None, 3)]
    assert judge((2, {**SHUT, "speed_kmh": 0, "speed_age": 9}))[-1].alert == 2
    assert judge(*at(-30, (2, SHUT)))[-1].alert == 2


@pytest.mark.parametrize(("kmh", "level"), [(0, 0), (80, 1), (None, 1)])
def test_a_silent_camera_is_an_advisory(kmh, level):
    detector = EventDetector()
    detector.update(0, speed_kmh=0, **OPEN)
    assert detector.update_silence(5, speed_kmh=kmh).alert == level
