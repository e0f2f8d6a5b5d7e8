"""Sentences laid end to end, with no padding between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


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
    whole = pack(np.concatenate(inputs), lengths)
    kept_as: list[int] = []
    path: list[int] = []
    count = 0
    for length, shared in zip(lengths.tolist(), shared_lengths(inputs), strict=True):
        path[shared:] = range(count, count + length - shared)
        count += length - shared
        kept_as += path
    kept = torch.from_numpy(np.unique(kept_as, return_index=True)[1])
    slot_tokens = torch.tensor(kept_as)[whole.slot_tokens]
    packed = Packed(
        whole.ids[kept], whole.positions[kept], slot_tokens, whole.token_slots[kept], whole.masks
    )
    return packed, np.array(kept_as)


def shared_lengths(inputs: Sequence[Sequence[int]]) -> list[int]:
    """Count the tokens with which each input begins as the one before it does."""
    counts = []
    for before, ids in zip([(), *inputs], inputs, strict=False):
        differing = (at for at, (a, b) in enumerate(zip(before, ids, strict=False)) if a != b)
        counts.append(next(differing, min(len(before), len(ids))))
    return counts
