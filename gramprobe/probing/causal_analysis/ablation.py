"""Switch neurons off, by holding them at their mean."""

import numpy as np
import torch
from torch import Tensor

from gramprobe.models.editing import Edit


def ablating(neurons: np.ndarray, means: np.ndarray) -> Edit:
    """`means` is (layers, width). Zero would be a value that a neuron may never take."""
    chosen = torch.zeros(means.size, dtype=torch.bool)
    chosen[neurons] = True
    chosen, held = chosen.view(means.shape), torch.from_numpy(means)

    def edit(layer: int, states: Tensor) -> Tensor:
        return torch.where(chosen[layer].to(states.device), held[layer].to(states), states)

    return edit


def random_like(neurons: np.ndarray, width: int, random: np.random.Generator) -> np.ndarray:
    """As many neurons in each layer, drawn from all of that layer's."""
    counts = enumerate(np.bincount(neurons // width))
    return np.concatenate([n * width + random.choice(width, c, replace=False) for n, c in counts])
