"""Russian words as the analyser reads them, in the tags of Universal Dependencies.

The analyser's own `inflect` changes stems, number and animacy along the way, so forms are picked
from the lexeme here.
"""

import re
from collections.abc import Collection, Sequence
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

_AGREEING = ("Case", "Number", "Gender")
_REACH = 4
_LEAST_SCORE = 0.01
# The share of a word's probability that makes it an adjective, with and without a word to agree with.
_SHARE_WITH_NOUN, _SHARE_ALONE = 0.15, 0.85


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
    parts = {_part_of_speech(analyser, cell) for cells in found for cell in cells}
    return len(word) > 1 and bool(parts) and parts.isdisjoint(parts_of_speech)


@cache
def _part_of_speech(analyser: str, cell: tuple[int, int]) -> str:
    """Give the part of speech of one cell of one of the dictionary's paradigms."""
    return _decoded(load_analyser(analyser).dictionary.build_tag_info(*cell))[0]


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


# Each word's readings, and None where punctuation stands between two words.
Words = Sequence[Sequence[Reading] | None]


def agree(modifier: Reading, noun: Reading) -> bool:
    """Tell whether a declined modifier agrees with a noun in all that both of them show."""
    ours, theirs = modifier.features, noun.features
    return "Case" in ours and all(
        ours[name] == theirs[name]
        for name in (*_AGREEING, "Animacy")
        if name in ours and name in theirs
    )


def _is_modifier(reading: Reading) -> bool:
    """Tell whether a reading is a full adjective or a full participle."""
    return not reading.tags.isdisjoint(("ADJF", "PRTF"))


def _nouns(readings: Sequence[Reading]) -> list[Reading]:
    """Keep the readings that are nouns, and not very unlikely."""
    return [r for r in readings if r.part_of_speech == "NOUN" and r.score >= _LEAST_SCORE]


def adjective_at(words: Words, at: int, is_capitalised: bool) -> Reading | None:
    """Read a word as an adjective, unless it may well be a determiner, noun, name or adverb."""
    own = words[at] or ()
    adjectives = [r for r in own if r.part_of_speech == "ADJ" and not r.tags & {"Apro", "Fixd"}]
    if not adjectives or "Apro" in own[0].tags:
        return None
    best, share = adjectives[0], sum(r.score for r in adjectives) / sum(r.score for r in own)
    may_be_name = is_capitalised and at > 0 and bool(words[at - 1])
    if may_be_name and own[0].part_of_speech == "NOUN":
        return None
    if "ADJS" in best.tags:
        if "neut" in best.tags:  # Spelled like the adverb.
            is_likely = share >= _SHARE_WITH_NOUN and not own[0].tags & {"PRTS", "PRCL", "CONJ"}
            return best if is_likely and _is_predicate_of_neuter(words, at) else None
        return best if share >= _SHARE_ALONE and not may_be_name else None
    if share >= _SHARE_WITH_NOUN and not own[0].tags & {"PRTF", "NPRO", "NUMR"}:
        for later in words[at + 1 : at + 1 + _REACH]:
            pairs = [(a, n) for a in adjectives for n in _nouns(later or ()) if agree(a, n)]
            if pairs:
                return max(pairs, key=lambda pair: pair[0].score * pair[1].score)[0]
            if later and not (_is_modifier(later[0]) or later[0].tags & {"CONJ", "ADVB", "PRCL"}):
                break
    is_guessed = len(best.analysis.methods_stack) > 1 and "-" not in best.analysis.word
    is_doubtful = may_be_name or is_guessed or "Poss" in best.tags
    return best if share >= _SHARE_ALONE and not is_doubtful else None


def _is_predicate_of_neuter(words: Words, at: int) -> bool:
    """Tell whether a word follows a neuter subject, as in «это очень важно».

    No word may follow that an adverb could modify.
    """
    after = words[at + 1] if at + 1 < len(words) else None
    if after and after[0].tags & {"VERB", "ADJF", "ADJS", "PRTF", "PRTS", "ADVB", "GRND"}:
        return False
    for before in reversed(words[max(at - _REACH, 0) : at]):
        if not before:
            break
        if any({"neut", "nomn"} <= r.tags and r.tags & {"NOUN", "NPRO"} for r in before):
            return True
        if not before[0].tags & {"ADVB", "PRCL"} and before[0].analysis.normal_form != "быть":
            break
    return False


def phrase_at(words: Words, at: int) -> tuple[Reading, dict[int, Reading]] | None:
    """Read a word as a noun, with the agreeing modifiers just before it by their places."""
    own = words[at] or ()
    if not own or own[0].part_of_speech != "NOUN":
        return None
    phrases = []
    for noun in _nouns(own) or own[:1]:
        modifiers: dict[int, Reading] = {}
        for place in range(at - 1, -1, -1):
            before = words[place] or ()
            agreeing = [r for r in before if _is_modifier(r) and agree(r, noun)]
            if not agreeing or before[0].part_of_speech == "NOUN":
                break
            modifiers[place] = agreeing[0]
        phrases.append((noun, modifiers))
    return max(phrases, key=lambda phrase: len(phrase[1]))
