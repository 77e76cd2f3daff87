"""Language models from transformers: token ids and a mask in, logits out."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from edgert._errors import InvalidInput
from edgert.toolkit.exporting.signatures import Signature, named_tensors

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
        wanted = {"use_cache": False, "return_dict": True}
        self._options = {name: value for name, value in wanted.items() if name in takes}
        if hasattr(model, "can_generate"):  # Transformers' own take it among their keywords.
            self._options["return_dict"] = True
        self._counts_positions = "position_ids" in takes and _generates(model)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> dict[str, Tensor]:
        options: dict[str, Any] = dict(self._options)
        if self._counts_positions:  # So that padding on the left does not shift the text.
            options["position_ids"] = (attention_mask.cumsum(-1) - 1).clamp(min=0)
        result = self.model(input_ids=input_ids, attention_mask=attention_mask, **options)
        result = (
            {"logits": result.logits}
            if hasattr(result, "logits") and not isinstance(result, Mapping)
            else result
        )
        found = dict(named_tensors(result, "logits"))
        names = [name for name in found if name.endswith("logits")]
        names = names or [name for name in found if name == "last_hidden_state"] or list(found)
        return {name: found[name] for name in names}


def _generates(model: Any) -> bool:
    return hasattr(model, "can_generate") and bool(model.can_generate())


def _setting(model: Any, *names: str) -> Any:
    """The first that its configuration has, which in a plain module may be a dictionary."""
    config = model.config
    read = config.get if isinstance(config, Mapping) else lambda name: getattr(config, name, None)
    return next((value for value in map(read, names) if value is not None), None)


def _vocabulary(model: Any) -> int:
    if hasattr(model, "get_input_embeddings"):
        return int(model.get_input_embeddings().num_embeddings)
    tables = (each.num_embeddings for each in model.modules() if isinstance(each, nn.Embedding))
    if size := _setting(model, "vocab_size") or next(tables, None):
        return int(size)
    raise InvalidInput("the model has no embedding, and its config no vocab_size")


def language_signature(model: Any, example: Any) -> Signature:
    """`example` is a tokenizer, its result, token ids, or None for random ids."""
    if _setting(model, "is_encoder_decoder"):
        raise InvalidInput(
            "an encoder-decoder model needs an example: a dictionary with input_ids, "
            "attention_mask and decoder_input_ids"
        )
    vocabulary = _vocabulary(model)
    device = next((each.device for each in model.parameters()), torch.device("cpu"))
    longest = _setting(model, "max_position_embeddings", "block_size", "max_seq_len") or 64
    generator = torch.Generator().manual_seed(0)
    left = _generates(model)
    # The mask hides padding, so any token will do where there is no pad token.
    pad = _setting(model, "pad_token_id")
    pad = pad if pad is not None and 0 <= pad < vocabulary else 0

    def padded(rows: list[Tensor]) -> tuple[Tensor, ...]:
        side = "left" if left else "right"
        rows = [row[:longest] for row in rows]
        masks = [torch.ones_like(row) for row in rows]
        stack = partial(nn.utils.rnn.pad_sequence, batch_first=True, padding_side=side)
        return stack(rows, padding_value=pad).to(device), stack(masks).to(device)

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
        probes.append((ids.to(device, torch.int64), mask.to(device, torch.int64)))
    if (highest := int(probes[-1][0].max())) >= vocabulary:
        raise InvalidInput(
            f"the example has token {highest}, but the model's vocabulary holds {vocabulary}"
        )
    axes = {0: "batch", 1: "sequence"}
    traced = padded(random_rows(8, 5))
    return Signature(_Logits(model), traced, list(_INPUTS), [axes, axes], probes, mask_input=1)
