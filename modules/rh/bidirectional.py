"""A bidirectional GRU over padded sentences."""

import torch
from torch import Tensor, nn


class BidirectionalGRU(nn.Module):
    """A bidirectional GRU that takes padded sentences as they are.

    It equals `nn.GRU` on packed sequences, whose backward pass is far slower on a CPU.
    The backward direction reads each sentence reversed in place, so that padding comes last for it
    too and touches no real word's state.
    """

    def __init__(self, width: int, hidden_size: int, layers: int) -> None:
        """Build a GRU for each layer and direction."""
        super().__init__()
        widths = [width, *[2 * hidden_size] * (layers - 1)]
        self.forwards = nn.ModuleList(nn.GRU(w, hidden_size, batch_first=True) for w in widths)
        self.backwards = nn.ModuleList(nn.GRU(w, hidden_size, batch_first=True) for w in widths)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Give the top layer's states, zero at padding, and each layer's two last states, summed."""
        rows = torch.arange(len(inputs), device=inputs.device)
        places = torch.arange(inputs.shape[1], device=inputs.device)
        real = places < lengths[:, None]
        mirror = rows[:, None], torch.where(real, lengths[:, None] - 1 - places, places)
        lasts = []
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            ahead, behind = forwards(inputs)[0], backwards(inputs[mirror])[0][mirror]
            lasts.append(ahead[rows, lengths - 1] + behind[:, 0])
            inputs = torch.cat([ahead, behind], 2) * real[..., None]
        return inputs, torch.stack(lasts)
