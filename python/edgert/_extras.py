"""Optional dependencies, loaded on first use."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from edgert._errors import MissingExtra

_TOOLKIT_PACKAGES = ("onnx", "onnx_ir", "onnxscript")
_PACKAGES = {"toolkit": _TOOLKIT_PACKAGES, "torch": (*_TOOLKIT_PACKAGES, "torch")}


def has_extra(extra: str) -> bool:
    """Whether `toolkit` or `torch` is installed. None of it is imported."""
    return all(map(find_spec, _PACKAGES[extra]))


def require(module: str, extra: str) -> ModuleType:
    """Imports `module`, or says which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "edgert":
            raise  # No extra would mend that.
        raise MissingExtra(
            f"this needs edgert's `{extra}` extra ({error}); "
            f"in edgert's source folder, run: pip install '.[{extra}]'"
        ) from error
