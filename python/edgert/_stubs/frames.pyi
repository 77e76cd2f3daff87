from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from PIL.Image import Image
from typing_extensions import Buffer

from edgert.toolkit.recipes.diagnosis import Diagnosis

_Path: TypeAlias = str | PathLike[str]  # noqa: PYI047
_Picture: TypeAlias = Frame | Image
_PerChannel: TypeAlias = float | Sequence[float] | NDArray[Any]

@final
class Region:
    def __init__(
        self,
        cx: float,
        cy: float,
        width: float,
        height: float,
        angle: float = 0.0,
        mirror: bool = False,
    ) -> None: ...
    @staticmethod
    def from_box(box: ArrayLike, *, scale: float = 1.0, square: bool = False) -> Region: ...
    @property
    def cx(self) -> float: ...
    @property
    def cy(self) -> float: ...
    @property
    def width(self) -> float: ...
    @property
    def height(self) -> float: ...
    @property
    def angle(self) -> float: ...
    @property
    def mirror(self) -> bool: ...

@final
class Transform:
    @property
    def matrix(self) -> NDArray[np.float64]: ...
    @property
    def tensor_size(self) -> tuple[int, int]: ...
    @property
    def frame_size(self) -> tuple[int, int]: ...
    def to_frame(self, points: ArrayLike) -> NDArray[np.float64]: ...
    def to_tensor(self, points: ArrayLike) -> NDArray[np.float64]: ...
    def boxes_to_frame(self, boxes: ArrayLike) -> NDArray[np.float64]: ...

@final
class Frame:
    def __init__(
        self,
        array: ArrayLike,
        format: str,
        *,
        matrix: str = "bt601",
        range: str | None = None,
        bits: int | None = None,
        rotation: int = 0,
        timestamp: float | None = None,
    ) -> None: ...
    @staticmethod
    def from_planes(
        planes: Sequence[Any],
        format: str,
        *,
        matrix: str = "bt601",
        range: str | None = None,
        bits: int | None = None,
        rotation: int = 0,
        timestamp: float | None = None,
    ) -> Frame: ...
    @staticmethod
    def from_buffer(
        buffer: Buffer | NDArray[Any],
        format: str,
        width: int,
        height: int,
        *,
        strides: Sequence[int] | None = None,
        offsets: Sequence[int] | None = None,
        matrix: str = "bt601",
        range: str | None = None,
        bits: int | None = None,
        rotation: int = 0,
        timestamp: float | None = None,
    ) -> Frame: ...
    @property
    def format(self) -> str: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    @property
    def matrix(self) -> str: ...
    @property
    def range(self) -> str: ...
    @property
    def bits(self) -> int: ...
    @property
    def rotation(self) -> int: ...
    @property
    def timestamp(self) -> float | None: ...
    @property
    def planes(self) -> tuple[NDArray[Any], ...]: ...
    def with_tags(
        self,
        *,
        matrix: str | None = None,
        range: str | None = None,
        rotation: int | None = None,
        timestamp: float | None = None,
    ) -> Frame: ...
    def copy(self) -> Frame: ...
    def to_array(self, color: str = "rgb") -> NDArray[np.uint8]: ...

@final
class Preprocess:
    def __init__(
        self,
        width: int | None = None,
        height: int | None = None,
        *,
        color: str = "rgb",
        resize: str = "linear",
        fit: str = "stretch",
        short_side: int | None = None,
        crop_offset: str = "round",
        pad: _PerChannel = 0.0,
        border: str = "pad",
        scale: float = 1.0,
        mean: _PerChannel = 0.0,
        std: _PerChannel = 1.0,
        layout: str | None = None,
        dtype: DTypeLike | None = None,
        quant_scale: float | None = None,
        zero_point: int | None = None,
        threads: int = 1,
        isa: str | None = None,
    ) -> None: ...
    @staticmethod
    def parse(text: str, *, threads: int = 1, isa: str | None = None) -> Preprocess: ...
    @staticmethod
    def from_transform(transform: Callable[[Image], object]) -> Preprocess: ...
    def __call__(
        self,
        frame: _Picture | Sequence[_Picture],
        *,
        out: NDArray[Any] | None = None,
        region: Region | None = None,
        regions: Sequence[Region] | None = None,
    ) -> NDArray[Any]: ...
    def transform(self, frame: _Picture, region: Region | None = None) -> Transform: ...
    def diagnose(self, frame: _Picture, expected: object) -> Diagnosis: ...
    @property
    def width(self) -> int | None: ...
    @property
    def height(self) -> int | None: ...
    @property
    def color(self) -> str: ...
    @property
    def resize(self) -> str: ...
    @property
    def fit(self) -> str: ...
    @property
    def short_side(self) -> int | None: ...
    @property
    def crop_offset(self) -> str: ...
    @property
    def pad(self) -> tuple[float, ...]: ...
    @property
    def border(self) -> str: ...
    @property
    def scale(self) -> float: ...
    @property
    def mean(self) -> tuple[float, ...]: ...
    @property
    def std(self) -> tuple[float, ...]: ...
    @property
    def layout(self) -> str | None: ...
    @property
    def dtype(self) -> str | None: ...
    @property
    def quant_scale(self) -> float | None: ...
    @property
    def zero_point(self) -> int | None: ...
    @property
    def threads(self) -> int: ...
    @property
    def isa(self) -> str: ...
    @property
    def shape(self) -> tuple[int, int, int, int]: ...
