import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import PreTrainedTokenizerFast

from gramprobe.errors import UserError
from gramprobe.measures.comparison import compare_pairs, pair_rows, pair_scores
from gramprobe.measures.guesses import best_guesses
from gramprobe.measures.likelihood import score_sentences
from gramprobe.measures.pairs import Choice, Pair
from gramprobe.models import language_model, scorers
from gramprobe.models.editing import editing
from gramprobe.models.forward import input_states, pack_for, packed_logits
from gramprobe.models.loading import load_encoder, load_for_probing, load_model, untrained_like
from gramprobe.models.packing import pack_sharing_prefixes
from gramprobe.models.scorers import Request, log_likelihoods
from gramprobe.models.tokenising import Pieces
from gramprobe.models.word_masking import SPACED_WORD, WRITTEN_WORD
from gramprobe.probing.activations import word_readings
from gramprobe.syntax.impacts import align
from tests.tiny_models import CAUSAL, TEXTS, tiny_causal, tiny_masked, tiny_tokenizer


@torch.no_grad()
def plain_scores(network, ids):
    logits = network(torch.tensor([ids])).logits[0, :-1]
    return logits.log_softmax(-1)[range(len(ids) - 1), ids[1:]].numpy()


@pytest.mark.parametrize(
    ("kind", "pieces"),
    [*((kind, "bytes") for kind in CAUSAL), ("llama", "sentencepiece"), ("gpt2", "wordpiece")],
)
def test_left_to_right_scores_and_states_equal_a_plain_calculation(kind, pieces):
    model = tiny_causal(kind, tiny_tokenizer(pieces))
    texts = [*TEXTS, TEXTS[0], ""]
    plain = [[0, *model.tokenizer(text, add_special_tokens=False).input_ids] for text in texts]
    assert [each.ids for each in model.pieces(texts)] == plain
    requests = [Request(p, p.within()) for p in model.pieces(texts)]
    expected = [plain_scores(model.network, ids).sum() for ids in plain]
    np.testing.assert_allclose(log_likelihoods(model, requests, False), expected, atol=2e-4)
    for number, states in input_states(model.network, plain):
        output = model.network(torch.tensor([plain[number]]), output_hidden_states=True)
        np.testing.assert_allclose(states, torch.stack(output.hidden_states, 2)[0].data, atol=1e-4)


@settings(max_examples=20)
@given(
    st.sets(
        st.lists(st.sampled_from([4, 150, 279]), min_size=2, max_size=9).map(tuple), max_size=25
    )
)
def test_sharing_prefixes_changes_no_score_wherever_the_batches_are_cut(inputs):
    model = tiny_causal()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scorers, "_BATCH_TOKENS", 30)
        patch.setattr(scorers, "_SLICE_LOGITS", 30 * 50)
        asked = [Request(Pieces(ids, [], []), [at]) for ids in inputs for at in range(1, len(ids))]
        found = log_likelihoods(model, asked, False)
    expected = [score for ids in inputs for score in plain_scores(model.network, list(ids))]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_each_distinct_prefix_is_read_once():
    packed, kept_as = pack_sharing_prefixes([(0, 5, 6), (0, 5, 7, 6), (0, 8)])
    assert packed.ids.tolist() == [0, 5, 6, 7, 6, 8]
    assert kept_as.tolist() == [0, 1, 2, 0, 1, 3, 4, 0, 5]


def test_only_the_positions_that_are_asked_for_are_summed():
    text = "The cats sleep."
    model = tiny_causal()
    [pieces] = model.pieces([text])
    [found] = log_likelihoods(model, [Request(pieces, [2, 3])], True)
    assert found == pytest.approx(plain_scores(model.network, pieces.ids)[1:3].sum(), abs=1e-4)


@pytest.mark.parametrize(("is_decoder", "objective"), [(True, "causal"), (False, "masked")])
def test_a_type_with_both_heads_opens_as_it_was_saved(tmp_path, is_decoder, objective):
    saved = tiny_causal("bert", is_decoder=is_decoder)
    saved.export(tmp_path / "model")
    model = load_model(tmp_path / "model", "cpu")
    assert model.objective == load_encoder(tmp_path / "model", "cpu").objective == objective
    assert type(untrained_like(model).network) is type(saved.network)
    assert model.fingerprint() != tiny_causal("bert", is_decoder=not is_decoder).fingerprint()


def test_a_model_without_its_head_gives_states_but_no_scores(tmp_path):
    model = tiny_causal("llama")
    model.network.base_model.save_pretrained(tmp_path)
    model.tokenizer.save_pretrained(tmp_path)
    with pytest.raises(UserError, match=r"lm_head\.weight\. They would be random"):
        load_model(tmp_path, "cpu")
    for load in (load_encoder, load_for_probing):
        assert load(tmp_path, "cpu").fingerprint() == model.fingerprint()


