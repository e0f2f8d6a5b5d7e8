"""A word's forms for the other values of a feature, whatever supplies its paradigm."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from os.path import commonprefix
from typing import Any, NamedTuple

from gramprobe.text.normalising import normalise

# What a form may gain or lose with a feature's value: a Russian plural has no gender.
_COMES_AND_GOES = {"Number": ("Gender",), "Tense": ("Gender", "Person")}
_OPTIONAL = "Animacy"
_PLAIN = re.compile("[А-яЁёA-Za-z-]*")


class Cell(NamedTuple):
    """One form of a paradigm, in lower case. `source` is the supplier's own record of it."""

    form: str
    features: dict[str, str]
    source: Any = None


class Inflection(NamedTuple):
    """`others` gives the spellings of each other value: several, where that value calls for a
    feature that the word lacks. Words with the same `paradigm` are each other's forms."""

    value: str
    others: dict[str, tuple[str, ...]]
    paradigm: str


def inflect(
    own: Cell, lemma: str, cells: Iterable[Cell], feature: str, cost: Callable[[Cell], Any]
) -> Inflection:
    """The cells that differ from `own` in `feature` alone; among equals, the one of least cost."""
    fleeting, value = _COMES_AND_GOES.get(feature, ()), own.features[feature]
    steady = {k: v for k, v in own.features.items() if k not in (feature, _OPTIONAL, *fleeting)}
    loose = [name for name in (_OPTIONAL, *fleeting) if name != feature]
    rivals: dict[tuple[str, ...], list[Cell]] = {}
    for cell in cells:
        theirs = cell.features
        if (
            theirs.get(feature, value) != value
            and steady.items() <= theirs.items()
            and len(theirs) == len(steady) + 1 + sum(name in theirs for name in loose)
            and all(
                theirs[k] == own.features[k] for k in loose if k in theirs and k in own.features
            )
        ):
            place = (theirs[feature], *(theirs.get(name, "") for name in fleeting))
            rivals.setdefault(place, []).append(cell)
    others: dict[str, tuple[str, ...]] = {}
    for (other, *_), some in rivals.items():
        form = min(some, key=cost).form if some[1:] else some[0].form
        others[other] = (*others.get(other, ()), form)
    return Inflection(value, others, " ".join([lemma, *sorted(steady.values())]))


def supplied(known: dict[str, str] | None, feature: str) -> dict[str, str]:
    """Of a head's features, those that settle which form its dependent takes."""
    open_to_choice = (_OPTIONAL, *_COMES_AND_GOES.get(feature, ()))
    return {name: value for name, value in (known or {}).items() if name in open_to_choice}


def lookup_form(written: str) -> str:
    """A word as a dictionary spells it."""
    if _PLAIN.fullmatch(written):
        return written.lower()
    return normalise(written).lower().replace("\u2010", "-").replace("\u2011", "-")


def without_yo(word: str) -> str:
    return word.replace("ё", "е")


def respell(written: str, form: str) -> str:
    """Turn `written` into `form`, keeping the bytes of their shared start and the capitals."""
    if without_yo(form) == without_yo(lookup_form(written)):
        return written
    if written.islower() and _PLAIN.fullmatch(written):
        return form
    shared = commonprefix([lookup_form(written), form])
    cut = next(
        end
        for end in range(len(written), -1, -1)
        if shared.startswith(lookup_form(written[:end]))
        and not (end < len(written) and unicodedata.combining(written[end]))
    )
    ending = form[len(lookup_form(written[:cut])) :]
    if written.isupper() and len(written) > 1:
        ending = ending.upper()
    elif not cut and written[0].isupper():
        ending = ending.capitalize()
    return written[:cut] + ending
