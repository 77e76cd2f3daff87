"""The recipes, heads and labels that torchvision, timm and Hugging Face publish with weights."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from PIL import Image

from edgert._core import Manifest, Preprocess
from edgert._errors import InvalidInput
from edgert.toolkit.exporting.configurations import CLASSES, MASK
from edgert.toolkit.recipes.search import from_transform

if TYPE_CHECKING:
    from edgert.options import Resize

_RESIZES: dict[str, "Resize"] = {
    "nearest": "pillow-nearest",
    "bilinear": "pillow-bilinear",
    "bicubic": "pillow-bicubic",
}
_PROBED_SIDE = 64
_IMAGENET_CLASSES = 1000


@dataclass(frozen=True)
class Published:
    recipe: Preprocess | None = None
    # The publisher keeps each picture's shape. One size has to stand in, and any will do.
    is_any_size: bool = False
    head: Manifest = field(default_factory=Manifest)  # With its labels.

    def recipe_for(self, shape: Sequence[int]) -> Preprocess | None:
        recipe = self.recipe
        if recipe is None or tuple(shape[1:]) == recipe.shape[1:]:
            return recipe
        return (
            _resized(recipe, shape[3], shape[2]) if self.is_any_size and len(shape) == 4 else None
        )


def by_torchvision(weights: Any) -> Published:
    steps, labels = weights.transforms(), weights.meta.get("categories", ())
    preset = type(steps).__name__
    if preset not in ("ImageClassification", "SemanticSegmentation"):
        return Published()
    resize, short = steps.interpolation.value, steps.resize_size[0]
    if preset == "ImageClassification":
        recipe = _recipe(steps.crop_size[0], resize, short, steps.mean, steps.std)
        return Published(recipe, head=Manifest(head=CLASSES, labels=labels))
    recipe = _recipe(short, resize, None, steps.mean, steps.std)
    return Published(recipe, is_any_size=True, head=Manifest(head=MASK, labels=labels))


def own_filter(module: Any) -> "Resize | None":
    """The filter of the transform that torchvision or timm trains this network with."""
    if isinstance(config := getattr(module, "pretrained_cfg", None), Mapping):
        return _RESIZES.get(config.get("interpolation", ""))
    homes = (kind.__module__ for kind in type(module).__mro__)
    home = next((name for name in homes if name.startswith("torchvision.models.")), None)
    if home is None:
        return None
    # One class serves a family, whose members differ in size. The head may have been replaced.
    size = sum(each.numel() for each in module.parameters())
    for head in [each for each in module.modules() if hasattr(each, "out_features")][-1:]:
        size += (_IMAGENET_CLASSES - head.out_features) * (head.in_features + 1)
    family = [each.DEFAULT for each in vars(sys.modules[home]).values() if hasattr(each, "DEFAULT")]
    nearest = min(family, key=lambda each: abs(each.meta["num_params"] - size), default=None)
    interpolation = nearest and getattr(nearest.transforms(), "interpolation", None)
    return _RESIZES.get(interpolation.value) if interpolation else None


def by_timm(timm_data: Any, module: Any) -> Published:
    config = module.pretrained_cfg
    channels, height, width = config["input_size"]
    recipe = None
    if (channels, height) == (3, width) and config.get("crop_mode", "center") == "center":
        short = int(height / config["crop_pct"])
        recipe = _recipe(width, config["interpolation"], short, config["mean"], config["std"])
    # timm leaves ImageNet's names out of a configuration, and knows them by their count.
    subset = getattr(module, "num_classes", 0) and timm_data.infer_imagenet_subset(module)
    if config.get("label_names") or not subset:
        return Published(recipe)
    labels = timm_data.ImageNetInfo(subset).label_descriptions()
    return Published(recipe, head=Manifest(head=CLASSES, labels=labels))


def by_image_processor(processor: Any) -> Published:
    """Each family reads its settings in its own way, so the processor itself is asked.

    Raises InvalidInput if no recipe matches it.
    """
    square, wide = (
        processor(Image.new("RGB", (width, 100)))["pixel_values"][0].shape for width in (100, 150)
    )
    if square == wide:
        return Published(from_transform(processor))
    if not getattr(processor, "do_resize", False):
        raise InvalidInput("it does not resize")
    probed = from_transform(
        partial(processor, size=dict.fromkeys(("height", "width"), _PROBED_SIDE))
    )
    return Published(_resized(probed, square[-1], square[-2]), is_any_size=True)


def _resized(recipe: Preprocess, width: int, height: int) -> Preprocess:
    words = [word for word in str(recipe).split() if not word.startswith(("width=", "height="))]
    return Preprocess.parse(" ".join([f"width={width} height={height}", *words]))


def _recipe(
    side: int, resize: str, short_side: int | None, mean: Sequence[float], std: Sequence[float]
) -> Preprocess | None:
    if resize not in _RESIZES:
        return None
    return Preprocess(
        side,
        side,
        resize=_RESIZES[resize],
        fit="stretch" if short_side is None else "crop",
        short_side=short_side,
        scale=1 / 255,
        mean=mean,
        std=std,
    )
