"""Russian words as the analyser reads them, in the tags of Universal Dependencies.

The analyser's own `inflect` changes stems, number and animacy along the way, so forms are picked
from the lexeme here.
"""

import re
from collections.abc import Collection
from functools import cache
from os.path import commonprefix
from typing import Any, NamedTuple

from gramprobe.languages.analyser import load_analyser
from gramprobe.languages.paradigms import Cell, Inflection, inflect, supplied
from gramprobe.languages.spelling import without_yo

RUSSIAN_WORD = re.compile("[а-яё-]{1,64}")
PARTS_OF_SPEECH = {"ADJF": "ADJ", "ADJS": "ADJ", "NOUN": "NOUN", "VERB": "VERB", "NPRO": "PRON"}
_FEATURES = {
    "Gender": {"masc": "Masc", "femn": "Fem", "neut": "Neut"},
    "Number": {"sing": "Sing", "plur": "Plur"},
    "Case": {
        **{
            "nomn": "Nom",
            "gent": "Gen",
            "datv": "Dat",
            "accs": "Acc",
            "ablt": "Ins",
            "loct": "Loc",
        },
        **{"gen2": "Gen", "acc2": "Acc", "loc2": "Loc"},
    },
    "Person": {"1per": "1", "2per": "2", "3per": "3"},
    "Tense": {"past": "Past", "pres": "Pres", "futr": "Fut"},
    "Mood": {"indc": "Ind", "impr": "Imp"},
    "Aspect": {"impf": "Imp", "perf": "Perf"},
    "Animacy": {"anim": "Anim", "inan": "Inan"},
}
VALUES = {feature: list(dict.fromkeys(tags.values())) for feature, tags in _FEATURES.items()}
_SECOND_CASES = {"gen2", "acc2", "loc2"}
_STEM = "*"
_Features = tuple[tuple[str, str], ...]


class Reading(NamedTuple):
    """One analysis of a word. `tags` are the analyser's own."""

    part_of_speech: str
    features: dict[str, str]
    tags: frozenset[str]
    score: float
    analysis: Any


def readings(word: str, analyser: str = "pymorphy3") -> list[Reading]:
    """List the analyses of a lower-case word, the likeliest first."""
    analyses = load_analyser(analyser).parse(word) if RUSSIAN_WORD.fullmatch(word) else []
    return [Reading(*_decoded(each.tag), each.score, each) for each in analyses]


@cache
def _decoded(tag: Any) -> tuple[str, dict[str, str], frozenset[str]]:
    """Translate an analyser's tag into a part of speech, features and its own grammemes."""
    tags = frozenset(tag.grammemes)
    features = {
        feature: value
        for feature, values in _FEATURES.items()
        for name, value in values.items()
        if name in tags
    }
    return PARTS_OF_SPEECH.get(str(tag.POS), str(tag.POS)), features, tags


def is_known_as_none_of(word: str, parts_of_speech: Collection[str], analyser: str) -> bool:
    """Tell whether the dictionary has a word, but never as one of these parts of speech.

    This is many times quicker than ranking the word's analyses.
    """
    morphology = load_analyser(analyser)
    found = morphology.dictionary.words.similar_item_values(word, morphology.char_substitutes)
    tags = (morphology.dictionary.build_tag_info(*cell) for cells in found for cell in cells)
    return (
        len(word) > 1 and bool(found) and all(_decoded(t)[0] not in parts_of_speech for t in tags)
    )


def inflect_reading(
    reading: Reading, word: str, feature: str, known: dict[str, str] | None = None
) -> Inflection:
    """Find a reading's forms for the other values of a feature.

    `known` are features that the context supplies, such as the gender of a plural's noun.
    """
    analysis, given = reading.analysis, tuple(supplied(known, feature).items())
    unit, spelled, *cell = analysis.methods_stack[0]
    if len(analysis.methods_stack) == 1 and type(unit).__name__ == "DictionaryAnalyzer":
        stem = unit.dict.build_stem(unit.dict.paradigms[cell[0]], cell[1], spelled)
        found = _inflected_paradigm(unit.dict, *cell, feature, given)
    else:
        stem, lexeme = "", [(form.word, form.tag) for form in analysis.lexeme]
        found = _inflected(word, analysis.tag, lexeme, feature, given)
    spell = str if "ё" in word else without_yo
    others = {
        value: tuple(spell(form.replace(_STEM, stem)) for form in found.others[value])
        for value in VALUES[feature]
        if value in found.others
    }
    return Inflection(found.value, others, analysis.normal_form + found.paradigm)


@cache
def _inflected_paradigm(
    dictionary: Any, paradigm: int, cell: int, feature: str, given: _Features
) -> Inflection:
    """Inflect one cell of a paradigm, with a mark in place of the stem.

    Thousands of words share a paradigm, so its endings are worked out once.
    """
    lexeme = [
        (before + _STEM + after, tag)
        for before, tag, after in dictionary.build_paradigm_info(paradigm)
    ]
    return _inflected(*lexeme[cell], lexeme, feature, given)


def _inflected(
    word: str, tag: Any, lexeme: list[tuple[str, Any]], feature: str, given: _Features
) -> Inflection:
    """Pick from a lexeme the forms that differ from a word in one feature."""
    _, own_features, own_tags = _decoded(tag)
    free, kind = {*_FEATURES[feature], *_FEATURES["Animacy"]}, str(tag.POS)
    cells = [
        Cell(form, features, tags)
        for form, other in lexeme
        for _, features, tags in [_decoded(other)]
        if kind in tags and tags.isdisjoint(_SECOND_CASES)
    ]

    def cost(cell: Cell) -> tuple[int, bool, int]:
        """Rank a form: fewest other tags changed, then inanimate, then closest in spelling."""
        shared = commonprefix([without_yo(cell.form), without_yo(word)])
        return len((cell.source ^ own_tags) - free), "anim" in cell.source, -len(shared)

    return inflect(Cell(word, dict(given) | own_features), "", cells, feature, cost)
