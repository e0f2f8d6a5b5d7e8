"""Erase a category from every layer with LEACE (Belrose et al. 2023)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from concept_erasure import LeaceEraser
from torch import Tensor
from torch.nn.functional import one_hot

from modules.mlm.forward import Edit, editing, pack_for, packed_states, states_read


def fit_eraser(states: Tensor, labels: np.ndarray) -> LeaceEraser:
    """Afterwards the classes have one mean, so no linear probe does better than a constant."""
    concept = one_hot(torch.from_numpy(labels)).to(states.device)
    fitted = LeaceEraser.fit(states.double(), concept.double(), svd_tol=1e-4)
    return _moved(fitted, torch.float32)


def _moved(eraser: LeaceEraser, to: Any) -> LeaceEraser:
    return LeaceEraser(
        *(part.to(to) for part in (eraser.proj_left, eraser.proj_right, eraser.bias))
    )


def erasing(erasers: Sequence[LeaceEraser]) -> Edit:
    return lambda layer, states: _moved(erasers[layer], states.device)(states)


@torch.no_grad()
def scrub(
    network: Any, inputs: Sequence[np.ndarray], words: Sequence[list[int]], labels: np.ndarray
) -> list[LeaceEraser]:
    """An eraser for each layer, fitted with those below it at work: a layer that lost the category
    can have it again from the context. `words` are the positions of each input's labelled word."""
    packed, starts = pack_for(network, inputs)
    read_at = torch.from_numpy(np.concatenate([s + w for s, w in zip(starts, words, strict=True)]))
    read_at, erasers = read_at.to(network.device), []

    def fit_and_erase(layer: int, states: Tensor) -> Tensor:
        pieces = states_read(network, packed, read_at, layer, states).split(list(map(len, words)))
        erasers.append(fit_eraser(torch.stack([word.mean(0) for word in pieces]), labels))
        return erasers[-1](states)

    with editing(network, fit_and_erase):
        packed_states(network, packed, read_at)
    return erasers
