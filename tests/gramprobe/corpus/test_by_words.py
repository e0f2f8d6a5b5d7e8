"""Tokenising word by word, against the tokenizer's own reading of whole sentences."""

import random

import pytest
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from gramprobe.corpus.by_words import stops_at_spaces
from gramprobe.corpus.sentences import prepare_sentences
from gramprobe.corpus.sources import find_sources
from gramprobe.corpus.tokens import encode
from gramprobe.corpus.wordpiece import train_wordpiece
from gramprobe.models.tokenising import left_to_right, load_tokenizer, training_definition

ODD = [*"    \t\u00a0\u0301\u0306\u200b#.-Σσİ中ไ", "##", "[SEP]", "[UNK]"]
ODD += ',!?;:"()«»…'
LETTERS = {"russian": "абвеиДО", "other": "abceiDO"}


@pytest.fixture(scope="module", params=LETTERS)
def trained(request, tmp_path_factory):
    draw, letters = random.Random(0), LETTERS[request.param]
    texts = ["".join(draw.choices([*letters * 8, *ODD], k=n % 40)) for n in range(1000)]
    (file := tmp_path_factory.mktemp("words") / "corpus.txt").write_text("\n".join(texts), "utf-8")
    texts += [f"{letters} {letters * 20}", f"{letters[0]}." * 30]
    return texts, prepare_sentences(find_sources([str(file)], layout="lines"), 5, 1)


@pytest.mark.parametrize("is_causal", [False, True])
def test_words_give_the_tokens_that_whole_sentences_do(trained, is_causal, monkeypatch):
    texts, sentences = trained
    tokenizer = load_tokenizer(str(train_wordpiece(sentences, 300, True)))
    definition = tokenizer.backend_tokenizer.to_str()
    definition = training_definition(left_to_right(tokenizer)) if is_causal else definition
    assert stops_at_spaces(definition)
    monkeypatch.setattr("gramprobe.corpus.by_words._REMEMBERED_WORDS", 10)
    encode(texts[:100], definition, 16)
    ours, cut = encode(texts, definition, 16)
    monkeypatch.setattr("gramprobe.corpus.tokens._by_words", lambda *_: None)
    theirs, their_cut = encode(texts, definition, 16)
    assert 0 < cut == their_cut < len(texts)
    for name in ("ids", "starts_word", "offsets"):
        assert getattr(ours, name).tobytes() == getattr(theirs, name).tobytes()


def test_a_tokenizer_that_may_reach_over_a_space_reads_whole_sentences(trained):
    file = str(train_wordpiece(trained[1], 300, True) / "tokenizer.json")
    phrase, joining, unsplit = (Tokenizer.from_file(file) for _ in range(3))
    phrase.add_tokens(["a b"])
    joining.normalizer = normalizers.Replace("a b", "ab")
    unsplit.pre_tokenizer = pre_tokenizers.Metaspace()
    assert not any(stops_at_spaces(each.to_str()) for each in (phrase, joining, unsplit))
