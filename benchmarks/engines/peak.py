"""The core's peak rate of float32 multiply-adds, as one more contender."""

import ctypes
import platform
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path


def peak_loop() -> Callable[[int], int]:
    """A loop of about a millisecond, which returns how many multiply-adds it did."""
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    with tempfile.TemporaryDirectory() as folder:
        built, source = Path(folder, "peak.so"), Path(__file__).with_suffix(".cpp")
        flags = ["-O3", native, "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run(["c++", *flags, source, "-o", built], check=True)
        loop = ctypes.CDLL(str(built)).multiply_add
    loop.restype = ctypes.c_int64
    return lambda _: int(loop(ctypes.byref(ctypes.c_float(0.5))))
