"""An AdamW that can leave the layers' matrices to Muon, and let tokens share their endings."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from modules.mlm.endings import Endings

_MOMENTUM = 0.95
# The quintic of Jordan et al. (2024), which takes every singular value near 1 in five rounds.
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5
# The usual size of an entry in AdamW's update. With it, one learning rate suits both methods.
_ADAM_SIZE = 0.2


def layer_matrices(network: Any) -> list[Tensor]:
    """List the matrices that Muon suits: all but the embeddings and the vocabulary layer."""
    tables: list[nn.Module] = [
        module for module in network.modules() if isinstance(module, nn.Embedding)
    ]
    tables.append(network.get_output_embeddings() or nn.Identity())
    by_token = {id(weight) for table in tables for weight in table.parameters()}
    return [w for w in network.parameters() if w.ndim == 2 and id(w) not in by_token]


def orthogonalised(matrix: Tensor) -> Tensor:
    """Keep a matrix's singular vectors, and take its singular values near 1.

    PyTorch's own Muon does this in bfloat16, which most laptops and a V100 only emulate.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, factor, matrix, beta=linear)
    return matrix


class QuickLearner(torch.optim.AdamW):
    """AdamW, with Muon for the groups marked `muon` and a shared step for tokens that end alike.

    The shared step is the one that the table would take if each row were the sum of a token's own
    vector and one for each of its endings. Only the sums are kept, so the network stays plain.
    """

    def __init__(
        self, groups: list[dict[str, Any]], endings: Endings | None, **settings: Any
    ) -> None:
        self._endings = endings
        if endings:
            self._shifts = endings.table.new_zeros(endings.count, endings.table.shape[1])
            groups = [*groups, {"params": [self._shifts], "weight_decay": 0.0}]
        # Under fp16 a fused step is given scaled gradients, and is taken even if they overflowed.
        super().__init__(groups, **settings, fused=groups[0]["params"][0].is_cpu)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one step."""
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for matrix in group["params"] if group.get("muon") else ():
                self._take_muon_step(matrix, group)
        if self._endings:
            self._shifts.grad = self._endings.pooled_gradient()
        super().step()
        if self._endings:
            self._endings.table += functional.embedding_bag(
                self._endings.of_tokens, self._shifts, mode="sum"
            )
            self._shifts.zero_()
        return loss

    def _take_muon_step(self, matrix: Tensor, group: dict[str, Any]) -> None:
        """Move a matrix by its orthogonalised momentum, and hide its gradient from AdamW."""
        if matrix.grad is None:
            return
        state = self.state[matrix]
        if not state:
            # AdamW asks every stored state for its `step`.
            state |= {"momentum": torch.zeros_like(matrix), "step": torch.zeros(())}
        momentum = state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
        update = orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM))
        matrix.mul_(1 - group["lr"] * group["weight_decay"])
        matrix.sub_(update, alpha=group["lr"] * _ADAM_SIZE * max(matrix.shape) ** 0.5)
        matrix.grad = None
