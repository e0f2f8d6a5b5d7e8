"""A rule's slots in plain Russian text, as the analyser finds them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from gramprobe.errors import UserError
from gramprobe.interventions.inflect.rules import Rule
from gramprobe.interventions.inflect.slots import Line, Slot, as_written, with_dependents
from gramprobe.languages.analyser import load_analyser
from gramprobe.languages.paradigms import Inflection
from gramprobe.languages.russian import (
    PARTS_OF_SPEECH,
    RUSSIAN_WORD,
    VALUES,
    Reading,
    adjective_at,
    inflect_reading,
    is_known_as_none_of,
    phrase_at,
    readings,
)
from gramprobe.languages.spelling import lookup_form
from gramprobe.reading.scripts import WORD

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
_REMEMBERED_WORDS, _REMEMBERED_STRETCHES = 500_000, 800_000
_IS_ODD = bytes(number % 2 for number in range(256))


def check_rule(rule: Rule) -> None:
    """Refuse a rule that the analyser can't carry out, with the reason."""
    # The analyser takes an auxiliary for a verb, so a rule may name both.
    parts = [*dict.fromkeys(PARTS_OF_SPEECH.values()), *["AUX"] * ("VERB" in rule.parts_of_speech)]
    rule.check(parts, VALUES, " for Russian text")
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


class _Word(NamedTuple):
    """What the census counts a word as, and its forms by its first reading."""

    counted_as: tuple[str, ...]
    forms: Inflection | None = None


class _Marks(dict[str, bytes]):
    """A byte for each character of a stretch of text between two spaces.

    At a word's start it is a small number for the word's kind, which is odd if the word has forms.
    Elsewhere it is 0. Looking these up is much quicker than finding the words again.
    """

    def __init__(self, analyse: Callable[[str], _Word]) -> None:
        """Start empty, with the function that analyses a word when it is first met."""
        self._analyse = analyse
        self._numbers: dict[tuple[str, ...], int] = {}
        self._shared: dict[bytes, bytes] = {}

    def __missing__(self, stretch: str) -> bytes:
        """Analyse the words of a new stretch, and remember its marks."""
        if len(self) >= _REMEMBERED_STRETCHES:
            self.clear()
            self._shared.clear()
        marks = bytearray(len(stretch))
        for word in WORD.finditer(stretch):
            counted_as, forms = self._analyse(lookup_form(word[0]))
            number = self._numbers.setdefault(counted_as, len(self._numbers) + 1)
            marks[word.start()] = 2 * number + (forms is not None)
        self[stretch] = shared = self._shared.setdefault(own := bytes(marks), own)
        return shared

    def tally(self, marks: bytes) -> Counter[str]:
        """Turn the marks of the text that was met into the census's counts."""
        counts: Counter[str] = Counter()
        kinds = marks.translate(None, b"\0")
        for names, number in self._numbers.items():
            if times := kinds.count(2 * number) + kinds.count(2 * number + 1):
                counts.update(dict.fromkeys(names, times))
        return counts


