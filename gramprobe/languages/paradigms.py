"""A word's forms for the other values of a feature, whatever supplies its paradigm."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

# What a form may gain or lose with a feature's value: a Russian plural has no gender.
_COMES_AND_GOES = {"Number": ("Gender",), "Tense": ("Gender", "Person")}
_OPTIONAL = "Animacy"


class Cell(NamedTuple):
    """One form of a paradigm, in lower case as a rule. `source` is its supplier's record of it."""

    form: str
    features: dict[str, str]
    source: Any = None


class Inflection(NamedTuple):
    """A word's value of a feature, and its spellings for each of the `others`.

    A value has several spellings where it calls for a feature that the word lacks. Words with the
    same `paradigm` are each other's forms.
    """

    value: str
    others: dict[str, tuple[str, ...]]
    paradigm: str


def inflect(
    own: Cell, lemma: str, cells: Iterable[Cell], feature: str, cost: Callable[[Cell], Any]
) -> Inflection:
    """Find the cells that differ from `own` in `feature` alone, the cheapest among equals."""
    fleeting, value = comes_and_goes(feature), own.features[feature]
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


def comes_and_goes(feature: str) -> tuple[str, ...]:
    """Name the features that a form may gain or lose when this one changes."""
    return _COMES_AND_GOES.get(feature, ())


def supplied(known: dict[str, str] | None, feature: str) -> dict[str, str]:
    """Keep those of a head's features that settle which form its dependent takes."""
    open_to_choice = (_OPTIONAL, *comes_and_goes(feature))
    return {name: value for name, value in (known or {}).items() if name in open_to_choice}
