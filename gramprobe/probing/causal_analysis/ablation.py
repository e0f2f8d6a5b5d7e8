"""Switch neurons off, by holding them at their mean."""

import numpy as np
import torch
from torch import Tensor

from gramprobe.models.editing import Edit


def ablating(neurons: np.ndarray, means: np.ndarray) -> Edit:
    """Make an edit that holds these neurons at their `means`, which are (layers, width).

    Zero would be a value that a neuron may never take.
    """
    chosen = torch.zeros(means.size, dtype=torch.bool)
    chosen[neurons] = True
    chosen, held = chosen.view(means.shape), torch.from_numpy(means)

    def edit(layer: int, states: Tensor) -> Tensor:
        """Replace the chosen neurons of one layer."""
        return torch.where(chosen[layer].to(states.device), held[layer].to(states), states)

    return edit


def random_like(neurons: np.ndarray, width: int, random: np.random.Generator) -> np.ndarray:
    """Draw as many neurons of each layer as `neurons` has, from all of that layer's."""
    counts = enumerate(np.bincount(neurons // width))
    return np.concatenate([n * width + random.choice(width, c, replace=False) for n, c in counts])