class RunningText:
    """Finds a rule's slots in Russian text, analysing each word type once."""

    def __init__(self, rule: Rule, analyser: str) -> None:
        """Check the rule, and load the analyser."""
        check_rule(rule)
        self._rule, self._name, self._analyser = rule, analyser, load_analyser(analyser)
        self._forms = lru_cache(_REMEMBERED_WORDS // 5)(self._as_written)
        self._word = lru_cache(_REMEMBERED_WORDS)(self._analyse)
        self._marks = _Marks(self._word)
        self._readings = lru_cache(_REMEMBERED_WORDS // 5)(self._all_readings)
        self._inflected = lru_cache(_REMEMBERED_WORDS // 5)(self._inflect)

    def read(self, lines: Iterable[Line], counts: Counter[str]) -> list[list[Slot]]:
        """List each line's slots, and add its words to the census in `counts`."""
        texts, marks_of = [line.text for line in lines], self._marks.__getitem__
        marks = [b"\0".join(map(marks_of, text.split(" "))) for text in texts]
        if self._rule.strict or self._rule.dependents:
            slots = [list(self._in_context(text)) for text in texts]
        else:
            slots = list(map(self._out_of_context, texts, marks))
        counts.update(self._marks.tally(b"".join(marks)), targets=sum(map(len, slots)))
        return slots

    def _out_of_context(self, text: str, marks: bytes) -> list[Slot]:
        """List a line's slots by each word's first reading."""
        slots, has_forms = [], marks.translate(_IS_ODD)
        start = passed = position = 0
        while (start := has_forms.find(1, start)) >= 0:
            position += start - passed - marks.count(0, passed, start)
            word = WORD.match(text, start)
            assert word
            slots.append(Slot(position, word.span(), self._forms(word[0])))
            passed, start = start, word.end()
        return slots

    def _as_written(self, written: str) -> Inflection:
        """Spell a word's other forms as they would be written in its place."""
        forms = self._word(lookup_form(written)).forms
        assert forms is not None
        return as_written(forms, written)

    def _analyse(self, word: str) -> _Word:
        """Work out what the census counts a word as, and its forms if the rule applies."""
        if not RUSSIAN_WORD.fullmatch(word):
            return _Word(("words",))
        counted_as = ["words", "cyrillic"]
        is_other = is_known_as_none_of(word, ("ADJ", *self._rule.parts_of_speech), self._name)
        if len(word) > 3:  # Short words are shared among the Slavic languages.
            counted_as += ["long", *["known"] * (is_other or self._analyser.word_is_known(word))]
        if is_other:
            return _Word(tuple(counted_as))
        first = readings(word, self._name)[0]
        if first.part_of_speech == "ADJ":
            tag = first.analysis.tag
            counted_as.append(
                f"{tag.POS} {'plur' if 'plur' in first.tags else f'sing {tag.gender}'}"
            )
        applies = self._rule.applies_to(first.part_of_speech, first.features)
        forms = inflect_reading(first, word, self._rule.feature) if applies else None
        return _Word(tuple(counted_as), forms)

    def _all_readings(self, written: str) -> list[Reading]:
        """List the readings of a word as the text has it."""
        return readings(lookup_form(written), self._name)

    def _inflect(
        self, written: str, number: int, known: tuple[tuple[str, str], ...] | None
    ) -> Inflection:
        """Spell the other forms of one of a word's readings.

        `known` is None for a head, and for a dependent holds what its head tells of it.
        """
        reading, word = self._readings(written)[number], lookup_form(written)
        forms = inflect_reading(reading, word, self._rule.feature, dict(known or ()))
        return as_written(forms, written, visible_only=known is None)

    def _in_context(self, text: str) -> Iterator[Slot]:
        """Yield a line's slots, choosing each word's reading by its neighbours."""
        words: list[list[Reading] | None] = []
        matches, stop = {}, 0
        for match in WORD.finditer(text):
            words += [None] * bool(text[stop : match.start()].strip())
            matches[len(words)], stop = match, match.end()
            words.append(self._readings(match[0]))

        def forms(at: int, reading: Reading, known: tuple | None = None) -> Inflection:
            """Spell the other forms of the word at this place, by this reading."""
            return self._inflected(matches[at][0], (words[at] or []).index(reading), known)

        for position, (at, match) in enumerate(matches.items()):
            head: Reading | None
            if self._rule.strict:
                head, modifiers = adjective_at(words, at, match[0].istitle()), dict[int, Reading]()
            else:
                head, modifiers = phrase_at(words, at) or (None, {})
            if head and self._rule.applies_to(head.part_of_speech, head.features):
                known = tuple(head.features.items())
                dependents = [(matches[p].span(), forms(p, r, known)) for p, r in modifiers.items()]
                yield with_dependents(Slot(position, match.span(), forms(at, head)), dependents)
