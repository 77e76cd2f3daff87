"""Which engine runs an ONNX model, and how users are told."""

import json
import os
import pickle

import numpy as np
import pytest

import edgert
from edgert import Session
from processes import run_edgert, run_python
from random_graphs import differences
from tiny_models import separable

FREE = ("n", 3, "height", "width")
WITHOUT_ONNX_RUNTIME = """
    import sys
    import edgert._native.libraries as libraries
    libraries._files_in = lambda *_: []
"""

pytestmark = pytest.mark.skipif(edgert.active_isa() == "neon", reason="auto differs on Arm")


@pytest.fixture
def supported(tmp_path):
    return separable(tmp_path / "supported.onnx")


@pytest.fixture
def unsupported(tmp_path):
    return separable(tmp_path / "unsupported.onnx", last=("Erf", {}))


def check_answer(session, shape=(1, 3, 32, 32)):
    pixels = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    wanted = Session(session.path, engine="onnxruntime").run(pixels)
    assert not differences(session.run(pixels).values(), wanted.values())


@pytest.mark.parametrize(
    ("asked", "ran"), [("auto", "edgert"), ("edgert", "edgert"), ("onnxruntime", "onnxruntime")]
)
def test_a_supported_model_runs_where_it_is_asked_to(supported, asked, ran):
    session = Session(supported, engine=asked)
    assert (session.engine, session.engine_reason, session.device) == (ran, None, "cpu")
    assert Session(supported, **session.options).engine == ran
    model = edgert.Model(supported, preprocess="scale=1/255", engine=asked)
    assert model.session.engine == pickle.loads(pickle.dumps(model)).session.engine == ran
    check_answer(session)


@pytest.mark.parametrize("shape", [(1, 3, 32, 32), ("n", 3, 32, 32), FREE])
def test_both_engines_describe_a_model_alike(tmp_path, shape):
    path = separable(tmp_path / "m.onnx", shape, metadata={"author": "é"})

    def described(engine):
        session = Session(path, engine=engine)
        tensors = [*session.inputs, *session.outputs]
        return session.metadata, [(each.name, each.shape, each.dtype) for each in tensors]

    assert described("edgert") == described("onnxruntime")


def test_the_node_that_decides_is_named(unsupported):
    session = Session(unsupported)
    assert session.engine == "onnxruntime"
    assert session.engine_reason.startswith("node 'last' (Erf)")
    with pytest.raises(edgert.ModelError, match=r"node 'last' \(Erf\)"):
        Session(unsupported, engine="edgert")


def test_an_unknown_engine_is_refused(supported):
    with pytest.raises(edgert.InvalidInput, match="onnxruntime"):
        Session(supported, engine="ort")


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ({"threads": 2}, "threads=2"),
        ({"inter_threads": 2}, "inter_threads=2"),
        ({"optimization": "off"}, "optimization=off"),
        ({"config": {"session.set_denormal_as_zero": "0"}}, "set_denormal_as_zero"),
        ({"device": ["cuda", "cpu"]}, "device=cuda"),
    ],
)
def test_an_option_of_onnx_runtime_is_never_ignored(supported, option, named):
    session = Session(supported, **option)
    assert session.engine == "onnxruntime" and named in session.engine_reason
    with pytest.raises(edgert.InvalidInput, match=named):
        Session(supported, engine="edgert", **option)


def test_a_shape_that_the_engine_refuses_moves_the_session(tmp_path):
    # With one row, a dilated window could lie wholly in the padding.
    pool = "MaxPool", {"kernel_shape": [2, 1], "dilations": [2, 1], "pads": [1, 0, 1, 0]}
    path, thin = separable(tmp_path / "m.onnx", FREE, pool), (1, 3, 1, 40)
    session, orphan = Session(path), Session(path)
    check_answer(session)
    assert session.engine == "edgert"
    check_answer(session, thin)
    assert session.engine == "onnxruntime" and "'last'" in session.engine_reason
    check_answer(session)

    forced = Session(path, engine="edgert")
    with pytest.raises(edgert.ModelError, match="'last'"):
        check_answer(forced, thin)
    check_answer(forced)

    separable(path, FREE)  # Another model must not answer in its place.
    with pytest.raises(edgert.ModelError, match="has changed or gone"):
        orphan.run(np.zeros(thin, np.float32))


def test_more_shapes_than_it_keeps_plans_for(tmp_path):
    session = Session(separable(tmp_path / "m.onnx", FREE), engine="edgert")
    for side in [*range(5, 25), 5, 24]:
        check_answer(session, (1 + side % 2, 3, side, 29 - side))


def test_the_engine_needs_no_onnx_runtime(supported, unsupported):
    script = """
    print(edgert.Session(sys.argv[1]).run(np.ones((1, 3, 32, 32), np.float32))["output"].sum())
    assert "onnxruntime" not in open("/proc/self/maps").read()
    try:
        edgert.Session(sys.argv[2])
    except edgert.DeviceUnavailable as error:
        print(error)
    """
    bare = {key: value for key, value in os.environ.items() if key != "EDGERT_ORT_LIBRARY"}
    printed = run_python(WITHOUT_ONNX_RUNTIME + script, supported, unsupported, env=bare).stdout
    total, error = printed.split("\n", 1)
    wanted = Session(supported, engine="onnxruntime").run(np.ones((1, 3, 32, 32), np.float32))
    assert float(total) == pytest.approx(wanted["output"].sum(), rel=1e-4)
    assert "`cpu` extra" in error and "node 'last' (Erf)" in error


def test_inspect_and_bench_say_which_ran(supported, unsupported):
    inspected = json.loads(run_edgert("inspect", supported, "--json").stdout)
    assert (inspected["engine"], inspected["engine_reason"]) == ("edgert", None)
    assert "onnxruntime (node 'last' (Erf)" in run_edgert("bench", unsupported, "--runs=1").stdout


def test_bench_races_both(supported, unsupported):
    figures = json.loads(run_edgert("bench", supported, "--race", "--runs=1", "--json").stdout)
    assert figures["engine"] == "edgert"
    assert sorted(figures["race"]) == ["edgert_ms", "onnxruntime_ms", "speedup"]
    assert "node 'last' (Erf)" in run_edgert("bench", unsupported, "--race", status=1).stderr
