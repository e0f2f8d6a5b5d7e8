"""The summed cross-entropy of a batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from gramprobe.models.forward import head_logits, last_states, packed_logits, supports_packing
from gramprobe.models.linear import is_plain_float32, is_plain_linear, product
from gramprobe.models.packing import Packed
from modules.mlm.lean_layers import has_lean_layers, lean_states
from modules.mlm.sampled_softmax import Samples, loss_from_logits, loss_from_states

_SLICE_LOGITS, _LEAST_ROWS = 1 << 20, 256


def summed_loss(
    network: Any,
    packed: Packed,
    targets_at: Tensor,
    targets: Tensor,
    samples: Samples | None = None,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Sum the cross-entropy at the targets, over the whole vocabulary or over `samples` of it.

    A mean would be NaN in a batch that has no target. With samples, a CPU multiplies in `dtype`.
    """
    if not packed.masks:  # One row is made only for a network that packs, and may be compiled.
        logits = head_logits(network, last_states(network, packed, targets_at))
        return _from_logits(logits, targets, samples)
    if not (targets.is_cpu and torch.is_grad_enabled() and supports_packing(network)):
        return _from_logits(packed_logits(network, packed, targets_at), targets, samples)
    # The lean layers round otherwise, and runs stored with the whole softmax must resume exactly.
    with _sparse_lookup(network):
        if samples and len(targets) and has_lean_layers(network):
            states = lean_states(network, packed, targets_at, dtype)
        else:
            states = last_states(network, packed, targets_at)
    head = getattr(network, "lm_head", network)
    if not (len(targets) and is_plain_linear(head) and is_plain_float32(head.weight)):
        return _from_logits(head_logits(network, states), targets, samples)
    if samples:
        return loss_from_states(states, head.weight, targets, samples, dtype)
    return SlicedLoss.apply(states, head.weight, targets)


def _from_logits(logits: Tensor, targets: Tensor, samples: Samples | None) -> Tensor:
    """Sum the loss where all the logits are at hand."""
    if samples is None:
        return functional.cross_entropy(logits, targets, reduction="sum")
    return loss_from_logits(logits, targets, samples)


@contextmanager
def _sparse_lookup(network: Any) -> Iterator[None]:
    """Add the looked-up rows' gradient straight to that of a tied vocabulary layer.

    The sum is dense, so the optimizer sees no difference, and a table of zeros is spared.
    """
    table = network.get_input_embeddings()
    table.sparse = table.weight is network.get_output_embeddings().weight
    try:
        yield
    finally:
        table.sparse = False


class SlicedLoss(torch.autograd.Function):
    """The vocabulary layer, its loss and their gradients, for a few hundred tokens at a time.

    A small left-to-right model otherwise spends half its step on logits that outgrow the cache.
    """

    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
        """Sum the cross-entropy of `states @ weight.T`, and keep its gradients."""
        size = max(_SLICE_LOGITS // len(weight), _LEAST_ROWS)
        of_states, of_weight, losses = [], weight.new_zeros(weight.T.shape), []
        for rows, wanted in zip(states.split(size), targets[:, None].split(size), strict=True):
            logits = product(rows, weight)
            errors = torch.softmax(logits, 1)
            chosen = errors.gather(1, wanted)
            underflows = chosen.min() < torch.finfo(chosen.dtype).tiny
            losses.append(
                -(logits.log_softmax(1).gather(1, wanted) if underflows else chosen.log())
            )
            errors.scatter_(1, wanted, chosen - 1)
            of_states.append(product(errors, weight.T))
            of_weight += product(rows.T, errors.T)
        context.save_for_backward(torch.cat(of_states), of_weight.T.contiguous())
        return torch.cat(losses).sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Give the gradients of the states and the weight."""
        return *(gradient * each for each in context.saved_tensors), None
