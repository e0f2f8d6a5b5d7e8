"""Float32 linear layers through oneDNN, on the processors where PyTorch's own choice is slow.

PyTorch multiplies float32 matrices with Intel's MKL, which leaves AVX-512 unused on AMD's chips.
The choice goes by the processor and the shapes, never by timing, so that runs repeat exactly.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

# oneDNN builds a kernel for each new shape, which smaller products don't repay.
_LEAST_WEIGHTS, _LEAST_ROWS = 512 * 512, 32
_VAST_WEIGHTS = 1 << 23  # A large model's vocabulary layer repays it with one row.
# It also keeps its last 1,024 kernels. Packed batches seldom repeat a shape, so those only pin
# freed memory: 2 GB of it in a tiny run. This many hold the padded shapes of training in bf16.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "160")
# oneDNN loses on a small model's vocabulary layer once that has many rows.
_NARROW, _MANY_ROWS = 128, 640
# With no gradient, a small layer repays its one kernel too if the rows bring this many products.
_LEAST_PRODUCTS = 1 << 24


@cache
def _prefers_onednn() -> bool:
    """Tell whether this is an AMD processor with AVX-512, and PyTorch has oneDNN."""
    processor = Path("/proc/cpuinfo")
    return (
        torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and processor.exists()
        and "AuthenticAMD" in processor.read_text()
    )


def _contiguous(matrix: Tensor) -> Tensor:
    """Give `matrix.contiguous()`. Of PyTorch's operations, only this shuffle transposes in vectors."""
    if torch.is_grad_enabled() or matrix.is_contiguous() or not matrix.T.is_contiguous():
        return matrix.contiguous()
    size = matrix.numel()
    pixel = matrix.as_strided((1, size, 1, 1), (size, 1, size, size))
    return functional.channel_shuffle(pixel, matrix.shape[1]).view(matrix.shape)


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Give `rows @ weight.T + bias`, through oneDNN."""
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def product(rows: Tensor, weight: Tensor) -> Tensor:
    """Give `rows @ weight.T` on a CPU, with no gradient, by this processor's faster way."""
    return _product(rows, weight) if _prefers_onednn() else rows @ weight.T


def is_plain_float32(values: Tensor) -> bool:
    """Tell whether a CPU works on these values in float32, with no compiler and no autocast."""
    return (
        values.is_cpu
        and values.dtype == torch.float32
        and not torch.compiler.is_compiling()
        and not torch.is_autocast_enabled("cpu")
    )


class OneDnnLinear(torch.autograd.Function):
    """A linear layer whose products, both ways, go through oneDNN."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Apply the layer to rows of inputs."""
        context.save_for_backward(rows, weight)
        return _product(rows, weight, bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Give the gradients of the rows, the weight and the bias."""
        (rows, weight), needs = context.saved_tensors, context.needs_input_grad
        turned = weight.T if weight.numel() >= _VAST_WEIGHTS else _contiguous(weight.T)
        return (
            _product(gradient, turned) if needs[0] else None,
            _product(_contiguous(gradient.T), rows.T) if needs[1] else None,
            gradient.sum(0) if needs[2] else None,
        )


def _suits_onednn(inputs: Tensor, weight: Tensor) -> bool:
    """Tell whether oneDNN is the faster way to apply a layer to these inputs."""
    rows, width = inputs.numel() // inputs.shape[-1], inputs.shape[-1]
    is_large = (
        weight.numel() >= _LEAST_WEIGHTS
        and rows >= (1 if weight.numel() >= _VAST_WEIGHTS else _LEAST_ROWS)
        and (width > _NARROW or rows <= _MANY_ROWS)
    )
    is_long = rows >= _LEAST_ROWS and rows * weight.numel() >= _LEAST_PRODUCTS
    return (
        is_plain_float32(inputs)
        and type(weight) in (Tensor, nn.Parameter)  # A quantised weight has its own product.
        and (is_large or (is_long and not torch.is_grad_enabled()))
        and _prefers_onednn()
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Do what `functional.linear` does, through oneDNN where that is faster."""
    if not _suits_onednn(inputs, weight):
        return functional.linear(inputs, weight, bias)
    # Copying a transposed weight costs less than multiplying by it as it lies.
    outputs = OneDnnLinear.apply(inputs.reshape(-1, inputs.shape[-1]), _contiguous(weight), bias)
    return outputs.view(*inputs.shape[:-1], -1)


def linear_gelu(
    rows: Tensor, weight: Tensor, bias: Tensor, approximate: Literal["none", "tanh"] = "none"
) -> Tensor:
    """Apply a linear layer and GELU, which oneDNN does in one pass if no gradient is wanted."""
    if torch.is_grad_enabled() or not _suits_onednn(rows, weight):
        return functional.gelu(linear(rows, weight, bias), approximate=approximate)
    weight = _contiguous(weight)
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "gelu", [], approximate)


class _Linear(nn.Linear):
    """A linear layer that takes the faster way."""

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer."""
        return linear(inputs, self.weight, self.bias)


def is_linear(module: nn.Module) -> bool:
    """Tell whether a module is a linear layer with no adapter."""
    return type(module) in (nn.Linear, _Linear)


def is_plain_linear(module: nn.Module) -> bool:
    """Tell whether a module only multiplies by its weights, with no bias and no adapter."""
    return is_linear(module) and module.bias is None


def with_fast_linear_layers(network: Any) -> Any:
    """Make a network's linear layers take the faster way, in place."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear
    return network
