"""Minimal pairs with a sentence a line: CLAMS, which labels them, and Zorro, which doesn't."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from gramprobe.errors import UserError
from gramprobe.measures.suites.paradigms import PairItem, Paradigm
from gramprobe.text.files import TextFile

_LABELLED = re.compile(r'\s*"?(true|false)"? *(?:([\t,;])(.*)|$)', re.IGNORECASE)
_LINES_LOOKED_AT = 40


def is_clams(lines: Sequence[str]) -> bool:
    """Tell whether the lines start with `True` or `False`, and a tab or a spreadsheet's separator."""
    start = _filled(lines)[:_LINES_LOOKED_AT]
    return 2 * sum(bool(_LABELLED.fullmatch(text)) for _, text in start) >= len(start) > 0


def read_clams(file: TextFile, lines: Sequence[str]) -> Paradigm:
    """Pair each `False` line with the `True` line above it."""
    groups: list[list[tuple[int, str]]] = []
    for line, text in _filled(lines):
        match = _LABELLED.fullmatch(text)
        sentence = (match and match[3]) or ""
        if not match or "\t" in sentence.strip():
            raise UserError(f"{file}:{line}: a CLAMS line is True or False, a tab and a sentence.")
        if match[1].lower() == "true":
            groups.append([])
        elif not groups:
            raise UserError(f"{file}:{line}: a False line needs its True line above it.")
        may_be_quoted = text[:1] == '"' or match[2] != "\t"
        groups[-1].append((line, _unquoted(sentence.strip()) if may_be_quoted else sentence))
    items: list[PairItem] = []
    for (line, good), *wrong in groups:
        if not wrong:
            raise UserError(f"{file}:{line}: a True line needs a False line below it.")
        for own_line, bad in wrong:
            items.append(PairItem(own_line, len(items) + 1, good, bad))
    name = PurePath(file.name).stem
    phenomenon = next((kind for kind in ("npi", "reflexive") if kind in name), "agreement")
    return Paradigm(name, phenomenon, "CLAMS", str(file), items)


def is_zorro(lines: Sequence[str]) -> bool:
    """Tell whether the lines are plain sentences that come in twos of much the same words."""
    start = [text for _, text in _filled(lines)[:_LINES_LOOKED_AT]]
    alike = list(map(_are_alike, start[::2], start[1::2]))
    return 2 * sum(alike) > len(alike) and not any("\t" in text.strip() for text in start)


def read_zorro(file: TextFile, lines: Sequence[str]) -> Paradigm:
    """Take the lines in twos, of which the first is the ungrammatical one."""
    filled = _filled(lines)
    twos = list(zip(filled[::2], filled[1::2], strict=False))
    # A blank line within a pair may be a lost sentence, which would shift all that follows.
    split = [line for (line, _), (next_line, _) in twos if next_line > line + 1]
    if len(filled) % 2 or 0 < len(split) < len(twos):
        unlike = [line for (line, bad), (_, good) in twos if not _are_alike(bad, good)]
        raise UserError(
            f"{file}:{(split or unlike or [filled[-1][0]])[0]}: a sentence lacks its partner, here "
            "or above. In Zorro's format each ungrammatical line has its grammatical one next."
        )
    name = PurePath(file.name).stem
    items = [PairItem(line, n, good, bad) for n, ((line, bad), (_, good)) in enumerate(twos, 1)]
    return Paradigm(name, name.rpartition("-")[0] or None, "Zorro", str(file), items)


def _filled(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Number the lines, and leave out the blank ones."""
    return [(number, text) for number, text in enumerate(lines, 1) if text.strip()]


def _are_alike(first: str, second: str) -> bool:
    """Tell whether two sentences share at least half of their words."""
    ours, theirs = set(first.split()), set(second.split())
    return 2 * len(ours & theirs) >= max(len(ours), len(theirs))


def _unquoted(cell: str) -> str:
    """Undo the quotes that a spreadsheet puts around a cell."""
    return cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell
