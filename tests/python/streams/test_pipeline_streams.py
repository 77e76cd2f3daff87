"""Pipelines in streams: each camera's tracks, and frames that fail in a head."""

from contextlib import ExitStack

import numpy as np
import pytest

import edgert
from compiled_models import write_om
from edgert import Frame, Pipeline, Stream, Workers
from pipeline_models import CORNERS, broken_scene, mirror, pixels_of, reader, scene
from stream_tasks import counts, held_up, run_together

BOX = (10, 20, 30, 40, 90, 0)


def walker(step, row=20, **tags):
    return scene((step, row, step + 12, row + 16, 90, 0), **tags)


@pytest.mark.parametrize(("threads", "batch"), [(1, 1), (3, 1), (3, 4)])
def test_each_camera_has_its_own_tracks(tmp_path, threads, batch):
    second = mirror(tmp_path / "2.onnx")
    pipeline = Pipeline(reader(tmp_path / "m.onnx", "n"), head=CORNERS, track=True, then=second)
    workers, rows = Workers(threads, batch=batch), (0, 22, 44)
    with ExitStack() as stack:
        cameras = [
            stack.enter_context(Stream(pipeline, policy="all", workers=workers)) for _ in rows
        ]
        for step in range(40):
            for camera, row in zip(cameras, rows, strict=True):
                camera.submit(walker(step, row, timestamp=row + step / 25))
        for camera, row in zip(cameras, rows, strict=True):
            camera.finish()
            found = [result.outputs[0] for result in camera]
            assert [one.box[:2] for one in found] == [(step, row) for step in range(40)]
            assert {one.track for one in found[3:]} == {1}
            assert {"head", "then", "track"} < camera.stats.stages.keys()
    assert pipeline([walker(0)] * 4)[-1][0].track == 1


def test_frames_that_overlap_on_an_npu_are_tracked_in_order(tmp_path, acl):
    path = write_om(tmp_path / "m.om", "input name=input dims=1,8,6\noutput name=rows op=echo")
    pipeline = Pipeline(path, head=CORNERS, preprocess="color=gray scale=1/50", track=True)
    pixels = np.zeros((8, 6), np.uint8)
    pixels[0] = 50, 50, 200, 250, 45, 0
    frames = [Frame(pixels, "gray", timestamp=i / 30) for i in range(100)]
    tracks = [result.outputs[0].track for result in edgert.stream(pipeline, frames)]
    assert set(tracks[3:]) == {1}  # A step back in time would have ended the track.


@pytest.mark.parametrize("timed", [True, False])
def test_dropped_and_failed_frames_do_not_end_a_track(tmp_path, timed):
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, track=True)
    workers, ids = Workers(1), []
    with Stream(pipeline, workers=workers) as live:
        for steps in [*([i] for i in range(10)), range(10, 24), [24], [25], range(26, 40)]:
            with held_up(workers):
                for step in steps:
                    tags = {"timestamp": step / 30} if timed else {}
                    live.submit(broken_scene(**tags) if step == 24 else walker(step, **tags))
            result = next(live)
            ids.append(None if result.error else result.outputs[0].track)
        assert counts(live) == (40, 13, 26, 1, 0)
    assert ids[9:] == [1, 1, None, 1, 1]


def test_frames_that_fail_in_the_head_end_the_stream(tmp_path):
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS)
    results = edgert.stream(pipeline, [scene(BOX), *[broken_scene()] * 50])
    with pytest.raises(edgert.Error, match=r"30 frames in a row failed.*NaN"):
        list(results)
    assert (results.stats.processed, results.stats.failed) == (1, 30)


def test_one_cameras_nan_fails_no_other_in_its_batch(tmp_path):
    pipeline = Pipeline(reader(tmp_path / "m.onnx", "n"), head=CORNERS)
    (bad, good), stats = run_together(pipeline, [broken_scene(), scene(BOX)], batch=2)
    assert isinstance(bad.error, edgert.ModelError) and good.outputs[0].box == BOX[:4]
    assert all("batch" in each.stages for each in stats)


@pytest.mark.parametrize(
    ("has_second", "borrow", "copies"),
    [(False, False, False), (True, True, False), (True, False, True)],
)
def test_only_a_second_stage_needs_the_buffer_after_submit(tmp_path, has_second, borrow, copies):
    second = mirror(tmp_path / "2.onnx") if has_second else None
    pipeline = Pipeline(reader(tmp_path / "m.onnx"), head=CORNERS, then=second)
    pixels, workers = pixels_of(BOX), Workers(1)
    with Stream(pipeline, workers=workers) as live:
        with held_up(workers):
            live.submit(Frame(pixels, "gray"), borrow=borrow)
            if not borrow:
                pixels[:] = 0
        [one] = next(live).outputs
        assert one.box == BOX[:4] and ("copy" in live.stats.stages) == copies
    if has_second:
        np.testing.assert_array_equal(one.then["output"], pipeline(scene(BOX))[0].then["output"])
