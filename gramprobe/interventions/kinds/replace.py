"""The intervention `replace`: other words in the place of some, with their capitals."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import regex

from gramprobe.arguments import BadArgument, text
from gramprobe.errors import UserError
from gramprobe.interventions.intervention import Corpus, Sentence, Setting
from gramprobe.interventions.matching import Expression, WordList
from gramprobe.reading.normalising import normalise
from gramprobe.reading.yaml_files import read_mapping

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_OPENING = regex.compile(r"(?<=^\W*|[.!?…]\W+|[“«„]|\s[\"‘])")
_SAMPLE = 200_000
_WORDS_SHOWN = 3


class Replace:
    """Swaps each match for other text. All swaps are made at once, so two words can change places.

    Args:
        words: What each whole word or phrase becomes, however it is typed: a mapping, or a YAML
            file with one.
        regex: A regular expression. Capitals count, unless it begins with `(?i)`.
        by: What each match of the `regex` becomes. It may name the groups, as `\\1`.
    """

    path_arguments = ("words",)
    writes_new_text = is_seedless = True

    def __init__(
        self,
        words: dict[str, str] | str | None = None,
        regex: str | None = None,
        by: str | None = None,
    ) -> None:
        if (words is None) == (regex is None) or (regex is None) != (by is None):
            raise BadArgument("`replace` takes `words`, such as {cat: dax}, or `regex` with `by`.")
        self._given, self._common = words, set[str]()
        self._expression = None if regex is None else Expression(text("regex", regex), "regex")
        self._by = text("by", by) if by not in (None, "", " ") else by or ""
        if self._expression:
            self._expression.require_template(self._by, "by")
            self.description = f"each match of {regex} replaced by “{by}”"

    def prepare(self, setting: Setting) -> None:
        """Read the words."""
        if self._expression:
            return
        self.identity = self._swaps = _swaps(self._given, setting.encoding)
        self._words = WordList(self._swaps)
        shown = [f"{old} by {new or 'nothing'}" for old, new in self._swaps.items()]
        more = len(shown) - _WORDS_SHOWN
        self.description = f"words replaced: {', '.join(shown[:_WORDS_SHOWN])}"
        self.description += f" and {more:,} more" * (more > 0)

    def survey(self, corpus: Corpus) -> None:
        """Find the words that aren't names, and so lose their capital if a group moves them."""
        if "\\" in self._by:
            sample = islice(corpus.sentences(), 0, None, corpus.places // _SAMPLE + 1)
            counts = Counter(word for each in sample for word in _WORD.findall(each)[1:])
            self._common = {
                word for word in counts if word.islower() and counts[word] > counts[word.title()]
            }

    def change(self, sentence: Sentence) -> str:
        """Give the sentence with its swaps, unless they would leave nothing of it."""
        changed, done, owes_capital = "", 0, False
        for start, stop, new in [*self._swaps_in(sentence), (len(sentence), len(sentence), "")]:
            part = sentence[done:start] + new
            changed += _with_capital(part) if owes_capital else part
            owes_capital = owes_capital and not _WORD.search(part)
            # A first word that is dropped leaves its capital to the next.
            owes_capital |= (
                not new and _opens(sentence, start) and sentence[start:stop][:1].isupper()
            )
            done = stop
        return (changed != sentence and normalise(changed)) or sentence

    def _swaps_in(self, sentence: str) -> Iterator[tuple[int, int, str]]:
        """Yield the start, the stop and the new text of each swap."""
        if self._expression:
            for match in self._expression.matches(sentence):
                start, stop = match.span()
                yield start, stop, self._cased(match.expand(self._by), sentence, start, stop)
            return
        done = 0
        for (start, stop), alike in groupby(self._words.found(sentence), lambda found: found[:2]):
            if start >= done:
                old, listed = sentence[start:stop], [found.word for found in alike]
                new = self._swaps[old if old in listed else listed[-1]]
                # A capital that the list has too, as in "I", is the word's own and not its place's.
                is_own = old in listed and not _opens(sentence, start) and not sentence.isupper()
                yield (
                    start,
                    (done := stop),
                    new if is_own else self._cased(new, sentence, start, stop),
                )

    def _cased(self, new: str, sentence: str, start: int, stop: int) -> str:
        """Give new text the capitals of the part of a sentence that it replaces."""
        old = sentence[start:stop]
        if old.isupper() and (sum(map(str.isupper, old)) > 1 or sentence.isupper()):
            return new.upper()
        if not (first := _WORD.search(old)) or not first[0][0].isupper():
            return new
        if first[0] in _WORD.findall(new):  # A group has brought the word along.
            if not _opens(sentence, start + first.start()):
                return new
            if first[0].istitle() and first[0].lower() in self._common:
                new = regex.sub(rf"\b{first[0]}\b", first[0].lower(), new)
        return _with_capital(new)


def _opens(sentence: str, at: int) -> bool:
    """Tell whether a word at this place begins a sentence or a quotation."""
    return bool(_OPENING.match(sentence, at))


def _with_capital(words: str) -> str:
    """Capitalise the first word, unless it is in angle brackets, as a reserved one may be."""
    return str(regex.sub(r"^([^\w<]*)(\w)", lambda found: found[1] + found[2].title(), words))


def _swaps(given: Any, encoding: str | None) -> dict[str, str]:
    """Give what each word becomes, from a mapping or its file."""
    if isinstance(given, str):
        try:
            given = read_mapping(Path(given), "a word, then a colon and its replacement", encoding)
        except UserError as error:
            raise BadArgument(str(error), "words") from None
    if not isinstance(given, Mapping) or not given:
        raise BadArgument("`words` says what each word becomes, as in {cat: dax}.", "words")
    swaps = {
        text("words", old): new if new == "" else text("words", new) for old, new in given.items()
    }
    return {normalise(old): normalise(new) for old, new in sorted(swaps.items())}
