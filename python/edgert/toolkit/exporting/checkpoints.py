"""Finding a module's weights in a checkpoint, however people have nested and prefixed them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from edgert._errors import InvalidInput, ModelError
from edgert._files import PathLike, existing_file
from edgert.toolkit.exporting.checkpoint_files import read_tensors

Weights = Mapping[str, Tensor]

_TOP = "."  # The name of the set that has no prefix.
_AVERAGED = re.compile(r"(?<![a-z])(ema|swa|shadow)(?![a-z])", re.IGNORECASE)
_FOR_TRAINING = re.compile(r"loss|criteri|metric|optim|sched|teacher|^aux", re.IGNORECASE)


@dataclass(frozen=True)
class _Set:
    """The tensors under one prefix, without it."""

    prefix: str
    weights: dict[str, Tensor]

    @property
    def name(self) -> str:
        return self.prefix.removesuffix(".") or _TOP


def load_checkpoint(module: nn.Module, path: PathLike, which: str | None = None) -> list[str]:
    """Every weight of `module` must be in the file, with its shape. Returns notes.

    `which` is the start of the key of the set to take, where the file holds several.
    """
    file = existing_file(path, "checkpoint")
    needed, tensors = module.state_dict(), read_tensors(file)
    sets = _sets(tensors, needed)
    whole = [each for each in sets if not _missing(each.weights, needed)]
    fitting = [each for each in whole if not _misshapen(each.weights, needed)]
    chosen = _choose(fitting, tensors, needed, which, path) if fitting else (whole or sets)[0]
    others = tuple(each.prefix for each in fitting if len(each.prefix) > len(chosen.prefix))
    extra = [
        name
        for name in chosen.weights
        if name not in needed and not (chosen.prefix + name).startswith(others)
    ]
    faults = {
        "missing": _missing(chosen.weights, needed),
        "not in the model": [name for name in extra if _is_of_a_layer(name, chosen, needed)],
    }
    problems = [f"{len(n)} weights are {how}, such as {n[0]!r}" for how, n in faults.items() if n]
    if not problems and (problems := _misshapen(chosen.weights, needed)[:2]):
        problems.append("if the head differs, set --num-classes")
    if problems:
        raise ModelError(f"the checkpoint {file} does not fit the model: {'; '.join(problems)}")
    module.load_state_dict({k: v for k, v in chosen.weights.items() if k in needed}, strict=False)
    if extra:
        return [f"{len(extra)} of the checkpoint's tensors are left out, such as {extra[0]!r}"]
    return []


def _sets(tensors: Weights, needed: Weights) -> list[_Set]:
    """Under each prefix that leads to many of the needed names, the best first. Never empty."""

    def prefixes(key: str) -> Iterator[str]:
        starts = [0, *(dot.end() for dot in re.finditer(r"\.", key))]
        return (key[:start] for start in starts if key[start:] in needed)

    found = Counter(prefix for key in tensors for prefix in prefixes(key)).most_common()
    return [
        _Set(prefix, {k[len(prefix) :]: v for k, v in tensors.items() if k.startswith(prefix)})
        for prefix in [each for each, count in found if 2 * count >= found[0][1]] or [""]
    ]


def _missing(weights: Weights, needed: Weights) -> list[str]:
    # safetensors stores tied weights once.
    present = {needed[name].data_ptr() for name in weights if name in needed}
    return [
        name
        for name, tensor in needed.items()
        if name not in weights
        and tensor.data_ptr() not in present
        and not name.endswith("num_batches_tracked")
    ]


def _misshapen(weights: Weights, needed: Weights) -> list[str]:
    return [
        f"{name!r} is {tuple(tensor.shape)}, but the model's is {tuple(needed[name].shape)}"
        for name, tensor in weights.items()
        if name in needed and tensor.shape != needed[name].shape
    ]


def _choose(
    sets: list[_Set], tensors: Weights, needed: Weights, which: str | None, path: PathLike
) -> _Set:
    def is_same(first: _Set, second: _Set) -> bool:
        both = needed.keys() & first.weights.keys() & second.weights.keys()
        return all(torch.equal(first.weights[name], second.weights[name]) for name in both)

    start = f"{which}." if which else ""
    meant = [each for each in sets if each.name == which]
    meant = meant or [each for each in sets if each.prefix.startswith(start)]
    names = " or ".join(f"--weights {each.name}" for each in sets)
    if not meant:
        raise InvalidInput(f"the checkpoint {path} has no weights under {which!r}; give {names}")
    if not all(is_same(meant[0], each) for each in meant[1:]):
        raise InvalidInput(f"the checkpoint {path} holds several sets of weights; give {names}")
    # Some libraries keep averages without the weights' names, or without the buffers.
    taken = {each.prefix + name for each in sets for name in needed}
    averages = [k for k, v in tensors.items() if _AVERAGED.search(k) and v.ndim > 1]
    if which is None and (unfit := [key for key in averages if key not in taken]):
        raise InvalidInput(
            f"the checkpoint {path} also holds averaged weights, such as {unfit[0]!r}, in a form "
            f"that does not fit the model; to do without them, give {names}"
        )
    return meant[0]


def _is_of_a_layer(name: str, found: _Set, needed: Weights) -> bool:
    """Such a weight shows that another network was trained. A loss's or a counter does not."""
    part = name.partition(".")[0]
    if any(each.partition(".")[0] == part for each in needed):
        return True
    if _FOR_TRAINING.search(part) or _AVERAGED.search(part):
        return False
    return part.isdigit() or found.weights[name].ndim > 1 or name.endswith((".bias", "_var"))
