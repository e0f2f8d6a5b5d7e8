"""Which words a rule spoils, and in which category."""

from dataclasses import dataclass

from datamodules.errors import UserError


@dataclass(frozen=True)
class Rule:
    """A rule, in the analyser's (OpenCorpora) tags.

    It applies to a word whose first analysis has one of `parts_of_speech` and all of
    `requires`, and swaps the word's one of `values` for another.
    """

    name: str
    description: str
    parts_of_speech: frozenset[str]
    requires: frozenset[str]
    values: tuple[str, ...]


ADJ_GENDER = Rule(
    name="adj-gender",
    description="the gender of singular adjectives",
    parts_of_speech=frozenset({"ADJF", "ADJS"}),
    requires=frozenset({"sing"}),
    values=("masc", "femn", "neut"),
)
RULES = {rule.name: rule for rule in (ADJ_GENDER,)}


def find_rule(name: str) -> Rule:
    if name not in RULES:
        raise UserError(f"Unknown rule {name!r}. Choose from {', '.join(RULES)}.")
    return RULES[name]
