"""Russian words as the analyser reads them, in the tags of Universal Dependencies.

The analyser's own `inflect` changes stems, number and animacy along the way, so forms are picked
from the lexeme here.
"""

import re
from functools import cache
from os.path import commonprefix
from typing import Any, NamedTuple

from datamodules.errors import UserError
from datamodules.spoiling.analyser import load_analyser
from datamodules.spoiling.paradigms import Cell, Inflection, inflect, supplied, without_yo
from datamodules.spoiling.rules import Rule

RUSSIAN_WORD = re.compile("[а-яё-]{1,64}")
_PARTS_OF_SPEECH = {"ADJF": "ADJ", "ADJS": "ADJ", "NOUN": "NOUN", "VERB": "VERB", "NPRO": "PRON"}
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
_LEXICAL = {
    (
        "VERB",
        "Aspect",
    ): "its partner of the other aspect (читать, прочитать) is another word, often "
    "with another meaning, and with no present tense if it is perfective",
    (
        "NOUN",
        "Gender",
    ): "it has no form of another gender. Spoil the adjectives or verbs that agree",
    ("NOUN", "Animacy"): "it has no form of the other animacy",
}
_SECOND_CASES = {"gen2", "acc2", "loc2"}


class Reading(NamedTuple):
    """One analysis of a word. `tags` are the analyser's own."""

    part_of_speech: str
    features: dict[str, str]
    tags: frozenset[str]
    score: float
    analysis: Any


def check_rule(rule: Rule) -> None:
    rule.check(dict.fromkeys(_PARTS_OF_SPEECH.values()), VALUES, " for Russian text")
    for part in rule.parts_of_speech:
        if reason := _LEXICAL.get((part, rule.feature)):
            raise UserError(
                f"The rule {rule.name} is refused: {rule.feature} is lexical in a Russian "
                f"{part.lower()}, and {reason}."
            )
    if rule.strict and rule.parts_of_speech != ("ADJ",):
        raise UserError(f"In the rule {rule.name}, `strict` serves adjectives (ADJ) alone.")
    if rule.dependents and rule.parts_of_speech != ("NOUN",):
        raise UserError(f"In the rule {rule.name}, `dependents` serves nouns (NOUN) alone.")


def readings(word: str, analyser: str = "pymorphy3") -> list[Reading]:
    """The analyses of a lower-case word, the likeliest first."""
    analyses = load_analyser(analyser).parse(word) if RUSSIAN_WORD.fullmatch(word) else []
    return [Reading(*_decoded(each.tag), each.score, each) for each in analyses]


@cache
def _decoded(tag: Any) -> tuple[str, dict[str, str], frozenset[str]]:
    tags = frozenset(tag.grammemes)
    features = {
        feature: value
        for feature, values in _FEATURES.items()
        for name, value in values.items()
        if name in tags
    }
    return _PARTS_OF_SPEECH.get(str(tag.POS), str(tag.POS)), features, tags


def inflect_reading(
    reading: Reading, word: str, feature: str, known: dict[str, str] | None = None
) -> Inflection:
    """`known` are features that the context supplies, such as the gender of a plural's noun."""
    analysis, plain = reading.analysis, without_yo(word)
    own = Cell(word, supplied(known, feature) | reading.features)
    free = {*_FEATURES[feature], *_FEATURES["Animacy"]}
    kind = str(analysis.tag.POS)
    cells = [
        Cell(form.word, features, tags)
        for form in analysis.lexeme
        for _, features, tags in [_decoded(form.tag)]
        if kind in tags and tags.isdisjoint(_SECOND_CASES)
    ]

    def cost(cell: Cell) -> tuple[int, bool, int]:
        shared = commonprefix([without_yo(cell.form), plain])
        return len((cell.source ^ reading.tags) - free), "anim" in cell.source, -len(shared)

    found = inflect(own, analysis.normal_form, cells, feature, cost)
    spell = str if "ё" in word else without_yo
    others = {v: tuple(map(spell, found.others[v])) for v in VALUES[feature] if v in found.others}
    return found._replace(others=others)
