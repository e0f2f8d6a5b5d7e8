from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from gramprobe.errors import UserError
from modules import MaskedLanguageModel
from modules.mlm.optimizer import Endings, MuonAdamW, layer_matrices, orthogonalised
from tests.support import (
    assert_all_succeed,
    assert_export_scores_as_logged,
    fit,
    fit_arguments,
    logged,
    same_weights,
    unfinished_copy,
)
from tests.tiny_models import tiny_causal

TOKENS = ["[PAD]", "[UNK]", "новая", "##ая", "книга", "##ый", "я"]
LAPTOP = ["--recipe=laptop", "--model.heads=2", "--steps=3"]


class Vocabulary:
    all_special_ids = (0, 1)
    backend_tokenizer = SimpleNamespace(model=None)

    def convert_ids_to_tokens(self, ids):
        return [TOKENS[at] for at in ids]


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_an_orthogonalised_matrix_keeps_its_singular_vectors(shape):
    matrix = 1e-4 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix) @ right.T
    assert 0.65 < values.diag().min() <= values.diag().max() < 1.2
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-4, rtol=0)
    assert not orthogonalised(torch.zeros(shape)).any()


@pytest.mark.parametrize("shape", [(3, 8, 24), (3, 24, 8)])
def test_a_gpus_stacked_step_equals_the_step_of_each_matrix(shape, monkeypatch):
    torch.manual_seed(0)
    start, sizes = torch.randn(shape), torch.tensor([1e-3, 1, 50])[:, None, None]
    gradients, found = sizes * torch.randn(4, *shape), []
    for is_cpu in (True, False):
        monkeypatch.setattr(nn.Parameter, "is_cpu", is_cpu)
        weights = [nn.Parameter(each.clone()) for each in start]
        optimizer = MuonAdamW([{"params": weights, "muon": True}], lr=0.1)
        assert optimizer.defaults["fused"] is (True if is_cpu else None)
        for step in gradients:
            for weight, gradient in zip(weights, step, strict=True):
                weight.grad = gradient.clone()
            optimizer.step()
        found.append(torch.stack(weights) - start)
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)
    assert found[0].abs().mean() > 0.01


@pytest.mark.parametrize("momentum", [0.95, 0.5])
def test_muon_steps_as_pytorchs_own_does(momentum):
    torch.manual_seed(0)
    start = torch.randn(16, 40)
    ours, theirs = nn.Parameter(start.clone()), nn.Parameter(start.clone())
    settings = {"lr": 0.1, "weight_decay": 0.1, "momentum": momentum}
    optimizers = [
        MuonAdamW([{"params": [ours], "muon": True}], **settings),
        torch.optim.Muon([theirs], **settings, adjust_lr_fn="match_rms_adamw"),
    ]
    for gradient in torch.randn(5, 16, 40):
        for weight, optimizer in zip((ours, theirs), optimizers, strict=True):
            weight.grad = gradient.clone()
            optimizer.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()  # Theirs rounds to bfloat16.


def test_tokens_share_the_endings_that_they_spell():
    numbers = Endings.of(torch.zeros(7, 2), Vocabulary(), 2).of_tokens
    groups = [sorted(np.flatnonzero(column == column[2])) for column in numbers.T]
    assert groups == [[2, 3, 6], [2, 3]]
    assert len(numbers[:2].unique()) == 4


def test_the_shared_step_is_that_of_a_table_with_added_ending_vectors():
    torch.manual_seed(0)
    table, goal = nn.Parameter(torch.randn(7, 4)), torch.randn(7, 4)
    endings = Endings.of(table, Vocabulary(), 2)
    own, alone = deepcopy(table), deepcopy(table)
    added = nn.Parameter(torch.zeros(len(endings.starts), 4))
    settings = {"lr": 0.05, "weight_decay": 0.1}
    ways = [
        (lambda: table, MuonAdamW([{"params": [table]}], endings, **settings)),
        (
            lambda: own + added[endings.of_tokens].sum(1),
            torch.optim.AdamW([own, added], **settings),
        ),
        (lambda: alone, torch.optim.AdamW([alone], **settings)),
    ]
    for rows, optimizer in ways * 10:
        optimizer.zero_grad()
        (rows() - goal).square().sum().backward()
        optimizer.step()
    torch.testing.assert_close(table, ways[1][0]())
    assert (table - alone).abs().max() > 0.1


def test_muon_is_given_no_table_of_tokens_or_positions():
    network = tiny_causal("gpt2").network
    names = {id(weight): name for name, weight in network.named_parameters()}
    turned = [names[id(weight)] for weight in layer_matrices(network)]
    assert len(turned) == 8
    assert all(name.startswith("transformer.h.") for name in turned)


def test_muon_in_bf16_steps_as_in_float32_but_for_rounding():
    torch.manual_seed(0)
    gradients, found = torch.randn(2, 40, 16), []
    for dtype in (torch.float32, torch.bfloat16):
        weights = [nn.Parameter(torch.zeros_like(each)) for each in gradients]
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.clone()
        MuonAdamW([{"params": weights, "muon": True}], cpu_dtype=dtype).step()
        found.append(torch.stack(weights))
    assert 0 < (found[0] - found[1]).norm() < 0.05 * found[0].norm()


@pytest.fixture(scope="module")
def whole(tmp_path_factory, corpus, contexts):
    out = tmp_path_factory.mktemp("laptop") / "good"
    fit("good", out, corpus, contexts, *LAPTOP)
    return out


def test_plain_transformers_reads_the_laptop_export_as_training_did(whole):
    assert_export_scores_as_logged(whole)


def test_the_laptop_recipe_resumes_exactly_and_splits_over_ranks(
    whole, starter, tmp_path, corpus, contexts
):
    split, log = tmp_path / "split", tmp_path / "log"
    fit("good", unfinished_copy(whole, tmp_path / "cut", 1), corpus, contexts, *LAPTOP)
    assert same_weights(whole, tmp_path / "cut")
    parts = fit_arguments("good", split, corpus, contexts, "--trainer.accumulate_grad_batches=2")
    assert_all_succeed(starter.two_ranks([*parts, *LAPTOP], log), log)
    losses = logged(whole, "train/loss")
    np.testing.assert_allclose(logged(split, "train/loss"), losses, rtol=1e-3)
    perplexities = (logged(each, "held_out/pppl") for each in (split, whole))
    np.testing.assert_allclose(*perplexities, rtol=1e-3)
    assert losses[-1][1] < losses[0][1] - 0.1
    with pytest.raises(UserError, match=r"model\.endings"):
        fit("good", whole, corpus, contexts, *LAPTOP, "--model.endings=0")


@pytest.mark.parametrize("wrong", [{"optimizer": "sgd"}, {"endings": -1}, {"momentum": 1}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(UserError, match=f"model.{next(iter(wrong))}"):
        MaskedLanguageModel(**wrong)
