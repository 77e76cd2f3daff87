"""Optional dependencies, loaded on first use."""

from importlib import import_module
from types import ModuleType

from edgert._errors import MissingExtra


def require(module: str, extra: str) -> ModuleType:
    """Imports `module`, or says which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"this needs edgert's `{extra}` extra ({error}); "
            f"in edgert's source folder, run: pip install '.[{extra}]'"
        ) from error
