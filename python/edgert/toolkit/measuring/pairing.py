"""Two models fed the same data, whatever a compiler has done to their names and shapes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._core import Manifest, Model, Preprocess, Session, recipes_from_metadata
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.data.datasets import Feeder, Item, Picture, fixed_batch
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.timing import Timing, time_pair

# Where no limit is given, an output's error must lie this far below its variation about its mean.
# Plain SQNR would flatter logits that share a large offset, as ResNet-18's do by 12 dB.
_DEFAULT_MARGIN_DB = 15
_MOST_OFFSET_DB = 15  # An output that hardly varies cannot be held to its variation.
# What a recipe does to a picture. Its type and layout differ between devices by design.
_RECIPE_FIELDS = (
    "width", "height", "color", "resize", "fit", "align", "short_side", "pad", "scale", "mean",
    "std",
)  # fmt: skip


class Pair:
    """The reference and the candidate, which answers under the reference's names."""

    def __init__(self, first: Session, second: Session, preprocess: Preprocess | str | None):
        self._sessions = (first, second)
        carried = [bool(recipes_from_metadata(each.metadata)) for each in self._sessions]
        if preprocess is not None and all(carried):
            raise InvalidInput("both models carry a recipe, so preprocess would be ignored")
        self._have_recipes = preprocess is not None or all(
            Manifest.of(each).recipes for each in self._sessions
        )
        self._recipes = [None if carries else preprocess for carries in carried]
        self._partners = _pair_outputs(first, second)
        self._models: list[Model] = []
        self._batch = fixed_batch(first) or fixed_batch(second)
        # The count, sum and sum of squares of each of the reference's outputs.
        self._moments: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(3))
        self.batches = 0

    def takes_pictures(self) -> bool:
        return self._have_recipes and all(len(each.inputs) == 1 for each in self._sessions)

    def run(self, item: Item) -> Iterator[tuple[Tensors, Tensors]]:
        for expected, actual in self._run_both(item):
            self.batches += 1
            for name, output in expected.items():
                values = output.astype(np.float64)
                values = values[np.isfinite(values)]
                self._moments[name] += np.array([values.size, values.sum(), values @ values])
            yield (
                expected,
                {
                    name: _shaped_like(actual[partner], expected[name])
                    for name, partner in self._partners.items()
                },
            )

    def default_min_sqnr(self) -> dict[str, float]:
        def offset_db(count: float, total: float, energy: float) -> float:
            variation = energy - total**2 / max(count, 1)
            return 10 * math.log10(energy / variation) if variation > 0 else math.inf

        return {
            name: round(_DEFAULT_MARGIN_DB + min(offset_db(*moments), _MOST_OFFSET_DB), 1)
            for name, moments in self._moments.items()
        }

    def time(self, item: Item) -> Timing:
        first, second = (
            (each, Feeder(each, recipe, fixed_batch(each) or self._batch).feed(renamed)[0])
            for each, recipe, renamed in self._sides(item)
        )
        return time_pair(first, second)

    def recipe_notes(self) -> list[str]:
        if not self._models:
            return []
        ours, theirs = (model.preprocess for model in self._models)
        changes = [
            f"{field} {getattr(ours, field)} -> {getattr(theirs, field)}"
            for field in _RECIPE_FIELDS
            if getattr(ours, field) != getattr(theirs, field)
        ]
        return [f"the recipes differ: {'; '.join(changes)}"] if changes else []

    def _run_both(self, item: Item) -> Iterator[tuple[Tensors, Tensors]]:
        first, second = self._sessions
        if isinstance(item, Picture) and len(first.inputs) == len(second.inputs) == 1:
            # As in deployment, where a frame is written straight into the device's own format.
            self._models = self._models or [
                Model(each, preprocess=recipe, self_test=False)
                for each, recipe, _ in self._sides(item)
            ]
            expected, actual = (model(item.frame, region=item.region) for model in self._models)
            yield expected, actual
            return
        if fixed_batch(second) not in (None, self._batch):
            raise ModelError(
                f"the models have fixed batches of {self._batch} and {fixed_batch(second)}, "
                "which must match unless the data is pictures"
            )
        feeds = (
            Feeder(each, None, self._batch).feed(renamed) for each, _, renamed in self._sides(item)
        )
        for ours, theirs in zip(*feeds, strict=True):
            yield first.run(ours), second.run(theirs)

    def _sides(self, item: Item) -> Iterator[tuple[Session, Preprocess | str | None, Item]]:
        """Inputs pair by position where their names differ, since compilers rename them."""
        ours, theirs = ([info.name for info in each.inputs] for each in self._sessions)
        yield self._sessions[0], self._recipes[0], item
        if isinstance(item, Mapping) and set(ours) <= set(item) and not set(theirs) <= set(item):
            item = [item[name] for name in ours]
        yield self._sessions[1], self._recipes[1], item


def _pair_outputs(first: Session, second: Session) -> dict[str, str]:
    """By name; or by position, since compilers rename them."""
    ours, theirs = ([info.name for info in each.outputs] for each in (first, second))
    if set(ours) <= set(theirs):
        return {name: name for name in ours}
    if len(ours) != len(theirs):
        raise ModelError(
            f"the outputs cannot be paired: {first.path} gives {', '.join(ours)}, "
            f"and {second.path} gives {', '.join(theirs)}"
        )
    return dict(zip(ours, theirs, strict=True))


def _shaped_like(actual: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
    """An NPU pads an output's shape with ones, as in (1, 1000, 1, 1)."""
    same = actual.squeeze().shape == expected.squeeze().shape
    return actual.reshape(expected.shape) if same else actual
