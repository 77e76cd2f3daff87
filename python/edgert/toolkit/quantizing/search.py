"""Finds the layers that INT8 hurts most, and the fewest to spare."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable
from functools import cache

from tqdm import tqdm

from edgert.toolkit.measuring.fidelity import Fidelity


def rank(layers: Collection[str], alone: Callable[[str], list[Fidelity]]) -> dict[str, float]:
    """The lowest SQNR of any output when each layer alone is quantized, worst layer first.

    A layer that collapses an output ranks above all that do not, whatever its SQNR.
    """
    harm = {}
    for name in tqdm(layers, desc="ranking layers", unit="layer", leave=False, disable=None):
        outputs = alone(name)
        harm[name] = (not any(o.collapse for o in outputs), min(o.sqnr_db for o in outputs))
    return {name: harm[name][1] for name in sorted(harm, key=harm.__getitem__)}


def fewest(ranked: Iterable[str], suffices: Callable[[frozenset[str]], bool]) -> list[str]:
    """The shortest run from the top of the ranking that suffices, less any it can do without.

    If even all of them do not suffice, all are returned.
    """
    order = list(ranked)
    check = cache(suffices)
    count = bisect_left(range(len(order) + 1), x=True, key=lambda n: check(frozenset(order[:n])))
    kept = order[:count]
    if count <= len(order):
        for name in reversed(order[:count]):
            if check(frozenset(kept) - {name}):
                kept.remove(name)
    return kept
