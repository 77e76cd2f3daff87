"""What the HTP's quantizer starts from, whether the source is float, FP16 or quantized."""

import copy
from dataclasses import dataclass, field

import onnx

from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.compiling.hexagon import hub
from edgert.toolkit.compiling.hexagon.family import HexagonRequest
from edgert.toolkit.compiling.sources import SourceModel
from edgert.toolkit.compiling.tails import Cut, cut_decoding
from edgert.toolkit.quantizing.sources import prepare
from edgert.toolkit.rewriting import surgery
from edgert.toolkit.rewriting.widening import (
    Steps,
    is_wholly_quantized,
    without_rounding,
)


@dataclass(frozen=True)
class HexagonSource:
    source: SourceModel  # What the result is held to.
    to_quantize: onnx.ModelProto | None  # None if the source can be compiled as it is.
    own: Steps = field(default_factory=Steps)
    cut: Cut | None = None  # If set, `to_quantize` is its front.

    @classmethod
    def load(cls, request: HexagonRequest, chip: str) -> "HexagonSource":
        settings = request.settings
        source = SourceModel.load(request.sources[0], request.shapes)
        source.settle_recipes(request.preprocess)
        source.settle_head(request.head, request.self_test)
        source.fix_implied_shapes()
        source.refuse(chip, source.free_dimensions())
        is_whole = source.is_quantized and is_wholly_quantized(source.model)
        _refuse_idle_settings(request, source, is_whole=is_whole)
        if is_whole:
            return cls(source, None)
        if source.is_quantized:
            try:
                model, own = without_rounding(source.model)
            except ModelError as error:
                problem = f"the HTP takes only static ranges, in the QDQ form, but {error}"
                raise source.refusal(chip, [problem], "Start from the float model") from error
            model = prepare(model, ())
        else:
            source.model = prepare(source.model, ())
            surgery.clamp_outputs(source.model, settings.clamp or {})
            if settings.hub:
                hub.use_plain_names(source)
            model, own = copy.deepcopy(source.model), Steps()
        # A clamp is the user's own answer to the outputs' ranges.
        is_left_whole = settings.hub or settings.clamp or not source.is_detector
        cut = None if is_left_whole else cut_decoding(model)
        return cls(source, cut.front if cut else model, own, cut)


def _refuse_idle_settings(request: HexagonRequest, source: SourceModel, *, is_whole: bool) -> None:
    settings = request.settings
    tuning = ("method", "percentile", "clamp", "activation_bits", "hub")
    given = [name for name in tuning if getattr(settings, name) not in (None, False)]
    idle = [name for name in given if is_whole or name in ("clamp", "hub")]
    if source.is_quantized and idle:
        raise InvalidInput(f"{source.path} is already quantized, so {idle[0]} does not apply")
    if settings.hub and given[0] in ("method", "percentile"):
        raise InvalidInput(f"AI Hub finds the ranges itself, so {given[0]} does not apply")
