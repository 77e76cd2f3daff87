"""`edgert.export`: a PyTorch module as a checked ONNX file."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from edgert._core import Manifest, Preprocess, Session
from edgert._errors import InvalidInput, ModelError
from edgert._extras import require
from edgert._files import PathLike
from edgert._files.outputs import Output, check_outputs
from edgert._files.whole import write_draft
from edgert.toolkit.attaching.fitting import Recipes, store_recipes
from edgert.toolkit.attaching.heads import (
    Labels,
    given_head,
    label_file,
    store_activation,
    store_head,
)
from edgert.toolkit.attaching.self_tests import read_candidates, store_self_test
from edgert.toolkit.data.datasets import Data, as_array
from edgert.toolkit.exporting import signatures, tracing
from edgert.toolkit.exporting.configurations import configured_head
from edgert.toolkit.exporting.fake_quantized import is_fake_quantized, with_stored_forms
from edgert.toolkit.exporting.language import is_language_model, language_signature
from edgert.toolkit.exporting.published import own_filter
from edgert.toolkit.exporting.report import ExportReport
from edgert.toolkit.exporting.usage_page import USAGE_PAGE
from edgert.toolkit.exporting.usage_page import usage_page as write_page
from edgert.toolkit.graph import onnx_files
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.fidelity import Fidelity, measure, require_same
from edgert.toolkit.measuring.probing import count_kernels
from edgert.toolkit.measuring.reports import carried

_FLOAT_TOLERANCE = 1e-3
_HALF_TOLERANCE = 2e-2
# A value on the edge between two integer steps may round either way, and move all that follows.
_INTEGER_TOLERANCE = 0.1


def export(
    module: nn.Module,
    example: Any,
    path: PathLike,
    *,
    preprocess: Recipes | None = None,
    head: str | None = None,
    labels: Labels | None = None,
    self_test: Data | None = None,
    opset: int = 18,
    ir_version: int | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    dynamic_batch: bool = False,
    usage_page: bool = False,
    tolerance: float | None = None,
    overwrite: bool = False,
) -> ExportReport:
    """Writes `module` as ONNX, once the file has run and matched PyTorch. `module` is not changed.

    `example` is a tensor, a tuple of arguments or a dictionary of keywords. It may be None if
    `preprocess` sets the size; for a language model it is the tokenizer, or None. `tolerance` is
    the largest error allowed, as a share of an output's peak. `overwrite` lets the model and its
    page replace files that edgert did not write.

    `head`, `labels` and `self_test` are stored as `attach` stores them, over what the module's own
    configuration names.

    The module is exported in eval mode. One tensor is named `input`, those of a tuple `input_0` and
    so on, and those of a dictionary by their keys. Outputs are named likewise, and values that are
    not tensors become constants. `preprocess` may be a dictionary, with a recipe for each input. A
    checkpoint's recipe without `resize` gets the filter that its library trains with.

    Below opset 18, PyTorch's TorchScript exporter is used, whose fused attention needs 14.
    `ir_version` defaults to the lowest that holds the opset. `tolerance` defaults to 0.001, to 0.02
    for float16 weights, and to 0.1 after `edgert.qat`. `usage_page` writes m.md beside m.onnx, with
    the inputs, the recipe and code that runs it.

    The file must pass the ONNX checker, and match PyTorch on the example and on a second, random
    input, which can expose a branch that tracing froze. That input has another batch size if the
    batch is free. Stack traces and local paths are stripped. Weights of 2 GB or more go to
    m.onnx.data, which a later one-file export removes.

    A language model's inputs are int64, with a free `batch` and `sequence`. If it generates,
    positions are counted from the mask, so padding on the left is fine. The tokenizer needs no pad
    token, and is not changed.
    """
    require("onnxscript", "torch")
    if not isinstance(module, nn.Module):
        raise InvalidInput(f"the model is {type(module).__name__}, but a torch.nn.Module is needed")
    ir_version = tracing.choose_ir_version(opset, ir_version)
    check_outputs(
        export_outputs(path, usage_page=usage_page),
        [label_file(labels), self_test],
        overwrite=overwrite,
    )
    given, pictures = given_head(head, labels), read_candidates(self_test)
    page = _page_beside(path) if usage_page else None
    is_quantized = is_fake_quantized(module)
    preprocess = _with_own_filter(module, preprocess)
    module, example, widened = _without_bfloat16(module, example)

    with onnx_files.staged(path) as draft, _evaluating(module):
        signature = _signature(module, example, preprocess, dynamic_batch=dynamic_batch)
        results = [_run(signature, probe) for probe in signature.probes]
        inputs = signatures.choose_names(input_names, signature.input_names, "input")
        outputs = signatures.choose_names(output_names, list(results[0]), "output")
        if len({*inputs, *outputs}) < len(inputs) + len(outputs):
            raise InvalidInput(
                f"inputs and outputs need distinct names, but are {inputs + outputs}"
            )
        traced = signature
        if is_quantized:
            traced = _signature(
                with_stored_forms(module), example, preprocess, dynamic_batch=dynamic_batch
            )
        model = tracing.trace(traced, inputs, outputs, opset)
        model.ir_version = ir_version
        onnx_files.write_checked(model, draft)
        session = Session(draft, engine="onnxruntime")
        store_recipes(model, session, preprocess)
        shapes = {name: result.shape for name, result in results[0].items()}
        notes = widened + _store_head(model, draft, configured_head(module, shapes), given)
        store_self_test(model, pictures)
        if model.metadata_props:
            onnx_files.write(model, draft)
            session = Session(draft, engine="onnxruntime")

        taken = {info.name for info in session.inputs}
        feeds = [
            {name: as_array(t) for name, t in zip(inputs, probe, strict=True) if name in taken}
            for probe in signature.probes
        ]
        expected = [dict(zip(outputs, result.values(), strict=True)) for result in results]
        mask = None if signature.mask_input is None else inputs[signature.mask_input]
        checked = measure(
            (_unmasked(wanted, feed, mask), _unmasked(session.run(feed), feed, mask))
            for feed, wanted in zip(feeds, expected, strict=True)
        )
        if tolerance is None:
            is_half = any(p.dtype == torch.float16 for p in module.parameters())
            tolerance = _HALF_TOLERANCE if is_half else _FLOAT_TOLERANCE
            tolerance = _INTEGER_TOLERANCE if is_quantized else tolerance
        require_same(checked, tolerance, "PyTorch's")
        if page:
            write_draft(draft.with_name(page.name), write_page(session, module, feeds[0]))
        notes += [
            f"input {name!r} is not used, so it is left out" for name in inputs if name not in taken
        ]
        if not mask and _ignores_input(expected, checked):
            notes.append(
                "the outputs barely change with the input, so the comparison proves little; "
                "are the weights trained?"
            )
        return ExportReport(
            path=str(Path(path)),
            bytes=onnx_files.file_bytes(draft),
            opset=opset,
            ir_version=ir_version,
            inputs={info.name: info.shape for info in session.inputs},
            checked_shapes=list(dict.fromkeys(tuple(x[0].shape) for x in signature.probes)),
            outputs=checked,
            max_error=max(output.max_error for output in checked),
            kernels=count_kernels(session) if is_quantized else None,
            **carried(onnx_files.manifest_of(model)),
            usage_page=str(page) if page else None,
            notes=notes,
        )


def _with_own_filter(module: nn.Module, preprocess: Recipes | None) -> Recipes | None:
    """A recipe's line that names no filter gets the one that the network was trained with."""

    def completed(recipe: Preprocess | str) -> Preprocess | str:
        is_open = isinstance(recipe, str) and "resize=" not in recipe
        return f"{recipe} resize={own}" if is_open and (own := own_filter(module)) else recipe

    if isinstance(preprocess, Mapping):
        return {name: completed(recipe) for name, recipe in preprocess.items()}
    return None if preprocess is None else completed(preprocess)


