"""edgert's own engine against ONNX Runtime: 2,000 random graphs, and ONNX's operator suite."""

import warnings
from itertools import islice

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import edgert
import random_graphs


@pytest.mark.parametrize("first_seed", range(1000, 11000, 1000))
def test_random_graphs(first_seed, tmp_path):
    taken = 0
    for tried, case in enumerate(random_graphs.cases(first_seed), 1):
        taken += random_graphs.check(case, tmp_path)
        assert tried < 230, "the engine refuses too many"
        if taken == 200:
            break


def passes(path, engine, feed, wanted, case):
    """None if the model is refused."""
    try:
        got = edgert.Session(path, engine=engine).run(feed).values()
    except edgert.Error:
        return None
    return all(
        (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        and np.allclose(ours, theirs, case.rtol, max(case.atol, 1e-6), equal_nan=True)
        for ours, theirs in zip(got, wanted, strict=True)
    )


def plain_cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        inputs, outputs = case.data_sets[0]
        if all(
            isinstance(each, np.ndarray | np.generic) and each.dtype.kind in "biuf"
            for each in (*inputs, *outputs)
        ):
            names = [each.name for each in case.model.graph.input]
            yield case, dict(zip(names, map(np.asarray, inputs), strict=True)), outputs


def with_constants(model, feed):
    """The suite gives weights and shapes as inputs, which the engine takes only as constants."""
    model = onnx.load_from_string(model.SerializeToString())
    for name, value in islice(feed.items(), 1, None):
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    del model.graph.input[1:]
    return model, dict(islice(feed.items(), 1))


@pytest.mark.timeout(1200)
def test_onnx_operator_suite(tmp_path):
    path, on_onnx_runtime, on_edgert, failed = tmp_path / "m.onnx", 0, 0, []
    for case, given, wanted in plain_cases():
        for model, feed in ((case.model, given), with_constants(case.model, given)):
            onnx.save(model, path)
            own = passes(path, "edgert", feed, wanted, case)
            on_edgert += bool(own)
            if passes(path, "onnxruntime", feed, wanted, case):
                on_onnx_runtime += 1
                if own is False or not passes(path, "auto", feed, wanted, case):
                    failed.append(case.name)
            elif own is False:
                failed.append(case.name)
    print(f"{on_onnx_runtime} pass on ONNX Runtime, and {on_edgert} on edgert's engine")
    assert not failed
    assert on_onnx_runtime > 2000 and on_edgert > 300
