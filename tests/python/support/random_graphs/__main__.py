"""Writes a sample for tests/cpp/engine, which also runs where ONNX Runtime does not.

Beside each model is a file of its runs: every input and then every output, each as its rank and
sides in int32, and then its float32 values.
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np

from random_graphs import cases

FIRST_SEED, GRAPHS = 100_000, 60
MOST_BYTES = 200_000  # Of a model's runs and five times its file: an emulator takes long over more.


def small_cases():
    for case in cases(FIRST_SEED):
        tensors = [each for feed, outputs in case.runs for each in (*feed.values(), *outputs)]
        runs = b"".join(np.int32([x.ndim, *x.shape]).tobytes() + x.tobytes() for x in tensors)
        if len(runs) + 5 * len(case.model) <= MOST_BYTES:
            yield case, runs


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for case, runs in islice(small_cases(), GRAPHS):
    (folder / f"{case.seed}.onnx").write_bytes(case.model)
    (folder / f"{case.seed}.runs").write_bytes(runs)
