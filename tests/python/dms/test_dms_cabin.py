"""What a real cabin shows the driver monitor: passengers, strobes, turned cameras, lost heads."""

import cv2
import numpy as np
import pytest
from pytest import approx

import edgert
from dms_accuracy import alarms, drive, filmed, people_in
from driving import Clip, events_in, kinds_in
from edgert.dms import Monitor

CLEAN = ["blink"] * 3 + ["microsleep", "sleep"]


@pytest.fixture(scope="module")
def loaded(face_models):
    return Monitor(face_models)


@pytest.fixture
def monitor(loaded):
    return Monitor(loaded)


@pytest.fixture(scope="module")
def blinks(footage):
    """At half size."""
    shots = Clip.read(footage / "video" / "blinks_then_sleep.mp4").shots
    return Clip([(time, cv2.pyrDown(picture)) for time, picture in shots])


@pytest.fixture(scope="module")
def pose(footage):
    people = people_in(footage / "poses")
    return lambda person, *angles: edgert.read_image(people[f"person{person}"][angles]).to_array()


@pytest.fixture(scope="module")
def cabin(footage):
    return lambda name: edgert.read_image(next(footage.glob(f"cabin/{name}_*"))).to_array()


def edited(clip, edit):
    return Clip([(time, edit(index, picture)) for index, (time, picture) in enumerate(clip.shots)])


@pytest.mark.parametrize("hidden", [range(30, 31), range(22, 36)], ids=["a frame", "0.7 s"])
def test_a_passenger_is_not_taken_for_a_hidden_driver(monitor, blinks, hidden):
    passenger = blinks.shots[0][1][:, ::-1]

    def scene(index, driver):
        beside = passenger if index >= 10 else np.full_like(driver, 120)
        return np.hstack([np.full_like(driver, 120) if index in hidden else driver, beside])

    states = list(map(monitor, edited(blinks, scene)))
    assert kinds_in(states) == CLEAN
    assert [i for i, state in enumerate(states) if not state.face] == list(hidden)
    assert max(state.box[2] for state in states if state.face) < passenger.shape[1]


