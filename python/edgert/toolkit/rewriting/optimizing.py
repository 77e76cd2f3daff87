"""`edgert.optimize`: the same outputs from a simpler, faster graph."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from edgert._core import Session, recipes_from_metadata
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert.toolkit.attaching.run import Recipes, fitting_recipes
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import FREE_SIDE, GivenShapes, check_shapes, random_inputs
from edgert.toolkit.measuring.fidelity import Fidelity, measure, require_same
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.measuring.reports import Report, Row, recipe_rows
from edgert.toolkit.measuring.timing import Timing, time_pair
from edgert.toolkit.rewriting import surgery
from edgert.toolkit.rewriting.rewrites import expand_prelu
from edgert.toolkit.rewriting.simplify import simplify

# Fixed rules, never a timing, so that the same source gives the same bytes on any machine.
TARGETS: dict[str, tuple[Callable[[onnx.ModelProto], int], ...]] = {
    "cpu": (expand_prelu,),
    "generic": (),
}


@dataclass(frozen=True, kw_only=True)
class OptimizeReport(Report):
    path: str
    target: str
    bytes_before: int
    bytes_after: int
    nodes_before: int
    nodes_after: int
    rewrites: dict[str, int]
    recipes: dict[str, str]
    outputs: list[Fidelity]
    time: Timing

    def rows(self) -> Iterable[Row]:
        yield "wrote", f"{self.path}, for target {self.target}"
        yield "bytes", f"{self.bytes_before:,} -> {self.bytes_after:,}"
        yield "nodes", f"{self.nodes_before} -> {self.nodes_after}"
        yield from (("rewrite", f"{name}: {count}") for name, count in self.rewrites.items())
        yield from recipe_rows(self.recipes)
        yield from (output.row() for output in self.outputs)
        yield self.time.row()


def optimize(
    source: PathLike,
    path: PathLike,
    *,
    target: str = "cpu",
    shapes: GivenShapes | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    preprocess: Recipes | None = None,
    tolerance: float = 1e-3,
) -> OptimizeReport:
    """Folds constants, cleans up and applies `target`'s rewrites, and checks the outputs.

    `shapes` fixes the free dimensions of the source's inputs. `inputs` and `outputs` name tensors
    to cut the graph at. `tolerance` is the largest error allowed, as a share of an output's peak.
    """
    if target not in TARGETS:
        raise InvalidInput(f"the target is {target!r}, but it must be one of: {', '.join(TARGETS)}")
    inputs, outputs = ([names] if isinstance(names, str) else names for names in (inputs, outputs))
    model = onnx_files.load_source(source)
    original = Session(source)
    bytes_before, nodes_before = onnx_files.file_bytes(Path(source)), len(model.graph.node)
    if preprocess is not None:
        onnx_files.set_recipes(model, fitting_recipes(original, preprocess))
    fixed = check_shapes(shapes, original.inputs)
    surgery.fix_shapes(model, fixed)
    recipes = recipes_from_metadata(onnx_files.metadata(model))
    sample = random_inputs(original, fixed, recipes, free_side=FREE_SIDE)
    expected = original.run(sample)
    notes = []
    if inputs or outputs:
        surgery.describe_tensors(model, [*inputs, *outputs])
        expected = open_session(model, [*inputs, *outputs]).run(sample)
        surgery.cut(model, inputs, outputs)
        remaining = {value.name for value in model.graph.input}
        onnx_files.keep_recipes(model, {n: str(r) for n, r in recipes.items() if n in remaining})
        notes += [f"input {n!r} is cut off, with its recipe" for n in recipes if n not in remaining]
    model = simplify(model)
    rewrites = {rewrite.__name__: rewrite(model) for rewrite in TARGETS[target]}

    with onnx_files.staged(path) as draft:
        onnx_files.write_checked(model, draft)
        written = Session(draft)
        fitting_recipes(written, onnx_files.recipe_texts(model))
        feed = {info.name: (expected | sample)[info.name] for info in written.inputs}
        actual = written.run(feed)
        checked = measure([({name: expected[name] for name in actual}, actual)])
        require_same(checked, tolerance, "the source")
        return OptimizeReport(
            path=str(Path(path)),
            target=target,
            bytes_before=bytes_before,
            bytes_after=onnx_files.file_bytes(draft),
            nodes_before=nodes_before,
            nodes_after=len(model.graph.node),
            rewrites={name: count for name, count in rewrites.items() if count},
            recipes=onnx_files.recipe_texts(model),
            outputs=checked,
            time=time_pair((original, sample), (written, feed)),
            notes=notes,
        )
