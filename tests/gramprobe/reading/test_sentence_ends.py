"""Sentences are found in any script. Each case is written with `|` where a sentence ends."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from razdel import sentenize

from gramprobe.reading.normalising import normalise
from gramprobe.reading.sentence_splitting import split_sentences

CASES = [
    "Mr. Brown met Dr. J. R. Smith at St. Paul's. |They talked, e.g. of No. 5. |So did I. |Tom left.",
    "‘Oh dear!’ said Alice. |‘What is it? |Is it late?’ |She ran.",
    '"Who?" Tom asked. |"Go!" I said. |"No." |He said nothing. |"But I--" |Mary stopped.',
    "Oh! what a day. |It was 5 p.m. |Then we had tea, cake, etc. |The U.S. Navy came (?) Monday.",
    "He said no. |Nobody came... |Well... I don't. |It cost 3.50, at example.com. |He was 12. |Tom too.",
    "1. Take a pan.--|Heat it.",
    "»Nein!« sagte er. |»Das ist z. B. Unsinn. |Wirklich?« |Er ging. |– Sie blieb.",
    "„Wer?“ fragte sie. |Am 3. Mai kam Prof. Stein zum 2. Male. |Es war 1848. |Ew. Majestät irren.",
    "»Ich dachte –« |Er schwieg. |»Gut. –« |Äpfel, Birnen usw. |Das war alles.",
    "« Qui est là ? » |Personne. |¿Qué pasa? |¡Nada!",
    "Τι κάνεις; |Καλά; όχι.",
    "他说：“你好。|我很好！”|然后走了。|“真的吗？”|是的!|好。",
    "「行こう。」と彼は言った。|雨だ！|３．５キロある。",
    "यह घर है। |वह कौन है? |राम है॥",
    "هل أنت هنا؟ |نعم. |یہ گھر ہے۔ |اچھا",
    "ሰላም ነው። |ደህና ነኝ።",
    "Բարև ձեզ։ |Ինչպես եք։",
    "ეს სახლია. |ის დიდია.",
    "비가 온다. |우산이 있니? |네.",
    "all in small letters. |mr. brown came. |oh! he left.",
]


@pytest.mark.parametrize("case", CASES)
def test_sentences_end_where_a_reader_ends_them(case):
    expected = [sentence.strip() for sentence in case.split("|")]
    assert split_sentences(case.replace("|", ""), cyrillic=False) == expected


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("aB я字1.!?…。।\"'”»«()-—; ", max_size=30))
def test_splitting_loses_nothing_but_spaces(text):
    parts = split_sentences(normalise(text), cyrillic=False)
    assert "".join(parts).replace(" ", "") == normalise(text).replace(" ", "")
    assert all(part == part.strip() for part in parts)


def test_cyrillic_text_has_the_sentences_of_razdel():
    draw = random.Random(0)
    words = "дом Дом да Да ул Проф вс тыс ед Ч повел Накл т е А XIV 1 x словацк несловацк".split()  # noqa: SIM905
    between = [
        *[" ", ". "] * 6,
        ".",
        "? ",
        "! - ",
        "… ",
        ". — ",
        "... ",
        ".) ",
        " :) ",
        '." ',
        "!» ",
    ]
    between += [" «", "; ", " . ", ".\t", ".  ", "-"]
    for length in range(3000):
        text = "".join(draw.choice(words) + draw.choice(between) for _ in range(length % 9))
        assert split_sentences(text, cyrillic=True) == [each.text for each in sentenize(text)]
