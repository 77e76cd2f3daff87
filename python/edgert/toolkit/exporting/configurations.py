"""The head and labels that a module's own configuration names."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn

from edgert._core import Manifest
from edgert._outputs.labels import to_labels

CLASSES = "topk activation=softmax"
MASK = "mask layout=nchw"


def configured_head(module: nn.Module, shapes: Mapping[str, Sequence[int]]) -> Manifest:
    """Empty if nothing names the task. `shapes` are the outputs', by the module's own names."""
    if names := _timms_settings(module).get("label_names"):
        return Manifest(head=CLASSES, labels=to_labels(names))
    config: Any = getattr(module, "config", None)
    head = _transformers_head(module, config, shapes)
    if head in ("", "raw"):
        return Manifest(head=head)
    names = config.id2label or {}
    are_placeholders = all(re.fullmatch(r"LABEL_\d+", str(name)) for name in names.values())
    labels = [] if are_placeholders else to_labels({k: str(name) for k, name in names.items()})
    return Manifest(head=head, labels=labels)


def forget_labels(module: nn.Module) -> None:
    """For a module that gets other weights than those that its configuration came with."""
    _timms_settings(module).pop("label_names", None)
    config: Any = getattr(module, "config", None)
    if names := getattr(config, "id2label", None):
        config.id2label = {number: f"LABEL_{number}" for number in names}


def transformers_task(module: nn.Module) -> str:
    """As in the name of its class, or of a class that it derives from."""
    names = " ".join(kind.__name__ for kind in type(module).__mro__)
    found = re.search("For(ImageClassification|ObjectDetection|SemanticSegmentation)", names)
    return found[1] if found and hasattr(getattr(module, "config", None), "id2label") else ""


def _timms_settings(module: nn.Module) -> dict[str, Any]:
    settings = getattr(module, "pretrained_cfg", None)
    return settings if isinstance(settings, dict) else {}


def _transformers_head(module: nn.Module, config: Any, shapes: Mapping[str, Sequence[int]]) -> str:
    task = transformers_task(module)
    if task == "ImageClassification":
        problem = getattr(config, "problem_type", None)
        if problem == "regression":
            return "raw"
        are_independent = problem == "multi_label_classification" or config.num_labels == 1
        return "topk activation=sigmoid" if are_independent else CLASSES
    if task == "SemanticSegmentation":
        return f"{MASK} activation=sigmoid" if config.num_labels == 1 else MASK
    # Those that look for a text's words have boxes too, but no classes.
    if task == "ObjectDetection" and {"logits", "pred_boxes"} <= set(shapes):
        beyond_labels = shapes["logits"][-1] - config.num_labels
        activation = {0: "sigmoid", 1: "softmax"}.get(
            beyond_labels
        )  # The extra class is "nothing".
        return f"boxes format=detr activation={activation}" if activation else ""
    return ""
