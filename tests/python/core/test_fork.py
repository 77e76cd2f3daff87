"""A forked child works or raises, whatever other threads do. tests/sweeps forks more often."""

import pytest

import forking
import tiny_models
from processes import run_python


@pytest.fixture
def path(tmp_path):
    return tiny_models.classifier(tmp_path / "m.onnx")


@pytest.mark.parametrize("kind", forking.OF_ONE_FILE)
def test_beside_a_model_or_its_parts(kind, path):
    forking.check_forks(kind, 8, path)


def test_beside_a_monitor(face_models, footage):
    forking.check_forks(forking.monitor, 8, face_models, footage / "video/smile_30fps.mp4")


def test_work_that_does_not_end_holds_up_neither_the_fork_nor_the_child(path, tmp_path):
    """The load waits for its library, which is a pipe that nothing is written to."""
    script = """
        import contextlib, os, sys, threading
        model, pre = edgert.Model(sys.argv[1], engine="onnxruntime"), edgert.Preprocess(4, 4)
        frame = edgert.Frame(np.ones((9, 9), np.uint8), "gray")
        outputs = model(frame)
        def load():
            with contextlib.suppress(edgert.DeviceUnavailable):
                edgert.Session(sys.argv[1], engine="onnxruntime", ort_library=sys.argv[2])
        os.mkfifo(sys.argv[2])
        threading.Thread(target=load).start()
        with open(sys.argv[2], "w"):  # Returns once the load has opened the other end.
            if os.fork() == 0:
                for call in (lambda: model(frame), lambda: edgert.Session(sys.argv[1])):
                    try:
                        call()
                    except edgert.DeviceError as error:
                        print("spawn the process" in str(error))
                print(round(pre(frame).mean()))
                del model, outputs
                sys.exit(7)
            print(os.waitstatus_to_exitcode(os.wait()[1]), model(frame)["logits"].shape)
    """
    assert run_python(script, path, tmp_path / "pipe").stdout == "True\nTrue\n1\n7 (1, 10)\n"


@pytest.mark.parametrize("started", [False, True])
def test_an_inherited_stream_raises_and_leaves_the_parents_alone(footage, started):
    script = f"""
        import os, sys
        results = edgert.stream(lambda frame: frame.timestamp, sys.argv[1])
        times = [next(results).outputs] if {started} else []
        if os.fork() == 0:
            for inherited in (results, iter(results.source))[: 1 + {started}]:
                try:
                    next(inherited)
                except edgert.Error as error:
                    print("fork()" in str(error))
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        times += [result.outputs for result in results]
        assert times == [frame.timestamp for frame in edgert.open_source(sys.argv[1])]
    """
    done = run_python(script, footage / "video/smile_30fps.mp4")
    assert done.stdout == "True\n" * (1 + started) + "7\n"


def test_a_child_that_inherits_a_half_read_video_exits(footage):
    script = """
        import os, sys
        frames = iter(source := edgert.open_source(sys.argv[1]))
        next(frames)
        if os.fork() == 0:
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), 1 + len(list(frames)) == source.count)
    """
    assert run_python(script, footage / "video/smile_30fps.mp4").stdout == "7 True\n"
