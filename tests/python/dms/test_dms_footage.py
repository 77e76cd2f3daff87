"""The driver monitor's events on real clips, and on changed copies of them."""

import cv2
import numpy as np
import pytest
from pytest import approx

import edgert
from driving import VARIANTS, Clip, events_in, grey, kinds_in
from edgert import Frame
from edgert.dms import Monitor

SLEEP = ["microsleep", "sleep"]
each_variant = pytest.mark.parametrize("variant", VARIANTS)


@pytest.fixture(scope="module")
def watch(face_models):
    loaded = Monitor(face_models)
    return lambda frames, **keywords: list(map(Monitor(loaded, **keywords), frames))


@pytest.fixture(scope="module")
def blinks(footage):
    return Clip.read(footage / "video" / "blinks_then_sleep.mp4")


@pytest.fixture(scope="module")
def turn(footage):
    return Clip.read(footage / "video" / "head_turn.mp4")


@pytest.fixture(scope="module")
def yawns(footage):
    return Clip.read(footage / "video" / "yawns.gif", slowed=6)


@pytest.fixture(scope="module", params=["smile", "demo"])
def awake(request, footage, demo_clip):
    return Clip.read(demo_clip if request.param == "demo" else footage / "video/smile_30fps.mp4")


def assert_one_sleep(states):
    events = [event for event in events_in(states) if event.kind != "blink"]
    assert [event.kind for event in events] == SLEEP
    for event, seconds in zip(events, (1, 3), strict=True):
        assert (event.start, event.end) == approx((4.4, 8.85), abs=0.2)
        assert seconds - 1e-6 <= event.raised - event.start <= seconds + 0.1


@each_variant
def test_three_blinks_and_a_sleep(watch, blinks, variant):
    states = watch(VARIANTS[variant](blinks))
    assert_one_sleep(states)
    assert kinds_in(states).count("blink") == 3


