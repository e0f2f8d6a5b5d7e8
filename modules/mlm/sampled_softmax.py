"""A softmax over a sample of the vocabulary, which is right for rare tokens as for common ones.

Each target competes with a sample of the other tokens. Every logit, the target's too, is lowered by
the log of its token's chance of being drawn. The softmax is then the exact probability that the
target is the one which was not drawn but given, so the best model is that of the whole softmax.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gramprobe.models.bf16 import padded
from gramprobe.stats.randomness import uniform

# A step's targets are dealt among this many samples, which between them hold every token.
_SAMPLES = 8
# A token with this share of the text is in all of them.
_COMMON_SHARE = 1 / 500
_NEVER = -1e30  # A logit that stays finite, so that no gradient is NaN.
_ROW_MULTIPLE, _TOKEN_MULTIPLE = 32, 64


class Samples(NamedTuple):
    """A step's samples: `holds` marks the tokens of each, and `of_targets` numbers each target's."""

    holds: Tensor
    log_chances: Tensor
    of_targets: Tensor


def token_chances(counts: Sequence[int]) -> np.ndarray:
    """Give each token's chance of being in a sample, from how often the text has it."""
    return (np.array(counts) / (max(sum(counts), 1) * _COMMON_SHARE)).clip(1 / _SAMPLES, 1)


def draw_samples(chances: np.ndarray, step_key: int, target_keys: Tensor) -> Samples:
    """Draw a step's samples. They don't depend on its text, nor on how its batch is split."""
    turns = uniform(step_key, np.arange(len(chances))) + np.arange(_SAMPLES)[:, None] / _SAMPLES
    arrays = turns - (turns >= 1) < chances, np.log(chances, dtype=np.float32)
    holds, log_chances = (torch.from_numpy(each).to(target_keys.device) for each in arrays)
    return Samples(holds, log_chances, target_keys % _SAMPLES)


def loss_from_logits(logits: Tensor, targets: Tensor, samples: Samples) -> Tensor:
    """Sum the sampled loss from all the logits, which saves no work. A negative target is padding."""
    tokens, logits = targets.clamp(min=0)[:, None], logits.float()
    is_rival = samples.holds[samples.of_targets].scatter(1, tokens, False)
    rivals = (logits - samples.log_chances).masked_fill(~is_rival, _NEVER).logsumexp(1)
    losses = _losses(rivals - logits.gather(1, tokens)[:, 0], samples.log_chances[tokens[:, 0]])
    return (losses * (targets >= 0)).sum()


def loss_from_states(
    states: Tensor,
    weight: Tensor,
    targets: Tensor,
    samples: Samples,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Sum the same loss for the layer `states @ weight.T`, with only the logits that it needs."""
    leads = _RivalsLead.apply(states, weight, targets, samples, dtype)
    return _losses(leads, samples.log_chances[targets]).sum()


def _losses(leads: Tensor, log_chances: Tensor) -> Tensor:
    """Give losses with the sampled softmax's gradient, whose values estimate the whole softmax's.

    The sampled task is easier, so its own loss could not be set beside a held-out one.
    """
    sampled = functional.softplus(leads + log_chances)
    return functional.softplus(leads.detach()) + (sampled - sampled.detach())


class _RivalsLead(torch.autograd.Function):
    """The log of the odds against each target, as estimated from the rivals in its sample."""

    @staticmethod
    def forward(
        context: Any,
        states: Tensor,
        weight: Tensor,
        targets: Tensor,
        samples: Samples,
        dtype: torch.dtype,
    ) -> Tensor:
        """Take one sample at a time, whose logits fit the cache."""
        own = weight.index_select(0, targets)
        leads, context.parts = -(states * own).sum(1), []
        all_rows, all_rivals, bias = (x.to(dtype) for x in (states, weight, -samples.log_chances))
        for number, holds in enumerate(samples.holds):
            at, tokens = (samples.of_targets == number).nonzero()[:, 0], holds.nonzero()[:, 0]
            columns = padded(tokens, _TOKEN_MULTIPLE, dtype)
            rows = all_rows.index_select(0, padded(at, _ROW_MULTIPLE, dtype))
            rivals, shifts = all_rivals.index_select(0, columns), bias[columns]
            shifts[len(tokens) :] = _NEVER
            logits = torch.addmm(shifts, rows, rivals.T)
            wanted = targets[at]
            drawn = holds[wanted].nonzero()[:, 0]
            logits[drawn, torch.searchsorted(tokens, wanted[drawn])] = _NEVER
            top = logits.amax(1, keepdim=True)
            odds = logits.sub_(top).exp_()
            total = odds.sum(1, keepdim=True)[: len(at)].float()
            leads.index_add_(0, at, (top[: len(at)] + total.log())[:, 0])
            context.parts.append((at, columns, rows, rivals, odds, total))
        context.save_for_backward(states, weight, targets, own)
        return leads

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Give the gradients of the states and the weight."""
        (states, weight, targets, own), gradient = context.saved_tensors, gradient[:, None]
        of_states = own * -gradient
        of_weight = torch.zeros_like(weight).index_add_(0, targets, states * -gradient)
        for at, columns, rows, rivals, odds, total in context.parts:
            scale = gradient[at] / total
            of_states.index_add_(0, at, (odds @ rivals)[: len(at)] * scale)
            scaled = (rows * functional.pad(scale, (0, 0, 0, len(rows) - len(at)))).to(odds.dtype)
            of_weight.index_add_(0, columns, (odds.T @ scaled).float())
        return of_states, of_weight, None, None, None
