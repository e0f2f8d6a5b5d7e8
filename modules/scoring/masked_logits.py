"""Vocabulary logits at chosen positions, for any masked language model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from torch import Tensor

from datamodules.pretraining.packing import pack
from modules.mlm.packed_bert import packed_logits, supports_packing


@torch.no_grad()
def logits_at(network: Any, inputs: Sequence[np.ndarray], positions: Sequence[int]) -> Tensor:
    """A row of logits for each input. Unless the network packs, inputs are of one length."""
    if supports_packing(network):
        lengths = np.array([len(ids) for ids in inputs])
        read_at = torch.from_numpy(np.cumsum(lengths) - lengths + np.asarray(positions))
        packed = pack(np.concatenate(inputs), lengths)
        packed = apply_to_collection(packed, Tensor, Tensor.to, network.device)
        return packed_logits(network, packed, read_at.to(network.device))

    ids = torch.from_numpy(np.stack(inputs)).to(network.device)
    rows, columns = torch.arange(len(ids)), torch.tensor(positions)

    def keep_read_positions(_: Any, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return (arguments[0][rows, columns, None], *arguments[1:])

    vocabulary_layer = network.get_output_embeddings() or torch.nn.Identity()
    with vocabulary_layer.register_forward_pre_hook(keep_read_positions):
        logits = network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
    # A head that reads the layer's weights without calling it gives logits everywhere.
    return logits[:, 0] if logits.shape[1] == 1 else logits[rows, columns]