def test_a_decoder_that_sees_later_tokens_is_refused():
    with pytest.raises(UserError, match="see later ones"):
        tiny_causal("bert-generation", intermediate_size=32, is_decoder=False)


def test_what_needs_a_mask_says_so():
    model = tiny_causal()
    for call in (
        lambda: best_guesses(model, "The [MASK]."),
        lambda: align(model, [["The", "cat"]]),
        lambda: word_readings(model, [], masked=True),
    ):
        with pytest.raises(UserError, match="needs a masked language model"):
            call()


@pytest.mark.parametrize("kind", CAUSAL)
@torch.no_grad()
def test_an_edit_meets_each_reported_state_and_the_model_goes_on_with_it(kind):
    network, ids, met = tiny_causal(kind).network, np.arange(4, 11), []
    inputs = pack_for(network, [ids])[0], torch.arange(7)
    with editing(network, lambda _, states: met.append(states.reshape(7, 16)) or states):
        plain = packed_logits(network, *inputs)
    reported = network(torch.tensor(ids)[None], output_hidden_states=True).hidden_states
    torch.testing.assert_close(torch.stack(met), torch.cat(reported), atol=1e-4, rtol=1e-4)
    for wiped in range(3):
        with editing(network, lambda layer, states, wiped=wiped: states * (layer != wiped)):
            assert not torch.allclose(packed_logits(network, *inputs), plain, atol=0.05)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs PyTorch with oneDNN")
def test_gpt2s_transposed_weights_give_the_same_loss_and_gradients_through_onednn(monkeypatch):
    network, ids = tiny_causal().network, np.arange(4, 44)

    def outcome():
        logits = packed_logits(network, pack_for(network, [ids])[0], torch.arange(40))
        return logits, *torch.autograd.grad(logits.sin().mean(), network.parameters())

    plain = outcome()
    monkeypatch.setattr("gramprobe.models.linear._LEAST_WEIGHTS", 0)
    monkeypatch.setattr("gramprobe.models.linear._prefers_onednn", lambda: True)
    torch.testing.assert_close(outcome(), plain, atol=1e-4, rtol=1e-3)


def test_a_narrower_last_layer_is_filled_with_zeros():
    network = tiny_causal("opt", word_embed_proj_dim=8).network
    [(_, states)] = input_states(network, [[0, 5, 6]])
    last = network.base_model(torch.tensor([[0, 5, 6]])).last_hidden_state[0].data
    np.testing.assert_allclose(states[:, -1], np.c_[last, np.zeros((3, 8))], atol=1e-5)


def test_a_tokenizer_with_no_opening_token_begins_a_text_with_its_closing_one():
    backend = tiny_tokenizer().backend_tokenizer
    ending = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    model = tiny_causal("qwen2", ending, bos_token_id=None)
    ids = [1, *ending(TEXTS[0]).input_ids]
    [found] = score_sentences(model, TEXTS[:1])
    assert found.pll == pytest.approx(plain_scores(model.network, ids).sum(), abs=1e-3)
    with pytest.raises(UserError, match="no beginning-of-text or end-of-text"):
        tiny_causal("qwen2", PreTrainedTokenizerFast(tokenizer_object=backend), bos_token_id=None)


def test_an_adjective_is_judged_with_the_noun_that_follows_it():
    model, texts = tiny_causal(), ("The this cats sleep.", "The these cats sleep.")
    pair = Pair(Choice(texts[0], (4, 8)), Choice(texts[1], (4, 9)), 0)
    [(good, bad)] = pair_scores(model, [pair])
    first, second = (plain_scores(model.network, p.ids).sum() for p in model.pieces(texts))
    assert good - bad == pytest.approx(first - second, abs=1e-3)


def test_a_remembering_model_tokenises_each_text_once_and_gives_the_same_rows(monkeypatch):
    model, pairs = tiny_causal(), [Pair(Choice(TEXTS[0]), Choice(bad)) for bad in TEXTS[1:]]
    expected = pair_rows(model, pairs, pair_scores(model, pairs))
    read, tokenize = [], language_model.tokenize
    monkeypatch.setattr(
        language_model, "tokenize", lambda *given: read.extend(given[1]) or tokenize(*given)
    )
    assert compare_pairs(model.remembering(), pairs) == expected
    assert read == list(TEXTS)


def test_a_remembering_model_keeps_each_kind_of_word_apart():
    model, texts = tiny_masked(), ["The cat's sleep.", "The cats.", "The cat's sleep."]
    expected = [model.pieces(texts, word) for word in (WRITTEN_WORD, SPACED_WORD)]
    assert expected[0] != expected[1]
    remembering = model.remembering()
    assert [remembering.pieces(texts, word) for word in (WRITTEN_WORD, SPACED_WORD)] == expected
