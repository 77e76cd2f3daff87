from pathlib import Path
from typing import Literal, final

import numpy as np
from numpy.typing import NDArray

from edgert._stubs.frames import _Path, _Picture
from edgert._stubs.streams import Task

@final
class Eye:
    @property
    def contour(self) -> NDArray[np.float32]: ...
    @property
    def iris(self) -> NDArray[np.float32]: ...
    @property
    def aspect_ratio(self) -> float: ...

@final
class State:
    @property
    def face(self) -> bool: ...
    @property
    def box(self) -> tuple[float, float, float, float] | None: ...
    @property
    def landmarks(self) -> NDArray[np.float32]: ...
    @property
    def left_eye(self) -> Eye | None: ...
    @property
    def right_eye(self) -> Eye | None: ...
    @property
    def openness(self) -> float | None: ...
    @property
    def eyes(self) -> Literal["open", "closed", "unknown"]: ...

@final
class Monitor(Task):
    def __init__(
        self,
        models: _Path | None = None,
        *,
        device: str | None = None,
        threads: int = 1,
        ort_library: _Path | None = None,
        open_level: float = 0.3,
        closed_level: float = 0.07,
        close_below: float = 0.4,
        open_above: float = 0.55,
    ) -> None: ...
    def __call__(self, frame: _Picture) -> State: ...
    def reset(self) -> None: ...

def default_models_dir() -> Path: ...
