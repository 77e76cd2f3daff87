"""`edgert.optimize`: the same outputs from a simpler, faster graph."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import onnx

from edgert._core import Session
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert.toolkit.attaching.fitting import Recipes, require_fit, store_recipes
from edgert.toolkit.attaching.self_tests import require_pass
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import FREE_SIDE, GivenShapes, check_shapes, random_inputs
from edgert.toolkit.measuring.fidelity import measure, require_same
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.measuring.reports import carried
from edgert.toolkit.measuring.timing import time_pair
from edgert.toolkit.rewriting import surgery
from edgert.toolkit.rewriting.carrying import CarriedThroughCut
from edgert.toolkit.rewriting.report import OptimizeReport
from edgert.toolkit.rewriting.rewrites import expand_prelu
from edgert.toolkit.rewriting.simplify import simplify

Target = Literal["cpu", "generic"]

# Fixed rules, never a timing, so that the same source gives the same bytes on any machine.
TARGETS: dict[Target, tuple[Callable[[onnx.ModelProto], int], ...]] = {
    "cpu": (expand_prelu,),
    "generic": (),
}


def optimize(
    source: PathLike,
    path: PathLike,
    *,
    target: Target = "cpu",
    shapes: GivenShapes | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    preprocess: Recipes | None = None,
    tolerance: float = 1e-3,
    overwrite: bool = False,
) -> OptimizeReport:
    """Folds constants, cleans up and applies `target`'s rewrites, and checks the outputs.

    `shapes` fixes the free dimensions of the source's inputs. `inputs` and `outputs` name tensors
    to cut the graph at. `tolerance` is the largest error allowed, as a share of an output's peak.
    `overwrite` lets `path` replace a file that edgert did not write.

    An input that is cut off loses its recipe, and an output its head. The check uses a random
    input, with 64 for any free dimension but the batch.
    """
    if target not in TARGETS:
        raise InvalidInput(f"the target is {target!r}, but it must be one of: {', '.join(TARGETS)}")
    inputs, outputs = ([names] if isinstance(names, str) else names for names in (inputs, outputs))
    read = onnx_files.with_side_files([source])
    check_outputs(onnx_files.outputs_at(path), read, overwrite=overwrite)
    model = onnx_files.load_source(source)
    original = Session(source, engine="onnxruntime")
    bytes_before, nodes_before = onnx_files.file_bytes(Path(source)), len(model.graph.node)
    manifest = store_recipes(model, original, preprocess)
    fixed = check_shapes(shapes, original.inputs)
    surgery.fix_shapes(model, fixed)
    sample = random_inputs(original, fixed, manifest.recipes, free_side=FREE_SIDE)
    expected = original.run(sample)
    notes = []
    if inputs or outputs:
        surgery.describe_tensors(model, [*inputs, *outputs])
        expected = open_session(model, [*inputs, *outputs]).run(sample)
        through_cut = CarriedThroughCut(model, Path(source))
        surgery.cut(model, inputs, outputs)
        notes = through_cut.store_in(model)
        manifest = onnx_files.manifest_of(model)
    model = simplify(model)
    rewrites = {rewrite.__name__: rewrite(model) for rewrite in TARGETS[target]}

    with onnx_files.staged(path) as draft:
        onnx_files.write_checked(model, draft)
        written = Session(draft, engine="onnxruntime")
        require_fit(manifest, written)
        feed = {info.name: (expected | sample)[info.name] for info in written.inputs}
        actual = written.run(feed)
        checked = measure([({name: expected[name] for name in actual}, actual)])
        require_same(checked, tolerance, "the source")
        require_pass(draft, manifest)
        return OptimizeReport(
            path=str(Path(path)),
            target=target,
            bytes_before=bytes_before,
            bytes_after=onnx_files.file_bytes(draft),
            nodes_before=nodes_before,
            nodes_after=len(model.graph.node),
            rewrites={name: count for name, count in rewrites.items() if count},
            **carried(manifest),
            outputs=checked,
            # On the engines that users will get.
            time=time_pair((Session(source), sample), (Session(draft), feed)),
            notes=notes,
        )
