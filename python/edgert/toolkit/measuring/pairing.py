"""Two models fed the same data, whatever a compiler has done to their names and shapes."""

from collections.abc import Iterator, Mapping

from edgert._core import Manifest, Model, Preprocess, Session, recipes_from_metadata
from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.data.datasets import Feeder, Item, Origin, Picture, fixed_batch
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.judging import Judge
from edgert.toolkit.measuring.meaning import Meaning, Reader
from edgert.toolkit.measuring.timing import Timing, time_pair

# What a recipe does to a picture. Its type and layout differ between devices by design.
_RECIPE_FIELDS = (
    "width", "height", "color", "resize", "fit", "align", "short_side", "pad", "scale", "mean",
    "std",
)  # fmt: skip


class Pair:
    """The reference and the candidate, each with its own recipe and head."""

    def __init__(self, first: Session, second: Session, preprocess: Preprocess | str | None):
        self._sessions = (first, second)
        carried = [bool(recipes_from_metadata(each.metadata)) for each in self._sessions]
        if preprocess is not None and all(carried):
            raise InvalidInput("both models carry a recipe, so preprocess would be ignored")
        self._have_recipes = preprocess is not None or all(
            Manifest.of(each).recipes for each in self._sessions
        )
        self._recipes = [None if carries else preprocess for carries in carried]
        self._models: list[Model] = []
        self._batch = fixed_batch(first) or fixed_batch(second)

    def takes_pictures(self) -> bool:
        return self._have_recipes and all(len(each.inputs) == 1 for each in self._sessions)

    @property
    def recipe(self) -> Preprocess | None:
        """The reference's, once a picture has gone through it."""
        return self._models[0].preprocess if self._models else None

    def new_judge(self, head: str | None) -> Judge:
        """The words of `head` go over both models' own. One that has none borrows the other's."""
        first, second = self._sessions
        ours, theirs = (
            _carried(each, recipe).updated(Manifest(head=head or ""))
            for each, recipe in zip(self._sessions, self._recipes, strict=True)
        )
        partners = _pair_outputs(first, second)
        is_told = [bool(each.head or each.labels) for each in map(Manifest.of, self._sessions)]
        if partners and is_told == [False, True]:
            ours = ours.updated(
                Manifest(head=_renamed(theirs.head, partners), labels=theirs.labels)
            )
        meaning = Meaning.of(first, ours)
        reads_its_own = meaning.reader and (is_told[1] or not partners)
        their_reader = Reader.open(second, theirs) if reads_its_own else None
        if not partners and their_reader is None:
            given = (", ".join(info.name for info in each.outputs) for each in self._sessions)
            raise ModelError(
                f"the outputs cannot be paired: {first.path} gives {next(given)}, "
                f"and {second.path} gives {next(given)}; with heads, their answers can be compared"
            )
        if their_reader and meaning.reader and their_reader.head.kind != meaning.reader.head.kind:
            raise ModelError(
                f"{first.path} has the head {meaning.reader.head.kind}, "
                f"but {second.path} has {their_reader.head.kind}"
            )
        return Judge(meaning, partners, their_reader)

    def label_failures(self) -> list[str]:
        """The same class numbers are other answers under other names."""
        ours, theirs = (Manifest.of(each).labels for each in self._sessions)
        other = [(n, a, b) for n, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b]
        if not other:
            return []
        number, first, second = other[0]
        return [f"{len(other)} labels differ: class {number} is {first!r}, but became {second!r}"]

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

    def run(self, item: Item) -> Iterator[tuple[Tensors, Tensors, Origin]]:
        first, second = self._sessions
        if isinstance(item, Picture) and len(first.inputs) == len(second.inputs) == 1:
            # As in deployment, where a frame is written straight into the device's own format.
            self._models = self._models or [
                Model(each, preprocess=recipe, self_test=False)
                for each, recipe, _ in self._sides(item)
            ]
            expected, actual = (model(item.frame, region=item.region) for model in self._models)
            here, there = (m.preprocess.transform(item.frame, item.region) for m in self._models)
            yield expected, actual, Origin(item.name, (), here, there, item.frame)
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
            yield first.run(ours), second.run(theirs), ours.origin

    def _sides(self, item: Item) -> Iterator[tuple[Session, Preprocess | str | None, Item]]:
        """Inputs pair by position where their names differ, since compilers rename them."""
        ours, theirs = ([info.name for info in each.inputs] for each in self._sessions)
        yield self._sessions[0], self._recipes[0], item
        if isinstance(item, Mapping) and set(ours) <= set(item) and not set(theirs) <= set(item):
            item = [item[name] for name in ours]
        yield self._sessions[1], self._recipes[1], item


def _carried(session: Session, recipe: Preprocess | str | None) -> Manifest:
    carried = Manifest.of(session)
    if recipe is None or len(session.inputs) != 1:
        return carried
    return carried.updated(Manifest(recipes={session.inputs[0].name: recipe}))


def _pair_outputs(first: Session, second: Session) -> dict[str, str]:
    """By name; or by position, since compilers rename them. Empty if neither pairs them."""
    ours, theirs = ([info.name for info in each.outputs] for each in (first, second))
    if set(ours) <= set(theirs):
        return {name: name for name in ours}
    return dict(zip(ours, theirs, strict=True)) if len(ours) == len(theirs) else {}


def _renamed(head: str, partners: Mapping[str, str]) -> str:
    """The candidate's head, for the reference's outputs."""
    words = {f"output={theirs}": f"output={ours}" for ours, theirs in partners.items()}
    return " ".join(words.get(word, word) for word in head.split())
