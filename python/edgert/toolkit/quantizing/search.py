"""Finds the layers that INT8 hurts most, and the fewest to spare."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from edgert.toolkit.data.datasets import progress
from edgert.toolkit.measuring.judging import Judgement


def rank(layers: Collection[str], alone: Callable[[str], Judgement]) -> dict[str, float]:
    """The lowest SQNR of any output when each layer alone is quantized, most harmful first."""
    figures = {}
    for name in progress(layers, "ranking layers", "layer"):
        result = alone(name)
        figures[name] = -result.harm, min((o.sqnr_db for o in result.outputs), default=math.inf)
    return {name: figures[name][1] for name in sorted(figures, key=figures.__getitem__)}


def worst_first(layers: Sequence[str], harm_of: Callable[[Sequence[str]], float]) -> Iterator[str]:
    """Halves the most harmful run of layers until it is one layer.

    A run does about as much harm as its worst layer, or more, so a few culprits among a hundred
    layers are found in a dozen trials.
    """
    runs = [(0.0, 0, len(layers))]
    while runs:
        _, start, end = heapq.heappop(runs)
        if end - start == 1:
            yield layers[start]
            continue
        middle = (start + end) // 2
        for first, last in ((start, middle), (middle, end)):
            heapq.heappush(runs, (-harm_of(layers[first:last]), first, last))


def is_worth_trying(count: int) -> bool:
    """1, 2, 3, 4, 6, 8, 12, 16 and so on, which keeps the trials few and overshoots little."""
    return count // (count & -count) in (1, 3)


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
