import gc
import os
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import edgert
import tiny_models
from edgert import InvalidInput, ModelError, Session
from processes import run_python
from tiny_models import build, tensor

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


@pytest.fixture
def pair(tmp_path):
    return Session(tiny_models.sum_and_product(tmp_path / "pair.onnx"))


@pytest.mark.parametrize(
    "options",
    [{}, {"threads": 2}, {"inter_threads": 2}, {"optimization": "off"}, {"optimization": "basic"}],
)
def test_outputs_equal_onnx_runtimes_own(tmp_path, options):
    path, image = tiny_models.classifier(tmp_path / "m.onnx", batch="batch"), floats(3, 3, 32, 32)
    (expected,) = onnxruntime.InferenceSession(path).run(None, {"input": image})
    np.testing.assert_allclose(Session(path, **options).run(image)["logits"], expected, atol=1e-4)


def test_inputs_by_name_or_position_with_free_dimensions(pair):
    assert [(i.name, i.shape, i.dtype) for i in pair.inputs] == [
        (n, ("n", 2), np.float32) for n in "ab"
    ]
    assert pair.device == "cpu"
    for rows in (1, 5, 0):
        a, b = floats(rows, 2), floats(2, rows).T  # The second is not contiguous.
        for inputs in ({"b": b, "a": a}, [a, b]):
            outputs = pair.run(inputs)
            assert list(outputs) == ["sum", "product"]
            np.testing.assert_array_equal(outputs["sum"], a + b)
            np.testing.assert_array_equal(outputs["product"], a * b)


@pytest.mark.parametrize(
    "dtype",
    [
        *[
            "float16",
            "float32",
            "float64",
            "int8",
            "int16",
            "int32",
            "int64",
            "uint8",
            "uint16",
            "uint32",
            "uint64",
            "bool",
        ],
        ml_dtypes.bfloat16,
    ],
)
@pytest.mark.parametrize("shape", [(2, 3), ()])
def test_every_numeric_type(tmp_path, dtype, shape):
    values = np.asarray(RNG.integers(0, 100, shape)).astype(dtype)
    output = Session(tiny_models.identity(tmp_path / "m.onnx", shape, dtype)).run(values)["output"]
    assert (output.dtype, output.shape, output.tobytes()) == (values.dtype, shape, values.tobytes())


def test_results_outlive_later_runs_and_the_session(tmp_path):
    session = Session(tiny_models.sum_and_product(tmp_path / "m.onnx"))
    inputs = [floats(1000, 2) for _ in range(15)]
    kept = [session.run([each, each])["sum"] for each in inputs]
    del session
    gc.collect()
    Session(tmp_path / "m.onnx").run([floats(20000, 2)] * 2)
    np.testing.assert_array_equal(kept, np.array(inputs) * 2)


def test_an_output_that_is_an_input_or_a_weight_is_still_the_callers(tmp_path):
    ends = [tensor("x", (2,))], [tensor("x", (2,)), tensor("w", (2,)), tensor("y", (2,))]
    session = Session(
        build(tmp_path / "m.onnx", [("Add", ["x", "w"], ["y"])], *ends, {"w": np.float32([1, 2])})
    )
    x = np.float32([5, 6])
    for output in session.run(x).values():
        output[:] = 0
    assert session.run(x)["y"].tolist() == [6, 8]


def test_several_threads_share_a_session(pair):
    inputs = [floats(n, 2) for n in range(1, 300)]
    with ThreadPoolExecutor(6) as pool:
        for each, outputs in zip(inputs, pool.map(lambda x: pair.run([x, x]), inputs), strict=True):
            np.testing.assert_array_equal(outputs["product"], each * each)


def test_the_gil_is_released_while_a_model_runs(tmp_path):
    # With no time slices, the other thread can only count while run() has let go.
    script = """
        import sys, threading, time
        session, image = edgert.Session(sys.argv[1]), np.ones((64, 3, 128, 128), np.float32)
        sys.setswitchinterval(1000)
        ticks = [0]
        def count():
            while True:
                ticks[0] += 1
                time.sleep(0.0001)
        threading.Thread(target=count, daemon=True).start()
        before = ticks[0]
        for _ in range(5):
            session.run(image)
        print(ticks[0] > before)
    """
    assert (
        run_python(script, tiny_models.classifier(tmp_path / "m.onnx", "n", 128)).stdout == "True\n"
    )


def test_requests_own_their_buffers(tmp_path):
    session = Session(tiny_models.identity(tmp_path / "m.onnx"))
    first, second = session.request(), session.request()
    del session
    frame = edgert.Frame(np.full((4, 4), 7, np.uint8), "gray")
    edgert.Preprocess(12, 8)(frame, out=first.input("input"))
    assert not second.input("input").any()
    first.start()
    second.start()
    kept = first.wait()["output"]
    assert (
        (kept == 7).all()
        and (first.output("output") == 7).all()
        and not second.wait()["output"].any()
    )
    first.input("input")[:] = 1
    first.start()
    assert (first.wait()["output"] == 1).all() and (kept == 7).all()


def test_a_request_with_free_dimensions_and_given_inputs(pair):
    request = pair.request()
    with pytest.raises(InvalidInput, match="needs a shape"):
        request.input("a")
    with pytest.raises(InvalidInput, match="call start"):
        request.wait()
    request.input("a", (3, 2))[:] = 2
    request.start({"b": np.full((3, 2), 5, np.float32)})
    with pytest.raises(InvalidInput, match="call wait"):
        request.start()
    assert (request.wait()["product"] == 10).all()
    with pytest.raises(InvalidInput, match="'b' is missing"):
        request.start()