@pytest.mark.parametrize("stored", ["at half width", "at half height, on its side"])
def test_pixels_that_are_not_square_give_the_same_face(watch, blinks, stored):
    def squeezed(picture):
        rotation = 0 if stored == "at half width" else 90
        turned = np.ascontiguousarray(np.rot90(picture, rotation // 90))
        narrow = cv2.resize(turned, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA)
        return Frame(narrow, "rgb", pixel_aspect=2, rotation=rotation)

    area = (0, 100, 540, 900)
    states = watch(blinks.changed(squeezed), search_area=area)
    assert_one_sleep(states)
    for state, plain in zip(states, watch(Clip(blinks.shots[:30]), search_area=area), strict=False):
        assert (state.yaw, state.pitch, state.roll) == approx(
            (plain.yaw, plain.pitch, plain.roll), abs=2
        )
        assert np.abs(state.landmarks - plain.landmarks)[:, :2].mean() < 2


@each_variant
def test_a_head_turn_is_one_distraction(watch, turn, variant):
    states = watch(VARIANTS[variant](turn), zero_yaw=0, zero_pitch=0, away_degrees=25)
    assert kinds_in(states) == ["distraction"]
    toward_the_right = states[len(states) // 2].yaw * (-1 if variant == "mirrored" else 1)
    assert toward_the_right < -35


@each_variant
def test_a_smile_and_talk_raise_nothing_but_blinks(watch, awake, variant):
    states = watch(VARIANTS[variant](awake), zero_yaw=0)
    assert all(state.face for state in states) and set(kinds_in(states)) <= {"blink"}


@each_variant
def test_three_yawns(watch, yawns, variant):
    assert kinds_in(watch(VARIANTS[variant](yawns))) == ["yawn"] * 3


@pytest.mark.parametrize("cycle", [(0, 1, 2, 1), (0, 0, 0, 0)], ids=["moving", "one picture"])
def test_the_zero_is_learned_from_ten_frontal_seconds(watch, turn, cycle):
    frontal = [(i / 20, turn.shots[cycle[i % 4]][1]) for i in range(200)]
    states = watch(
        Clip(frontal + [(10 + t, picture) for t, picture in turn.shots]), away_degrees=25
    )
    [event] = [each for each in events_in(states) if each.cause != "frozen"]
    assert event.kind == "distraction" and 10 < event.start < 10.7
    assert states[0].away is False and states[201].yaw == approx(0, abs=3)


def test_roll_is_clockwise_and_the_gaze_leads_the_head(watch, turn):
    first = Clip(turn.shots[:8])
    plain, tilted = watch(first), watch(VARIANTS["tilted"](first))
    assert tilted[0].roll - plain[0].roll == approx(20, abs=3)
    assert plain[-1].gaze_yaw < plain[-1].yaw - 10


def infrared(bits, dimmed):
    def change(picture):
        return Frame((grey(picture).astype(np.uint16) << bits - 8) // dimmed, "gray16", bits=bits)

    return change


@pytest.mark.parametrize(
    "change",
    [lambda picture: picture // 16, infrared(10, 1), infrared(12, 256)],
    ids=["1/16", "10 bits", "12 bits at 1/256"],
)
def test_dim_and_deep_frames_keep_their_closure(watch, blinks, change):
    assert_one_sleep(watch(blinks.changed(change)))


def test_a_dim_video_keeps_its_closure_through_compression(watch, footage, ffmpeg, tmp_path):
    dim, clip = tmp_path / "dim.mp4", footage / "video" / "blinks_then_sleep.mp4"
    filters = "format=rgb24,lutrgb=r=val/16:g=val/16:b=val/16,format=yuv420p"
    ffmpeg("-i", clip, "-an", "-vf", filters, "-preset", "veryfast", dim)
    assert_one_sleep(watch(edgert.open_source(dim)))


def test_the_default_mode_runs_less_and_finds_what_the_full_mode_does(face_models, blinks):
    default, full = (edgert.stream(Monitor(face_models, full=f), blinks) for f in (False, True))
    quick, slow = (events_in([result.outputs for result in each]) for each in (default, full))
    assert [event.kind for event in quick] == [event.kind for event in slow]
    assert [event.start for event in quick] == approx([event.start for event in slow], abs=0.051)
    for stage in ("mesh", "eyes"):
        assert default.stats.stages[stage].count < 100 and full.stats.stages[stage].count == 203


def test_the_points_move_with_the_face_between_fits(watch, blinks):
    picture = blinks.shots[5][1]
    moves = [0, 0, 0, 3, 6, 9]
    states = watch(Clip([(i / 100, np.roll(picture, by, 1)) for i, by in enumerate(moves)]))
    assert states[-1].signals["head_yaw"] == states[2].signals["head_yaw"]  # No fit between them.
    for points in (lambda state: state.landmarks, lambda state: state.left_eye.contour):
        assert np.abs(points(states[-1]) - points(states[2]) - (9, 0, 0)).max() < 1.5


def test_a_search_area_finds_a_small_driver_beside_a_large_passenger(watch, blinks):
    passenger = cv2.resize(grey(blinks.shots[0][1]), (405, 720), interpolation=cv2.INTER_AREA)

    def cabin(picture):
        scene = np.full((800, 1280), 90, np.uint8)
        scene[50:770, 50:455] = passenger
        scene[250:506, 850:994] = cv2.resize(
            grey(picture), (144, 256), interpolation=cv2.INTER_AREA
        )
        return scene

    states = watch(blinks.changed(cabin), search_area=(640, 0, 1280, 800))
    assert_one_sleep(states)
    assert all(state.box[0] > 850 for state in states)
    assert states[2].box[2] - states[2].box[0] == approx(78, abs=4)
    first = Clip(blinks.shots[:3], cabin)
    assert watch(first)[-1].box[2] < 455
    assert not any(state.face for state in watch(first, search_area=(460, 0, 840, 800)))


@pytest.mark.parametrize("cover", ["dark glasses", "reflections", "narrow band", "hand"])
def test_covered_eyes_are_unknown(watch, blinks, cover):
    [first] = watch(Clip(blinks.shots[:1]))
    centres = [eye.contour[:, :2].mean(0).astype(int) for eye in (first.left_eye, first.right_eye)]

    def covered(picture):
        picture = picture.copy()
        for x, y in centres:
            height = 20 if cover == "narrow band" else 38
            picture[y - height : y + height, x - 65 : x + 65] = 170 if cover == "hand" else 15
            if cover == "reflections":
                picture[y - 10 : y, x : x + 10] = 200
        return picture

    states = watch(Clip(blinks.shots[:110], covered))
    assert {state.eyes for state in states} == {"unknown"}
    assert [(event.kind, event.cause) for event in events_in(states)] == [("degraded", "blocked")]


@pytest.mark.parametrize(
    ("scene", "kind", "cause"),
    [("black", "degraded", "dark"), ("wall", "degraded", "blocked"), ("empty", "no_driver", None)],
)
def test_fifteen_seconds_without_a_driver(watch, blinks, scene, kind, cause):
    chest = blinks.shots[0][1][720:]
    picture = {"black": chest * 0, "wall": chest * 0 + 130, "empty": chest}[scene]
    noise = np.random.default_rng(0).integers(0, 3, (2, *picture.shape), np.uint8)
    after = [(0.5 + i / 10, cv2.add(picture, noise[i % 2])) for i in range(150)]
    states = watch(Clip(blinks.shots[:10] + after))
    [event] = events_in(states)
    assert (event.kind, event.cause, event.end) == (kind, cause, None) and event.raised < 10
    assert {state.eyes for state in states[10:]} == {"unknown"}


def test_a_frozen_picture_is_degraded_and_no_sleep(watch, blinks):
    states = watch(Clip([(i / 10, blinks.shots[120][1]) for i in range(80)]))
    assert [(event.kind, event.cause) for event in states[-1].active] == [("degraded", "frozen")]
    assert states[-1].eyes == "unknown" and "sleep" not in kinds_in(states)


def test_a_driver_asleep_from_the_first_frame(watch, blinks):
    states = watch(Clip(blinks.shots[92:]))
    assert kinds_in(states) == SLEEP and states[-1].eyes == "open"
    assert events_in(states)[1].start == blinks.shots[92][0]
