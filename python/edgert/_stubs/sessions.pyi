from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgert._stubs.frames import Preprocess, Region, _Path, _Picture
from edgert._stubs.streams import Task

_Inputs: TypeAlias = Mapping[str, ArrayLike] | Sequence[ArrayLike] | ArrayLike
_Outputs: TypeAlias = dict[str, NDArray[Any]]

@final
class TensorInfo:
    @property
    def name(self) -> str: ...
    @property
    def shape(self) -> tuple[int | str | None, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...

@final
class Request:
    def input(self, name: str, shape: Sequence[int] | None = None) -> NDArray[Any]: ...
    def start(self, inputs: _Inputs | None = None) -> None: ...
    def wait(self) -> _Outputs: ...
    def output(self, name: str) -> NDArray[Any]: ...

@final
class Session:
    def __init__(
        self,
        path: _Path,
        *,
        device: str | Sequence[str] | None = None,
        timeout: float = 10.0,
        threads: int = 1,
        inter_threads: int = 1,
        optimization: str = "all",
        config: Mapping[str, str] | None = None,
        provider_options: Mapping[str, str] | None = None,
        plugins: Mapping[str, _Path] | None = None,
        strict: bool = False,
        cache_dir: _Path | None = None,
        ort_library: _Path | None = None,
        blocking: bool = False,
        acl_library: _Path | None = None,
        model_id: int | None = None,
        firmware: _Path | None = None,
        kplus_library: _Path | None = None,
    ) -> None: ...
    @property
    def path(self) -> Path: ...
    @property
    def device(self) -> str: ...
    @property
    def emulated(self) -> bool: ...
    @property
    def options(self) -> dict[str, Any]: ...
    @property
    def placement(self) -> dict[str, dict[str, int]] | None: ...
    @property
    def inputs(self) -> list[TensorInfo]: ...
    @property
    def outputs(self) -> list[TensorInfo]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    def run(self, inputs: _Inputs) -> _Outputs: ...
    def request(self) -> Request: ...

@final
class DeviceInfo:
    @property
    def name(self) -> str: ...
    @property
    def available(self) -> bool: ...
    @property
    def detail(self) -> str: ...

def devices(**kwargs: Any) -> list[DeviceInfo]: ...

@final
class Model(Task):
    def __init__(
        self,
        model: _Path | Session,
        *,
        preprocess: Preprocess | str | None = None,
        input: str | None = None,
        on_device: bool = False,
        **kwargs: Any,
    ) -> None: ...
    @property
    def session(self) -> Session: ...
    @property
    def preprocess(self) -> Preprocess: ...
    @property
    def input(self) -> TensorInfo: ...
    def __call__(
        self,
        frame: _Picture | Sequence[_Picture],
        *,
        region: Region | None = None,
        regions: Sequence[Region] | None = None,
        inputs: _Inputs | None = None,
    ) -> _Outputs: ...

def recipes_from_metadata(metadata: Mapping[str, str]) -> dict[str, Preprocess]: ...
def recipes_to_metadata(recipes: Mapping[str, Preprocess | str]) -> dict[str, str]: ...

class _StoredModel(TypedDict):
    id: int | None
    inputs: Sequence[tuple[str, Sequence[int]]]
    outputs: Sequence[tuple[str, Sequence[int]]]
    recipes: Mapping[str, Preprocess]

def sidecar_path(model: _Path) -> Path: ...
def sidecar_text(model: _Path, models: Sequence[_StoredModel]) -> str: ...
def read_sidecar(model: _Path) -> list[_StoredModel]: ...
