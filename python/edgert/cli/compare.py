"""`edgert compare`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert._core import backend_for
from edgert.cli import checks, options, session_options
from edgert.toolkit.graph.shapes import parse_shapes
from edgert.toolkit.measuring.comparing import open_reference

# These say what runs and where. The other session flags serve both models.
_CANDIDATE_ONLY = ("device", "engine", "strict", "provider_options", "config", "model_id")


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("candidate", type=options.PATH)
@click.option("--data", type=options.PATH, help="Images, a video, or a .npy or .npz file.")
@checks.max_batches
@checks.min_kept
@checks.min_agreement
@checks.min_sqnr
@click.option("--max-error", type=float, help="The largest difference allowed in any value.")
@checks.preprocess("The recipe of a model that carries none.")
@click.option("--head", metavar="TEXT", help="Words over both models' heads; raw for tensors.")
@click.option("--report", type=options.PATH, help="An HTML page with the worst pictures to write.")
@options.overwrite
@checks.shapes("The shape of the random input that stands in when there is no data.")
@click.option("--reference-device", help="Where to run REFERENCE. [default: by the model]")
@click.option(
    "--reference-model-id", type=click.IntRange(0), help="One of REFERENCE's several models."
)
@session_options.session
@options.as_json
def compare(
    reference: Path,
    candidate: Path,
    data: Path | None,
    max_batches: int | None,
    min_kept: float | None,
    min_agreement: float | None,
    min_sqnr: float | None,
    max_error: float | None,
    preprocess: str | None,
    head: str | None,
    report: Path | None,
    overwrite: bool,
    shapes: tuple[str, ...],
    reference_device: str | None,
    reference_model_id: int | None,
    as_json: bool,
    **session_options: Any,
) -> None:
    """Run two models on the same data. Exits 1 if the answers differ or a limit is missed.

    --device, --strict, --provider-option, --session-config and --model-id are CANDIDATE's.
    So is --engine, and REFERENCE then runs on ONNX Runtime.
    """
    shared = {key: value for key, value in session_options.items() if key not in _CANDIDATE_ONLY}
    if session_options["engine"] != "auto" and not backend_for(reference).compiled:
        shared["engine"] = "onnxruntime"
    first = open_reference(
        reference, device=reference_device, model_id=reference_model_id, **shared
    )
    result = edgert.compare(
        first,
        edgert.Session(candidate, **session_options),
        data,
        preprocess=preprocess,
        shapes=parse_shapes(shapes, first.inputs),
        max_batches=max_batches,
        min_agreement=min_agreement,
        min_sqnr=min_sqnr,
        max_error=max_error,
        min_kept=min_kept,
        head=head,
        report=report,
        overwrite=overwrite,
    )
    checks.show(result, as_json=as_json)
    if not result.passed:
        raise click.ClickException("; ".join(result.failures))
