"""The logits and the summed cross-entropy of a stack of linear probes."""

from typing import Any

import torch
from torch import Tensor


def stack_logits(weight: Tensor, bias: Tensor, features: Tensor) -> Tensor:
    """Turn (lanes, sentences, neurons) into logits of (lanes, probes, classes, sentences)."""
    logits = torch.baddbmm(bias.view(len(bias), -1, 1), weight.flatten(1, 2), features.mT)
    return logits.unflatten(1, bias.shape[1:])


class StackLoss(torch.autograd.Function):
    """The probes' summed cross-entropy, as one autograd node with a closed-form gradient.

    A step is so small that the upkeep of a larger graph would show.
    """

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, features: Tensor, labels: Tensor) -> Tensor:
        """Give the loss, and keep each probe's errors for the gradient."""
        log_chances = stack_logits(weight, bias, features).log_softmax(2, dtype=weight.dtype)
        is_label = torch.zeros_like(log_chances).scatter_(2, labels[:, :, None], 1)
        ctx.save_for_backward(log_chances.exp().sub_(is_label), features)
        return log_chances.mul_(is_label).sum() / -labels.shape[2]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        """Give the gradients of the weights and the biases."""
        errors, features = ctx.saved_tensors
        errors = errors * (gradient / errors.shape[3])
        of_weight = torch.bmm(errors.flatten(1, 2), features).unflatten(1, errors.shape[1:3])
        return of_weight, errors.sum(3), None, None
