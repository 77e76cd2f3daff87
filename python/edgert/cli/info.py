"""`edgert inspect` and `edgert devices`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert import _core
from edgert._outputs.tables import table
from edgert.cli import checks, options, output, session_options
from edgert.cli.output import Record

_SESSION_OPTION = "edgert.session."


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@session_options.session
@options.as_json
def inspect(model_path: Path, as_json: bool, **session_options: Any) -> None:
    """Show what a model needs, gives and carries."""
    try:
        session = edgert.Session(model_path, **session_options)
        report, placement_rows = _from_session(session), checks.placement_rows(session)
    except edgert.DeviceUnavailable as error:
        # A model is compiled on one machine and run on another.
        stored = [] if session_options["device"] else _core.read_sidecar(model_path)
        chosen = [each for each in stored if session_options["model_id"] in (None, each["id"])]
        if not chosen:
            raise
        if len(chosen) > 1:
            ids = ", ".join(str(each["id"]) for each in chosen)
            raise edgert.InvalidInput(f"{model_path} holds {ids}; give --model-id") from error
        output.note(f"This is from {_core.sidecar_path(model_path)} alone, because {error}")
        report, placement_rows = _from_sidecar(chosen[0]), []
    report = {"model": str(model_path), "bytes": model_path.stat().st_size, **report}
    if as_json:
        output.print_json(report)
        return
    where = f"on {report['device']}" if report["device"] else "not loaded"
    where += ", emulated" if report["emulated"] else ""
    rows = [("model", f"{model_path} ({report['bytes']:,} bytes, {where})"), *placement_rows]
    for side in ("input", "output"):
        for tensor in report[f"{side}s"]:
            shape = ", ".join("?" if each is None else str(each) for each in tensor["shape"])
            rows.append((side, f"{tensor['name']}  {tensor['dtype'] or '?'} ({shape})"))
    for name, recipe in report["recipes"].items():
        rows.append(("recipe", f"{name}: {recipe['text']}"))
        for terms in ("0-1", "0-255"):
            mean, std = (
                ", ".join(f"{v:.6g}" for v in recipe[terms][key]) for key in ("mean", "std")
            )
            rows.append(("", f"for pixels in {terms}: mean {mean}; std {std}"))
    if not report["recipes"]:
        rows.append(("recipe", "none; give one with --preprocess"))
    rows += [("option", f"{key} = {value}") for key, value in report["session_options"].items()]
    rows += [("metadata", f"{key} = {value[:200]!r}") for key, value in report["metadata"].items()]
    click.echo(table(rows))


@click.command()
@session_options.libraries
@options.as_json
def devices(as_json: bool, **paths: Any) -> None:
    """Try each device, and show which work and why the rest do not."""
    isa, supported = edgert.active_isa(), edgert.supported_isas()
    found = edgert.devices(**paths)
    if as_json:
        listed = [{"name": d.name, "available": d.available, "detail": d.detail} for d in found]
        output.print_json({"isa": isa, "supported_isas": supported, "devices": listed})
        return
    rows = [("preprocessing", isa, f"this machine supports {', '.join(supported)}")]
    rows += [(d.name, "available" if d.available else "unavailable", d.detail) for d in found]
    click.echo(table(rows))


def _from_session(session: edgert.Session) -> dict[str, Any]:
    recipes = edgert.recipes_from_metadata(session.metadata)
    return {
        "device": session.device,
        "emulated": session.emulated,
        "placement": session.placement,
        "inputs": [_tensor(info) for info in session.inputs],
        "outputs": [_tensor(info) for info in session.outputs],
        "recipes": {name: _recipe(recipe) for name, recipe in recipes.items()},
        "session_options": {
            key.removeprefix(_SESSION_OPTION): value
            for key, value in session.metadata.items()
            if key.startswith(_SESSION_OPTION)
        },
        "metadata": {k: v for k, v in session.metadata.items() if not k.startswith("edgert.")},
    }


def _from_sidecar(stored: Record) -> dict[str, Any]:
    def tensors(side: str) -> list[Record]:
        return [
            {"name": name, "dtype": None, "shape": [n if n >= 0 else None for n in shape]}
            for name, shape in stored[side]
        ]

    return {
        "device": None,
        "emulated": False,
        "placement": None,
        "inputs": tensors("inputs"),
        "outputs": tensors("outputs"),
        "recipes": {name: _recipe(recipe) for name, recipe in stored["recipes"].items()},
        "session_options": {},
        "metadata": {},
    }


def _tensor(info: edgert.TensorInfo) -> Record:
    return {"name": info.name, "dtype": info.dtype.name, "shape": list(info.shape)}


def _recipe(recipe: edgert.Preprocess) -> Record:
    """The same normalisation as (pixel - mean) / std, in both units that frameworks use."""

    def in_units(white: float) -> Record:
        factor = white / (255 * recipe.scale)
        return {
            "mean": [round(value * factor, 9) for value in recipe.mean],
            "std": [round(value * factor, 9) for value in recipe.std],
        }

    return {"text": str(recipe), "0-1": in_units(1), "0-255": in_units(255)}
