"""Read bracketed trees, one to a line or many lines to a tree."""

import re
from collections.abc import Iterator
from typing import Any

from gramprobe.errors import UserError
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile

MAX_DEPTH = 10_000
_TOKEN = re.compile(r"\(\s*([^\s()]*)|\)|[^\s()]+")
_COMMENTS = ("*x*", "#", "%")


class Tree(list[Any]):
    """A labelled list of children: as much of `nltk.Tree` as cleaning reads.

    Importing NLTK takes over a second.
    """

    def __init__(self, label: str) -> None:
        """Start a node with no children."""
        self._label = label

    def label(self) -> str:
        """Return the node's label as the file has it."""
        return self._label


def read_brackets(file: TextFile, encoding: str | None = None) -> Iterator[tuple[int, Tree]]:
    """Yield each tree with its first line's number.

    NLTK's `Tree.fromstring` would need the file cut into trees first, and names no line when it fails.
    """
    above: list[Tree] = []
    began = 0
    for number, line in enumerate(read_lines(file, encoding), 1):
        if not above and line.lstrip().startswith(_COMMENTS):
            continue
        for token in _TOKEN.finditer(line):
            if token[1] is not None:
                began = began if above else number
                above.append(Tree(token[1]))
                if len(above) > MAX_DEPTH:
                    raise UserError(
                        f"{file}:{began}: the tree that starts here is over {MAX_DEPTH:,} levels deep. "
                        "Are its closing brackets missing?"
                    )
            elif not above:
                cause = (
                    "unbalanced brackets: a `)` closes nothing"
                    if token[0] == ")"
                    else (f"{token[0][:30]!r} stands outside any brackets")
                )
                raise UserError(f"{file}:{number}: {cause}. Mend the tree here or just above.")
            elif token[0] != ")":
                above[-1].append(token[0])
            elif len(above) > 1:
                closed = above.pop()
                above[-1].append(closed)
            else:
                yield began, above.pop()
    if above:
        raise UserError(
            f"{file}:{began}: unbalanced brackets: the tree that starts here lacks {len(above)} `)`."
        )
