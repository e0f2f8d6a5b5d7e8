"""Sentences laid end to end with no padding between them, and attention within each."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

_CACHED_VALUES = 1 << 19  # As many queries, keys and values as stay in a processor's cache.


class Packed(NamedTuple):
    """A flat run of tokens, and how attention finds each sentence in it.

    Attention alone needs rectangles. Sentences of like length share one, and `masks` holds for
    each an additive mask of shape (sentences, 1, 1, width). `slot_tokens` names the token in
    each slot of the rectangles, and `token_slots` the slot of each token. With no rectangles,
    all the tokens attend as one row, each to its own sentence.
    """

    ids: Tensor
    positions: Tensor
    slot_tokens: Tensor
    token_slots: Tensor
    masks: list[Tensor]

    def on(self, device: torch.device) -> "Packed":
        """Move every tensor to a device."""
        ids, positions, slot_tokens, token_slots = (each.to(device) for each in self[:4])
        return Packed(ids, positions, slot_tokens, token_slots, [m.to(device) for m in self.masks])


def positions_within(lengths: np.ndarray) -> np.ndarray:
    """Count 0, 1, 2… afresh for each length."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def pack(ids: np.ndarray, lengths: np.ndarray) -> Packed:
    """Pack sentences that lie end to end, in rectangles that are each over half full."""
    starts = np.cumsum(lengths) - lengths
    slot_tokens, is_real, masks = [], [], []
    pending = np.argsort(-lengths, kind="stable")
    while len(pending):
        width = lengths[pending[0]]
        count = int((2 * lengths[pending] > width).sum())
        group, pending = pending[:count], pending[count:]
        real = np.arange(width) < lengths[group, None]
        slot_tokens.append((starts[group, None] + np.arange(width) * real).ravel())
        is_real.append(real.ravel())
        masks.append(torch.from_numpy(np.where(real, 0, -np.inf).astype(np.float32))[:, None, None])
    tokens, real_slots = np.concatenate(slot_tokens), np.flatnonzero(np.concatenate(is_real))
    token_slots = np.empty(len(ids), np.int64)
    token_slots[tokens[real_slots]] = real_slots
    arrays = (ids.astype(np.int64), positions_within(lengths), tokens, token_slots)
    return Packed(*map(torch.from_numpy, arrays), masks)  # type: ignore[call-arg, arg-type]


def pack_sharing_prefixes(inputs: Sequence[Sequence[int]]) -> tuple[Packed, np.ndarray]:
    """Pack inputs for a left-to-right model, keeping once what each shares with the one before.

    A token's state depends on its prefix alone, so one token can fill slots in several sentences.
    Also give, for each token of the inputs, the packed token that stands for it.
    """
    lengths = np.array([len(ids) for ids in inputs])
    is_token = np.arange(lengths.max()) < lengths[:, None]
    rows = np.full(is_token.shape, -1)
    rows[is_token] = ids = np.fromiter(chain.from_iterable(inputs), np.int64)
    is_new = is_token.copy()
    is_new[1:] &= np.logical_or.accumulate(rows[1:] != rows[:-1], 1)
    # New tokens are numbered as they come, so a shared one has the highest number above it.
    numbers = np.where(is_new, is_new.cumsum().reshape(rows.shape) - 1, 0)
    kept_as = np.maximum.accumulate(numbers, 0)[is_token]
    whole, kept = pack(ids, lengths), torch.from_numpy(is_new[is_token])
    slot_tokens = torch.from_numpy(kept_as)[whole.slot_tokens]
    packed = Packed(
        whole.ids[kept], whole.positions[kept], slot_tokens, whole.token_slots[kept], whole.masks
    )
    return packed, kept_as


