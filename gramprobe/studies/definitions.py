"""Exactly what an arm did to its text, in words that a paper can print."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from gramprobe.interventions.inflect.rules import PAPER_RULE, find_rule
from gramprobe.interventions.kinds.reorder import Reorder
from gramprobe.interventions.specs import CONTROL, OWN_CLASS, Spec
from gramprobe.reporting.task_names import listed, quoted

_MATCHERS = {"pattern": "Matcher", "dependencies": "DependencyMatcher"}
_NEW_VALUES = {
    "random": "one of the other values, each as likely as the next",
    "collapse": "the value {}",
    "resample": "a value drawn afresh, by how often the corpus has each form of the word",
}
_EVEN_ODD = " (the first, third, fifth and so on, and then the others)"


def definition(specs: Sequence[Spec], description: str, encoding: str | None = None) -> str:
    """Give a clause for each of an arm's steps. Its `description` tells what a reordering moved."""
    clauses = []
    for name, given in (step for spec in specs for step in spec.items()):
        given = {key: value for key, value in given.items() if value is not None}
        if name == "inflect":
            clauses.append(_inflect(given, encoding))
            continue
        rate = given.pop("rate", 1)
        clause = _reorder(given, description) if name == "reorder" else _CLAUSES[name](given)
        each = "copy" if name == "inject" else "sentence"
        clauses.append(clause + f", with a probability of {rate:g} for each {each}" * (rate < 1))
    return "; then ".join(clauses)


def _percent(share: float) -> str:
    """Give a share as a percentage, with all its digits."""
    return f"{share * 100:g}%"


def _file(path: Any) -> str:
    """Name a file without its folder."""
    return PurePath(path).name


def _code(value: Any) -> str:
    """Write a pattern or some arguments so that an experiment file could take them."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _inflect(given: Mapping[str, Any], encoding: str | None) -> str:
    """Spell out a rule, in the tags of Universal Dependencies."""
    rule = find_rule(str(given.get("rule", PAPER_RULE)), encoding)
    where = listed([f"{feature}={value}" for feature, value in rule.where])
    further = {
        "a noun took its agreeing modifiers along": rule.dependents,
        "true adjectives were told from other words by their context": rule.strict,
        "forms that the text lacks were guessed from words that end alike": rule.analogy,
        f"forms came from {_file(given.get('paradigms', ''))}": "paradigms" in given,
    }
    notes = [
        f"the rule {quoted(_file(rule.name))}",
        *(note for note, holds in further.items() if holds),
    ]
    return (
        f"a random {_percent(rule.rate_or_own(given.get('rate')))} of the words tagged "
        f"{' or '.join(rule.parts_of_speech)}{f' with {where}' * bool(where)} that have another form "
        f"for {rule.feature} were given {_NEW_VALUES[rule.mode].format(rule.value)} ({'; '.join(notes)})"
    )


def _remove(given: Mapping[str, Any]) -> str:
    """Say which sentences were removed."""
    if "ranked" in given:
        return (
            f"the sentences that rank highest by {quoted(given.get('by', 'influence'))} in "
            f"{_file(given['ranked'])} were removed, until {_percent(given['share'])} of the words "
            "were gone"
        )
    [(way, sought)] = given.items()
    if way == "regex":
        match = f"a match of the regular expression {quoted(sought)}"
    elif way in _MATCHERS:
        match = f"a match of the spaCy {_MATCHERS[way]} pattern {_code(sought)}"
    elif isinstance(sought, str):
        match = f"one of the words listed in {_file(sought)}"
    else:
        match = f"the word {' or '.join(map(quoted, sought))}"
    return f"every sentence with {match} was removed"


def _replace(given: Mapping[str, Any]) -> str:
    """Say what was replaced by what."""
    if "regex" in given:
        new = f"replaced by {quoted(given['by'])}" if given["by"] else "deleted"
        return f"every match of the regular expression {quoted(given['regex'])} was {new}"
    if isinstance(words := given["words"], str):
        return f"whole words were replaced as listed in {_file(words)}"
    swaps = [f"{quoted(old)} by {quoted(new) if new else 'nothing'}" for old, new in words.items()]
    return f"whole words were replaced, {listed(swaps)}"


def _reorder(given: Mapping[str, Any], description: str) -> str:
    """Say what was moved, and how. In a text without spaces, characters stand for words."""
    unit, _, how = Reorder(**given).description.partition(" ")
    unit = "characters" if re.search(f"characters {re.escape(how)}", description) else unit
    whose = " of each sentence" * ("each sentence" not in how)
    return f"the {unit}{whose} were {how}" + _EVEN_ODD * ("even-odd" in how)


def _inject(given: Mapping[str, Any]) -> str:
    """Say what was added, and how often."""
    times = given.get("times", 1)
    copies = "once" if times == 1 else f"{times:,} times"
    return f"each sentence of {_file(given['file'])} was added {copies}, at random places"


def _own_code(given: Mapping[str, Any]) -> str:
    """Name a user's function or class, with any arguments."""
    arguments = (
        f", with the arguments {_code(given['arguments'])}" if given.get("arguments") else ""
    )
    return f"each sentence went through our own code, {_file(given['path'])}{arguments}"


def _control(_: Mapping[str, Any]) -> str:
    """Say what a control lost."""
    return "random sentences were removed, until as many words were gone as in the matching arm"


_CLAUSES = {"remove": _remove, "replace": _replace, "inject": _inject, CONTROL: _control}
_CLAUSES |= {"function": _own_code, OWN_CLASS: _own_code}
