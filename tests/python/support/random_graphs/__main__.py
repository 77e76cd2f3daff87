"""Writes a sample for tests/cpp/engine, which also runs where ONNX Runtime does not.

Beside each model is a file of its runs: every input and then every output, each as its rank and
sides in int32, and then its float32 values.
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np

from random_graphs import cases

FIRST_SEED, GRAPHS = 100_000, 80

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for case in islice(cases(FIRST_SEED), GRAPHS):
    tensors = [each for feed, outputs in case.runs for each in (*feed.values(), *outputs)]
    stored = (np.int32([each.ndim, *each.shape]).tobytes() + each.tobytes() for each in tensors)
    (folder / f"{case.seed}.onnx").write_bytes(case.model)
    (folder / f"{case.seed}.runs").write_bytes(b"".join(stored))
