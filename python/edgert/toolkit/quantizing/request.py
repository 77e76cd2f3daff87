"""What `edgert.quantize` was asked for. Its docstring and docs/quantize.md explain the fields."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from edgert._core import Session
from edgert._errors import InvalidInput
from edgert.toolkit.attaching.fitting import Recipes
from edgert.toolkit.data.datasets import Dataset
from edgert.toolkit.graph.shapes import GivenShapes
from edgert.toolkit.measuring.fidelity import Fidelity, Limits
from edgert.toolkit.quantizing.calibration import Method
from edgert.toolkit.quantizing.choices import PRECISIONS, Mode, Precision, check_choice
from edgert.toolkit.quantizing.trials import Samples


@dataclass(frozen=True)
class Goal:
    limits: Limits
    metric: Callable[[Session], float] | None
    min_metric: float | None

    def check(self, precision: Precision, *, has_data: bool) -> None:
        """Raises if it cannot be worked towards, or could not be measured."""
        check_choice("precision", precision, PRECISIONS)
        if self.min_metric is not None and self.metric is None:
            raise InvalidInput("min_metric needs a metric")
        if precision == "mixed" and self.limits == Limits() and self.min_metric is None:
            raise InvalidInput(
                "mixed precision needs a limit: min_agreement, min_sqnr or min_metric"
            )
        if not has_data and (precision == "mixed" or self.limits != Limits()):
            raise InvalidInput("a limit needs calibration or validation data to be measured on")

    def judge(
        self, candidate: Session, samples: Samples
    ) -> tuple[list[Fidelity], float | None, list[str]]:
        """The outputs' fidelity, the user's metric, and each limit that is missed."""
        outputs = samples.measure(candidate)
        missed = self.limits.missed_by(outputs)
        score = None if self.metric is None else float(self.metric(candidate))
        if score is not None and self.min_metric is not None and not score >= self.min_metric:
            missed.append(f"the metric is {score:g}, below {self.min_metric:g}")
        return outputs, score, missed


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
    shapes: GivenShapes | None

    @property
    def skipped(self) -> list[str]:
        """Why each file that could not be read so far was passed over."""
        datasets = filter(None, (self.calibration, self.validation))
        return [reason for dataset in datasets for reason in dataset.skipped]
