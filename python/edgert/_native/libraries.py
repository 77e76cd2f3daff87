"""Finds the runtimes' C libraries inside installed wheels, without importing their modules."""

import os
from importlib.util import find_spec
from pathlib import Path

# For each keyword of Session: the wheel's package, and the library within it.
_RUNTIMES = {
    "ort_library": ("onnxruntime", "capi/libonnxruntime.so*"),
    "kplus_library": ("kp", "lib/libkplus.so"),  # An unrelated `kp` exists, with no such file.
}
_PLUGINS = {"qnn": "onnxruntime_qnn", "openvino": "onnxruntime_ep_openvino"}


def disable_telemetry() -> None:
    """For the `onnxruntime` module, which the toolkit imports and the core never sees start."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def choose_library(keyword: str, given: Path | None = None) -> Path | None:
    """The user's choice or the installed wheel's library. None leaves the search to the core."""
    if given is not None or os.environ.get(f"EDGERT_{keyword.upper()}"):
        return given
    return next(iter(_files_in(*_RUNTIMES[keyword])), None)


def installed_plugins() -> dict[str, Path]:
    """The provider libraries of installed plugin wheels, by device name."""
    return {
        device: library
        for device, package in _PLUGINS.items()
        for library in _files_in(package, f"libonnxruntime_providers_{device}*.so")
    }


def _files_in(package: str, pattern: str) -> list[Path]:
    spec = find_spec(package)
    folders = (spec and spec.submodule_search_locations) or ()
    return [path for folder in folders for path in Path(folder).glob(pattern)]
