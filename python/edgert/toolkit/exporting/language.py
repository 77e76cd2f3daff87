"""Language models from transformers: token ids and a mask in, logits out."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edgert._errors import InvalidInput
from edgert.toolkit.exporting.signatures import Signature

_INPUTS = ("input_ids", "attention_mask")
_TEXTS = ("The driver looks at the road ahead, and then at the mirror.", "It starts to rain.")


def is_language_model(module: nn.Module, example: object) -> bool:
    takes = inspect.signature(module.forward).parameters
    if not hasattr(module, "config") or not all(name in takes for name in _INPUTS):
        return False
    if isinstance(example, Mapping):
        return "input_ids" in example and set(example) <= set(_INPUTS)
    return example is None or isinstance(example, Tensor) or hasattr(example, "encode")


class _Logits(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        takes = inspect.signature(model.forward).parameters
        self._options = {"use_cache": False} if "use_cache" in takes else {}
        self._counts_positions = "position_ids" in takes and model.can_generate()

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> dict[str, Tensor]:
        options: dict[str, Any] = dict(self._options)
        if self._counts_positions:  # So that padding on the left does not shift the text.
            options["position_ids"] = (attention_mask.cumsum(-1) - 1).clamp(min=0)
        result = self.model(
            input_ids=input_ids, attention_mask=attention_mask, return_dict=True, **options
        )
        names = [name for name in result if name.endswith("logits")] or ["last_hidden_state"]
        return {name: result[name] for name in names}


def language_signature(model: Any, example: Any) -> Signature:
    """`example` is a tokenizer, its result, token ids, or None for random ids."""
    if getattr(model.config, "is_encoder_decoder", False):
        raise InvalidInput(
            "an encoder-decoder model needs an example: a dictionary with input_ids, "
            "attention_mask and decoder_input_ids"
        )
    vocabulary = model.get_input_embeddings().num_embeddings
    longest = getattr(model.config, "max_position_embeddings", None) or 64
    generator = torch.Generator().manual_seed(0)
    left = bool(model.can_generate())
    # The mask hides padding, so any token will do where there is no pad token.
    pad = getattr(model.config, "pad_token_id", None)
    pad = pad if pad is not None and 0 <= pad < vocabulary else 0

    def padded(rows: list[Tensor]) -> tuple[Tensor, ...]:
        side = "left" if left else "right"
        rows = [row[:longest] for row in rows]
        masks = [torch.ones_like(row) for row in rows]
        stack = partial(nn.utils.rnn.pad_sequence, batch_first=True, padding_side=side)
        return stack(rows, padding_value=pad).to(model.device), stack(masks).to(model.device)

    def random_rows(*lengths: int) -> list[Tensor]:
        return [torch.randint(vocabulary, (length,), generator=generator) for length in lengths]

    probes = [padded(random_rows(17, 9, 12)), padded(random_rows(1))]
    if hasattr(example, "encode"):
        probes.append(padded([torch.tensor(example.encode(text)) for text in _TEXTS]))
    elif example is not None:
        given = example if isinstance(example, Mapping) else {"input_ids": example}
        ids = torch.as_tensor(given["input_ids"])
        ids = ids.reshape(-1, ids.shape[-1])
        mask = torch.as_tensor(given.get("attention_mask", torch.ones_like(ids))).reshape(ids.shape)
        probes.append((ids.to(model.device, torch.int64), mask.to(model.device, torch.int64)))
    if (highest := int(probes[-1][0].max())) >= vocabulary:
        raise InvalidInput(
            f"the example has token {highest}, but the model's vocabulary holds {vocabulary}"
        )
    axes = {0: "batch", 1: "sequence"}
    traced = padded(random_rows(8, 5))
    return Signature(_Logits(model), traced, list(_INPUTS), [axes, axes], probes, mask_input=1)
