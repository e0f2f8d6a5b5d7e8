import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence
from transformers import BertConfig

from datamodules.models.loading import seeded_network
from datamodules.pretraining.packing import pack
from modules.mlm.packed_bert import packed_logits

SHAPE = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "vocab_size": 50}
# Large weights, so that any leak between sentences shows.
CONFIG = BertConfig(**SHAPE, num_hidden_layers=2, initializer_range=0.3)


def both_ways(lengths, packed_as=None):
    network, random = seeded_network(CONFIG, 0).eval(), np.random.default_rng(0)
    ids = torch.from_numpy(random.integers(1, 50, sum(lengths)))
    labels = torch.from_numpy(np.where(random.random(len(ids)) < 0.4, ids, -100))
    labels[0] = 7
    read_at = (labels >= 0).nonzero()[:, 0]
    logits = packed_logits(network, pack(ids.numpy(), np.array(packed_as or lengths)), read_at)
    inputs = pad_sequence(ids.split(lengths), batch_first=True)
    targets = pad_sequence(labels.split(lengths), batch_first=True, padding_value=-100)
    losses = (
        torch.nn.functional.cross_entropy(logits, labels[read_at]),
        network(input_ids=inputs, attention_mask=inputs > 0, labels=targets).loss,
    )
    return [(loss, *torch.autograd.grad(loss, list(network.parameters()))) for loss in losses]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12))
def test_loss_and_gradients_equal_the_padded_models(lengths):
    torch.testing.assert_close(*both_ways(lengths), atol=3e-5, rtol=1e-3)


def test_the_comparison_notices_sentences_that_run_together():
    fast, padded = both_ways([5, 9], packed_as=[14])
    assert fast[0].item() != pytest.approx(padded[0].item(), abs=1e-2)


def test_a_batch_with_nothing_masked_has_zero_loss_and_gradient():
    network, nothing = seeded_network(CONFIG, 0), torch.zeros(0, dtype=torch.int64)
    logits = packed_logits(network, pack(np.arange(1, 6), np.array([5])), nothing)
    torch.nn.functional.cross_entropy(logits, nothing, reduction="sum").backward()
    assert all(not weight.grad.any() for weight in network.parameters())
