"""`edgert inspect` and `edgert devices`."""

from pathlib import Path
from typing import Any

import click

import edgert
from edgert.cli import options, output
from edgert.cli.output import Record

_SESSION_OPTION = "edgert.session."


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@options.session
@options.as_json
def inspect(model_path: Path, as_json: bool, **session_options: Any) -> None:
    """Show what a model needs, gives and carries."""
    session = edgert.Session(model_path, **session_options)
    recipes = edgert.recipes_from_metadata(session.metadata)
    report: dict[str, Any] = {
        "model": str(model_path),
        "bytes": model_path.stat().st_size,
        "device": session.device,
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
    if as_json:
        output.print_json(report)
        return
    rows = [("model", f"{model_path} ({report['bytes']:,} bytes, on {session.device})")]
    for side in ("input", "output"):
        for tensor in report[f"{side}s"]:
            shape = ", ".join("?" if each is None else str(each) for each in tensor["shape"])
            rows.append((side, f"{tensor['name']}  {tensor['dtype']} ({shape})"))
    for name, recipe in report["recipes"].items():
        rows.append(("recipe", f"{name}: {recipe['text']}"))
        for terms in ("0-1", "0-255"):
            mean, std = (
                ", ".join(f"{v:.6g}" for v in recipe[terms][key]) for key in ("mean", "std")
            )
            rows.append(("", f"for pixels in {terms}: mean {mean}; std {std}"))
    if not recipes:
        rows.append(("recipe", "none; give one with --preprocess"))
    rows += [("option", f"{key} = {value}") for key, value in report["session_options"].items()]
    rows += [("metadata", f"{key} = {value[:200]!r}") for key, value in report["metadata"].items()]
    click.echo(output.table(rows))


@click.command()
@click.option("--ort-library", type=options.PATH, help="The ONNX Runtime library to load.")
@options.as_json
def devices(ort_library: Path | None, as_json: bool) -> None:
    """Show what this machine offers."""
    isa, supported = edgert.active_isa(), edgert.supported_isas()
    found = edgert.devices(ort_library=ort_library)
    if as_json:
        listed = [{"name": d.name, "available": d.available, "detail": d.detail} for d in found]
        output.print_json({"isa": isa, "supported_isas": supported, "devices": listed})
        return
    rows = [("preprocessing", isa, f"this machine supports {', '.join(supported)}")]
    rows += [(d.name, "available" if d.available else "unavailable", d.detail) for d in found]
    click.echo(output.table(rows))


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
