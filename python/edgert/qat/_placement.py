"""Finds the patterns in a module's graph, and puts fake quantization around them."""

import copy
import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch import fx, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from edgert._errors import InvalidInput, ModelError
from edgert.qat._modules import Layer, Quantizer
from edgert.toolkit.exporting.fake_quantized import is_fake_quantized

_CONVS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
# Each pattern is a module's type, a function or a method's name.
_CLAMPS = {
    *(nn.ReLU, nn.ReLU6, "relu", "relu_"),
    *(torch.relu, torch.relu_, functional.relu, functional.relu6),
}
_JOINS = {operator.add, torch.add, "add", "add_", torch.cat, torch.concat}
_MAX_POOLS = {nn.MaxPool1d, nn.MaxPool2d, functional.max_pool1d, functional.max_pool2d}
_MOVERS = {
    *(nn.Flatten, nn.Identity, operator.getitem),
    *(torch.flatten, torch.reshape, torch.transpose, torch.permute, torch.chunk, torch.split),
    *("flatten", "reshape", "view", "transpose", "permute", "contiguous", "chunk", "split"),
}


def prepare(
    module: nn.Module, *, calibration: Iterable[Any] | None = None, weight_bits: int = 8
) -> nn.Module:
    """A copy of `module`, in training mode, that computes as its INT8 export will.

    Start from trained weights: BatchNorm is folded into the convolutions with its present
    statistics. Activation ranges follow the data in training mode and stand still in eval mode.
    `calibration` sets them beforehand, from input tensors or a DataLoader's (input, label) pairs.

    Fake quantization goes around convolutions, linear layers, max pools, residual additions and
    concatenations, and its ranges are saved in the state dict. `weight_bits` is 2 to 8. The module
    is traced with torch.fx in eval mode, so a branch on `self.training` takes its eval side, but
    nn.Dropout still works. If a model cannot be traced, prepare the parts that can.
    """
    if not isinstance(module, nn.Module):
        raise InvalidInput(f"the model is {type(module).__name__}, but a torch.nn.Module is needed")
    if weight_bits not in range(2, 9):
        raise InvalidInput(f"weight_bits is {weight_bits}, but it must be 2 to 8")
    if is_fake_quantized(module):
        raise InvalidInput("the model is already prepared")
    duplicate = copy.deepcopy(module).eval()
    try:
        is_leaf = fx.Tracer().is_leaf_module(duplicate, "")
        model = fx.symbolic_trace(nn.Sequential(duplicate) if is_leaf else duplicate)
    except Exception as error:  # The module's own code, run on stand-ins for tensors.
        raise ModelError(
            f"torch.fx cannot trace the model ({error}); prepare the parts that it can trace, "
            "such as the backbone, or use edgert.quantize"
        ) from error
    _fold_norms(model)
    _Placer(model, levels=2 ** (weight_bits - 1) - 1).place()
    model.delete_all_unused_submodules()
    model.recompile()
    if not is_fake_quantized(model):
        raise ModelError(
            "there is nothing to quantize: the model has no convolution or linear layer"
        )
    device = next(model.parameters()).device
    model.to(device)
    if calibration is not None:
        _calibrate(model, calibration, device)
    return model.train()


def _calibrate(model: nn.Module, batches: Iterable[Any], device: torch.device) -> None:
    for part in model.modules():
        part.training = isinstance(part, Quantizer)
    with torch.no_grad():
        for batch in [batches] if isinstance(batches, torch.Tensor) else batches:
            inputs = batch[0] if isinstance(batch, (tuple, list)) else batch
            model(torch.as_tensor(inputs, device=device))


def _pattern(model: fx.GraphModule, node: fx.Node) -> Any:
    if node.op == "call_module":
        return type(model.get_submodule(str(node.target)))
    return node.target if node.op in ("call_function", "call_method") else None


