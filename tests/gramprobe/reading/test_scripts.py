"""No script loses its marks to a regular expression."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramprobe.reading.normalising import normalise, sentence_key
from gramprobe.reading.scripts import WORD, count_words
from gramprobe.reading.tree_files import read_plain_text

# Letters, and the marks that they may carry.
SCRIPTS = {
    "Devanagari": ("कखगमरस", ["ा", "ि", "ी", "े", "ों", "्"]),
    "Thai": ("กขนมร", ["ิ", "ี", "ู่", "้", "ั"]),
    "Arabic": ("كتبمل", ["\u064e", "\u064f", "\u0650\u0651", "\u064b"]),
    "Hebrew": ("שלמבג", ["\u05b8", "\u05b4\u05bc", "\u05b9", "\u05f3"]),
    "Latin": ("aeuAx", ["\u0301", "\u0308\u0301", "\u0306\u0300", "\u0323\u0301", "\u0303"]),
}


def words_in(script):
    letters, marks = SCRIPTS[script]
    syllables = st.tuples(st.sampled_from(letters), st.sampled_from(["", *marks])).map("".join)
    return st.lists(syllables, min_size=1, max_size=4).map("".join)


sentences = st.sampled_from(list(SCRIPTS)).flatmap(
    lambda script: st.lists(words_in(script), min_size=1, max_size=5)
)


def composed(text):
    return unicodedata.normalize("NFC", text)


@given(sentences, st.sampled_from(["", ".", "।", "؟", "!»"]))
def test_words_are_found_whole_with_their_marks(tmp_path_factory, words, end):
    line = "«" + ", ".join(words) + end
    assert WORD.findall(line) == words
    assert count_words(line) == count_words(composed(line)) == len(words)
    assert normalise(line) == composed(line)
    file = tmp_path_factory.getbasetemp() / "scripts.txt"
    file.write_text(line, "utf-8")
    assert read_plain_text(str(file)).entries[0].parse.words == list(map(composed, words))


@pytest.mark.parametrize("script", SCRIPTS)
def test_sentences_that_differ_in_a_mark_have_different_keys(script):
    letters, marks = SCRIPTS[script]
    words = [letters[-1] + mark for mark in ("", *marks) if mark != "\u05f3"]
    keys = [sentence_key(normalise(word)) for word in words]
    assert len(set(keys)) == len(words)
    assert keys == [sentence_key(normalise(f"- {word.upper()}! ❤\ufe0f")) for word in words]


def test_only_stress_marks_are_dropped_however_a_letter_is_composed():
    for written, expected in {"ѓ ќ ǘ ắ ΐ": "ѓ ќ ǘ ắ ΐ", "Ѐж ё́ж лі́с": "Еж ёж ліс"}.items():
        assert normalise(written) == normalise(unicodedata.normalize("NFD", written)) == expected


def test_a_key_is_the_same_whatever_code_page_a_sentence_fits():
    for character in bytes(range(256)).decode("cp1251", "ignore"):
        assert sentence_key(f"я{character}z") == sentence_key(f"я{character}z ❤")


def test_every_invisible_character_is_dropped():
    dropped = "\x00\x1b\x7f\x9f\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202e\u2060\ufeff"
    assert {normalise(f"a{character}b") for character in dropped} == {"ab"}
