"""The intervention `remove`: filtered corpus training."""

import json
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from gramprobe.arguments import BadArgument, text
from gramprobe.arguments import share as checked_share
from gramprobe.errors import UserError
from gramprobe.interventions.intervention import Corpus, Sentence, Setting
from gramprobe.interventions.matching import Expression, WordList
from gramprobe.interventions.ranked import RankedTop
from gramprobe.reading.decoding import read_lines
from gramprobe.reading.files import find_files
from gramprobe.reading.normalising import normalise

_SAMPLE = 5000
_WORDS_SHOWN = 5


class Remove:
    """Removes each sentence that matches, or the top of a ranking. Give one way to choose.

    Args:
        regex: A regular expression, which may match anywhere. Capitals count, unless it begins
            with `(?i)`.
        words: Whole words or phrases, however they are typed: a list, or a file with one a line.
        pattern: A pattern of spaCy's `Matcher`, or a list of them.
        dependencies: A pattern of spaCy's `DependencyMatcher`, or a list of them.
        ranked: A table with each sentence's `text` and `influence`, such as a trace's
            `sentences.csv`. The highest go first.
        share: With `ranked`, the share of the corpus's words to remove.
        by: With `ranked`, the column to rank by, if that is not `influence`.
    """

    needs_control = True
    path_arguments = ("words", "ranked")

    def __init__(
        self,
        regex: str | None = None,
        words: list[str] | str | None = None,
        pattern: Any = None,
        dependencies: Any = None,
        ranked: str | None = None,
        share: float | None = None,
        by: str | None = None,
    ) -> None:
        ways = {"regex": regex, "words": words, "pattern": pattern, "dependencies": dependencies}
        ways["ranked"] = ranked
        if len(given := [way for way, value in ways.items() if value is not None]) != 1:
            raise BadArgument(
                f"`remove` takes exactly one of {', '.join(ways)}. To remove by several, make the "
                "arm a list."
            )
        if ranked is None and (share is not None or by is not None):
            raise BadArgument(
                "`share` and `by` go with `ranked`. For some of the matches, give a `rate`."
            )
        if ranked is not None:
            if share is None or share == 1:
                raise BadArgument(
                    "`ranked` needs a `share` below 1, such as 0.1 for a tenth.", "ranked"
                )
            self._share, self._by = checked_share("share", share), text("by", by or "influence")
        self._way, self._given = given[0], ways[given[0]]
        self._sought: Any = None if regex is None else Expression(text("regex", regex), "regex")
        self.needs_annotation = False
        self.is_seedless = ranked is None  # The seed breaks a ranking's ties.

    def prepare(self, setting: Setting) -> None:
        """Read the words, find the ranking, or check the patterns."""
        if self._way == "ranked":
            self._top = RankedTop(
                text("ranked", self._given), self._by, self._share, setting.encoding
            )
            self.identity: Any = self._top.identity
        elif self._way == "words":
            self._given = _words(self._given, setting.encoding)
            self._sought = WordList(self._given)
            self.identity = self._given
        elif self._way != "regex":
            self._patterns_json = json.dumps({self._way: self._given}, default=str)
            self.needs_annotation = _patterns(self._patterns_json).needs_annotation

    @property
    def description(self) -> str:
        """What it does, in a phrase."""
        if self._way == "ranked":
            ranking = f"{self._by} in {Path(self._given).name}"
            return f"the top sentences by {ranking} removed, to {self._share * 100:g}% of the words"
        if self._way == "words":
            more = len(self._given) - _WORDS_SHOWN
            listed = ", ".join(self._given[:_WORDS_SHOWN]) + f" and {more:,} more" * (more > 0)
            return f"sentences with any of these words removed: {listed}"
        what = {"regex": self._given, "pattern": "a pattern of tokens"}
        return f"sentences that match {what.get(self._way, 'a pattern of dependencies')} removed"

    def survey(self, corpus: Corpus) -> None:
        """Find a ranking's top, or note the tags that the patterns name and the text lacks."""
        if self._way == "ranked":
            self._top.survey(corpus)
            self.notes = self._top.notes
        elif self.needs_annotation:
            sample = (each.annotation or "[]" for each in islice(corpus.sentences(), _SAMPLE))
            self.notes = _patterns(self._patterns_json).unseen(sample)

    def change(self, sentence: Sentence) -> str | None:
        """Give None for a sentence that matches, and any other as it is."""
        if self._way == "ranked":
            return None if sentence in self._top else sentence
        if self._sought:
            return None if self._sought.occurs_in(sentence) else sentence
        matches = _patterns(self._patterns_json).matches(str(sentence), sentence.annotation)
        return None if matches else sentence

    def count(self, sentence: Sentence) -> int:
        """Count the matches in a sentence."""
        if self._sought:
            return len(self._sought.found(sentence))
        return int(_patterns(self._patterns_json).count(str(sentence), sentence.annotation))


def _words(given: Any, encoding: str | None) -> list[str]:
    """Give the distinct words of a list, or of a file with one a line."""
    if isinstance(given, str):
        try:
            files = find_files([Path(given)])
        except UserError as error:
            raise BadArgument(f"{error} Words themselves go in a list: [a, b].", "words") from None
        entries = [line for file in files for line in read_lines(file, encoding)]
    else:
        entries = [text("words", word) for word in (given if isinstance(given, list) else [given])]
    if not (words := sorted(set(map(normalise, entries)) - {""})):
        raise BadArgument("`words` has no word.", "words")
    return words


@lru_cache(16)
def _patterns(as_json: str) -> Any:
    """Build spaCy's matcher once in each process, since it is slow to send."""
    from gramprobe.interventions.patterns import Patterns

    return Patterns(**json.loads(as_json))
