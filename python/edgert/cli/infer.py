"""`edgert infer`. Its flags are those of the script that it stands in for."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import edgert
from edgert._batch.tensors import run
from edgert._batch.tensors.devices import numbered_device
from edgert._batch.tensors.samples import check_dtypes
from edgert.cli import options, output, session_options


def _flag(name: str, **settings: Any) -> Callable[[options.Command], options.Command]:
    """With underscores as the script has it, and with hyphens as the other commands do."""
    return click.option(*dict.fromkeys((f"--{name}", f"--{name.replace('_', '-')}")), **settings)


@click.command()
@_flag("model_path", type=options.PATH, required=True, help="An ONNX model, or a compiled one.")
@_flag(
    "input_info_file_path",
    type=options.PATH,
    required=True,
    help="Lines of `key path shape`; a key has one line for each input.",
)
@_flag(
    "infer_res_save_path",
    type=options.PATH,
    required=True,
    help="The folder for <key>.<output>.bin and infer_time.txt.",
)
@_flag("device_id", type=click.IntRange(0), help="The device's number. [default: the first]")
@_flag("cpu_run", type=bool, default=True, expose_value=False, help="Accepted, and has no effect.")
@_flag(
    "sync_infer",
    type=bool,
    default=True,
    help="On a device that can do either: block, or queue and then wait.",
)
@_flag("workspace", type=click.IntRange(0), default=0, help="Samples left out of the last average.")
@_flag("input_dtypes", metavar="TYPE,...", help="The files' types. [default: the model's]")
@_flag("res_save_type", type=click.Choice(["bin", "npy"]), default="bin", help="Raw, or NumPy's.")
@options.encoding("the info file")
@options.overwrite
@session_options.session
@options.as_json
def infer(
    model_path: Path,
    input_info_file_path: Path,
    infer_res_save_path: Path,
    device_id: int | None,
    sync_infer: bool,
    workspace: int,
    input_dtypes: str | None,
    res_save_type: str,
    encoding: str,
    overwrite: bool,
    device: str | None,
    as_json: bool,
    **session_options: Any,
) -> None:
    """Run a model on the tensor files that an info file lists."""
    try:
        device = numbered_device(device, device_id, model_path)
    except edgert.InvalidInput as error:
        raise click.UsageError(str(error)) from None
    session = edgert.Session(model_path, device=device, blocking=sync_infer, **session_options)
    if input_dtypes is not None:
        check_dtypes(input_dtypes.lower().replace(",", " ").split(), session.inputs)
    times = run.infer(
        session,
        input_info_file_path,
        infer_res_save_path,
        file_type=res_save_type,
        workspace=workspace,
        encoding=encoding,
        overwrite=overwrite,
        progress=output.progress,
    )
    if workspace >= times.samples:
        output.note(f"--workspace leaves none of the {times.samples} samples for the last average")
    if as_json:
        where = {"model": str(model_path), "device": session.device, "emulated": session.emulated}
        output.print_json(where | dataclasses.asdict(times))
    else:
        click.echo(f"[INFO] Infer time:\n{times}")
