"""Qwen3's layers for training on a CPU, in few passes over memory.

A small model's usual layers spend half of their time outside matrix products. These give the same
states and gradients but for rounding.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gramprobe.models.bf16 import padded
from gramprobe.models.linear import is_plain_float32, linear
from gramprobe.models.packing import Packed

# A sentence shares a rectangle with longer ones if it fills about this much of its row.
_LEAST_FILL, _SPARE_SLOTS = 0.75, 2
_ROW_MULTIPLE = 128


def has_lean_layers(network: Any) -> bool:
    """Tell whether `lean_states` computes a network that packs."""
    config = network.config
    return (
        config.model_type == "qwen3"
        and config.hidden_act == "silu"
        and config.num_key_value_heads == config.num_attention_heads
        and not (config.attention_bias or config.attention_dropout)
        and is_plain_float32(network.lm_head.weight)
    )


def lean_states(
    network: Any, packed: Packed, read_at: Tensor, dtype: torch.dtype = torch.float32
) -> Tensor:
    """Give the last layer's states at the tokens `read_at`, which must not be empty.

    The weights are multiplied in `dtype`. The states, the norms and attention stay in float32.
    """
    decoder, config = network.base_model, network.config
    size, heads, epsilon = config.head_dim, config.num_attention_heads, config.rms_norm_eps
    # A sentence's last token is seen by no other, so it is needed only if it is read.
    is_needed = packed.positions.roll(-1) > 0
    is_needed[read_at] = True
    # A padding token is a sentence of its own.
    ids, positions = (padded(each[is_needed], _ROW_MULTIPLE, dtype) for each in packed[:2])
    layout = _Layout.of(positions.numpy(), heads)
    hidden = decoder.embed_tokens(ids)
    cosines, sines = decoder.rotary_emb(hidden, torch.arange(int(positions.max()) + 1)[None])
    turns = torch.complex(cosines, sines)[0, :, : size // 2]
    turns = turns.repeat(1, heads).index_select(0, positions)

    def times(rows: Tensor, weight: Tensor) -> Tensor:
        return linear(rows, weight.to(dtype))

    def turned(unit: Tensor, weight: Tensor, gains: Tensor) -> Tensor:
        """Give normalised, rotated queries or keys, in a row for each head of each token."""
        rows = times(unit, _in_pairs(weight, size)).float().view(-1, size)
        rows = _UnitRows.apply(rows, epsilon).view(len(unit), -1)
        pairs = (rows * _in_pairs(gains, size).repeat(heads)).unflatten(1, (-1, 2))
        return torch.view_as_real(torch.view_as_complex(pairs) * turns).view(-1, size)

    for layer in decoder.layers:
        own, mlp = layer.self_attn, layer.mlp
        # A norm's gains are applied to the next matrix, which is smaller than the states.
        unit, gains = _UnitRows.apply(hidden, epsilon).to(dtype), layer.input_layernorm.weight
        queries = turned(unit, own.q_proj.weight * gains, own.q_norm.weight * own.scaling)
        keys = turned(unit, own.k_proj.weight * gains, own.k_norm.weight)
        values = times(unit, own.v_proj.weight * gains).float().view(-1, size)
        context = _Attention.apply(queries, keys, values, layout).view(len(hidden), -1)
        hidden = hidden + times(context.to(dtype), own.o_proj.weight)
        unit = _UnitRows.apply(hidden, epsilon).to(dtype)
        gains = layer.post_attention_layernorm.weight
        gates = functional.silu(times(unit, mlp.gate_proj.weight * gains))
        inner = gates * times(unit, mlp.up_proj.weight * gains)
        hidden = hidden + times(inner, mlp.down_proj.weight)
    hidden = hidden.index_select(0, (is_needed.cumsum(0) - 1)[read_at])
    return _UnitRows.apply(hidden, epsilon) * decoder.norm.weight


def _in_pairs(weights: Tensor, head_size: int) -> Tensor:
    """Make neighbours of the two coordinates that rotate together, for one complex product.

    Queries and keys are reordered alike, which leaves their scores as they were.
    """
    return weights.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


class _UnitRows(torch.autograd.Function):
    """An RMS norm with no gains."""

    @staticmethod
    def forward(context: Any, rows: Tensor, epsilon: float) -> Tensor:
        """Scale each row to a mean square of 1."""
        squares = torch.linalg.vector_norm(rows, dim=1, keepdim=True).square_()
        scales = squares.div_(rows.shape[1]).add_(epsilon).rsqrt_()
        context.save_for_backward(unit := rows * scales, scales)
        return unit

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        """Give the gradient of the rows."""
        unit, scales = context.saved_tensors
        along = (gradient * unit).sum(1, keepdim=True)
        return torch.addcmul(gradient, unit, along, value=-1 / unit.shape[1]).mul_(scales), None


class _Layout(NamedTuple):
    """Rectangles with a line for each head of each sentence, as `shapes` of lines by width.

    A row is one head of one token. `slot_rows` names each slot's row, and `row_slots` each row's slot.
    """

    slot_rows: Tensor
    row_slots: Tensor
    shapes: list[tuple[int, int]]

    @classmethod
    def of(cls, positions: np.ndarray, heads: int) -> "_Layout":
        """Lay out the sentences in which tokens have these positions."""
        starts = np.flatnonzero(positions == 0)
        lengths = np.diff(starts, append=len(positions))
        pending, rows, is_real, shapes = np.argsort(-lengths, kind="stable"), [], [], []
        while len(pending):
            width = int(lengths[pending[0]])
            count = int((lengths[pending] + _SPARE_SLOTS > _LEAST_FILL * width).sum())
            group, pending = pending[:count], pending[count:]
            real = np.arange(width) < lengths[group, None]
            tokens = starts[group, None] + np.arange(width) * real
            rows.append((tokens[:, None] * heads + np.arange(heads)[:, None]).ravel())
            is_real.append(real.repeat(heads, 0).ravel())
            shapes.append((count * heads, width))
        slot_rows, real_slots = np.concatenate(rows), np.flatnonzero(np.concatenate(is_real))
        row_slots = np.empty_like(real_slots)
        row_slots[slot_rows[real_slots]] = real_slots
        return cls(torch.from_numpy(slot_rows), torch.from_numpy(row_slots), shapes)

    def rectangles(self, *slots: Tensor) -> list[tuple[Tensor, ...]]:
        """View each of some tensors of slots as rectangles, and group the views by rectangle."""
        sizes = [lines * width for lines, width in self.shapes]
        by_rectangle = zip(self.shapes, *(each.split(sizes) for each in slots), strict=True)
        return [tuple(part.view(*shape, -1) for part in parts) for shape, *parts in by_rectangle]


class _Attention(torch.autograd.Function):
    """Left-to-right attention that keeps its weights, which for short sentences beats recomputing."""

    @staticmethod
    def forward(
        context: Any, queries: Tensor, keys: Tensor, values: Tensor, layout: _Layout
    ) -> Tensor:
        """Give each row's context. The queries are already scaled."""
        slots = [each.index_select(0, layout.slot_rows) for each in (queries, keys, values)]
        mixed, weights, widest = torch.empty_like(slots[0]), [], layout.shapes[0][1]
        # Padding comes last, so a token that sees nothing later needs no mask against it.
        later = queries.new_full((widest, widest), -torch.inf).triu_(1)
        for query, key, value, out in layout.rectangles(*slots, mixed):
            width = query.shape[1]
            weights.append(torch.baddbmm(later[:width, :width], query, key.mT).softmax(-1))
            torch.bmm(weights[-1], value, out=out)
        context.save_for_backward(*slots, *weights)
        context.layout = layout
        return mixed.index_select(0, layout.row_slots)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Give the gradients of the queries, the keys and the values."""
        layout, saved = context.layout, context.saved_tensors
        of_mixed = torch.zeros_like(saved[0]).index_add_(0, layout.row_slots, gradient)
        of_slots = [torch.empty_like(of_mixed) for _ in range(3)]
        rectangles = layout.rectangles(*saved[:3], of_mixed, *of_slots)
        for weights, views in zip(saved[3:], rectangles, strict=True):
            query, key, value, of_out, of_query, of_key, of_value = views
            torch.bmm(weights.mT, of_out, out=of_value)
            of_scores = torch._softmax_backward_data(of_out @ value.mT, weights, -1, weights.dtype)
            torch.bmm(of_scores, key, out=of_query)
            torch.bmm(of_scores.mT, query, out=of_key)
        return *(each.index_select(0, layout.row_slots) for each in of_slots), None
