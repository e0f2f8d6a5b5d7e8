"""Initial weights under which each attention head looks at a neighbouring token.

A small BERT spends much of a short run finding its neighbours, and how soon it does is luck, which
shows as noise between twins. The network stays a plain BERT, free to unlearn this.
"""

import math
from typing import Any

import torch

_POSITION_SIZE = 0.08
_SHARPNESS = 0.6
_HIGHEST_FREQUENCY = 0.8 * math.pi


@torch.no_grad()
def look_at_neighbours(network: Any) -> None:
    """Put waves into the position embeddings; head 0 then attends to offset −1, head 1 to +1,
    head 2 to −2 and so on, because its queries are the keys' waves turned by that offset."""
    positions = network.bert.embeddings.position_embeddings.weight
    head_size = network.config.hidden_size // network.config.num_attention_heads
    waves = head_size // 2
    # Unevenly spaced, or the waves would all line up again a few dozen tokens away.
    numbers = torch.arange(waves)
    frequencies = _HIGHEST_FREQUENCY * (numbers + 0.5 + 0.4 * (numbers * 0.618 % 1)) / waves
    angles = torch.arange(len(positions))[:, None] * frequencies
    positions[:, : 2 * waves] = _POSITION_SIZE * torch.cat([angles.cos(), angles.sin()], 1)
    for layer in network.bert.encoder.layer:
        attention = layer.attention.self
        for head in range(network.config.num_attention_heads):
            turn = frequencies * (head // 2 + 1) * (1 if head % 2 else -1)
            cos, sin = turn.cos().diag(), turn.sin().diag()
            rotation = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
            block = slice(head * head_size, head * head_size + 2 * waves), slice(2 * waves)
            attention.query.weight[block] += _SHARPNESS * rotation
            attention.key.weight[block] += _SHARPNESS * torch.eye(2 * waves)
