"""What `edgert.quantize` was asked for. Its docstring and docs/quantize.md explain the fields."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgert._core import Manifest, Session
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert.toolkit.attaching.fitting import Recipes
from edgert.toolkit.data.datasets import Dataset
from edgert.toolkit.graph.shapes import GivenShapes
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.quantizing.calibration import Method
from edgert.toolkit.quantizing.choices import PRECISIONS, Mode, Precision, check_choice

_USUAL_DROP = 0.01


@dataclass(frozen=True)
class Goal:
    limits: Limits
    metric: Callable[[Session], float] | None
    min_metric: float | None
    truth: PathLike | None = None
    max_drop: float | None = None

    @property
    def allowed_drop(self) -> float:
        return _USUAL_DROP if self.max_drop is None else self.max_drop

    def check(self, precision: Precision, *, has_data: bool) -> None:
        """Raises if it cannot be worked towards, or could not be measured."""
        check_choice("precision", precision, PRECISIONS)
        if self.min_metric is not None and self.metric is None:
            raise InvalidInput("min_metric needs a metric")
        if self.max_drop is not None and self.truth is None:
            raise InvalidInput("max_drop needs the truth to measure it by")
        if not 0 <= self.allowed_drop <= 1:
            raise InvalidInput(f"max_drop is {self.max_drop}, but the metrics run from 0 to 1")
        needs_data = self.limits != Limits() or self.truth is not None
        if precision == "mixed" and not needs_data and self.min_metric is None:
            raise InvalidInput(
                "mixed precision needs a limit: min_kept, min_agreement, min_sqnr, truth or "
                "min_metric"
            )
        if not has_data and (precision == "mixed" or needs_data):
            raise InvalidInput("a limit needs calibration or validation data to be measured on")


@dataclass(frozen=True, kw_only=True)
class QuantizeRequest:
    path: Path
    precision: Precision
    mode: Mode
    method: Method
    goal: Goal
    keep_float: list[str]
    calibration: Dataset | None
    validation: Dataset | None
    preprocess: Recipes | None
    head: Manifest  # With the labels.
    shapes: GivenShapes | None

    @property
    def skipped(self) -> list[str]:
        """Why each file that could not be read so far was passed over."""
        datasets = filter(None, (self.calibration, self.validation))
        return [reason for dataset in datasets for reason in dataset.skipped]
