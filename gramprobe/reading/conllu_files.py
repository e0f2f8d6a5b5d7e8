"""Read CoNLL-U files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from pathlib import Path

from conllu.exceptions import ParseException
from conllu.parser import parse_dict_value, parse_id_value

from gramprobe.collector import uncollected
from gramprobe.errors import UserError
from gramprobe.reading.decoding import read_lines
from gramprobe.reading.files import TextFile, find_files
from gramprobe.reading.normalising import normalise
from gramprobe.reading.splits import split_in_name
from gramprobe.storage.hashing import file_hash

SYNTHETIC_MARK = "# synthetic = yes"
_APOSTROPHES = ("'", "’", "`", "´")
_REMEMBERED = 1 << 16
_spelling = lru_cache(_REMEMBERED)(normalise)
_number = lru_cache(_REMEMBERED)(parse_id_value)


@dataclass(frozen=True)
class Word:
    """A syntactic word with its annotation.

    `token` indexes the sentence's tokens; the words of a multiword token share one.
    """

    form: str
    upos: str
    features: dict[str, str]
    head: int | None
    relation: str
    token: int
    lemma: str = "_"
    is_misspelled: bool = False


@dataclass(frozen=True)
class Sentence:
    """A sentence's annotated words, and its tokens as they were written.

    `split` is `tr`, `va` or `te`, or None where the file's name doesn't tell.
    """

    words: list[Word]
    tokens: list[str]
    space_after: list[bool]
    split: str | None

    def text(self, start: int = 0, stop: int | None = None) -> str:
        """Join a stretch of the tokens as they were written, each with the space that follows it."""
        spaced = zip(self.tokens[start:stop], self.space_after[start:stop], strict=True)
        return "".join(token + " " * space for token, space in spaced)

    def spans(self) -> list[tuple[int, int] | None]:
        """Locate each word in `text()`. A word that is only part of its token gets None."""
        stops = list(accumulate(map(len, self.tokens)))
        spaces = [0, *accumulate(self.space_after)]
        return [
            (stop - len(word.form), stop) if self.tokens[word.token] == word.form != "" else None
            for word in self.words
            for stop in [stops[word.token] + spaces[word.token]]
        ]

    def inflectable_spans(self) -> list[tuple[int, int] | None]:
        """Locate each word that may give or take a form. A typo or a clitic gets None.

        So does a clitic's host, such as "ca" in "can't", which is no word by itself either.
        """
        text = self.text()
        broken = {word.head for word in self.words if word.relation == "goeswith"}
        return [
            None
            if not span
            or word.is_misspelled
            or number in broken
            or word.form.startswith(_APOSTROPHES)
            or word.form.endswith(_APOSTROPHES)
            or any(_is_inside_a_word(text, edge) for edge in span)
            else span
            for number, (word, span) in enumerate(zip(self.words, self.spans(), strict=True))
        ]


def _is_inside_a_word(text: str, at: int) -> bool:
    """Tell whether two letters meet here. Scripts without capitals may use no spaces at all."""
    return 0 < at < len(text) and all(c.islower() or c.isupper() for c in text[at - 1 : at + 1])


@dataclass(frozen=True)
class Treebank:
    """The sentences of some CoNLL-U files, with the files' hashes.

    `encoding` is the one that the user asked for, which a table of its paradigms shares.
    """

    sentences: list[Sentence]
    hashes: list[list[str]]
    synthetic: bool
    encoding: str | None = None


@uncollected()
def read_treebank(path: str | Path, encoding: str | None = None) -> Treebank:
    """Read a file, a folder, a glob or an archive of `.conllu` files."""
    files = find_files([path], {".conllu"})
    sentences: list[Sentence] = []
    synthetic = False
    for file in files:
        synthetic |= SYNTHETIC_MARK in islice(map(str.strip, read_lines(file, encoding)), 20)
        sentences += read_sentences(file, encoding)
    if not sentences:
        raise UserError(f"The treebank {path} is empty: it has no sentences.")
    return Treebank(sentences, treebank_hashes(path), synthetic, encoding)


def treebank_hashes(path: str | Path) -> list[list[str]]:
    """Name each file of a treebank with its hash, without reading its sentences."""
    return [[file.name, file_hash(file.path)] for file in find_files([path], {".conllu"})]


def read_sentences(file: TextFile, encoding: str | None = None) -> Iterator[Sentence]:
    """Yield the sentences of one CoNLL-U file."""
    split = split_in_name(file.name)
    for block in _blocks(file, encoding):
        if rows := [(where, line) for where, line in block if not line.startswith("#")]:
            yield _sentence(rows, split)


def _blocks(file: TextFile, encoding: str | None) -> Iterator[list[tuple[str, str]]]:
    """Yield the runs of lines between blank ones, each line with its place for messages."""
    block, name = [], str(file)
    for number, line in enumerate(read_lines(file, encoding), 1):
        if line.strip():
            block.append((f"{name}:{number}", line.strip()))
        elif block:
            yield block
            block = []
    yield block


def _sentence(rows: list[tuple[str, str]], split: str | None) -> Sentence:
    """Build a sentence from its rows, checking the words' numbers and heads."""
    words: list[Word] = []
    tokens, space_after, multiword_end = [], [], 0
    for where, line in rows:
        cells = list(map(str.strip, line.split("\t")))
        if len(cells) != 10:
            raise UserError(f"{where}: CoNLL-U has 10 tab-separated columns, not {len(cells)}.")
        try:
            number = _number(cells[0])
        except ParseException:
            number = None
        if isinstance(number, tuple) and number[1] == ".":
            continue  # An empty node stands for nothing in the text.
        if (number[0] if isinstance(number, tuple) else number) != len(words) + 1:
            raise UserError(
                f"{where}: expected word number {len(words) + 1}, not {cells[0]!r}. "
                "Is a line missing, or the blank line between two sentences?"
            )
        if len(words) >= multiword_end:
            tokens.append(_spelling(cells[1]))
            space_after.append("SpaceAfter=No" not in cells[9].split("|"))
        if isinstance(number, tuple):
            multiword_end = number[2]
        else:
            words.append(_word(cells, len(tokens) - 1, where))
    for word in words:
        if word.head is not None and word.head >= len(words):
            raise UserError(
                f"{rows[0][0]}: in the sentence that starts here, the head of {word.form!r} is "
                f"word {word.head + 1} of {len(words)}. Is the sentence cut short?"
            )
    return Sentence(words, tokens, space_after, split)


def _word(cells: list[str], token: int, where: str) -> Word:
    """Build a word from the ten cells of its row."""
    _, form, lemma, upos, _, features, head, relation = cells[:8]
    if (parsed := _features(features)) is None:
        raise UserError(f"{where}: features read Name=Value|Name=Value, not {features!r}.")
    if head != "_" and not head.isdecimal():
        raise UserError(f"{where}: the head should be a word's number, not {head!r}.")
    governor = None if head == "_" or not int(head) else int(head) - 1
    is_misspelled = "Typo" in parsed or "CorrectForm=" in cells[9] or "Typo=Yes" in cells[9]
    form, lemma = _spelling(form), _spelling(lemma)
    return Word(form, upos, dict(parsed), governor, relation, token, lemma, is_misspelled)


@lru_cache(_REMEMBERED)
def _features(cell: str) -> dict[str, str] | None:
    """Parse a cell of features, or return None if it is malformed."""
    if cell != "_" and not re.fullmatch(r"[^=|]+=[^=|]+(\|[^=|]+=[^=|]+)*", cell):
        return None
    return {name: value for name, value in (parse_dict_value(cell) or {}).items() if value}