@dataclass(frozen=True)
class Attention:
    """Attention over packed sentences, with an additive mask for each of their rectangles."""

    packed: Packed
    masks: list[Tensor]
    causal: bool = False

    @classmethod
    def over(cls, packed: Packed, window: int | None = None) -> "Attention":
        """Let each token see its whole sentence, or as many places of it each way as `window`."""
        masks = packed.masks
        if not masks:
            sentence = (packed.positions == 0).cumsum(0)
            masks = [torch.where(sentence[:, None] == sentence, 0.0, -torch.inf)[None, None]]
        return cls(packed, masks if window is None else [_within(m, window) for m in masks])

    @classmethod
    def left_to_right(cls, packed: Packed) -> "Attention":
        """Let each token see itself and the earlier tokens of its sentence."""
        if packed.masks:
            return cls(packed, packed.masks, causal=True)
        earlier = packed.positions[:, None] >= packed.positions
        return cls(packed, [torch.where(earlier, cls.over(packed).masks[0], -torch.inf)])

    def __call__(
        self, projected: Tensor, heads: int, dropout: float, read_at: Tensor | None
    ) -> Tensor:
        """Turn each token's query, key and value into the contexts of all, or of `read_at`."""
        if not self.packed.masks:
            context = _attend(projected, self.masks[0], heads, dropout)
            return context if read_at is None else context.index_select(0, read_at)
        if projected.is_cpu and not torch.is_grad_enabled():
            rectangles = self._cached_rectangles(projected)
        else:
            slots = projected.index_select(0, self.packed.slot_tokens)
            sizes = [mask.numel() for mask in self.packed.masks]
            rectangles = zip(slots.split(sizes), self.masks, strict=True)
        with for_changing_shapes(projected.device):
            contexts = [_attend(*each, heads, dropout, self.causal) for each in rectangles]
        wanted = self.packed.token_slots if read_at is None else self.packed.token_slots[read_at]
        return (torch.cat(contexts) if contexts[1:] else contexts[0]).index_select(0, wanted)

    def _cached_rectangles(self, projected: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Fill the rectangles a few sentences at a time, and give each part with its mask."""
        sizes = [mask.numel() for mask in self.packed.masks]
        for tokens, mask in zip(self.packed.slot_tokens.split(sizes), self.masks, strict=True):
            width = mask.shape[-1]
            count = max(_CACHED_VALUES // (width * projected.shape[1]), 1)
            for some, own in zip(tokens.split(count * width), mask.split(count), strict=True):
                yield projected.index_select(0, some), own


def for_changing_shapes(device: torch.device) -> AbstractContextManager[object]:
    """Keep attention from cuDNN, which an H100 prefers but which plans each new shape afresh."""
    if device.type != "cuda":
        return nullcontext()
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def rotated(projected: Tensor, heads: int, cosines: Tensor, sines: Tensor) -> Tensor:
    """Apply rotary positions to the queries and the keys."""
    turning, values = projected.unflatten(1, (3 * heads, -1)).split([2 * heads, heads], 1)
    first, second = turning.chunk(2, -1)
    turned = turning * cosines[0, :, None] + torch.cat([-second, first], -1) * sines[0, :, None]
    return torch.cat([turned.to(values.dtype), values], 1).flatten(1)


def _within(mask: Tensor, window: int) -> Tensor:
    """Narrow a mask to the places at most `window` away."""
    places = torch.arange(mask.shape[-1], device=mask.device)
    apart = (places[:, None] - places).abs()
    # A padding slot far from every word still sees itself, or its softmax would be NaN.
    return torch.where(apart == 0, 0.0, torch.where(apart <= window, mask, -torch.inf))


def _attend(
    rectangle: Tensor, mask: Tensor, heads: int, dropout: float, causal: bool = False
) -> Tensor:
    """Attend within each row of a rectangle of sentences."""
    shape = (len(mask), mask.shape[-1], 3, heads, -1)
    query, key, value = (part.transpose(1, 2) for part in rectangle.view(shape).unbind(2))
    # Padding comes last, so a token that sees nothing later needs no mask against it.
    hidden = None if causal else mask.to(query.dtype)
    context = functional.scaled_dot_product_attention(
        query, key, value, attn_mask=hidden, dropout_p=dropout, is_causal=causal
    )
    return context.transpose(1, 2).reshape(len(rectangle), -1)
