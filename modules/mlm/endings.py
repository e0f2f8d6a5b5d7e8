"""Which tokens of a vocabulary end alike. Spelling alone decides, in any language."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass
class Endings:
    """An embedding table, and for each of its tokens the numbers of its last 1, 2… characters."""

    table: Tensor
    of_tokens: Tensor
    count: int

    @classmethod
    def of(cls, table: Tensor, tokenizer: Any, longest: int) -> "Endings":
        """Number the endings of up to `longest` characters. A special token shares none."""
        special = set(tokenizer.all_special_ids)
        numbers: dict[tuple[int, int | str], int] = {}
        rows = []
        for at, token in enumerate(tokenizer.convert_ids_to_tokens(range(len(table)))):
            letters = "" if at in special or token is None else token.removeprefix("##")
            keys = [(length, letters[-length:] or at) for length in range(1, longest + 1)]
            rows.append([numbers.setdefault(key, len(numbers)) for key in keys])
        return cls(table, torch.tensor(rows, device=table.device), len(numbers))

    def pooled_gradient(self) -> Tensor:
        """Sum the table's gradient over the tokens of each ending."""
        gradient = self.table.grad
        assert gradient is not None
        pooled = gradient.new_zeros(self.count, gradient.shape[1])
        for numbers in self.of_tokens.T:
            pooled.index_add_(0, numbers, gradient)
        return pooled
