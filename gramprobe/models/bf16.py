"""Matrix products in bf16, on the processors that have instructions for it.

They are about four times as fast as in float32, once oneDNN has built a kernel for their shape.
That costs more than a small product does, so callers pad their rows to a few sizes.
"""

import torch
from torch import Tensor
from torch.nn import functional


def has_bf16() -> bool:
    """Tell whether this processor multiplies matrices sooner in bf16 than in float32."""
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )


def padded(numbers: Tensor, multiple: int, dtype: torch.dtype) -> Tensor:
    """Add zeros up to a multiple of some length, if products in `dtype` gain by that."""
    if dtype == torch.float32:
        return numbers
    return functional.pad(numbers, (0, -len(numbers) % multiple))