def test_external_weights(tmp_path, monkeypatch):
    saving = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    whole = Session(tiny_models.classifier(tmp_path / "whole.onnx"))
    path, image = tiny_models.classifier(tmp_path / "é m.onnx", **saving), floats(1, 3, 32, 32)
    monkeypatch.chdir("/")
    np.testing.assert_array_equal(Session(path).run(image)["logits"], whole.run(image)["logits"])
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(ModelError, match=r"weights\.bin"):
        Session(path)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": floats(1, 2), "c": floats(1, 2)}, r"no input 'c'; it takes 'a' float32 \(n, 2\)"),
        ({"a": floats(1, 2)}, "'b' is missing"),
        (
            [floats(1, 3), floats(1, 2)],
            r"'a' is float32 \(1, 3\), but the model needs float32 \(n, 2\)",
        ),
        ([floats(2), floats(1, 2)], r"\(2\), but"),
        ([np.zeros((1, 2)), floats(1, 2)], "is float64.*needs float32"),
        ([floats(1, 2).astype(">f4"), floats(1, 2)], ">f4"),
        ([floats(1, 2)] * 3, "got 3 arrays"),
        ([None, None], "got NoneType"),
    ],
)
def test_bad_inputs_are_refused_with_the_cause(pair, inputs, message):
    with pytest.raises(InvalidInput, match=message):
        pair.run(inputs)


def test_a_failed_run_is_quiet_and_the_session_goes_on(pair, capfd):
    with pytest.raises(edgert.Error, match="broadcast"):
        pair.run([floats(2, 2), floats(3, 2)])
    assert pair.run([floats(2, 2)] * 2)["sum"].shape == (2, 2)
    assert capfd.readouterr() == ("", "")


def test_bad_model_files_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "m.onnx"
    with pytest.raises(FileNotFoundError, match=r"m\.onnx does not exist"):
        Session(path)
    whole = tiny_models.classifier(path).read_bytes()
    for content, message in [
        (b"", "empty"),
        (whole[: len(whole) // 2], "cut off"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04" + bytes(40), "PyTorch checkpoint"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ModelError, match=message):
            Session(path)
    os.mkfifo(tmp_path / "pipe")
    for other, message in [(tmp_path, "folder"), (tmp_path / "pipe", "not a regular file")]:
        with pytest.raises(ModelError, match=message):
            Session(other)
    text = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.STRING, (1,)) for name in "xy"
    ]
    with pytest.raises(ModelError, match="'x' holds strings"):
        Session(build(path, [("Identity", ["x"], ["y"])], text[:1], text[1:]))


@pytest.mark.parametrize(
    ("name", "device"), [("m.onnx", "cuda"), ("m.onnx", "gpu"), ("m.om", None), ("m.NEF", None)]
)
def test_an_absent_device_never_becomes_the_cpu(tmp_path, name, device):
    path = tiny_models.identity(tmp_path / "model.onnx").rename(tmp_path / name)
    with pytest.raises(edgert.DeviceUnavailable, match=device or "Ascend|Kneron"):
        Session(path, device=device)


def test_a_library_that_is_not_onnx_runtime_is_named(tmp_path, monkeypatch):
    path = tiny_models.identity(tmp_path / "m.onnx")
    with pytest.raises(edgert.DeviceUnavailable, match="is not ONNX Runtime"):
        Session(path, ort_library="libm.so.6")
    monkeypatch.setenv("EDGERT_ORT_LIBRARY", str(tmp_path / "absent.so"))
    with pytest.raises(edgert.DeviceUnavailable, match=r"EDGERT_ORT_LIBRARY.*absent\.so"):
        Session(path)
    cpu, *others = edgert.devices()
    assert "absent.so" in cpu.detail and not any(device.available for device in (cpu, *others))


def test_a_default_session_starts_no_thread(tmp_path):
    path = tiny_models.classifier(tmp_path / "m.onnx")
    script = """
        import os, sys
        count = lambda: len(os.listdir("/proc/self/task"))
        edgert.Session(sys.argv[1])
        before, one = count(), edgert.Session(sys.argv[1])
        default, three = count() - before, edgert.Session(sys.argv[1], threads=3)
        print(default, count() - before)
    """
    assert run_python(script, path).stdout == "0 2\n"


def test_a_forked_child_works_or_is_told_why_not(tmp_path):
    script = """
        import os, sys
        one, two = (edgert.Session(sys.argv[1], threads=n) for n in (1, 2))
        pre, live = edgert.Preprocess(300, 300, threads=2), edgert.Stream(len)
        image = np.ones((1, 3, 32, 32), np.float32)
        frame = edgert.Frame(np.ones((9, 9), np.uint8), "gray")
        two.run(image), pre(frame)
        if os.fork() == 0:
            print(one.run(image)["logits"].shape, round(pre(frame).mean()))
            for call in (lambda: two.run(image), lambda: live.submit(frame)):
                try:
                    call()
                except edgert.Error as error:
                    print("fork" in str(error))
            del two, pre, live
            sys.exit(0)
        print(os.wait()[1])
    """
    done = run_python(script, tiny_models.classifier(tmp_path / "m.onnx"))
    assert done.stdout == "(1, 10) 1\nTrue\nTrue\n0\n"
