import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig

from datamodules.pretraining.batches import Batch
from gramprobe.errors import UserError
from gramprobe.models.editing import editing
from gramprobe.models.forward import (
    input_states,
    logits_at,
    packed_logits,
    packed_states,
    supports_packing,
)
from gramprobe.models.linear import OneDnnLinear, linear, linear_gelu
from gramprobe.models.loading import seeded_network
from gramprobe.models.packing import pack

# Large weights, so that any leak between sentences shows.
SHAPE = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "vocab_size": 50}
SHAPE |= {"num_hidden_layers": 2, "initializer_range": 0.3, "pad_token_id": 0}
SPECIAL = dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 1)
OWN = {"bert": {}, "roberta": {}, "modernbert": {"local_attention": 6, **SPECIAL}, "electra": {}}


def network_of(kind):
    return seeded_network(AutoConfig.for_model(kind, **SHAPE, **OWN[kind]), 0).eval()


def both_ways(kind, lengths, packed_as=None, in_one_row=False):
    network, random = network_of(kind), np.random.default_rng(0)
    ids = torch.from_numpy(random.integers(1, 50, sum(lengths)))
    labels = torch.from_numpy(np.where(random.random(len(ids)) < 0.4, ids, -100))
    labels[0] = 7
    read_at = (labels >= 0).nonzero()[:, 0]
    batch = Batch(
        pack(ids.numpy(), np.array(packed_as or lengths)),
        read_at,
        labels[read_at],
        1,
        0,
        0,
        ids[:0],
        read_at,
    )
    batch = batch.in_one_row(16) if in_one_row else batch
    inputs = pad_sequence(ids.split(lengths), batch_first=True)
    targets = pad_sequence(labels.split(lengths), batch_first=True, padding_value=-100)
    losses = (
        cross_entropy(packed_logits(network, batch.packed, batch.targets_at), batch.targets),
        network(input_ids=inputs, attention_mask=inputs > 0, labels=targets).loss,
    )
    return [(loss, *torch.autograd.grad(loss, list(network.parameters()))) for loss in losses]


@pytest.mark.parametrize("kind", OWN)
@settings(max_examples=15)
@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=12), in_one_row=st.booleans())
def test_loss_and_gradients_equal_the_padded_models(kind, lengths, in_one_row):
    torch.testing.assert_close(*both_ways(kind, lengths, None, in_one_row), atol=3e-5, rtol=1e-3)