def _without_bfloat16(module: nn.Module, example: Any) -> tuple[nn.Module, Any, list[str]]:
    """Few runtimes compute in it, and float32 holds each of its values exactly."""
    if all(each.dtype != torch.bfloat16 for each in (*module.parameters(), *module.buffers())):
        return module, example, []

    def widened(value: object) -> object:
        return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value

    note = "the model is in bfloat16, and is exported in float32"
    return copy.deepcopy(module).float(), pytree.tree_map(widened, example), [note]


def _store_head(
    model: onnx.ModelProto, graph: Path, configured: Manifest, given: Manifest
) -> list[str]:
    """A configuration is often out of date, so labels of its that do not fit only give a note."""
    notes = []
    try:
        store_head(model, configured.updated(given), graph)
    except InvalidInput as error:
        store_head(model, given, graph)
        notes.append(f"the head and labels of the model's configuration are not stored: {error}")
    store_activation(model, graph, stays_in_sight=True)
    return notes


def export_outputs(path: PathLike, *, usage_page: bool) -> list[Output]:
    return [*onnx_files.outputs_at(path), (_page_beside(path) if usage_page else None, USAGE_PAGE)]


def _page_beside(path: PathLike) -> Path:
    return Path(path).resolve().with_suffix(".md")


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Restores each part's own mode, since some may be frozen while the rest is training."""
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training


def _signature(
    module: nn.Module, example: Any, preprocess: Recipes | None, *, dynamic_batch: bool
) -> signatures.Signature:
    if is_language_model(module, example):
        return language_signature(module, example)
    if example is None:
        recipe = Preprocess.parse(preprocess) if isinstance(preprocess, str) else preprocess
        if not isinstance(recipe, Preprocess) or not recipe.width or not recipe.height:
            raise InvalidInput(
                "the input's size is unknown; give an example (--shape), or a recipe with width "
                "and height"
            )
        noise = np.random.default_rng(0).standard_normal(recipe.shape)
        example = noise.astype(recipe.dtype or np.float32)
    return signatures.from_example(module, example, dynamic_batch=dynamic_batch)


def _run(signature: signatures.Signature, probe: tuple[Tensor, ...]) -> Tensors:
    try:
        with torch.no_grad():
            result = signature.module(*(tensor.clone() for tensor in probe))
        tensors = {name: as_array(t) for name, t in signatures.named_tensors(result, "output")}
    except Exception as error:  # The module's own code.
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in probe)
        raise ModelError(
            f"the model fails in PyTorch on an input of {shapes}: {tracing.root_cause(error)}"
        ) from error
    if not tensors:
        raise ModelError(f"the model returns {type(result).__name__}, which holds no tensor")
    return tensors


def _unmasked(outputs: Tensors, feed: Tensors, mask_name: str | None) -> Tensors:
    if mask_name is None:
        return outputs
    mask = feed[mask_name] != 0
    return {
        k: v[mask] if v.ndim > 2 and v.shape[:2] == mask.shape else v for k, v in outputs.items()
    }


def _ignores_input(expected: list[Any], checked: list[Fidelity]) -> bool:
    def moves(output: Fidelity) -> bool:
        first, second = (np.atleast_1d(run[output.name])[:1].astype(float) for run in expected[:2])
        return first.shape != second.shape or not np.allclose(first, second, 0, 1e-4 * output.peak)

    return not any(map(moves, checked))
