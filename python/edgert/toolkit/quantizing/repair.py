"""What is tried when a model in INT8 misses its goal, from what costs nothing to float layers."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

from edgert._errors import ModelError
from edgert.toolkit.data.datasets import progress
from edgert.toolkit.measuring.fidelity import Limits
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.quantizing import search
from edgert.toolkit.quantizing.evidence import Evidence
from edgert.toolkit.quantizing.trials import RANKING_BATCHES, Trials

_LEAST_INT8 = 1 / 3  # Of the multiply-adds. A float model under an INT8 name would be no repair.


@dataclass
class Repairs:
    made: list[str] = field(default_factory=list)
    lifted: list[str] = field(default_factory=list)  # The layers that went back to float32.


def repair(trials: Trials, evidence: Evidence, missed: list[str]) -> Repairs:
    """Changes `trials` until it meets the goal. Raises ModelError, with what was tried, if not."""
    repairs, samples = Repairs(), evidence.for_tuning
    tried = ["the decoding in float", "corrected biases"] if "static" in trials.mode else []

    def harm() -> float:
        return samples.run(open_session(trials.build())).result(Limits()).harm

    # This loses nothing, though its gain may not show until the worst layers are out of the way.
    if trials.cut_flat_ends():
        repairs.made.append("ranges cut where the activation is flat")
    tried += repairs.made
    least = None
    for what, (model, calibration) in trials.rebalancings(samples.inputs):
        tried.append(what)
        least = harm() if least is None else least
        earlier = trials.adopt(model, calibration)
        if (now := harm()) < least:
            least = now
            repairs.made.append(what)
        else:
            trials.adopt(*earlier)
    if repairs.made and not (missed := evidence.judge(open_session(trials.build())).missed):
        return repairs
    repairs.lifted = _lift(trials, evidence, missed, tried)
    return repairs


def _lift(trials: Trials, evidence: Evidence, missed: list[str], tried: list[str]) -> list[str]:
    samples = evidence.for_tuning
    richest, costs = samples.richest(RANKING_BATCHES), trials.multiply_adds(samples.inputs[0])
    spare = sum(costs[name] for name in trials.plan) - _LEAST_INT8 * sum(costs.values())

    def harm_of(layers: Collection[str]) -> float:
        return samples.run(trials.open_only(layers), richest).result(Limits()).harm

    @cache
    def faults(lifted: frozenset[str], *, with_margin: bool) -> list[str]:
        plan = {name: how for name, how in trials.plan.items() if name not in lifted}
        return evidence.judge(open_session(trials.build(plan)), with_margin=with_margin).missed

    ranked, worst_first = [], search.worst_first(list(trials.plan), harm_of)
    culprit = None
    for name in progress(worst_first, "lifting layers", "layer"):
        culprit = culprit or name
        if (spare := spare - costs[name]) < 0:
            break
        ranked.append(name)
        if search.is_worth_trying(len(ranked)) and not faults(frozenset(ranked), with_margin=True):
            break
    for with_margin in (True, False) if ranked else ():
        if not (missed := faults(frozenset(ranked), with_margin=with_margin)):

            def suffices(names: frozenset[str], with_margin: bool = with_margin) -> bool:
                return bool(names) and not faults(names, with_margin=with_margin)

            lifted = search.fewest(ranked, suffices)
            trials.plan = {name: how for name, how in trials.plan.items() if name not in lifted}
            return lifted
    if ranked:
        tried.append(f"{len(ranked)} of the {len(trials.plan)} layers in float")
    raise ModelError(
        f"{'; '.join(missed)}. Tried: {', '.join(tried) or 'every layer in INT8'}. More float "
        f"would leave under a third of the work in INT8. The node that loses most is {culprit!r}. "
        'Use precision "fp16" or "mixed", or a lower limit'
    )
