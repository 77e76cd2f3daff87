"""`edgert.attach`: gives a recipe to a model from elsewhere."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from edgert._core import Model, Preprocess, Session, recipes_from_metadata, sidecar_path
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert.toolkit.attaching.compiled import attach_beside
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.compiled_files import is_compiled
from edgert.toolkit.graph.shapes import FREE_SIDE, GivenShapes, check_shapes, random_inputs
from edgert.toolkit.measuring.fidelity import Fidelity, measure, require_same
from edgert.toolkit.measuring.reports import Report, Row, recipe_rows

# One recipe for the input that takes frames, or one for each of several inputs by name.
Recipes = Preprocess | str | Mapping[str, Preprocess | str]


@dataclass(frozen=True, kw_only=True)
class AttachReport(Report):
    path: str
    bytes: int
    recipes: dict[str, str]
    outputs: list[Fidelity]

    def rows(self) -> Iterable[Row]:
        yield "wrote", f"{self.path} ({self.bytes:,} bytes)"
        yield from recipe_rows(self.recipes)
        yield from (output.row() for output in self.outputs)


def attach(
    source: PathLike,
    path: PathLike | None = None,
    *,
    preprocess: Recipes,
    shapes: GivenShapes | None = None,
    model_id: int | None = None,
) -> AttachReport:
    """Writes `source` to `path` with a recipe, once that is known to fit the model's input.

    `shapes` gives the free dimensions of any other inputs, for the run that checks the result.

    A .om or .nef file gets a sidecar, and needs no `path`. `model_id` picks within a NEF.
    """
    if is_compiled(source):
        target = Path(source if path is None else path)
        by_input = preprocess if isinstance(preprocess, Mapping) else {"": preprocess}
        recipes, notes = attach_beside(Path(source), target, by_input, model_id)
        sidecar = sidecar_path(target.resolve() if target.is_symlink() else target)
        size = sidecar.stat().st_size
        return AttachReport(path=str(sidecar), bytes=size, recipes=recipes, outputs=[], notes=notes)
    if path is None or model_id is not None:
        raise InvalidInput("an ONNX model needs a path to be written to, and takes no model_id")
    model = onnx_files.load(source)
    original = Session(source)
    before = onnx_files.recipe_texts(model)
    onnx_files.set_recipes(model, fitting_recipes(original, preprocess))
    recipes = onnx_files.recipe_texts(model)
    with onnx_files.staged(path) as draft:
        # The graph is untouched, and many that run well would not pass the ONNX checker.
        onnx_files.write(model, draft)
        written = Session(draft)
        stored = recipes_from_metadata(written.metadata)
        fixed = check_shapes(shapes, written.inputs)
        inputs = random_inputs(written, fixed, stored, free_side=FREE_SIDE)
        outputs = measure([(original.run(inputs), written.run(inputs))])
        require_same(outputs, 0, "the source")
        size = onnx_files.file_bytes(draft)
    return AttachReport(
        path=str(Path(path)),
        bytes=size,
        recipes=recipes,
        outputs=outputs,
        notes=[
            f"this replaces the recipe of {name!r}, which was: {text}"
            for name, text in before.items()
            if recipes[name] != text
        ],
    )


def fitting_recipes(session: Session, preprocess: Recipes) -> dict[str, Preprocess | str]:
    """The recipes by input name. One that does not fit its input is an error."""
    if not isinstance(preprocess, Mapping):
        return {Model(session, preprocess=preprocess).input.name: preprocess}
    for name, recipe in preprocess.items():
        Model(session, preprocess=recipe, input=name)
    return dict(preprocess)
