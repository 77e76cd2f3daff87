"""`Session.run` against onnxruntime's own Python call: same settings, interleaved, equal outputs.

python benchmarks/session.py [MODEL.onnx ...]      default: the driver monitor's models
"""

import sys
from pathlib import Path

import numpy as np

import edgert
from edgert.toolkit.graph.shapes import random_inputs
from timing import conditions, median_microseconds

INPUTS = 8
ROUNDS = 100


def compare(path: Path) -> None:
    import onnxruntime  # After edgert, which turns its telemetry off.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    theirs = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    ours = edgert.Session(path, engine="onnxruntime")
    base = random_inputs(ours, {}, edgert.recipes_from_metadata(ours.metadata))
    feeds = [{name: np.roll(value, i) for name, value in base.items()} for i in range(INPUTS)]
    for feed in feeds:
        for got, expected in zip(ours.run(feed).values(), theirs.run(None, feed), strict=True):
            np.testing.assert_array_equal(got, expected)
    times = median_microseconds(
        {"ours": lambda i: ours.run(feeds[i]), "theirs": lambda i: theirs.run(None, feeds[i])},
        INPUTS,
        ROUNDS,
    )
    own, peer = times["ours"], times["theirs"]
    print(f"{path.name:<24}{own:9.1f}{peer:13.1f}{own / peer:8.3f}")


def main() -> None:
    paths = [Path(each) for each in sys.argv[1:]] or sorted(
        edgert.dms.default_models_dir().glob("*.onnx")
    )
    if not paths:
        raise SystemExit("name a model, or run `edgert models fetch` first")
    print(f"{conditions()}, {INPUTS} distinct inputs, {ROUNDS} rounds, median microseconds")
    print(f"{'model':<24}{'edgert':>9}{'onnxruntime':>13}{'ratio':>8}")
    for path in paths:
        compare(path)


if __name__ == "__main__":
    main()
