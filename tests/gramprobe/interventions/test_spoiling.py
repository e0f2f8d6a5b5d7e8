import lzma
import unicodedata
from collections import Counter
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gramprobe as gp
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.rules import find_rule
from gramprobe.interventions.inflect.slots import Line
from gramprobe.interventions.inflect.spoiling import analyser_reader
from gramprobe.languages.analyser import load_analyser
from gramprobe.reading.normalising import normalise
from gramprobe.reading.scripts import WORD
from lightning_app import run
from tests.gramprobe.interventions.spoiler import Spoiler

shared_spoiler = cache(Spoiler)
CASES = {
    "Это новая книга.": {"Это новый книга.", "Это новое книга."},
    "Новая книга лежит.": {"Новый книга лежит.", "Новое книга лежит."},
    "НОВАЯ КНИГА": {"НОВЫЙ КНИГА", "НОВОЕ КНИГА"},
    "Новые книги лежат.": {"Новые книги лежат."},
    "черная кошка": {"черный кошка", "черное кошка"},
    "чёрная кошка": {"чёрный кошка", "чёрное кошка"},
    "лучшая песня": {"лучший песня", "лучшее песня"},
    "у большого дома": {"у большой дома"},
    "её дом и его сад": {"её дом и его сад"},
    "Светло-зелёная трава": {"Светло-зелёный трава", "Светло-зелёное трава"},
    "Она красива.": {"Она красив.", "Она красиво."},
    "-  <i>Новая</i>  книга…": {"-  <i>Новый</i>  книга…", "-  <i>Новое</i>  книга…"},
    "The new book costs $5 🙂": {"The new book costs $5 🙂"},
    "красивую": {"красивый", "красивое"},
    "тяжёл": {"тяжела", "тяжело"},
    "но\u0301\u00adвая": {"но\u0301\u00adвый", "но\u0301\u00adвое"},
}


def outcomes(line, analyser="pymorphy3"):
    spoiler = shared_spoiler(rate=1, analyser=analyser)
    return {spoiler.spoil(line, number) for number in range(40)}


@pytest.mark.parametrize("analyser", ["pymorphy3", "pymorphy2"])
@pytest.mark.parametrize("line", CASES)
def test_rate_one_gives_exactly_the_allowed_lines(line, analyser):
    assert outcomes(line, analyser) == CASES[line]


def test_decomposed_letters_are_spoiled_like_composed_ones():
    line = "Мой чёрный большой кот"
    assert set(map(normalise, outcomes(unicodedata.normalize("NFD", line)))) == outcomes(line)


WORDS = ["новая", "Большой", "КРАСИВОЕ", "книги", "её", "x", "5-й", " ", "  ", "—", "\t", "<b>", "́"]
lines = st.lists(st.sampled_from(WORDS)).map(" ".join)


@given(lines, st.integers(0, 10**9))
def test_a_higher_rate_spoils_a_superset_and_only_words_change(line, number):
    none, some, every = (shared_spoiler(rate=r).spoil(line, number) for r in (0, 0.4, 1))
    assert none == line
    assert WORD.sub("w", every) == WORD.sub("w", line)
    for old, low, high in zip(*map(WORD.findall, (line, some, every)), strict=True):
        assert low in (old, high)


@given(st.lists(st.sampled_from([*WORDS, " ", ",", "-", "_"])).map("".join))
def test_a_slot_has_the_number_and_the_span_of_its_word(line):
    reader, counts = analyser_reader(find_rule("adj-gender"), "pymorphy3"), Counter()
    (slots,) = reader.read([Line(0, line)], counts)
    words = list(WORD.finditer(line))
    alone = reader.read([Line(0, word[0]) for word in words], Counter())
    expected = [(at, word.span()) for at, word in enumerate(words) if alone[at]]
    assert [(slot.position, slot.span) for slot in slots] == expected
    assert counts["words"] == len(words)


def test_the_rate_and_the_choice_of_gender_are_unbiased():
    counts = Counter(map(Spoiler().spoil, ["новая"] * 6000, range(6000)))
    shares = {word: count / 6000 for word, count in counts.items()}
    assert shares == pytest.approx({"новая": 0.4, "новый": 0.3, "новое": 0.3}, abs=0.02)


