"""Weights as people save them, loaded without running any code in the file."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from edgert._errors import InvalidInput, ModelError
from edgert._extras import require
from edgert._files import PathLike, existing_file

_NESTS = ("state_dict", "model", "model_state_dict")
# From DataParallel, torch.compile and Lightning.
_PREFIXES = ("module.", "_orig_mod.", "model.")


def load_checkpoint(module: nn.Module, path: PathLike) -> None:
    """Every weight of `module` must be in the file, with its shape, and the file holds no other."""
    file = existing_file(path, "checkpoint")
    needed = module.state_dict()
    weights = _without_prefixes(_find_weights(_read(file), file), needed)
    # safetensors stores tied weights once.
    present = {needed[name].data_ptr() for name in weights if name in needed}
    missing = [
        name
        for name, tensor in needed.items()
        if name not in weights
        and tensor.data_ptr() not in present
        and not name.endswith("num_batches_tracked")
    ]
    extra = [name for name in weights if name not in needed]
    problems = [
        f"{len(names)} weights are {fault}, such as {names[0]!r}"
        for names, fault in ((missing, "missing"), (extra, "not in the model"))
        if names
    ]
    if not problems:
        problems = [
            f"{name!r} is {tuple(tensor.shape)}, but the model's is {tuple(needed[name].shape)}"
            for name, tensor in weights.items()
            if tensor.shape != needed[name].shape
        ][:2]
        if problems:
            problems.append("if the head differs, set --num-classes")
    if problems:
        raise ModelError(f"the checkpoint {file} does not fit the model: {'; '.join(problems)}")
    module.load_state_dict(weights, strict=False)


def _read(file: Path) -> object:
    with file.open("rb") as stream:
        is_safetensors = stream.read(9)[8:] == b"{"  # Its JSON header follows an 8-byte length.
    read_safetensors = require("safetensors.torch", "torch").load_file if is_safetensors else None
    try:
        if read_safetensors:
            return read_safetensors(file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # Damaged bytes raise a different type at each stage of reading.
        why = "it is not a PyTorch or safetensors file, or it is cut off or damaged"
        if "GLOBAL" in str(error):
            why = (
                "it holds Python objects, and loading those could run code; "
                "save the weights alone, with torch.save(model.state_dict(), path)"
            )
        raise InvalidInput(f"cannot read the checkpoint {file}: {why}") from error


def _find_weights(saved: object, file: Path) -> dict[str, Tensor]:
    while isinstance(saved, Mapping):
        nested = next((saved[k] for k in _NESTS if isinstance(saved.get(k), Mapping)), None)
        if nested is not None:
            saved = nested
        elif saved and all(isinstance(value, Tensor) for value in saved.values()):
            return {str(name): tensor for name, tensor in saved.items()}
        else:
            break
    raise InvalidInput(
        f"the checkpoint {file} holds no state dict, bare or under one of: {', '.join(_NESTS)}"
    )


def _without_prefixes(
    weights: dict[str, Tensor], needed: Mapping[str, Tensor]
) -> dict[str, Tensor]:
    while needed.keys().isdisjoint(weights):
        prefix = next((p for p in _PREFIXES if all(name.startswith(p) for name in weights)), None)
        if prefix is None:
            break
        weights = {name.removeprefix(prefix): tensor for name, tensor in weights.items()}
    return weights
