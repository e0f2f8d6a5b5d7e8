"""Apply a rule to running text."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from datamodules.errors import UserError
from datamodules.spoiling.analyser import load_analyser
from datamodules.spoiling.census import EXAMPLES, Census
from datamodules.spoiling.paradigms import lookup_form, other_spellings, respell
from datamodules.spoiling.rules import find_rule
from datamodules.storage.hashing import text_number
from datamodules.text.words import WORD

_RUSSIAN_WORD = re.compile("[а-яё-]{1,64}")
_REMEMBERED_WORDS = 500_000
_EXAMPLE_CHARACTERS = 120


class _Word(NamedTuple):
    counted_as: tuple[str, ...]
    replacements: tuple[str, ...] = ()


class Spoiler:
    """Changes a share `rate` of the words that `rule` can visibly change.

    Each decision is a hash of (seed, line number, word number). So the result doesn't depend on
    how the work is divided, and a higher rate spoils a superset of the words.
    """

    def __init__(
        self,
        rule: str = "adj-gender",
        rate: float = 0.6,
        seed: int = 0,
        analyser: str = "pymorphy3",
    ) -> None:
        if not 0 <= rate <= 1:
            raise UserError(f"The rate must be between 0 and 1, not {rate}. For 60%, write 0.6.")
        self._rule = find_rule(rule)
        self._rate, self._seed = rate, seed
        self._analyser = load_analyser(analyser)
        self._word = lru_cache(_REMEMBERED_WORDS)(self._analyse)

    def spoil(self, line: str, number: int = 0) -> str:
        """Return the line as spoiled when it is line `number` of a corpus, counting from 0."""
        return self._spoil(line, number, Counter())

    def _spoil(self, line: str, number: int, counts: Counter[str]) -> str:
        pieces, copied = [], 0
        for position, match in enumerate(WORD.finditer(line)):
            replacements = self._word(match.group()).replacements
            if not replacements:
                continue
            choice, chance = divmod(text_number(f"{self._seed} {number} {position}"), 1 << 32)
            if chance < self._rate * (1 << 32):
                pieces += [line[copied : match.start()], replacements[choice % len(replacements)]]
                copied = match.end()
                counts["changed"] += 1
        return "".join([*pieces, line[copied:]])

    def _analyse(self, written: str) -> _Word:
        word = lookup_form(written)
        if not _RUSSIAN_WORD.fullmatch(word):
            return _Word(("words",))
        counted_as = ["words", "cyrillic"]
        if len(word) > 3:  # Short words are shared among the Slavic languages.
            counted_as += ["long", "known"] if self._analyser.word_is_known(word) else ["long"]
        analysis = self._analyser.parse(word)[0]
        tag = analysis.tag
        if tag.POS in ("ADJF", "ADJS"):
            form = "plur" if tag.number == "plur" else f"sing {tag.gender}"
            counted_as.append(f"{tag.POS} {form}")
        forms = other_spellings(analysis, word, self._rule)
        if forms:
            counted_as.append("eligible")
        return _Word(tuple(counted_as), tuple(respell(written, form) for form in forms))


# A worker process keeps its analyses from one batch to the next.
shared_spoiler = cache(Spoiler)


def spoil_lines(spoiler: Spoiler, lines: Iterable[tuple[int, str]]) -> tuple[list[str], Census]:
    """Spoil numbered lines and count what was met."""
    census, spoiled = Census(), []
    words: Counter[str] = Counter()
    for number, line in lines:
        words.update(WORD.findall(line))
        spoiled.append(spoiler._spoil(line, number, census.counts))
        is_example = spoiled[-1] != line and len(line) <= _EXAMPLE_CHARACTERS
        if is_example and len(census.examples) < EXAMPLES:
            census.examples.append((line, spoiled[-1]))
    for word, count in words.items():
        for kind in spoiler._word(word).counted_as:
            census.counts[kind] += count
    return spoiled, census
