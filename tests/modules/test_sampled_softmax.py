import numpy as np
import pytest
import torch
from torch.nn import functional

from gramprobe.models.packing import pack
from modules.mlm.lean_layers import has_lean_layers, lean_states
from modules.mlm.loss import summed_loss
from modules.mlm.sampled_softmax import (
    draw_samples,
    loss_from_logits,
    loss_from_states,
    token_chances,
)
from tests.tiny_models import tiny_causal


def by_definition(logits, targets, samples):
    """One softmax for each target, over itself and its sample."""
    total = 0
    for row, target, number in zip(logits, targets.tolist(), samples.of_targets, strict=True):
        tokens = [target, *(set(samples.holds[number].nonzero()[:, 0].tolist()) - {target})]
        total -= (row - samples.log_chances)[tokens].log_softmax(0)[0]
    return total


@pytest.mark.parametrize(("rows", "scale"), [(1, 1), (60, 1), (60, 30)])
def test_both_routes_have_the_gradients_of_the_definition(rows, scale):
    torch.manual_seed(0)
    inputs = [(scale * torch.randn(rows, 8)).requires_grad_(), torch.randn(90, 8).requires_grad_()]
    targets, logits = torch.randint(90, (rows,)), inputs[0] @ inputs[1].T
    samples = draw_samples(np.linspace(1 / 8, 1, 90), 3, torch.randint(-99, 99, (rows,)))
    padded = samples._replace(of_targets=functional.pad(samples.of_targets, (0, 2)))
    losses = [
        by_definition(logits.double(), targets, samples),
        loss_from_states(*inputs, targets, samples),
        loss_from_logits(
            functional.pad(logits, (0, 0, 0, 2)),
            functional.pad(targets, (0, 2), value=-100),
            padded,
        ),
    ]
    expected, *found = (torch.autograd.grad(0.3 * x, inputs, retain_graph=True) for x in losses)
    torch.testing.assert_close(found, [expected] * 2, atol=1e-4 * scale, rtol=1e-4)
    torch.testing.assert_close(*losses[1:])


def test_every_step_has_every_token_in_a_sample_and_each_at_its_chance():
    chances = token_chances([0, 1, 500, 1000, 10**4, 10**6])
    holds = torch.stack([draw_samples(chances, key, torch.arange(1)).holds for key in range(2000)])
    assert holds.any(1).all()
    np.testing.assert_allclose(holds[:, 0].float().mean(0), chances, atol=0.03)
    assert (chances[0], chances[-1]) == (1 / 8, 1)


def test_a_rare_token_that_a_context_predicts_is_at_rest_at_its_true_probability():
    """So an injected word is learnt as under the whole softmax, and not eight times too likely."""
    counts = torch.tensor([30, 10, 40, 15, 5])
    chances, targets = np.array([1 / 8, 1 / 8, 1, 0.5, 1 / 8]), torch.repeat_interleave(counts)

    def pull(logits):
        logits, rows = logits.clone().requires_grad_(), 8 * len(targets)
        for key in range(300):
            samples = draw_samples(chances, key, torch.arange(8).repeat_interleave(len(targets)))
            loss_from_logits(logits.expand(rows, -1), targets.repeat(8), samples).backward()
        return logits.grad / (300 * rows)

    assert pull(counts.log()).abs().max() < 0.01
    assert pull(counts.log() + torch.tensor([0.7, 0, 0, 0, 0]))[0] > 0.03


def test_the_logged_loss_estimates_that_of_the_whole_softmax():
    torch.manual_seed(0)
    logits, targets = torch.randn(400, 2000), torch.randint(2000, (400,))
    samples = draw_samples(token_chances([1] * 2000), 0, torch.arange(400))
    whole = functional.cross_entropy(logits, targets, reduction="sum").item()
    assert loss_from_logits(logits, targets, samples).item() == pytest.approx(whole, rel=0.002)
    assert by_definition(logits, targets, samples) < 0.9 * whole


@pytest.mark.parametrize(
    ("kind", "config", "is_lean"),
    [
        ("qwen3", {}, True),
        ("qwen3", {"head_dim": 6, "tie_word_embeddings": False}, True),
        ("qwen3", {"num_key_value_heads": 1}, False),
        ("qwen3", {"attention_bias": True}, False),
        ("qwen3", {"hidden_act": "gelu"}, False),
        ("gpt2", {}, False),
        ("gpt_neox", {}, False),
    ],
)
def test_a_sampled_step_has_the_gradients_of_the_stock_model(kind, config, is_lean):
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2} if kind == "qwen3" else {}
    network = tiny_causal(kind, **heads | config).network
    torch.manual_seed(0)
    weights, size = list(network.parameters()), network.config.vocab_size
    for weight in weights:  # Gains of 1 would hide their misplacement.
        weight.data += 0.1 * torch.randn_like(weight)
    lengths = [9, 2, 17, 1, 8, 16, 3]
    ids = torch.randint(size, (sum(lengths),))
    packed, at = pack(ids.numpy(), np.array(lengths)), torch.randperm(len(ids))[:40]
    targets = torch.randint(size, (40,))
    samples = draw_samples(np.linspace(1 / 8, 1, size), 0, torch.arange(40))
    logits = torch.cat([network(each[None]).logits[0] for each in ids.split(lengths)])[at]
    assert has_lean_layers(network) == is_lean
    if is_lean:
        found = network.lm_head(lean_states(network, packed, at))
        torch.testing.assert_close(found, logits, atol=1e-5, rtol=1e-4)
    losses = (
        summed_loss(network, packed, at, targets, samples),
        by_definition(logits, targets, samples),
    )
    gradients = [[g.to_dense() for g in torch.autograd.grad(x, weights)] for x in losses]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("lengths", [[9, 2, 17, 1, 8, 16, 3], [17] * 8])
def test_bf16_products_give_the_float32_step_but_for_rounding(lengths):
    """The first batch is padded, and the second fills its rows exactly."""
    network = tiny_causal("qwen3", num_attention_heads=2, num_key_value_heads=2).network
    torch.manual_seed(0)
    weights, size = list(network.parameters()), network.config.vocab_size
    for weight in weights:
        weight.data += 0.1 * torch.randn_like(weight)
    ids = torch.randint(size, (sum(lengths),))
    packed = pack(ids.numpy(), np.array(lengths))
    at = (packed.positions.roll(-1) > 0).nonzero()[:, 0]
    samples = draw_samples(np.linspace(1 / 8, 1, size), 0, torch.arange(len(at)))
    losses = [
        summed_loss(network, packed, at, ids[at + 1], samples, dtype)
        for dtype in (torch.float32, torch.bfloat16)
    ]
    torch.testing.assert_close(*losses, atol=0, rtol=2e-3)
    with torch.autocast("cpu", torch.bfloat16):  # PyTorch's own rounding is the yardstick.
        logits = torch.cat([network(each[None]).logits[0] for each in ids.split(lengths)])[at]
    losses.append(by_definition(logits.float(), ids[at + 1], samples))
    exact, ours, stock = (
        torch.cat([g.to_dense().flatten() for g in torch.autograd.grad(x, weights)]) for x in losses
    )
    assert 0 < (ours - exact).norm() < 3 * (stock - exact).norm() < 0.15 * exact.norm()