@pytest.mark.parametrize("kind", ["bert", "modernbert"])
@pytest.mark.parametrize("cached", [1, 1500])
@torch.no_grad()
def test_attending_to_a_few_sentences_at_a_time_changes_no_logit(monkeypatch, kind, cached):
    monkeypatch.setattr("gramprobe.models.packing._CACHED_VALUES", cached)
    network, lengths = network_of(kind), [9, 3, 14, 12, 2, 10, 3, 13]
    ids = torch.from_numpy(np.random.default_rng(0).integers(1, 50, sum(lengths)))
    assert supports_packing(network)
    found = packed_logits(network, pack(ids.numpy(), np.array(lengths)), torch.arange(len(ids)))
    alone = [network(input_ids=own[None]).logits[0] for own in ids.split(lengths)]
    torch.testing.assert_close(found, torch.cat(alone), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", OWN)
def test_the_comparison_notices_sentences_that_run_together(kind):
    fast, padded = both_ways(kind, [5, 9], packed_as=[14])
    assert fast[0].item() != pytest.approx(padded[0].item(), abs=1e-3)
    assert supports_packing(network_of(kind)) == (kind != "electra")


@pytest.mark.parametrize("kind", OWN)
def test_states_equal_the_models_own(kind):
    network, ids, read_at = network_of(kind), np.arange(1, 21), torch.tensor([1, 19])
    states = packed_states(network, pack(ids, np.array([4, 16])), read_at)
    for ours, sentence, at in zip(states, np.split(ids, [4]), (1, 15), strict=True):
        layers = network(torch.from_numpy(sentence)[None], output_hidden_states=True).hidden_states
        torch.testing.assert_close(ours, torch.stack(layers)[:, 0, at], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", OWN)
def test_inputs_of_many_lengths_and_batches_each_get_their_own_states(kind):
    network, random = network_of(kind), np.random.default_rng(0)
    inputs = [random.integers(1, 50, length).tolist() for length in random.integers(40, 60, 50)]
    found = dict(input_states(network, inputs))
    for number, ids in enumerate(inputs):
        layers = network(torch.tensor([ids]), output_hidden_states=True).hidden_states
        np.testing.assert_allclose(found[number], torch.stack(layers, 2)[0].detach(), atol=1e-4)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
@settings(max_examples=15)
@given(lengths=st.lists(st.integers(1, 12), min_size=1, max_size=8), seed=st.integers(0, 99))
def test_scoring_a_token_of_each_sentence_equals_the_models_own(kind, lengths, seed):
    network, random = network_of(kind), np.random.default_rng(seed)
    torch.manual_seed(seed)
    for name, weight in network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight)
    inputs = [random.integers(1, 4, length) for length in lengths]  # Many equal embeddings.
    places = [int(random.integers(length)) for length in lengths]
    for ours, ids, at in zip(logits_at(network, inputs, places), inputs, places, strict=True):
        own = network(torch.from_numpy(ids)[None]).logits[0, at]
        torch.testing.assert_close(ours, own, atol=1e-4, rtol=1e-4)


def test_scoring_keeps_apart_the_equal_tokens_that_an_edit_has_changed():
    network, shifts = network_of("bert"), torch.linspace(-1, 1, 96).view(6, 16) ** 3
    inputs = pack(np.array([1, 2, 3] * 2), np.array([3, 3])), torch.tensor([1, 4])
    with editing(network, lambda layer, states: states if layer else states + shifts):
        plain = packed_logits(network, *inputs)
        with torch.no_grad():
            torch.testing.assert_close(packed_logits(network, *inputs), plain)
    assert not torch.allclose(*plain, atol=1e-3)


def test_a_diverged_model_gives_no_states():
    network = network_of("bert")
    network.bert.encoder.layer[0].output.dense.weight.data[0, 0] = torch.inf
    with pytest.raises(UserError, match="diverged"):
        list(input_states(network, [[1, 2, 3]]))


def test_an_edit_acts_alike_on_the_packed_and_the_padded_path(monkeypatch):
    network, inputs = (
        network_of("bert"),
        (pack(np.arange(1, 13), np.array([5, 7])), torch.tensor([2, 8])),
    )

    def edited():
        with editing(network, lambda layer, states: states.roll(layer + 1, -1)):
            return packed_logits(network, *inputs)

    fast, plain = edited(), packed_logits(network, *inputs)
    for module in ("gramprobe.models.forward", "gramprobe.models.editing"):
        monkeypatch.setattr(f"{module}.supports_packing", lambda _: False)
    torch.testing.assert_close(edited(), fast, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(packed_logits(network, *inputs), plain, atol=1e-5, rtol=1e-4)
    assert not torch.allclose(fast, plain, atol=0.1)


def test_a_batch_with_nothing_masked_has_zero_loss_and_gradient():
    network, nothing = network_of("bert"), torch.zeros(0, dtype=torch.int64)
    logits = packed_logits(network, pack(np.arange(1, 6), np.array([5])), nothing)
    cross_entropy(logits, nothing, reduction="sum").backward()
    assert all(not weight.grad.any() for weight in network.parameters())


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs PyTorch with oneDNN")
def test_onednns_linear_layer_equals_pytorchs():
    random = torch.Generator().manual_seed(0)
    inputs = [
        torch.randn(s, generator=random, requires_grad=True) for s in ((37, 24), (50, 24), (50,))
    ]
    outputs = OneDnnLinear.apply(*inputs), torch.nn.functional.linear(*inputs)
    both = [(each, *torch.autograd.grad(each.sin().sum(), inputs)) for each in outputs]
    torch.testing.assert_close(*both, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs PyTorch with oneDNN")
def test_a_small_layer_takes_onednn_only_outside_training(monkeypatch):
    monkeypatch.setattr("gramprobe.models.linear._prefers_onednn", lambda: True)
    taken, apply = [], OneDnnLinear.apply
    monkeypatch.setattr(OneDnnLinear, "apply", lambda *given: taken.append(1) or apply(*given))
    torch.manual_seed(0)
    rows, weight = torch.randn(2000, 96), torch.randn(96, 96) / 10
    assert linear(rows, weight).equal(torch.nn.functional.linear(rows, weight))
    assert not taken  # A stored run must resume with the rounding that it had.
    with torch.no_grad():
        found = linear(rows, weight)
    assert taken
    torch.testing.assert_close(found, (rows.double() @ weight.double().T).float())


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs PyTorch with oneDNN")
@pytest.mark.parametrize("approximate", ["none", "tanh"])
@torch.no_grad()
def test_onednn_reads_a_transposed_weight_and_applies_either_gelu(monkeypatch, approximate):
    monkeypatch.setattr("gramprobe.models.linear._suits_onednn", lambda *_: True)
    torch.manual_seed(0)
    rows, turned, bias = torch.randn(37, 24), torch.randn(30, 50)[6:] / 4, torch.randn(50)
    exact = torch.addmm(bias.double(), rows.double(), turned.double())
    activated = torch.nn.functional.gelu(exact, approximate=approximate)
    found = linear(rows, turned.T, bias), linear_gelu(rows, turned.T, bias, approximate)
    torch.testing.assert_close(found, (exact.float(), activated.float()))
