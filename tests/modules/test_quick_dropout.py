"""Quick dropout is dropout: the same rate, mean and attention, from other random numbers."""

import pytest
import torch
from torch.nn import functional

from gramprobe import UserError
from modules.mlm.quick_dropout import QuickDropout
from tests.support import fit, same_weights, unfinished_copy


def dropped(values, seed, *settings):
    torch.manual_seed(seed)
    with QuickDropout():
        return functional.dropout(values, *settings)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_it_drops_its_share_independently_and_keeps_the_mean(rate):
    values = torch.ones(999, 1001, requires_grad=True)
    result = dropped(values, 0, rate)
    assert result.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-4)
    is_zero = (result == 0).flatten().float()
    assert is_zero.mean().item() == pytest.approx(rate, abs=0.002)
    for apart in (1, 4, 1001):
        both = (is_zero[apart:] * is_zero[:-apart]).mean().item()
        assert both == pytest.approx(rate**2, abs=0.002)
    assert torch.autograd.grad(result.sum(), values)[0].equal(result)
    assert result.equal(dropped(values, 0, rate))
    assert not result.equal(dropped(values, 1, rate))
    assert dropped(values, 0, rate, False).equal(values)


@pytest.mark.parametrize("causal", [False, True])
def test_attention_is_pytorchs_with_a_share_of_its_weights_dropped(causal):
    torch.manual_seed(0)
    query, key = torch.randn(2, 50, 3, 8, 8)
    places = torch.eye(8).expand(50, 3, 8, 8)  # As values, these give back the weights.
    mask = None if causal else torch.tensor([0.0] * 6 + [-torch.inf] * 2).expand(50, 1, 1, 8)
    options = {"attn_mask": mask, "is_causal": causal}
    weights = functional.scaled_dot_product_attention(query, key, places, **options)
    with QuickDropout():
        noisy = functional.scaled_dot_product_attention(
            query, key, places, dropout_p=0.25, **options
        )
    torch.testing.assert_close(noisy, weights / 0.75 * (noisy != 0))
    assert (noisy[weights > 0] == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)


def test_a_run_with_it_resumes_exactly_and_is_another_run(tmp_path, corpus, contexts):
    usual = [corpus, contexts, "--model.dropout=0.1", "--steps=4"]
    quick = [*usual, "--model.quick_dropout=true"]
    fit("good", tmp_path / "usual", *usual)
    fit("good", tmp_path / "quick", *quick)
    fit("good", resumed := unfinished_copy(tmp_path / "quick", tmp_path / "resumed", 2), *quick)
    assert same_weights(resumed, tmp_path / "quick")
    assert not same_weights(resumed, tmp_path / "usual")
    with pytest.raises(UserError, match=r"model\.quick_dropout"):
        fit("good", tmp_path / "usual", *quick)
