"""Making a graph fit a Kneron NPU: other spellings first, and then a tail for the CPU."""

import copy
from collections.abc import Collection

from edgert.toolkit.compiling.kneron.chips import OPERATORS
from edgert.toolkit.compiling.kneron.operators import OperatorCheck
from edgert.toolkit.compiling.sources import SourceModel
from edgert.toolkit.compiling.tails import Cut, cut_before
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.rewriting import expansions
from edgert.toolkit.rewriting.editing import Editor
from edgert.toolkit.rewriting.simplify import simplify

# The shares of the multiply-adds that the CPU may take. A detector's backbone alone is worth an
# NPU, and the attention after YOLO11's is beyond the KL720.
_MOST_ON_CPU = 0.1
_MOST_OF_A_DETECTOR = 2 / 3
_MOST_TAIL_BYTES = 40 << 20  # In base64 it must fit a sidecar.
# Operators that a chip may lack, the rarest one of their other spelling, and the rule.
_SPELLINGS = (
    (("ReduceMean",), "GlobalAveragePool", expansions.mean_as_pool),
    (("LayerNormalization",), "Sqrt", expansions.expand_layer_norm),
    (("HardSigmoid", "HardSwish"), "Mul", expansions.expand_hard_gate),
    (("Div",), "Mul", expansions.division_as_product),
)


def fit_to_chip(
    source: SourceModel, chip: str, allowed: Collection[str]
) -> tuple[Cut | None, list[str]]:
    """Returns the cut, if one is needed, or else what is wrong."""
    has = {*OPERATORS[chip], *allowed}
    kinds = {node.op_type for node in source.model.graph.node}
    for replaced, needed, rule in _SPELLINGS:
        if needed in has and has.isdisjoint(replaced) and kinds.intersection(replaced):
            Editor(source.model).apply(rule)
    if "Slice" in kinds and "Slice" not in allowed:  # No chip takes steps.
        Editor(source.model).apply(expansions.strided_slice_as_conv)
    check = OperatorCheck(source.model, chip)
    problems = list(check.problems(allowed).values())
    cut = None
    if problems:
        simplified = simplify(copy.deepcopy(source.model))
        check = OperatorCheck(simplified, chip)
        if not (lacking := check.problems(allowed)):
            source.model, problems = simplified, []
        elif cut := cut_before(simplified, lacking):
            most = _MOST_OF_A_DETECTOR if source.is_detector else _MOST_ON_CPU
            if cut.cpu_share > most or onnx_files.weight_bytes(cut.tail) > _MOST_TAIL_BYTES:
                return None, [f"a cut is of no use, since {cut.describe()}", *problems]
            source.notes.append(f"{cut.describe()}, because of {next(iter(lacking.values()))}")
            check = OperatorCheck(cut.front, chip)
            problems = list(check.problems(allowed).values())
    source.notes += check.doubts()
    return cut, problems
