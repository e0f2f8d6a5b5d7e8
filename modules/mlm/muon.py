"""Muon (Jordan et al. 2024) for the encoder's matrices, with AdamW for the other weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
# Gives the update about AdamW's size, so that one learning rate serves both.
_ADAMW_RMS = 0.2


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if is_tall else matrix) / (matrix.norm() + 1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = wide @ wide.T
        wide = torch.addmm(
            wide, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), wide, beta=linear
        )
    return wide.T if is_tall else wide


class MuonAdamW(torch.optim.AdamW):
    """AdamW, except in the groups marked `muon`.

    `torch.optim.Muon` computes in bfloat16, which a V100 and most CPUs only emulate.
    """

    def __init__(self, groups: Any, **settings: Any) -> None:
        super().__init__(groups, **settings)
        self._step_supports_amp_scaling = False  # Only the fused AdamW part could unscale.

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"] if group.get("muon") else ():
                self._muon_update(weight, group["lr"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _muon_update(self, weight: Any, rate: float, decay: float) -> None:
        state = self.state[weight]
        if not state:  # AdamW expects a step in each state that it loads.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        update = orthogonalised(weight.grad.lerp(state["momentum"], _MOMENTUM))
        weight.mul_(1 - rate * decay).add_(
            update, alpha=-rate * _ADAMW_RMS * max(weight.shape) ** 0.5
        )
        weight.grad = None  # So AdamW passes it by.
