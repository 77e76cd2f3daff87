"""Opens a model twice in a new process, and prints the milliseconds and resident megabytes of each.

The first pays for loading the engine's code. Memory is read after one run.
"""

import resource
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import edgert


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def main(path: str, engine: Any) -> None:
    sessions, times, growth = [], [], []
    picture = np.ones((1, 3, 192, 192), np.float32)
    for _ in range(2):
        before, start = resident_megabytes(), time.process_time()
        sessions.append(edgert.Session(path, engine=engine))
        times.append((time.process_time() - start) * 1e3)
        sessions[-1].run({"input": picture})
        growth.append(resident_megabytes() - before)
    print(*times, *growth)


if __name__ == "__main__":
    main(*sys.argv[1:])
