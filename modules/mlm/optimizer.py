"""An AdamW that can leave the layers' matrices to Muon, and let tokens share their endings."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gramprobe.corpus.reserved import reserved_ids

# The quintic of Jordan et al. (2024), which takes every singular value near 1 in five rounds.
_QUINTIC, _ROUNDS = (3.4445, -4.775, 2.0315), 5
# The usual size of an entry in AdamW's update. With it, one learning rate suits both methods.
_ADAM_SIZE = 0.2


@dataclass
class Endings:
    """An embedding table, and for each of its tokens the numbers of its last 1, 2… characters.

    Spelling alone decides, in any language. `members` lists the tokens ending by ending, and
    `starts` says where each ending's begin.
    """

    table: Tensor
    of_tokens: Tensor
    members: Tensor
    starts: Tensor

    @classmethod
    def of(cls, table: Tensor, tokenizer: Any, longest: int) -> "Endings":
        """Number the endings of up to `longest` characters. Special and reserved tokens share none."""
        special = {*tokenizer.all_special_ids, *reserved_ids(tokenizer)}
        numbers: dict[tuple[int, int | str], int] = {}
        rows = []
        for at, token in enumerate(tokenizer.convert_ids_to_tokens(range(len(table)))):
            letters = "" if at in special or token is None else token.removeprefix("##")
            keys = [(length, letters[-length:] or at) for length in range(1, longest + 1)]
            rows.append([numbers.setdefault(key, len(numbers)) for key in keys])
        of_tokens = torch.tensor(rows)
        members, sizes = of_tokens.flatten().argsort(stable=True), of_tokens.flatten().bincount()
        lists = of_tokens, members // longest, sizes.cumsum(0) - sizes
        return cls(table, *(each.to(table.device) for each in lists))

    def pooled_gradient(self) -> Tensor:
        """Sum the table's gradient over the tokens of each ending."""
        gradient = self.table.grad
        assert gradient is not None
        # On a GPU `index_add_` adds in no fixed order, and the ranks' tables would drift apart.
        return functional.embedding_bag(self.members, gradient, self.starts, mode="sum")


def layer_matrices(network: Any) -> list[Tensor]:
    """List the matrices that Muon suits: all but the embeddings and the vocabulary layer."""
    tables: list[nn.Module] = [
        module for module in network.modules() if isinstance(module, nn.Embedding)
    ]
    tables.append(network.get_output_embeddings() or nn.Identity())
    by_token = {id(weight) for table in tables for weight in table.parameters()}
    return [w for w in network.parameters() if w.ndim == 2 and id(w) not in by_token]


def orthogonalised(matrix: Tensor) -> Tensor:
    """Keep the singular vectors of a matrix or of a stack, and take the singular values near 1.

    PyTorch's own Muon always does this in bfloat16, which most laptops and a V100 only emulate.
    """
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonalised(matrix.mT).mT
    linear, cubic, quintic = _QUINTIC
    is_stack = matrix.ndim == 3
    add_product = torch.baddbmm if is_stack else torch.addmm
    size = matrix.norm(dim=(1, 2), keepdim=True) if is_stack else matrix.norm()
    matrix = matrix / size.clamp(min=1e-12)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.mT
        factor = add_product(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = add_product(matrix, factor, matrix, beta=linear)
    return matrix


class MuonAdamW(torch.optim.AdamW):
    """AdamW, with Muon for the groups marked `muon` and a shared step for tokens that end alike.

    The shared step is the one that the table would take if each row were the sum of a token's own
    vector and one for each of its endings. Only the sums are kept, so the network stays plain.
    """

    def __init__(
        self,
        groups: list[dict[str, Any]],
        endings: Endings | None = None,
        momentum: float = 0.95,
        cpu_dtype: torch.dtype = torch.float32,
        **settings: Any,
    ) -> None:
        self._endings, self._momentum, self._cpu_dtype = endings, momentum, cpu_dtype
        if endings:
            self._shifts = endings.table.new_zeros(len(endings.starts), endings.table.shape[1])
            groups = [*groups, {"params": [self._shifts], "weight_decay": 0.0}]
        # Under fp16 a fused step is given scaled gradients, and is taken even if they overflowed.
        # With None, a GPU takes the `foreach` step, which False would turn off too.
        super().__init__(groups, **settings, fused=groups[0]["params"][0].is_cpu or None)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take one step."""
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"] if group.get("muon") else ():
                if matrix.grad is not None:
                    by_shape[matrix.shape].append(matrix)
            for matrices in by_shape.values():
                self._take_muon_step(matrices, group)
        if endings := self._endings:
            self._shifts.grad = endings.pooled_gradient()
        super().step()
        if endings:
            endings.table += functional.embedding_bag(endings.of_tokens, self._shifts, mode="sum")
            self._shifts.zero_()
        return loss

    def _take_muon_step(self, matrices: list[Any], group: dict[str, Any]) -> None:
        """Move matrices of one shape by their orthogonalised momenta, and hide them from AdamW."""
        for matrix in (each for each in matrices if not self.state[each]):
            # AdamW asks every stored state for its `step`.
            self.state[matrix] |= {"momentum": torch.zeros_like(matrix), "step": torch.zeros(())}
        gradients = [matrix.grad for matrix in matrices]
        momenta = [self.state[matrix]["momentum"] for matrix in matrices]
        torch._foreach_lerp_(momenta, gradients, 1 - self._momentum)
        directions = torch._foreach_lerp(gradients, momenta, self._momentum)
        if not matrices[0].is_cpu:  # It waits on launches. The `foreach` kernels want like strides.
            updates = list(orthogonalised(torch.stack(directions)).contiguous())
        elif self._cpu_dtype == torch.bfloat16:
            updates = list(orthogonalised(torch.stack(directions).bfloat16()).contiguous().float())
        else:  # A stack rounds otherwise, and stored runs must resume exactly.
            updates = list(map(orthogonalised, directions))
        size = group["lr"] * _ADAM_SIZE * max(matrices[0].shape) ** 0.5
        torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_sub_(matrices, updates, alpha=size)
        for matrix in matrices:
            matrix.grad = None
