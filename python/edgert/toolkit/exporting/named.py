"""Exporting a model that is given by name, with its published recipe and made-up inputs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edgert._core import Preprocess
from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert._files.outputs import check_outputs
from edgert.toolkit.attaching.heads import Labels, given_head, label_file
from edgert.toolkit.exporting.pytorch import export, export_outputs
from edgert.toolkit.exporting.report import ExportReport
from edgert.toolkit.exporting.zoo import load_model
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import MOST_ELEMENTS, parse_shape


def export_named(
    name: str,
    path: PathLike,
    *,
    checkpoint: PathLike | None = None,
    weights: str | None = None,
    num_classes: int | None = None,
    random_weights: bool = False,
    shapes: Sequence[str] = (),
    preprocess: str | None = None,
    head: str | None = None,
    labels: Labels | None = None,
    usage_page: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> ExportReport:
    """`load_model`, then `export` with `settings`. Each of `shapes` is "[name=]1,3,224,224"."""
    onnx_files.refuse_compiled(name)
    where = name.removeprefix("hf:").partition(":")[0]  # A file, a folder or a module.
    read = [checkpoint, label_file(labels), where, f"{where.replace('.', '/')}.py"]
    check_outputs(export_outputs(path, usage_page=usage_page), read, overwrite=overwrite)
    given = given_head(head, labels)
    recipe = None if preprocess is None else Preprocess.parse(preprocess)
    named = [text.rpartition("=") for text in shapes]
    sizes = [parse_shape(sides) for _, _, sides in named]
    if any(math.prod(size) > MOST_ELEMENTS for size in sizes):
        raise InvalidInput("a shape is past the limit of 2^30 values")
    example = tuple(np.random.default_rng(0).standard_normal(size, np.float32) for size in sizes)
    loaded = load_model(
        name,
        checkpoint=checkpoint,
        weights=weights,
        num_classes=num_classes,
        random_weights=random_weights,
    )
    published = loaded.published
    if recipe is None and published.recipe is not None:
        recipe = published.recipe_for(sizes[0]) if sizes else published.recipe
        if recipe is None:
            loaded.notes.append(f"the published recipe is for another size: {published.recipe}")
    stored = published.head.updated(given)
    report = export(
        loaded.module,
        example or loaded.tokenizer,
        path,
        preprocess=recipe if preprocess is None else preprocess,
        head=stored.head,
        labels=stored.labels or None,
        input_names=[each for each, _, _ in named if each] or None,
        usage_page=usage_page,
        overwrite=overwrite,
        **settings,
    )
    if recipe is None and any(len(size) == 4 for size in sizes):
        loaded.notes.append("no recipe is stored; add one with --preprocess or `edgert attach`")
    return replace(report, notes=[*loaded.notes, *report.notes])
