"""Llama's and Qwen3's layers on packed sentences, through the `transformers` model's weights."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from gramprobe.models.attention import Attention, rotated
from gramprobe.models.packing import Packed


def llama_layers(
    decoder: Any, packed: Packed, read_at: Tensor, edit: Callable[[int, Tensor], Tensor]
) -> Iterator[Tensor]:
    """Yield each layer's states, the embeddings first; the last layer's at `read_at` alone."""
    heads, attend = decoder.config.num_attention_heads, Attention.left_to_right(packed)
    hidden = edit(0, decoder.embed_tokens(packed.ids))
    angles = decoder.rotary_emb(hidden, packed.positions[None])
    for number, layer in enumerate(decoder.layers, 1):
        yield hidden
        own = layer.self_attn
        projected = rotated(_projected(own, layer.input_layernorm(hidden)), heads, *angles)
        kept = read_at if number == len(decoder.layers) else None
        context = attend(projected, heads, own.attention_dropout * own.training, kept)
        hidden = hidden if kept is None else hidden.index_select(0, kept)
        hidden = hidden + own.o_proj(context)
        hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
        hidden = edit(number, hidden if kept is None else decoder.norm(hidden))
    yield hidden


def _projected(own: Any, hidden: Tensor) -> Tensor:
    """Give queries, keys and values side by side, repeating those that several heads share."""
    queries, *shared = own.q_proj(hidden), own.k_proj(hidden), own.v_proj(hidden)
    if hasattr(own, "q_norm"):  # Qwen3 normalises each head's query and key.
        queries = own.q_norm(queries.unflatten(1, (-1, own.head_dim))).flatten(1)
        shared[0] = own.k_norm(shared[0].unflatten(1, (-1, own.head_dim))).flatten(1)
    if (group := own.num_key_value_groups) > 1:
        by_head = [each.unflatten(1, (-1, own.head_dim)) for each in shared]
        shared = [each.repeat_interleave(group, 1).flatten(1) for each in by_head]
    return torch.cat([queries, *shared], 1)
