"""`edgert attach`."""

from pathlib import Path

import click

import edgert
from edgert._core import backend_for
from edgert._outputs.labels import LabelsFile
from edgert.cli import checks, options


@click.command()
@checks.source
@click.option(
    "-o", "--output", "path", type=options.PATH, help="The file to write; only ONNX needs one."
)
@checks.preprocess("The recipe to store.")
@checks.to_carry
@click.option("--model-id", type=int, help="The model within a file that holds several.")
@click.option("--input", "input_name", metavar="NAME", help="The input that takes frames.")
@checks.shapes("The shape of another input that has free dimensions, for the check.")
@options.overwrite
@options.as_json
def attach(
    source: Path,
    path: Path | None,
    preprocess: str | None,
    head: str | None,
    labels: LabelsFile | None,
    self_test: Path | None,
    model_id: int | None,
    input_name: str | None,
    shapes: tuple[str, ...],
    overwrite: bool,
    as_json: bool,
) -> None:
    """Store a recipe, a head, labels or a self-test in an ONNX model, or beside a compiled one."""
    if path is None and not backend_for(source).compiled:
        raise click.UsageError("an ONNX model needs -o, the file to write")
    if preprocess is None and not (head or labels or self_test):
        raise click.UsageError("give --preprocess, --head, --labels or --self-test")
    recipes = {input_name: preprocess} if input_name and preprocess is not None else preprocess
    fixed = checks.shapes_of(source, shapes)
    report = edgert.attach(
        source,
        path,
        preprocess=recipes,
        head=head,
        labels=labels,
        self_test=self_test,
        shapes=fixed,
        model_id=model_id,
        overwrite=overwrite,
    )
    checks.show(report, as_json=as_json)
