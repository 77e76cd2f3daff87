"""An inference runtime for edge cameras: Frame -> Preprocess -> Session -> Result."""

import typing as _typing
from importlib import import_module as _import_module

from edgert._core import (
    MAX_SIDE,
    Classes,
    Detection,
    Detections,
    DeviceInfo,
    Frame,
    Mask,
    Model,
    Pipeline,
    Preprocess,
    Region,
    Request,
    Result,
    Session,
    StageStats,
    Stream,
    StreamStats,
    Task,
    TensorInfo,
    Trace,
    Tracker,
    Transform,
    Workers,
    __version__,
    active_isa,
    boxes,
    devices,
    mask,
    nms,
    recipes_from_metadata,
    recipes_to_metadata,
    supported_isas,
    topk,
)
from edgert._errors import (
    DeviceError,
    DeviceUnavailable,
    Error,
    FileNotFound,
    InvalidInput,
    MissingExtra,
    ModelError,
    SourceError,
    Timeout,
)
from edgert._extras import has_extra as _has_extra
from edgert._extras import require as _require
from edgert._native import toolkit_methods as _methods
from edgert._native.libraries import disable_telemetry
from edgert._sources.source import Gap, Health, Source

disable_telemetry()
del disable_telemetry


def _on_use(module: str, name: str) -> _typing.Callable[..., object]:
    return lambda *arguments: getattr(_import_module(module), name)(*arguments)


_methods.from_transform = _on_use("edgert.toolkit.recipes.search", "from_transform")
_methods.diagnose = _on_use("edgert.toolkit.recipes.diagnosis", "diagnose")
_methods.to_labels = _on_use("edgert._outputs.labels", "to_labels")

# These load on first use: they would add half to the time of `import edgert`.
_ON_USE = {
    "Results": "edgert._streams.results",
    "VideoWriter": "edgert._outputs.video_writer",
    "draw": "edgert._outputs.drawing.answers",
    "open_source": "edgert._sources.open",
    "read_image": "edgert._sources.images",
    "stream": "edgert._streams.results",
}

# So does the toolkit. It stays out of __all__, so that `import *` needs no extra.
_TOOLKIT = {
    "attach": ("attaching.run", "toolkit"),
    "compare": ("measuring.comparing", "toolkit"),
    "compile": ("compiling.run", "toolkit"),
    "estimate": ("measuring.estimating", "toolkit"),
    "evaluate": ("evaluating.run", "toolkit"),
    "export": ("exporting.pytorch", "torch"),
    "optimize": ("rewriting.optimizing", "toolkit"),
    "quantize": ("exporting.quantized", "toolkit"),
}

# mypy knows this flag only by its own name. If it saw __getattr__, any misspelt name would pass.
if _typing.TYPE_CHECKING:
    from edgert import dms as dms
    from edgert import qat as qat
    from edgert._outputs.drawing.answers import draw
    from edgert._outputs.video_writer import VideoWriter
    from edgert._sources.images import read_image
    from edgert._sources.open import open_source
    from edgert._streams.results import Results, stream
    from edgert.toolkit.attaching.run import attach as attach
    from edgert.toolkit.compiling.run import compile as compile
    from edgert.toolkit.evaluating.run import evaluate as evaluate
    from edgert.toolkit.exporting.pytorch import export as export
    from edgert.toolkit.exporting.quantized import quantize as quantize
    from edgert.toolkit.measuring.comparing import compare as compare
    from edgert.toolkit.measuring.estimating import estimate as estimate
    from edgert.toolkit.rewriting.optimizing import optimize as optimize
else:

    def __getattr__(name: str) -> object:
        if name in _ON_USE:
            globals()[name] = getattr(_import_module(_ON_USE[name]), name)
            return globals()[name]
        if name == "dms":
            return _import_module("edgert.dms")
        if name == "qat":
            return _require("edgert.qat", "torch")
        if name not in _TOOLKIT:
            raise AttributeError(f"module 'edgert' has no attribute {name!r}")
        module, extra = _TOOLKIT[name]
        return getattr(_require(f"edgert.toolkit.{module}", extra), name)

    def __dir__() -> list[str]:
        # help() and inspect fetch all that is listed, so what lacks its extra is left out.
        extras = {name: extra for name, (_, extra) in _TOOLKIT.items()} | {"qat": "torch"}
        return [*{*globals(), *__all__, *(name for name in extras if _has_extra(extras[name]))}]


__all__ = [
    "MAX_SIDE",
    "Classes",
    "Detection",
    "Detections",
    "DeviceError",
    "DeviceInfo",
    "DeviceUnavailable",
    "Error",
    "FileNotFound",
    "Frame",
    "Gap",
    "Health",
    "InvalidInput",
    "Mask",
    "MissingExtra",
    "Model",
    "ModelError",
    "Pipeline",
    "Preprocess",
    "Region",
    "Request",
    "Result",
    "Results",
    "Session",
    "Source",
    "SourceError",
    "StageStats",
    "Stream",
    "StreamStats",
    "Task",
    "TensorInfo",
    "Timeout",
    "Trace",
    "Tracker",
    "Transform",
    "VideoWriter",
    "Workers",
    "__version__",
    "active_isa",
    "boxes",
    "devices",
    "dms",
    "draw",
    "mask",
    "nms",
    "open_source",
    "read_image",
    "recipes_from_metadata",
    "recipes_to_metadata",
    "stream",
    "supported_isas",
    "topk",
]
