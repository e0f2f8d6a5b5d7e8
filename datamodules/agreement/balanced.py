"""A test of adjective gender agreement on which a scorer blind to context gets exactly 0.5.

The treebank's commonest adjectives are dealt out over its nominative contexts, so that each
meets nouns of every gender. A liking for one form then wins in one gender's contexts what it
loses in the other's.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from datamodules.agreement.pairs import Choice, Pair
from datamodules.errors import UserError
from datamodules.spoiling.analyser import load_analyser
from datamodules.spoiling.paradigms import forms_by_value
from datamodules.spoiling.rules import ADJ_GENDER
from datamodules.storage.hashing import text_number
from datamodules.ud.treebank import Treebank

_GENDERS = {"Masc": "masc", "Fem": "femn", "Neut": "neut"}
_ADJECTIVES = 30
_ADJECTIVES_IN_A_CONTEXT = 3
_MOST_TOKENS = 40


@dataclass(frozen=True)
class _Context:
    before: str
    adjective: str
    after: str
    gender: str
    sentence: int

    def filled(self, form: str) -> Choice:
        if self.adjective.isupper():
            form = form.upper()
        elif self.adjective[0].isupper():
            form = form.capitalize()
        start = len(self.before)
        return Choice(self.before + form + self.after, (start, start + len(form)))


def balanced_pairs(treebank: Treebank, per_gender: int | None = None) -> list[Pair]:
    """Build the test from all contexts, or from a fixed sample of `per_gender` of each gender."""
    distinct = {(c.before, c.after): c for c in _contexts(treebank)}
    contexts = [distinct[key] for key in sorted(distinct, key=lambda key: text_number(str(key)))]
    groups = [
        [c for c in contexts if c.gender == value][:per_gender] for value in ADJ_GENDER.values
    ]
    groups = [group for group in groups if group]
    fewest = min(map(len, groups), default=0)
    panel = _commonest(contexts)[: min(_ADJECTIVES, fewest * _ADJECTIVES_IN_A_CONTEXT)]
    if len(groups) < 2 or not panel:
        raise UserError(
            "The agreement test needs a Russian treebank with nominative singular adjectives "
            "(amod) on nouns of at least two genders, and this one has none."
        )
    genders = [group[0].gender for group in groups]
    each = min(_ADJECTIVES_IN_A_CONTEXT, len(panel))
    pairs = []
    for group in groups:
        for turn in range(len(group) * each):
            context, forms = group[turn // each], panel[turn % len(panel)]
            right = forms[context.gender]
            for wrong in (forms[gender] for gender in genders if gender != context.gender):
                choices = context.filled(right), context.filled(wrong)
                pairs.append(Pair(*choices, context.sentence, (right, wrong)))
    return pairs


def _contexts(treebank: Treebank) -> Iterator[_Context]:
    for number, sentence in enumerate(treebank.sentences):
        if len(sentence.tokens) > _MOST_TOKENS:
            continue
        for word in sentence.words:
            if word.upos != "ADJ" or word.relation != "amod" or word.head is None:
                continue
            noun, gender = sentence.words[word.head], word.features.get("Gender", "")
            agreeing = {"Case": "Nom", "Number": "Sing", "Gender": gender}.items()
            if (
                gender in _GENDERS
                and noun.upos == "NOUN"
                and agreeing <= word.features.items()
                and agreeing <= noun.features.items()
                and sentence.tokens[word.token] == word.form != ""
            ):
                after = " " * sentence.space_after[word.token] + sentence.text(word.token + 1)
                before = sentence.text(0, word.token)
                yield _Context(before, word.form, after.rstrip(), _GENDERS[gender], number)


def _commonest(contexts: list[_Context]) -> list[dict[str, str]]:
    """Paradigms with three distinct spellings, by falling frequency."""
    counts: Counter[tuple[str, ...]] = Counter()
    for (word, gender), count in Counter((c.adjective.lower(), c.gender) for c in contexts).items():
        for analysis in load_analyser().parse(word):
            if {"ADJF", "nomn", gender} <= analysis.tag.grammemes:
                forms = forms_by_value(analysis, word.replace("ё", "е"), ADJ_GENDER)
                if len(set(forms.values())) == len(ADJ_GENDER.values):
                    counts[tuple(forms.values())] += count
                break
    ranked = sorted(counts, key=lambda forms: (-counts[forms], forms))
    return [dict(zip(ADJ_GENDER.values, forms, strict=True)) for forms in ranked]
