"""What the package itself takes from the core's tables. None of it is public."""

from typing import Any

from edgert._stubs.dms import Assessment, State
from edgert._stubs.streams import Result
from edgert.options import ColorMatrix, PixelFormat

_PIXEL_FORMATS: tuple[PixelFormat, ...]

def _untagged_matrix(width: int, height: int) -> ColorMatrix:
    """The matrix of video that states none, by its stored size."""

def _plane_shapes(format: PixelFormat, width: int, height: int) -> list[tuple[int, int]]:
    """The rows of each plane, and the bytes of a row without padding."""

def _result_fields(result: Result) -> dict[str, Any]:
    """What each JSON line starts with."""

def _state_fields(state: State, *, landmarks: bool) -> dict[str, Any]:
    """The fields of a JSON line."""

def _assessment_fields(judged: Assessment) -> dict[str, Any]:
    """The fields of a JSON line, with no signal measured."""
