"""Sentences laid end to end, with no padding between them."""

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
    """0, 1, 2… restarted for each length."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def pack(ids: np.ndarray, lengths: np.ndarray) -> Packed:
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
