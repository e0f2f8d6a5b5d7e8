"""Sentences without gold trees, a line each, cleaned as a treebank's are."""

import re
from collections import Counter
from collections.abc import Sequence

from gramprobe.errors import UserError
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile, find_files
from gramprobe.text.normalising import normalise
from gramprobe.treebanks.constituency import Entry, TreeCollection
from gramprobe.treebanks.parse import Parse

_TAGGED_WORD = re.compile(r"\(\s*[^\s()a-z]+\s+[^\s()]+\s*\)\s*[()]")
_WITHOUT_EDGE_PUNCTUATION = re.compile(r"\w(.*\w)?")


def holds_trees(path: str, encoding: str | None = None) -> bool:
    files = find_files([path], quietly=True)
    return any(file.suffix == ".mrg" for file in files) or any(
        _starts_with_trees(file, encoding) for file in files[:20]
    )


def _starts_with_trees(file: TextFile, encoding: str | None) -> bool:
    start = " ".join(line for line, _ in zip(read_lines(file, encoding), range(50), strict=False))
    return bool(_TAGGED_WORD.search(start))


def read_plain_text(path: str, encoding: str | None = None) -> TreeCollection:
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
    return [found[0] for token in tokens if (found := _WITHOUT_EDGE_PUNCTUATION.search(token))]