@pytest.mark.parametrize(("period", "first"), [(17, 16), (2, 1), (2, 0)])
@pytest.mark.parametrize("dimmed", [255, 8])
def test_a_strobe_gives_the_clean_clips_events(monitor, blinks, period, first, dimmed):
    strobed = edited(blinks, lambda i, picture: picture // (dimmed if i % period == first else 1))
    assert kinds_in(list(map(monitor, strobed))) == CLEAN


def test_open_frames_do_not_restart_a_closure(monitor, blinks):
    awake = blinks.shots[84][1]
    glitched = edited(blinks, lambda i, picture: awake if i > 90 and i % 17 == 0 else picture)
    assert kinds_in(list(map(monitor, glitched))) == CLEAN


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_camera_gives_the_upright_events(monitor, blinks, quarters):
    turned = blinks.changed(lambda picture: np.ascontiguousarray(np.rot90(picture, quarters)))
    states = list(map(monitor, turned))
    assert kinds_in(states) == CLEAN
    upright = Monitor(monitor)(next(iter(blinks)))
    assert (states[0].pitch, states[0].roll) == approx((upright.pitch, upright.roll), abs=4)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_camera_finds_a_driver_who_is_already_asleep(monitor, blinks, quarters):
    asleep = Clip(blinks.shots[92:165], lambda p: np.ascontiguousarray(np.rot90(p, quarters)))
    assert kinds_in(list(map(monitor, asleep))) == ["microsleep", "sleep"]


@pytest.mark.parametrize("lens", ["dark", "mirrored"])
def test_lenses_with_reflections_hide_the_eyes(monitor, blinks, lens):
    picture = blinks.shots[0][1].copy()
    first = Monitor(monitor)(edgert.Frame(picture, "rgb", timestamp=0))
    blotches = np.random.default_rng(0).random((60, 34)) ** 3
    view = cv2.resize(blotches, picture.shape[1::-1])[..., None] * 110
    view = view + ((25, 22, 20) if lens == "dark" else (50, 130, 190))
    for eye in (first.left_eye, first.right_eye):
        x, y = eye.contour[:, :2].mean(0).astype(int)
        mask = cv2.ellipse(np.zeros(picture.shape[:2]), (x, y + 5), (30, 24), 0, 0, 360, 1, -1) > 0
        picture[mask] = view[mask].clip(0, 255)
    states = list(map(monitor, filmed([(picture, 3)])))
    assert {(state.face, state.eyes) for state in states} == {(True, "unknown")}
    assert kinds_in(states) == ["degraded"]


@pytest.mark.parametrize(
    ("pitch", "yaw"), [(0, -90), (0, -45), (0, 60), (0, 90), (-60, 0), (30, 0)]
)
def test_the_pose_is_in_true_degrees(monitor, pose, pitch, yaw):
    frames = [edgert.Frame(pose(person, pitch, yaw), "rgb", timestamp=0) for person in range(1, 9)]
    states = [Monitor(monitor)(frame) for frame in frames]
    angles = np.median([(state.pitch, -state.yaw) for state in states if state.face], axis=0)
    assert angles == approx((pitch, yaw), abs=10)


@pytest.mark.parametrize("person", [1, 2, 7])
def test_looking_down_is_distraction_and_no_sleep(monitor, pose, person):
    assert drive(monitor, [pose(person, pitch, 0) for pitch in (0, -30, -60)]) == {"distraction"}


def test_a_sleeper_whose_head_drops_is_still_asleep(monitor, pose, blinks):
    fallen = cv2.resize(pose(2, -60, 0)[:, 100:290], (270, 410))
    fallen = cv2.copyMakeBorder(fallen, 40, 30, 0, 0, cv2.BORDER_REPLICATE)
    shots = [(blinks.shots[5][1], 2), (blinks.shots[120][1], 0.7), (fallen, 3)]
    assert "sleep" in alarms(map(monitor, filmed(shots)))


@pytest.mark.parametrize(("person", "side"), [(1, 1), (2, -1), (2, 1), (5, -1)])
def test_a_turn_away_from_a_camera_at_the_side(monitor, pose, person, side):
    assert drive(monitor, [pose(person, 0, side * yaw) for yaw in (45, 90)]) == {"distraction"}


@pytest.mark.parametrize("glance", [(0, 15), (-15, 0)])
def test_a_small_glance_raises_nothing(monitor, pose, glance):
    assert not drive(monitor, [pose(4, 0, 0), pose(4, *glance)])


def test_a_face_that_is_seen_only_now_and_then_looks_away(monitor, pose):
    away = pose(1, 0, 60)
    hidden = cv2.blur(away, (151, 151))
    shots = [(pose(1, 0, 0), 3), *[(away, 0.4), (hidden, 1.4)] * 3]
    assert "distraction" in alarms(map(monitor, filmed(shots)))


@pytest.mark.parametrize("slump", ["047", "049"])
def test_a_slumped_driver_is_still_there(monitor, cabin, slump):
    states = list(map(monitor, filmed([(cabin("007"), 3), (cabin(slump), 7)], fps=5)))
    assert alarms(states) == {"distraction", "unresponsive"}


def test_a_headrest_is_no_driver(monitor, cabin):
    empty = cabin("049").copy()
    empty[:, 150:290] = empty[:, 276:]
    states = list(map(monitor, filmed([(cabin("007"), 3), (empty, 7)], fps=5)))
    assert alarms(states) == {"no_driver"}


@pytest.mark.parametrize("quality", [18, 23, 30])
def test_a_re_encoded_frozen_blink_is_degraded(monitor, footage, ffmpeg, tmp_path, quality):
    frozen, clip = tmp_path / "frozen.mp4", footage / "video" / "blinks_then_sleep.mp4"
    filters = "trim=end_frame=43,scale=270:480,tpad=stop_mode=clone:stop_duration=8"
    ffmpeg("-i", clip, "-an", "-vf", filters, "-g", "10", "-crf", str(quality), frozen)
    events = events_in(list(map(monitor, edgert.open_source(frozen))))
    assert [(e.kind, e.cause, e.end) for e in events if e.kind != "blink"] == [
        ("degraded", "frozen", None)
    ]


def test_a_much_compressed_sleeper_is_not_frozen(monitor, footage, ffmpeg, tmp_path):
    small, clip = tmp_path / "small.mp4", footage / "video" / "blinks_then_sleep.mp4"
    ffmpeg("-i", clip, "-an", "-vf", "scale=270:480", "-g", "10", "-crf", "35", small)
    assert kinds_in(list(map(monitor, edgert.open_source(small)))) == CLEAN
