"""What the package itself takes from the core's tables. None of it is public."""

from typing import Any, final

from edgert._stubs.dms import Assessment, State
from edgert._stubs.sessions import Model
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

@final
class _Head:
    """One way to read a model's outputs."""

    def __init__(
        self,
        model: Model,
        *,
        kind: str | None,
        output: str | None,
        labels: list[str],
        top: int,
        box_format: str,
        min_score: float,
        iou: float,
    ) -> None: ...
    @property
    def kind(self) -> str:
        """The one that was asked for, or else the one that suits the output."""

    def read(self, result: Result) -> tuple[dict[str, Any], dict[str, Any]]:
        """The answer's fields for a JSON line, and the same unrounded and with its arrays."""