def _fold_norms(model: fx.GraphModule) -> None:
    calls = [node.target for node in model.graph.nodes if node.op == "call_module"]
    for node in list(model.graph.nodes):
        if _pattern(model, node) not in _NORMS:
            continue
        source, norm = node.all_input_nodes[0], model.get_submodule(node.target)
        alone = len(source.users) == 1 and calls.count(source.target) == 1
        if _pattern(model, source) in _CONVS and alone and norm.running_mean is not None:
            conv: Any = model.get_submodule(source.target)
            fused = fuse_conv_bn_eval(conv, norm)  # type: ignore[arg-type]
            fused.requires_grad_(conv.weight.requires_grad)  # A bias that is new starts frozen.
            model.set_submodule(source.target, fused)
            node.replace_all_uses_with(source)
            model.graph.erase_node(node)


class _Placer:
    def __init__(self, model: fx.GraphModule, levels: int) -> None:
        self._model = model
        self._levels = levels
        self._steps: dict[
            fx.Node, str
        ] = {}  # Values that lie on a quantizer's steps, and its name.
        self._rounded: dict[fx.Node, fx.Node] = {}  # A value's form just after a quantizer.

    def place(self) -> None:
        nodes = list(self._model.graph.nodes)
        layers = {node for node in nodes if _pattern(self._model, node) in (*_CONVS, nn.Linear)}
        before_layer: set[fx.Node] = set()
        for node in reversed(nodes):
            if node in layers or node in before_layer:
                before_layer.update(node.all_input_nodes)
        for node in nodes:
            pattern, sources = _pattern(self._model, node), node.all_input_nodes
            on_steps = bool(sources) and sources[0] in self._steps
            if node in layers:
                self._replace_layer(node)
                if pattern in _CONVS:  # A linear kernel can give floats; a convolution's cannot.
                    self._round_result(self._after_clamp(node))
            elif node not in before_layer or not on_steps:
                continue
            elif pattern in _JOINS and len(sources) > 1 and self._steps.keys() >= set(sources):
                for source in sources:
                    node.replace_input_with(source, self._round(source))
                self._round_result(self._after_clamp(node))
            elif pattern in _MAX_POOLS or pattern in _MOVERS:
                self._steps[node] = self._steps[sources[0]]
                if pattern in _MAX_POOLS:
                    node.replace_input_with(sources[0], self._round(sources[0]))
                    self._round_result(node)

    def _after_clamp(self, node: fx.Node) -> fx.Node:
        users = list(node.users)
        return users[0] if len(users) == 1 and _pattern(self._model, users[0]) in _CLAMPS else node

    def _round(self, node: fx.Node) -> fx.Node:
        """`node`'s value, straight out of a quantizer: its own, or the one whose steps it is on."""
        if node not in self._rounded:
            name = self._steps.get(node)
            options: dict[str, Any] = {} if name is None else {"observe": False}
            if name is None:
                name = f"{node.name}_quantizer"
                self._model.add_submodule(name, Quantizer())
            with self._model.graph.inserting_after(self._last_placeholder(node)):
                rounded = self._model.graph.call_module(name, (node,), options)
            self._rounded[node] = self._rounded[rounded] = rounded
            self._steps[rounded] = name
        return self._rounded[node]

    def _last_placeholder(self, node: fx.Node) -> fx.Node:
        while node.op == node.next.op == "placeholder":
            node = node.next
        return node

    def _round_result(self, node: fx.Node) -> None:
        rounded = self._round(node)
        node.replace_all_uses_with(rounded, lambda user: user is not rounded)

    def _replace_layer(self, node: fx.Node) -> None:
        source = self._round(node.all_input_nodes[0])
        original: Any = self._model.get_submodule(str(node.target))
        quantizer: Any = self._model.get_submodule(self._steps[source])
        node.target, node.args, node.kwargs = f"{node.name}_layer", (source,), {}
        self._model.add_submodule(node.target, Layer(original, quantizer, self._levels))
