"""Seeded random networks, with ONNX Runtime's answers, for edgert's own engine to match."""

import re
from dataclasses import dataclass
from itertools import count

import numpy as np
import onnxruntime

import edgert
from random_graphs.drafting import Draft
from random_graphs.layers import LAYERS
from random_graphs.tails import TAILS

TOLERANCE = 1e-4  # Of the largest finite value in ONNX Runtime's output.
LEVELS = onnxruntime.GraphOptimizationLevel


@dataclass(frozen=True)
class Case:
    seed: int
    model: bytes
    runs: list  # Pairs of inputs by name, and outputs in order.


def draw_graph(g):
    longest = g.pick(6, 20, 20, 70)
    size = [g.between(1 + longest // 3 * (longest > 20), longest) for _ in range(2)]
    x = g.input([g.pick(1, 1, 1, 1, 2, 3), g.pick(1, 3, 3, g.channels()), *size])
    g.maps.append(x)
    for _ in range(g.between(2, 10)):
        x = g.attempt(g.pick(*LAYERS), g.pick(*g.maps) if g.chance(0.05) else x) or x
        g.maps.append(x)
    outputs = [g.attempt(g.pick(*TAILS), x) or x]
    outputs += [g.pick(*g.maps) for _ in range(g.pick(0, 0, 1, 2))]
    return [each for each in dict.fromkeys(outputs) if each not in g.inputs]


def draw_feeds(g, free_axes):
    """Plain values, values that are not finite, other shapes, and the first shape again."""

    def feed(growth=(0, 0, 0, 0)):
        shapes = {x.name: np.add(x.shape, growth) for x in g.inputs}
        return {name: g.rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}

    spoilt = feed()
    values = spoilt[g.inputs[0].name].reshape(-1)
    for _ in range(g.between(1, 3)):
        values[g.between(0, values.size - 1)] = g.pick(np.nan, np.inf, -np.inf)
    growths = [[g.between(1, 4) * (i in free_axes) for i in range(4)] for _ in range(2)]
    # What ONNX Runtime's maximum makes of a NaN depends on the order in which its kernel reads.
    pools = any(node.op_type.endswith("MaxPool") for node in g.nodes)
    return [
        feed(),
        feed() if pools or g.finite_only else spoilt,
        *(map(feed, growths) if free_axes else []),
        feed(),
    ]


def differences(got, wanted, tolerance=TOLERANCE):
    """In words. Empty if the outputs agree."""
    for number, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        if ours.shape != theirs.shape:
            return f"output {number} is {ours.shape}, not {theirs.shape}"
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        wrong = ~np.isclose(ours, theirs, rtol=0, atol=tolerance * largest, equal_nan=True)
        if wrong.any():
            return f"output {number} has {ours[wrong][:3]} for {theirs[wrong][:3]} ({wrong.sum()})"
    return ""


def answers(model, feeds):
    """Leaves out a feed that ONNX Runtime refuses, or answers in two ways as it optimises."""
    sessions, runs = [], []
    for level in (LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level, options.log_severity_level = level, 4
        options.intra_op_num_threads = 1
        try:
            sessions.append(onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]))
        except Exception:  # Its errors have no base class of their own.
            return []
    for feed in feeds:
        try:
            plain, optimised = (session.run(None, feed) for session in sessions)
        except Exception:
            continue
        if not differences(optimised, plain, TOLERANCE / 10):
            runs.append((feed, plain))
    return runs


def cases(first_seed=0):
    """Without end."""
    for seed in count(first_seed):
        g = Draft(seed)
        if outputs := draw_graph(g):
            free_axes = g.pick((), (), (), (0,), (2, 3), (0, 2, 3))
            model = g.model(outputs, free_axes).SerializeToString()
            if runs := answers(model, draw_feeds(g, free_axes)):
                yield Case(seed, model, runs)


def check(case, folder):
    """Whether edgert's engine took the graph. One that it refuses must still run under auto."""
    path = folder / f"{case.seed}.onnx"
    path.write_bytes(case.model)
    try:
        _check_on("edgert", case, path)
    except edgert.ModelError as refusal:
        assert re.search(r"node 'n\d+'|the output 't\d+'", str(refusal)), (
            f"seed {case.seed}: {refusal}"
        )
        _check_on("auto", case, path)
        return False
    return True


def _check_on(engine, case, path):
    session = edgert.Session(path, engine=engine)
    for number, (feed, wanted) in enumerate(case.runs):
        found = differences(list(session.run(feed).values()), wanted)
        assert not found, f"seed {case.seed}, run {number}: {found}"
