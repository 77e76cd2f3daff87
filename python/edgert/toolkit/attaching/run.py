"""`edgert.attach`: gives a recipe to a model from elsewhere."""

from collections.abc import Mapping
from pathlib import Path

from edgert._core import Session, backend_for, recipes_from_metadata, sidecar_path
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert.toolkit.attaching.compiled import attach_beside
from edgert.toolkit.attaching.fitting import Recipes, store_recipes
from edgert.toolkit.attaching.report import AttachReport
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import FREE_SIDE, GivenShapes, check_shapes, random_inputs
from edgert.toolkit.graph.sidecars import compiled_outputs
from edgert.toolkit.measuring.fidelity import measure, require_same
from edgert.toolkit.measuring.reports import recipe_texts


def attach(
    source: PathLike,
    path: PathLike | None = None,
    *,
    preprocess: Recipes,
    shapes: GivenShapes | None = None,
    model_id: int | None = None,
    overwrite: bool = False,
) -> AttachReport:
    """Writes `source` to `path` with a recipe, once that is known to fit the model's input.

    `shapes` gives the free dimensions of any other inputs, for the run that checks the result.

    A compiled model gets a sidecar, and needs no `path`. `model_id` picks among a file's models.
    `path` may be `source`. `overwrite` lets it replace a file that edgert did not write.
    """
    target = Path(source if path is None else path)
    in_place = target.resolve() == Path(source).resolve()
    if backend_for(source).compiled:
        if not in_place:
            read = [Path(source), sidecar_path(source)]
            check_outputs(compiled_outputs(target, is_copy=True), read, overwrite=overwrite)
        by_input = preprocess if isinstance(preprocess, Mapping) else {"": preprocess}
        manifest, notes = attach_beside(Path(source), target, by_input, model_id)
        sidecar = sidecar_path(target.resolve() if target.is_symlink() else target)
        size, recipes = sidecar.stat().st_size, recipe_texts(manifest)
        return AttachReport(path=str(sidecar), bytes=size, recipes=recipes, outputs=[], notes=notes)
    if path is None or model_id is not None:
        raise InvalidInput("an ONNX model needs a path to be written to, and takes no model_id")
    if not in_place:
        read = onnx_files.with_side_files([source])
        check_outputs(onnx_files.outputs_at(path), read, overwrite=overwrite)
    model = onnx_files.load(source)
    original = Session(source)
    before = recipe_texts(onnx_files.manifest_of(model))
    recipes = recipe_texts(store_recipes(model, original, preprocess))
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
