"""Models by name: the user's own factory, torchvision, timm or Hugging Face."""

import importlib
import runpy
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from edgert._core import Manifest
from edgert._errors import Error, InvalidInput, MissingExtra, ModelError
from edgert._files import PathLike, existing_file
from edgert.toolkit.exporting.checkpoints import load_checkpoint
from edgert.toolkit.exporting.configurations import forget_labels
from edgert.toolkit.exporting.published import (
    Published,
    by_image_processor,
    by_timm,
    by_torchvision,
)
from edgert.toolkit.exporting.tracing import root_cause

_FORMS = "module:factory, file.py:factory, torchvision:NAME, timm:NAME or hf:OWNER/NAME"


@dataclass
class Loaded:
    module: nn.Module
    published: Published = field(default_factory=Published)  # With its weights.
    tokenizer: Any = None
    notes: list[str] = field(default_factory=list)


def load_model(
    name: str,
    *,
    checkpoint: PathLike | None = None,
    weights: str | None = None,
    num_classes: int | None = None,
    random_weights: bool = False,
) -> Loaded:
    """A published model gets its pretrained weights, unless there is a checkpoint."""
    if num_classes is not None and num_classes < 1:
        raise InvalidInput(f"num_classes is {num_classes}, but it must be 1 or more")
    if checkpoint is not None:
        existing_file(checkpoint, "checkpoint")
    elif weights is not None:
        raise InvalidInput("weights picks among a checkpoint's, but no checkpoint is given")
    owner, _, model = name.partition(":")
    if not model:
        if Path(name).is_file() or not name:
            raise InvalidInput(f"the model is {name!r}, but it must be one of: {_FORMS}")
        model = f"hf-hub:{name}" if name.startswith("timm/") else name
        owner = "timm" if name.startswith("timm/") else "hf" if "/" in name else "torchvision"
    pretrained = checkpoint is None and not random_weights
    loaders = {"torchvision": _torchvision, "timm": _timm, "hf": _hugging_face}
    try:
        load = loaders.get(owner)
        loaded = load(model, pretrained=pretrained) if load else _factory(owner, model)
    except Error:
        raise
    except Exception as error:  # The user's code, or a download.
        cause = root_cause(error)
        if "torchvision::" in cause:
            cause += "; torchvision was built for another torch, so install the two together"
        raise ModelError(f"cannot build {name}: {cause}") from error
    if num_classes is not None:
        replace_head(loaded.module, num_classes)
        loaded.published = replace(loaded.published, head=Manifest(head=loaded.published.head.head))
    if num_classes is not None or not pretrained:
        forget_labels(loaded.module)
    if checkpoint is not None:
        loaded.notes += load_checkpoint(loaded.module, checkpoint, weights)
    elif num_classes is not None:
        loaded.notes.append("with no checkpoint, the new head has random weights")
    return loaded


def replace_head(module: nn.Module, classes: int) -> None:
    """The head is the last linear layer, or the last 1x1 convolution as in SqueezeNet."""
    layers = [(n, m) for n, m in module.named_modules() if isinstance(m, (nn.Linear, nn.Conv2d))]
    name, head = layers[-1] if layers else ("", None)
    new: nn.Module
    if name and isinstance(head, nn.Linear):
        new = nn.Linear(head.in_features, classes, bias=head.bias is not None)
    elif name and isinstance(head, nn.Conv2d) and head.kernel_size == (1, 1):
        new = nn.Conv2d(head.in_channels, classes, 1, bias=head.bias is not None)
    else:
        raise InvalidInput(
            f"{type(module).__name__} does not end in a linear layer or a 1x1 convolution, so its "
            "head cannot be replaced; build it with the right head in a factory"
        )
    module.set_submodule(name, new)


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingExtra(f"this model needs {name} ({error}); run: pip install {name}") from error


def _factory(where: str, name: str) -> Loaded:
    is_file = where.endswith(".py")
    # As `python file.py` and `python -m module` would.
    folder = str(existing_file(where, "Python file").resolve().parent if is_file else Path.cwd())
    sys.path.insert(0, folder)
    try:
        names = runpy.run_path(where) if is_file else vars(importlib.import_module(where))
        if not callable(names.get(name)):
            raise InvalidInput(f"{where} has no function or class {name!r}")
        module = names[name] if isinstance(names[name], nn.Module) else names[name]()
    finally:
        sys.path.remove(folder)
    if not isinstance(module, nn.Module):
        raise InvalidInput(
            f"{name}() gave {type(module).__name__}, but a torch.nn.Module is needed"
        )
    return Loaded(module)


def _torchvision(name: str, *, pretrained: bool) -> Loaded:
    models = _library("torchvision").models
    if name not in models.list_models():
        raise InvalidInput(f"torchvision has no model {name!r}; the other forms are: {_FORMS}")
    weights = models.get_model_weights(name).DEFAULT if pretrained else None
    module = models.get_model(name, weights=weights)
    return Loaded(module, by_torchvision(weights) if weights else Published())


def _timm(name: str, *, pretrained: bool) -> Loaded:
    module = _library("timm").create_model(name, pretrained=pretrained)
    return Loaded(module, by_timm(_library("timm.data"), module) if pretrained else Published())


def _hugging_face(name: str, *, pretrained: bool) -> Loaded:
    transformers = _library("transformers")
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    kind = getattr(transformers, (config.architectures or [""])[0] or "AutoModel")
    if pretrained:
        loaded = Loaded(kind.from_pretrained(name, dtype="float32"))
    else:
        loaded = Loaded(kind.from_config(config) if hasattr(kind, "from_config") else kind(config))
    try:
        if loaded.module.main_input_name == "input_ids":
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            # Without tokenizer files, transformers makes an empty one.
            loaded.tokenizer = (
                tokenizer if tokenizer.encode("a", add_special_tokens=False) else None
            )
        elif pretrained:
            loaded.published = by_image_processor(
                transformers.AutoImageProcessor.from_pretrained(
                    name, backend="pil", trust_remote_code=False
                )
            )
    except InvalidInput as error:
        loaded.notes.append(f"the image processor of {name} cannot be stored: {error}")
    except (OSError, ValueError):
        loaded.notes.append(f"{name} has no tokenizer or image processor that can be read")
    return loaded
