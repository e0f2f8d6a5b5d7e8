"""A rule's slots in sentences that carry their own annotation."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gramprobe.interventions.inflect.rules import Rule
from gramprobe.interventions.inflect.slots import Line, Slot, as_written, with_dependents
from gramprobe.languages.tables import Paradigms
from gramprobe.text.words import count_words
from gramprobe.treebanks.ud import Sentence

_MODIFIERS = ("amod", "det", "nummod", "acl")


class Annotated(NamedTuple):
    """A word with its annotation.

    `span` is None for a word that gives and takes no form: a typo, a clitic or a part of a token.
    """

    form: str
    lemma: str
    upos: str
    features: dict[str, str]
    head: int | None
    relation: str
    span: tuple[int, int] | None


def as_line(sentence: Sentence) -> tuple[str, str]:
    """Return a sentence's text, and its annotation as JSON."""
    words = zip(sentence.words, sentence.inflectable_spans(), strict=True)
    rows = [[w.form, w.lemma, w.upos, w.features, w.head, w.relation, span] for w, span in words]
    return sentence.text().rstrip(), json.dumps(rows, ensure_ascii=False)


def words_of(annotation: str) -> list[Annotated]:
    """Read a line's annotation back into words."""
    return [Annotated(*row) for row in json.loads(annotation)]


def check_rule_on(rule: Rule, words: Iterable[Annotated]) -> None:
    """Refuse a rule that names a tag which these words never have."""
    parts, pairs = set[str](), set[tuple[str, str]]()
    for word in words:
        parts.add(word.upos)
        pairs.update(word.features.items() if word.upos in rule.parts_of_speech else ())
    values: dict[str, list[str]] = {}
    for feature, value in sorted(pairs):
        values.setdefault(feature, []).append(value)
    rule.check(sorted(parts), values, " in this corpus")


class AnnotatedText:
    """Finds a rule's slots by a line's annotation, with forms from a table of paradigms."""

    def __init__(self, rule: Rule, paradigms: Paradigms) -> None:
        """Keep the rule and the paradigms."""
        self._rule, self._paradigms = rule, paradigms

    def read(self, lines: Sequence[Line], counts: Counter[str]) -> list[list[Slot]]:
        """List each line's slots, and add its words to the census in `counts`."""
        counts["words"] += sum(count_words(line.text) for line in lines)
        return [list(self._slots(line.annotation or "[]")) for line in lines]

    def _slots(self, annotation: str) -> Iterator[Slot]:
        """Yield a slot for each word of the rule's kind whose forms are known."""
        words, feature = words_of(annotation), self._rule.feature
        spelling = self._paradigms.spelling
        for position, word in enumerate(words):
            if not (word.span and self._rule.applies_to(word.upos, word.features)):
                continue
            if not (forms := self._paradigms.inflect(word, feature)):
                continue
            dependents = []
            for other in words if self._rule.dependents else ():
                agrees = other.features.get(feature) == forms.value
                if other.head == position and other.relation.startswith(_MODIFIERS) and agrees:
                    theirs = self._paradigms.inflect(other, feature, word.features)
                    if not (other.span and theirs):
                        break
                    dependents.append((other.span, as_written(theirs, other.form, False, spelling)))
            else:
                slot = Slot(position, word.span, as_written(forms, word.form, True, spelling))
                yield with_dependents(slot, dependents)
