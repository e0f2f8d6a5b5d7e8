"""BERT's forward pass on packed sentences, through the `transformers` model's own weights."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import BertForMaskedLM

from datamodules.pretraining.packing import Packed


def supports_packing(network: Any) -> bool:
    positions = getattr(network.config, "position_embedding_type", "absolute")
    return (
        type(network) is BertForMaskedLM
        and positions == "absolute"
        and not network.config.is_decoder
    )


def packed_logits(network: Any, packed: Packed, read_at: Tensor) -> Tensor:
    """Vocabulary logits at the tokens `read_at`, equal to those of the padded model."""
    embeddings = network.bert.embeddings
    hidden = embeddings.word_embeddings(packed.ids) + embeddings.token_type_embeddings.weight[0]
    hidden = embeddings.LayerNorm(hidden + embeddings.position_embeddings(packed.positions))
    hidden = embeddings.dropout(hidden)
    layers = network.bert.encoder.layer
    for layer in layers:
        context = _attend(layer.attention.self, hidden, packed)
        slots = packed.token_slots
        if layer is layers[-1]:  # From here on, no token looks at another.
            slots, hidden = slots[read_at], hidden.index_select(0, read_at)
        hidden = layer.attention.output(context.index_select(0, slots), hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
    return network.cls(hidden)


def _attend(attention: Any, hidden: Tensor, packed: Packed) -> Tensor:
    """Attention within each sentence; a row for each slot of the rectangles."""
    projections = (attention.query, attention.key, attention.value)
    projected = functional.linear(
        hidden,
        torch.cat([projection.weight for projection in projections]),
        torch.cat([projection.bias for projection in projections]),
    )
    slots = projected.index_select(0, packed.slot_tokens)
    rectangles = slots.split([mask.numel() for mask in packed.masks])
    contexts = []
    for rectangle, mask in zip(rectangles, packed.masks, strict=True):
        shape = (len(mask), mask.shape[-1], 3, attention.num_attention_heads, -1)
        query, key, value = (part.transpose(1, 2) for part in rectangle.view(shape).unbind(2))
        context = functional.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=mask.to(query.dtype),
            dropout_p=attention.dropout.p if attention.training else 0.0,
        )
        contexts.append(context.transpose(1, 2).reshape(mask.numel(), -1))
    return torch.cat(contexts)
