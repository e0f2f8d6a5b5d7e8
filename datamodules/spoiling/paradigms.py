"""A word's forms for the other values of a category.

The analyser's own `inflect` changes stems, number and animacy along the way, so forms are
picked from the lexeme here.
"""

import unicodedata
from os.path import commonprefix
from typing import Any

from datamodules.spoiling.rules import Rule
from datamodules.text.normalising import normalise

_ANIMACY = {"anim", "inan"}


def forms_by_value(analysis: Any, word: str, rule: Rule) -> dict[str, str]:
    """The lower-case `word` in each of the rule's values; empty where the rule doesn't apply."""
    tag = analysis.tag
    tags = set(tag.grammemes)
    if tag.POS not in rule.parts_of_speech or not rule.requires <= tags:
        return {}
    if tags.isdisjoint(rule.values):
        return {}
    fixed = rule.requires | {tag.POS} | ({tag.case} - {None, *rule.values})
    free = {*rule.values, *_ANIMACY}

    def distance(form: Any) -> tuple[int, bool, int]:
        shared = commonprefix([_without_yo(form.word), _without_yo(word)])
        return len((form.tag.grammemes ^ tags) - free), "anim" in form.tag, -len(shared)

    lexeme = [form for form in analysis.lexeme if fixed <= form.tag.grammemes]
    forms = {}
    for value in rule.values:
        if value in tags:
            forms[value] = word
        elif candidates := [form for form in lexeme if value in form.tag.grammemes]:
            nearest = min(candidates, key=distance).word
            forms[value] = nearest if "ё" in word else _without_yo(nearest)
    return forms


def other_spellings(analysis: Any, word: str, rule: Rule) -> tuple[str, ...]:
    """The forms that visibly differ from `word`, one for each value that has one."""
    forms = forms_by_value(analysis, word, rule).values()
    return tuple(form for form in forms if _without_yo(form) != _without_yo(word))


def lookup_form(written: str) -> str:
    """A word as the analyser's dictionary spells it."""
    return normalise(written).lower().replace("\u2010", "-").replace("\u2011", "-")


def respell(written: str, form: str) -> str:
    """Turn `written` into `form`, keeping the bytes of their shared start and the capitals."""
    shared = commonprefix([lookup_form(written), form])
    cut = next(
        end
        for end in range(len(written), -1, -1)
        if lookup_form(written[:end]) == shared
        and not (end < len(written) and unicodedata.combining(written[end]))
    )
    ending = form[len(shared) :]
    if written.isupper():
        ending = ending.upper()
    elif not shared and written[0].isupper():
        ending = ending.capitalize()
    return written[:cut] + ending


def _without_yo(word: str) -> str:
    return word.replace("ё", "е")
