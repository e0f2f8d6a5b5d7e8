"""A trained vocabulary spells any script, or says that it is too small to."""

import random
import unicodedata

import pytest
from tokenizers import Tokenizer

from gramprobe.corpus import wordpiece
from gramprobe.corpus.sentences import prepare_sentences
from gramprobe.corpus.sources import find_sources
from gramprobe.corpus.wordpiece import train_wordpiece
from gramprobe.errors import UserError
from gramprobe.messages import gathered_cautions

HAN = [chr(0x4E00 + number) for number in range(1200)]
SYLLABLES = [chr(0xAC00 + 9 * number) for number in range(700)]
# Words, what stands between them, and what ends a sentence.
SCRIPTS = {
    "Chinese": (["我们", "今天", "去", "学校", "，", *HAN], "", "。"),
    "Japanese": (["がっこう", "へ", "いきます", "コーヒー", "を", "、", *HAN], "", "。"),
    "Korean": (["나는", "학교에", "간다", *(f"{each}{each}을" for each in SYLLABLES)], " ", "."),
    "Thai": (["วันนี้", "ฉัน", "ไป", "โรงเรียน", "กับ", "เพื่อน", "น้ำ", "ที่"], "", ""),
    "Hindi": (["मैं", "आज", "विद्यालय", "जाऊँगा", "लड़की", "किताबें", "पढ़ती", "है"], " ", "।"),
    "Arabic": (["ذَهَبَ", "الولدُ", "إلى", "المدرسة", "اليوم", "مسرعاً"], " ", "؟"),
    "Yoruba": (["ọ̀rọ̀", "ẹ́", "ẹ", "ọmọ́", "ọmọ", "ilé"], " ", "."),
}


@pytest.fixture
def trained(tmp_path):
    def train(script, vocab_size, **options):
        (words, space, end), chance = SCRIPTS[script], random.Random(0)
        lines = [space.join(chance.choices(words, k=40)) + end for _ in range(400)]
        (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
        sentences = prepare_sentences(find_sources([str(tmp_path / "a.txt")], **options), 10, None)
        folder = train_wordpiece(sentences, vocab_size, True)
        return Tokenizer.from_file(str(folder / "tokenizer.json")), sentences.held_out

    return train


def spelled(tokenizer, text):
    return "".join(token.removeprefix("##") for token in tokenizer.encode(text).tokens[1:-1])


@pytest.mark.parametrize("script", SCRIPTS)
def test_held_out_text_is_spelled_as_it_was_written(trained, script):
    tokenizer, held_out = trained(script, 2000)
    written = [unicodedata.normalize("NFC", text).replace(" ", "") for text in held_out]
    assert len(written) == 10
    assert [spelled(tokenizer, text) for text in held_out] == written
    assert tokenizer.get_vocab_size() <= 2000


@pytest.mark.parametrize("script", ["Chinese", "Thai", "Yoruba"])
def test_a_stored_run_keeps_the_vocabulary_that_could_not(trained, script):
    tokenizer, held_out = trained(script, 2000, reading=1)
    assert all(spelled(tokenizer, text) != text.replace(" ", "") for text in held_out)


def test_a_russian_vocabulary_drops_the_acute_only_from_cyrillic_letters(trained, monkeypatch):
    monkeypatch.setitem(SCRIPTS, "Russian", (["замок", "ёлка", "молоко", "ẹ́"], " ", "."))
    text = "за\u0301мок ё\u0301лка г\u0301 ẹ\u0301"
    now, stored = (trained("Russian", 200, **options)[0] for options in ({}, {"reading": 2}))
    assert spelled(now, "замок ẹ\u0301") == "замокẹ\u0301"
    assert now.normalizer.normalize_str(text) == "замок ёлка ѓ ẹ\u0301"
    assert stored.normalizer.normalize_str(text) == "замок ёлка ѓ ẹ"


def test_a_vocabulary_too_small_for_the_script_is_named_from_the_cache_too(trained):
    for _ in range(2):
        with pytest.raises(UserError, match=r"would be \[UNK\]. Raise data.vocab_size"):
            trained("Chinese", 500)
        with gathered_cautions() as said:
            trained("Chinese", 1200)
        assert ["[UNK]" in note for note in said] == [True]


@pytest.mark.parametrize("lowercase", [True, False])
def test_plain_text_gives_the_vocabulary_that_the_normaliser_does(tmp_path, monkeypatch, lowercase):
    plain = [c for c in map(chr, range(0x2100)) if wordpiece._IS_PLAIN(c)]
    draw, characters = random.Random(0), [*plain, *"абвГД   " * 20, *"ΣİЀ中"]
    lines = ["".join(draw.choices(characters, k=30)) for _ in range(500)]
    (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
    sentences = prepare_sentences(find_sources([str(tmp_path / "a.txt")], layout="lines"), 5, 1)
    ours = (train_wordpiece(sentences, 900, lowercase) / "tokenizer.json").read_text("utf-8")
    monkeypatch.setenv("GRAMPROBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(wordpiece, "_IS_PLAIN", lambda _: False)
    assert (train_wordpiece(sentences, 900, lowercase) / "tokenizer.json").read_text(
        "utf-8"
    ) == ours
