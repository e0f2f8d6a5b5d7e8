"""Vocabulary logits at chosen positions, for any masked language model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gramprobe.models.forward import pack_for, packed_logits


@torch.no_grad()
def logits_at(network: Any, inputs: Sequence[np.ndarray], positions: Sequence[int]) -> Tensor:
    """Give a row of logits for each input, at its position.

    Unless the network packs, give inputs of one length: not every architecture is blind to padding.
    """
    packed, starts = pack_for(network, inputs)
    read_at = torch.from_numpy(starts + np.asarray(positions)).to(network.device)
    return packed_logits(network, packed, read_at)
