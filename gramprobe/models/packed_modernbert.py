"""ModernBERT's layers on packed sentences, through the `transformers` model's weights."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor

from gramprobe.models.attention import Attention, rotated
from gramprobe.models.packing import Packed


def modernbert_layers(
    encoder: Any, packed: Packed, read_at: Tensor, edit: Callable[[int, Tensor], Tensor]
) -> Iterator[Tensor]:
    """Yield each layer's states, the embeddings first; the last layer's at `read_at` alone."""
    config, heads = encoder.config, encoder.config.num_attention_heads
    hidden = edit(0, encoder.embeddings(packed.ids))
    kinds = dict.fromkeys(config.layer_types)
    angles = {kind: encoder.rotary_emb(hidden, packed.positions[None], kind) for kind in kinds}
    attend = {
        kind: Attention.over(packed, config.sliding_window if kind == "sliding_attention" else None)
        for kind in kinds
    }
    for number, layer in enumerate(encoder.layers, 1):
        yield hidden
        own, kind = layer.attn, config.layer_types[number - 1]
        projected = rotated(own.Wqkv(layer.attn_norm(hidden)), heads, *angles[kind])
        kept = read_at if number == len(encoder.layers) else None
        context = attend[kind](projected, heads, own.attention_dropout * own.training, kept)
        hidden = hidden if kept is None else hidden.index_select(0, kept)
        hidden = hidden + own.out_drop(own.Wo(context))
        hidden = hidden + layer.mlp(layer.mlp_norm(hidden))
        hidden = edit(number, hidden if kept is None else encoder.final_norm(hidden))
    yield hidden
