"""Offline work. Its functions are in `edgert`, and the classes of their reports are here.

The classes need no extra. Each loads on first use, so that a command loads only its own.
"""

import typing as _typing
from importlib import import_module as _import_module

_MODULES = {
    "Agreement": "measuring.agreement",
    "AttachReport": "attaching.report",
    "ChipEstimate": "measuring.estimate_report",
    "CompareReport": "measuring.comparing",
    "CompileReport": "compiling.report",
    "CompiledModel": "compiling.report",
    "Diagnosis": "recipes.diagnosis",
    "Difference": "measuring.agreement",
    "EstimateReport": "measuring.estimate_report",
    "EvaluateReport": "evaluating.report",
    "Evaluation": "evaluating.report",
    "ExportReport": "exporting.report",
    "Fidelity": "measuring.fidelity",
    "Kernels": "measuring.reports",
    "Limits": "measuring.fidelity",
    "OptimizeReport": "rewriting.report",
    "QuantizeReport": "quantizing.report",
    "Report": "measuring.reports",
    "Timing": "measuring.timing",
}

if _typing.TYPE_CHECKING:
    from edgert.toolkit.attaching.report import AttachReport as AttachReport
    from edgert.toolkit.compiling.report import CompiledModel as CompiledModel
    from edgert.toolkit.compiling.report import CompileReport as CompileReport
    from edgert.toolkit.evaluating.report import EvaluateReport as EvaluateReport
    from edgert.toolkit.evaluating.report import Evaluation as Evaluation
    from edgert.toolkit.exporting.report import ExportReport as ExportReport
    from edgert.toolkit.measuring.agreement import Agreement as Agreement
    from edgert.toolkit.measuring.agreement import Difference as Difference
    from edgert.toolkit.measuring.comparing import CompareReport as CompareReport
    from edgert.toolkit.measuring.estimate_report import ChipEstimate as ChipEstimate
    from edgert.toolkit.measuring.estimate_report import EstimateReport as EstimateReport
    from edgert.toolkit.measuring.fidelity import Fidelity as Fidelity
    from edgert.toolkit.measuring.fidelity import Limits as Limits
    from edgert.toolkit.measuring.reports import Kernels as Kernels
    from edgert.toolkit.measuring.reports import Report as Report
    from edgert.toolkit.measuring.timing import Timing as Timing
    from edgert.toolkit.quantizing.report import QuantizeReport as QuantizeReport
    from edgert.toolkit.recipes.diagnosis import Diagnosis as Diagnosis
    from edgert.toolkit.rewriting.report import OptimizeReport as OptimizeReport
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]
