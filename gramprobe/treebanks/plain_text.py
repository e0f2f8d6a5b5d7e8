"""Sentences without gold trees, a line each, cleaned as a treebank's are."""

import re
from collections import Counter
from collections.abc import Sequence

from gramprobe.errors import UserError
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile, find_files
from gramprobe.text.normalising import normalise
from gramprobe.text.words import without_edge_punctuation
from gramprobe.treebanks.constituency import Entry, TreeCollection
from gramprobe.treebanks.escapes import unescaped
from gramprobe.treebanks.parse import Parse

_TAGGED_WORD = re.compile(r"\(\s*[^\s()a-z]+\s+[^\s()]+\s*\)\s*[()]")


def holds_trees(path: str, encoding: str | None = None) -> bool:
    """Tell whether a path holds bracketed trees, and not plain sentences."""
    files = find_files([path], quietly=True)
    return any(file.suffix == ".mrg" for file in files) or any(
        _starts_with_trees(file, encoding) for file in files[:20]
    )


def _starts_with_trees(file: TextFile, encoding: str | None) -> bool:
    """Tell whether a file's first lines have a tagged word in brackets."""
    start = " ".join(line for line, _ in zip(read_lines(file, encoding), range(50), strict=False))
    return bool(_TAGGED_WORD.search(start))


def read_plain_text(path: str, encoding: str | None = None) -> TreeCollection:
    """Read a sentence from each line, as a tree without phrases."""
    entries, emptied = [], 0
    for file in find_files([path]):
        for number, line in enumerate(read_lines(file, encoding), 1):
            if words := _words(normalise(line).split()):
                entries.append(
                    Entry(Parse(words, ["X"] * len(words), []), "te", f"{file}:{number}")
                )
            else:
                emptied += bool(line.strip())
    if not entries:
        raise UserError(f"{path} is empty: it has no words.")
    return TreeCollection(entries, emptied, Counter(), synthetic=False)


def _words(tokens: Sequence[str]) -> list[str]:
    """Strip the punctuation around each token, and drop the tokens that have nothing else."""
    return [word for token in tokens if (word := without_edge_punctuation(unescaped(token)))]
