"""Finds ONNX Runtime's C library without importing its Python module."""

import os
from importlib.util import find_spec
from pathlib import Path


def disable_telemetry() -> None:
    """ONNX Runtime reports its start-up before any API can stop it; only this variable can."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def choose_library(given: Path | None) -> Path | None:
    """The user's choice or the installed wheel's library. None leaves the search to the core."""
    if given is not None or os.environ.get("EDGERT_ORT_LIBRARY"):
        return given
    spec = find_spec("onnxruntime")
    for folder in (spec and spec.submodule_search_locations) or ():
        for library in Path(folder, "capi").glob("libonnxruntime.so*"):
            return library
    return None


def installed_plugins() -> dict[str, Path]:
    """The provider libraries of installed plugin wheels, by device name."""
    found = {}
    for device, package in (("qnn", "onnxruntime_qnn"), ("openvino", "onnxruntime_ep_openvino")):
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            for library in Path(folder).glob(f"libonnxruntime_providers_{device}*.so"):
                found[device] = library
    return found
