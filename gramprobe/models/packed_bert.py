"""BERT's and RoBERTa's layers on packed sentences, through the `transformers` model's weights."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from gramprobe.models.attention import Attention
from gramprobe.models.linear import linear
from gramprobe.models.packing import Packed


def bert_layers(
    encoder: Any, packed: Packed, read_at: Tensor, edit: Callable[[int, Tensor], Tensor]
) -> Iterator[Tensor]:
    """Yield each layer's states, the embeddings first; the last layer's at `read_at` alone."""
    embeddings, attend = encoder.embeddings, Attention.over(packed)
    # RoBERTa numbers positions from just after the padding id.
    padding = embeddings.position_embeddings.padding_idx
    positions = packed.positions if padding is None else packed.positions + padding + 1
    hidden = embeddings.word_embeddings(packed.ids) + embeddings.token_type_embeddings.weight[0]
    hidden = embeddings.LayerNorm(hidden + embeddings.position_embeddings(positions))
    hidden = edit(0, embeddings.dropout(hidden))
    layers = encoder.encoder.layer
    for number, layer in enumerate(layers, 1):
        yield hidden
        own = layer.attention.self
        weight = torch.cat([own.query.weight, own.key.weight, own.value.weight])
        projected = linear(
            hidden, weight, torch.cat([own.query.bias, own.key.bias, own.value.bias])
        )
        kept = read_at if number == len(layers) else None  # After that, no token looks at another.
        context = attend(projected, own.num_attention_heads, own.dropout.p * own.training, kept)
        hidden = hidden if kept is None else hidden.index_select(0, kept)
        hidden = layer.attention.output(context, hidden)
        hidden = edit(number, layer.output(layer.intermediate(hidden), hidden))
    yield hidden
