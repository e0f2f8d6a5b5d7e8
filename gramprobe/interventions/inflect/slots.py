"""The places in a sentence that a rule can change."""

from collections.abc import Sequence
from typing import NamedTuple

from gramprobe.languages.paradigms import Inflection, respell

Span = tuple[int, int]


class Line(NamedTuple):
    number: int
    text: str
    annotation: str | None = None


class Slot(NamedTuple):
    """Word number `position`, with its other forms as they would be written here.

    Each of the `dependents` has a spelling for every value in `forms`.
    """

    position: int
    span: Span
    forms: Inflection
    dependents: Sequence[tuple[Span, Inflection]] = ()


def as_written(inflection: Inflection, written: str, visible_only: bool = True) -> Inflection:
    others = {}
    for value, forms in inflection.others.items():
        spellings = (respell(written, form) for form in forms)
        if kept := tuple(each for each in spellings if each != written or not visible_only):
            others[value] = kept
    return inflection._replace(others=others)


def with_dependents(slot: Slot, dependents: Sequence[tuple[Span, Inflection]]) -> Slot:
    """A phrase changes whole or not at all."""
    others = {
        value: forms
        for value, forms in slot.forms.others.items()
        if all(value in inflection.others for _, inflection in dependents)
    }
    return slot._replace(forms=slot.forms._replace(others=others), dependents=dependents)
