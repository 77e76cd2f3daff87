"""Finds the C library inside Kneron's own wheel, without importing it."""

import os
from importlib.util import find_spec
from pathlib import Path


def choose_library(given: Path | None) -> Path | None:
    """The user's choice or the installed wheel's library. None leaves the search to the core."""
    if given is not None or os.environ.get("EDGERT_KPLUS_LIBRARY"):
        return given
    # An unrelated project is also imported as `kp`. It has no such file.
    spec = find_spec("kp")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (library := Path(folder, "lib", "libkplus.so")).is_file():
            return library
    return None
