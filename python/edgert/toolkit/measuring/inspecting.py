"""What a model needs, gives and carries. It needs no extra."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._core import (
    Manifest,
    Preprocess,
    Session,
    TensorInfo,
    _self_test_pictures,
    read_sidecar,
    sidecar_path,
)
from edgert._errors import DeviceUnavailable, InvalidInput
from edgert._outputs.json_lines import JsonObject
from edgert._outputs.tables import table
from edgert.toolkit.measuring.placement import placement_fields, placement_rows
from edgert.toolkit.measuring.reports import Row, head_rows


@dataclass(frozen=True)
class Inspection:
    fields: JsonObject
    placement: list[Row]
    caveat: str | None = None  # Why the model itself was not loaded.

    def __str__(self) -> str:
        return table(list(self._rows()))

    def _rows(self) -> Iterator[Row]:
        fields = self.fields
        where = f"on {fields['device']}" if fields["device"] else "not loaded"
        where += ", emulated" if fields["emulated"] else ""
        yield "model", f"{fields['model']} ({fields['bytes']:,} bytes, {where})"
        yield from self.placement
        for side in ("input", "output"):
            for tensor in fields[f"{side}s"]:
                shape = ", ".join("?" if each is None else str(each) for each in tensor["shape"])
                yield side, f"{tensor['name']}  {tensor['dtype'] or '?'} ({shape})"
        for name, recipe in fields["recipes"].items():
            yield "recipe", f"{name}: {recipe['text']}"
            for terms in ("0-1", "0-255"):
                mean, std = (
                    ", ".join(f"{v:.6g}" for v in recipe[terms][key]) for key in ("mean", "std")
                )
                yield "", f"for pixels in {terms}: mean {mean}; std {std}"
        if not fields["recipes"]:
            yield "recipe", "none; give one with --preprocess"
        yield from head_rows(fields["head"], fields["labels"], fields["self_test_pictures"])
        for key, value in fields["session_options"].items():
            yield "option", f"{key} = {value}"
        for key, value in fields["metadata"].items():
            yield "metadata", f"{key} = {value[:200]!r}"


def inspect_model(
    path: Path, *, device: str | None = None, model_id: int | None = None, **session_options: Any
) -> Inspection:
    """A model is compiled on one machine and run on another, so its sidecar may have to do."""
    try:
        session = Session(path, device=device, model_id=model_id, **session_options)
    except DeviceUnavailable as error:
        stored = [] if device else read_sidecar(path)
        chosen = [each for each in stored if model_id in (None, each["id"])]
        if not chosen:
            raise
        if len(chosen) > 1:
            ids = ", ".join(str(each["id"]) for each in chosen)
            raise InvalidInput(f"{path} holds {ids}; give --model-id") from error
        caveat = f"This is from {sidecar_path(path)} alone, because {error}"
        return Inspection(_file(path) | _from_sidecar(chosen[0]), [], caveat)
    return Inspection(_file(path) | _from_session(session), placement_rows(session))


def _file(path: Path) -> dict[str, Any]:
    return {"model": str(path), "bytes": path.stat().st_size}


def _from_session(session: Session) -> dict[str, Any]:
    return {
        **placement_fields(session),
        "inputs": [_tensor(info) for info in session.inputs],
        "outputs": [_tensor(info) for info in session.outputs],
        **_carried(Manifest.of(session)),
        "metadata": {k: v for k, v in session.metadata.items() if not Manifest.owns_key(k)},
    }


def _from_sidecar(stored: JsonObject) -> dict[str, Any]:
    def tensors(side: str) -> list[JsonObject]:
        return [
            {"name": name, "dtype": None, "shape": [n if n >= 0 else None for n in shape]}
            for name, shape in stored[side]
        ]

    return {
        "device": None,
        "emulated": False,
        "engine": None,
        "engine_reason": None,
        "placement": None,
        "inputs": tensors("inputs"),
        "outputs": tensors("outputs"),
        **_carried(stored["manifest"]),
        "metadata": {},
    }


def _carried(manifest: Manifest) -> JsonObject:
    return {
        "recipes": {name: _recipe(recipe) for name, recipe in manifest.recipes.items()},
        "head": manifest.head,
        "labels": manifest.labels,
        "self_test_pictures": len(_self_test_pictures(manifest)),
        "session_options": manifest.session_options,
    }


def _tensor(info: TensorInfo) -> JsonObject:
    return {"name": info.name, "dtype": info.dtype.name, "shape": list(info.shape)}


def _recipe(recipe: Preprocess) -> JsonObject:
    """The same normalisation as (pixel - mean) / std, in both units that frameworks use."""

    def in_units(white: float) -> JsonObject:
        factor = white / (255 * recipe.scale)
        return {
            "mean": [round(value * factor, 9) for value in recipe.mean],
            "std": [round(value * factor, 9) for value in recipe.std],
        }

    return {"text": str(recipe), "0-1": in_units(1), "0-255": in_units(255)}