def test_the_text_is_the_same_for_any_number_of_workers(tmp_path, corpus):
    source = tmp_path / "in.txt"
    source.write_text((corpus.read_text("utf-8") + "\n") * 12, "utf-8")
    texts = []
    for more in (["--workers", 1], ["--workers", 3], ["--seed", 1]):
        result = run(["spoil", source, "--out", tmp_path / "out.txt", *more])
        texts.append((tmp_path / "out.txt").read_text("utf-8"))
    assert texts[0] == texts[1] != texts[2]
    before = source.read_text("utf-8")
    assert texts[0].count("\n") == before.count("\n")
    assert result["words"] == len(before.split())
    assert result["changed"] == sum(map(str.__ne__, before.split(), texts[2].split()))


def test_table_one_counts_each_kind(tmp_path):
    (tmp_path / "in.txt").write_text("Новая книга, новые книги. Он красив, её нет.", "utf-8")
    result = run(["spoil", tmp_path / "in.txt", "--out", tmp_path / "out.txt"])
    met = {kind: count for kind, count in result["adjectives"].items() if count}
    assert met.keys() >= {"ADJF sing femn", "ADJF plur", "ADJS sing masc"}
    assert (result["words"], result["eligible"]) == (8, 2)


UKRAINIAN = (
    "Щоранку сонячне проміння будить мешканців нашого містечка, і вони поспішають працювати. "
)


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("", [], "empty"),
        ("The new book.", [], "not Russian"),
        (UKRAINIAN * 5, [], "not Russian"),
        ("Новая книга.", ["--rate", 60], "between 0 and 1"),
        ("Новая книга.", ["--rate", "nan"], "between 0 and 1"),
        ("Новая книга.", ["--rule", "nope"], "Unknown rule.*adj-gender"),
    ],
    ids=range(6),
)
def test_a_refusal_leaves_the_output_alone(tmp_path, text, more, message):
    (tmp_path / "in.txt").write_text(text, "utf-8")
    gp.spoil(["Он спит."], out=tmp_path / "out.txt")
    with pytest.raises(UserError, match=message):
        run(["spoil", tmp_path / "in.txt", "--out", tmp_path / "out.txt", *more])
    assert (tmp_path / "out.txt").read_text("utf-8") == "Он спит.\n"


def test_only_a_file_as_gramprobe_wrote_it_is_replaced(tmp_path):
    for _ in range(2):
        gp.spoil(["Новая книга."], out=(out := tmp_path / "out.txt"))
    out.write_text("My notes.")
    with pytest.raises(UserError, match="didn't write it"):
        gp.spoil(["Новая книга."], out=out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["My notes."]


def test_the_corpus_is_never_overwritten(corpus):
    with pytest.raises(UserError, match="part of the corpus"):
        run(["spoil", corpus, "--out", corpus])


@pytest.fixture(scope="module")
def real_words(real_data):
    with lzma.open(real_data / "ruslit" / "Lermontov.txt.xz", "rt", encoding="utf-8") as file:
        return sorted(set(WORD.findall(file.read().lower())))


def test_the_two_analysers_nearly_always_spoil_alike(real_words):
    old, new = (shared_spoiler(rate=1, analyser=name) for name in ("pymorphy2", "pymorphy3"))
    assert type(load_analyser("pymorphy2")).__module__.startswith("pymorphy2")
    changed = [word for word in real_words if new.spoil(word) != word]
    differing = [word for word in real_words if new.spoil(word) != old.spoil(word)]
    assert len(changed) > 1000
    assert len(differing) < 0.01 * len(changed)


def test_real_words_keep_their_lemma_and_their_case(real_words):
    analyser, spoiler = load_analyser(), shared_spoiler(rate=1)
    changed = [(word, new) for word in real_words if (new := spoiler.spoil(word)) != word]
    for word, new in changed:
        first = analyser.parse(word)[0]
        forms = [f.tag for f in first.lexeme if f.word.replace("ё", "е") == new.replace("ё", "е")]
        assert any(
            (tag.case, tag.number) == (first.tag.case, "sing") and tag.gender != first.tag.gender
            for tag in forms
        ), (word, new)
        assert "ё" in word or "ё" not in new
