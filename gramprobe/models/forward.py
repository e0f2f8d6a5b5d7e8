"""States and logits at chosen tokens, for any model: without padding where its layers are known."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gramprobe.models.packed_bert import bert_layers
from gramprobe.models.packed_gpt2 import gpt2_layers
from gramprobe.models.packed_llama import llama_layers
from gramprobe.models.packed_modernbert import modernbert_layers
from gramprobe.models.packing import Packed, pack

# A model type's layers, and the modules of its prediction head.
_KNOWN = {
    "bert": (bert_layers, ("cls",)),
    "roberta": (bert_layers, ("lm_head",)),
    "xlm-roberta": (bert_layers, ("lm_head",)),
    "modernbert": (modernbert_layers, ("head", "decoder")),
    "gpt2": (gpt2_layers, ("lm_head",)),
    "llama": (llama_layers, ("lm_head",)),
    "qwen3": (llama_layers, ("lm_head",)),
}
# The other kinds of rotary position change with the length of the longest input.
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")


def supports_packing(network: Any) -> bool:
    """Tell whether our own layers, which need no padding, can stand in for the network's."""
    config = network.config
    if config.model_type == "gpt2":
        return bool(config.scale_attn_weights and not config.scale_attn_by_inverse_layer_idx)
    if config.model_type in ("llama", "qwen3"):
        has_window = "sliding_attention" in getattr(config, "layer_types", ())
        return config.rope_parameters["rope_type"] in _FIXED_ROTATIONS and not has_window
    return (
        config.model_type in _KNOWN
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


def pack_for(network: Any, inputs: Sequence[np.ndarray]) -> tuple[Packed, np.ndarray]:
    """Pack inputs on the network's device, and say where each one starts."""
    lengths = np.array([len(ids) for ids in inputs])
    packed = pack(np.concatenate(inputs), lengths)
    packed = packed.on(network.device)
    return packed, np.cumsum(lengths) - lengths


def packed_logits(network: Any, packed: Packed, read_at: Tensor) -> Tensor:
    """Give the vocabulary logits at the tokens `read_at`, equal to those of the padded model."""
    if not supports_packing(network):
        return _padded_logits(network, packed, read_at)
    return head_logits(network, last_states(network, packed, read_at))


def last_states(network: Any, packed: Packed, read_at: Tensor) -> Tensor:
    """Give the last layer's states at the tokens `read_at`, for a network that packs."""
    for states in _layers(network, packed, read_at):
        hidden = states
    return hidden


def head_logits(network: Any, hidden: Tensor) -> Tensor:
    """Turn the last layer's states into vocabulary logits, for a network that packs."""
    for name in _KNOWN[network.config.model_type][1]:
        hidden = getattr(network, name)(hidden)
    return hidden


def packed_states(network: Any, packed: Packed, read_at: Tensor) -> Tensor:
    """Give the states of the tokens `read_at` as (tokens, layers, width), the embeddings first."""
    if supports_packing(network):
        layers = enumerate(_layers(network, packed, read_at))
        return torch.stack([states_read(network, packed, read_at, *layer) for layer in layers], 1)
    inputs, places = _padded(network, packed, read_at)
    states = network.base_model(**inputs, output_hidden_states=True).hidden_states
    # OPT-350m projects its last layer to half the width. Zeros fill the rest.
    width = max(hidden.shape[-1] for hidden in states)
    return torch.stack([functional.pad(h[places], (0, width - h.shape[-1])) for h in states], 1)


def states_read(
    network: Any, packed: Packed, read_at: Tensor, layer: int, states: Tensor
) -> Tensor:
    """Pick the tokens `read_at` out of a layer's states, as an `Edit` is given them."""
    if not supports_packing(network):
        return states[_padded(network, packed, read_at)[1]]
    return states if layer == network.config.num_hidden_layers else states[read_at]


def _layers(network: Any, packed: Packed, read_at: Tensor) -> Iterator[Tensor]:
    """Yield each layer's states, with any edit at work."""
    layers = _KNOWN[network.config.model_type][0]
    return layers(network.base_model, packed, read_at, getattr(network, "state_edit", _unedited))


def _unedited(_: int, hidden: Tensor) -> Tensor:
    """Leave a layer's states as they are."""
    return hidden


def _padded(
    network: Any, packed: Packed, read_at: Tensor
) -> tuple[dict[str, Tensor], tuple[Tensor, Tensor]]:
    """Lay packed sentences out in padded rows, and say where the tokens `read_at` then are."""
    rows, columns = (packed.positions == 0).cumsum(0) - 1, packed.positions
    shape = int(rows[-1]) + 1, int(columns.max()) + 1
    ids = packed.ids.new_full(shape, getattr(network.config, "pad_token_id", None) or 0)
    mask = torch.zeros_like(ids)
    ids[rows, columns], mask[rows, columns] = packed.ids, 1
    return {"input_ids": ids, "attention_mask": mask}, (rows[read_at], columns[read_at])


def _padded_logits(network: Any, packed: Packed, read_at: Tensor) -> Tensor:
    """Give the logits at the tokens `read_at` through the model's own forward pass."""
    inputs, places = _padded(network, packed, read_at)
    narrowed = []

    def keep_read_positions(_: Any, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """Spare the vocabulary layer the tokens that nobody reads."""
        narrowed.append(True)
        return (arguments[0][places][:, None], *arguments[1:])

    vocabulary_layer = network.get_output_embeddings() or nn.Identity()
    with vocabulary_layer.register_forward_pre_hook(keep_read_positions):
        logits: Tensor = network(**inputs).logits
    # A head that reads the layer's weights without calling it gives logits everywhere.
    return logits[:, 0] if narrowed else logits[places]
