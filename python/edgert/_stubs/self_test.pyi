from typing import Any

from edgert._stubs.frames import Frame
from edgert._stubs.manifest import Manifest
from edgert._stubs.sessions import Model

def _record_self_test(model: Model, candidates: list[Frame]) -> str:
    """Chooses among the frames, and gives a manifest's `self_test`."""

def _self_test_picture(frame: Frame) -> Frame:
    """The frame, shrunk as a self-test holds it."""

def _self_test_pictures(manifest: Manifest) -> list[Frame]:
    """The pictures that travel with a model."""

def _run_self_test(model: Model) -> tuple[dict[str, Any], str]:
    """The fields of the report, and its text."""
