"""`edgert.attach`: gives a recipe, a head and labels to a model from elsewhere."""

from collections.abc import Mapping
from pathlib import Path

from edgert._core import Session, backend_for, sidecar_path
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert.toolkit.attaching.compiled import attach_beside
from edgert.toolkit.attaching.fitting import Recipes, store_recipes
from edgert.toolkit.attaching.heads import (
    Labels,
    given_head,
    is_given,
    label_file,
    store_head,
    try_head,
)
from edgert.toolkit.attaching.report import AttachReport, replaced
from edgert.toolkit.attaching.self_tests import read_candidates, require_pass, store_self_test
from edgert.toolkit.data.datasets import Data
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import FREE_SIDE, GivenShapes, check_shapes, random_inputs
from edgert.toolkit.graph.sidecars import compiled_outputs
from edgert.toolkit.measuring.fidelity import measure, require_same
from edgert.toolkit.measuring.reports import carried


def attach(
    source: PathLike,
    path: PathLike | None = None,
    *,
    preprocess: Recipes | None = None,
    head: str | None = None,
    labels: Labels | None = None,
    self_test: Data | None = None,
    shapes: GivenShapes | None = None,
    model_id: int | None = None,
    overwrite: bool = False,
) -> AttachReport:
    """Writes `source` to `path` with a recipe, a head, labels or a self-test, once they fit.

    What is not given stays as the model carries it, and so do the head's other words. `labels` is
    the names in order, the names by number, or a file of them. `self_test` is pictures, of which
    up to four go into the model, with its answers.

    `shapes` gives the free dimensions of any other inputs, for the run that checks the result.

    A compiled model gets a sidecar, and needs no `path`. `model_id` picks among a file's models.
    `path` may be `source`. `overwrite` lets it replace a file that edgert did not write.
    """
    given = given_head(head, labels)
    if preprocess is None and self_test is None and not is_given(given):
        raise InvalidInput("there is nothing to store; give preprocess, head, labels or self_test")
    target = Path(source if path is None else path)
    in_place = target.resolve() == Path(source).resolve()
    if backend_for(source).compiled:
        if not in_place:
            read = [Path(source), sidecar_path(source), label_file(labels), self_test]
            check_outputs(compiled_outputs(target, is_copy=True), read, overwrite=overwrite)
        by_input = preprocess if isinstance(preprocess, Mapping | None) else {"": preprocess}
        pictures = read_candidates(self_test)
        manifest, notes = attach_beside(
            Path(source), target, by_input or {}, given, pictures, model_id
        )
        sidecar = sidecar_path(target.resolve() if target.is_symlink() else target)
        size = sidecar.stat().st_size
        return AttachReport(
            path=str(sidecar), bytes=size, outputs=[], notes=notes, **carried(manifest)
        )
    if path is None or model_id is not None:
        raise InvalidInput("an ONNX model needs a path to be written to, and takes no model_id")
    if not in_place:
        read = [*onnx_files.with_side_files([source]), label_file(labels), self_test]
        check_outputs(onnx_files.outputs_at(path), read, overwrite=overwrite)
    model = onnx_files.load(source)
    original = Session(source)
    before = onnx_files.manifest_of(model)
    store_recipes(model, original, preprocess)
    store_head(model, given, Path(source))
    store_self_test(model, read_candidates(self_test))
    manifest = onnx_files.manifest_of(model)
    with onnx_files.staged(path) as draft:
        # The graph is untouched, and many that run well would not pass the ONNX checker.
        onnx_files.write(model, draft)
        written = Session(draft)
        fixed = check_shapes(shapes, written.inputs)
        inputs = random_inputs(written, fixed, manifest.recipes, free_side=FREE_SIDE)
        outputs = measure([(original.run(inputs), written.run(inputs))])
        require_same(outputs, 0, "the source")
        if is_given(given):
            try_head(written)
        require_pass(draft, manifest)
        size = onnx_files.file_bytes(draft)
    notes = replaced(before, manifest)
    return AttachReport(
        path=str(Path(path)), bytes=size, outputs=outputs, notes=notes, **carried(manifest)
    )
