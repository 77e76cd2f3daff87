"""Models by name: the user's own factory, torchvision, timm or Hugging Face."""

import importlib
import runpy
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from torch import nn

from edgert._core import Preprocess
from edgert._errors import Error, InvalidInput, MissingExtra, ModelError
from edgert._files import PathLike, existing_file
from edgert.toolkit.exporting.checkpoints import load_checkpoint
from edgert.toolkit.exporting.tracing import root_cause

if TYPE_CHECKING:
    from edgert.options import Resize

_FORMS = "module:factory, file.py:factory, torchvision:NAME, timm:NAME or hf:OWNER/NAME"
_PILLOW_FILTERS = {0: "nearest", 2: "bilinear", 3: "bicubic"}
_RESIZES: dict[str, "Resize"] = {
    "nearest": "pillow-nearest",
    "bilinear": "pillow-bilinear",
    "bicubic": "pillow-bicubic",
}


@dataclass
class Loaded:
    module: nn.Module
    recipe: Preprocess | None = None  # As the publisher of its weights gives it.
    tokenizer: Any = None
    notes: list[str] = field(default_factory=list)


def load_model(
    name: str,
    *,
    checkpoint: PathLike | None = None,
    num_classes: int | None = None,
    random_weights: bool = False,
) -> Loaded:
    """A published model gets its pretrained weights, unless there is a checkpoint."""
    if num_classes is not None and num_classes < 1:
        raise InvalidInput(f"num_classes is {num_classes}, but it must be 1 or more")
    if checkpoint is not None:
        existing_file(checkpoint, "checkpoint")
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
    if checkpoint is not None:
        load_checkpoint(loaded.module, checkpoint)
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
    loaded = Loaded(models.get_model(name, weights=weights))
    steps = weights.transforms() if weights else None
    if steps is not None and hasattr(steps, "crop_size"):
        sides = (steps.crop_size[0],) * 2
        resize, short = steps.interpolation.value, steps.resize_size[0]
        loaded.recipe = _recipe(sides, resize, short, 1 / 255, steps.mean, steps.std)
    return loaded


def _timm(name: str, *, pretrained: bool) -> Loaded:
    loaded = Loaded(_library("timm").create_model(name, pretrained=pretrained))
    config: Any = loaded.module.pretrained_cfg
    channels, height, width = config["input_size"]
    if (
        pretrained
        and (channels, height) == (3, width)
        and config.get("crop_mode", "center") == "center"
    ):
        short = int(height / config["crop_pct"])
        loaded.recipe = _recipe(
            (width, height), config["interpolation"], short, 1 / 255, config["mean"], config["std"]
        )
    return loaded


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
            settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
            loaded.recipe = _from_image_processor(settings, config.model_type)
    except (OSError, ValueError):
        loaded.notes.append(f"{name} has no tokenizer or image processor that can be read")
    return loaded


def _from_image_processor(settings: dict[str, Any], model_type: str) -> Preprocess | None:
    """Each family reads these settings in its own way, so only ViT's are taken."""
    if model_type != "vit" or not settings.get("do_resize", True):
        return None
    size = settings.get("size", 224)
    sides = (size, size) if isinstance(size, int) else (size["width"], size["height"])
    resize = _PILLOW_FILTERS.get(settings.get("resample", 2), "")
    scale = settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1
    mean, std = (settings.get(key, [0.5]) for key in ("image_mean", "image_std"))
    mean, std = (mean, std) if settings.get("do_normalize", True) else ([0], [1])
    return _recipe(sides, resize, None, scale, mean, std)


def _recipe(
    sides: tuple[int, int],
    resize: str,
    short_side: int | None,
    scale: float,
    mean: Sequence[float],
    std: Sequence[float],
) -> Preprocess | None:
    if resize not in _RESIZES:
        return None
    return Preprocess(
        *sides,
        resize=_RESIZES[resize],
        fit="stretch" if short_side is None else "crop",
        short_side=short_side,
        scale=scale,
        mean=mean,
        std=std,
    )
