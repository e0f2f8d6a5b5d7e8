"""SentEval files: no header; `tr`, `va` or `te`, a tab, the label, a tab, the sentence."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gramprobe.errors import UserError
from gramprobe.storage.atomic import write_text
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile
from gramprobe.text.normalising import normalise

SPLITS = ("tr", "va", "te")


@dataclass(frozen=True)
class Example:
    """A labelled sentence, and the split that it belongs to."""

    split: str
    label: str
    text: str


def write_senteval(path: Path, examples: Iterable[Example]) -> None:
    """Write examples as a SentEval file."""
    write_text(path, "".join(f"{e.split}\t{e.label}\t{e.text}\n" for e in examples))


def read_senteval(file: TextFile, encoding: str | None = None) -> list[Example]:
    """Read a SentEval file's examples, normalised."""
    return [example for _, example in _parse(file, _numbered_lines(file, encoding))]


def read_sentences(file: TextFile, encoding: str | None = None) -> list[tuple[int, str]]:
    """Read the numbered, non-blank lines of a text file, or a SentEval file's sentences."""
    lines = _numbered_lines(file, encoding)
    if 2 * sum(_cells(line) is not None for _, line in lines[:20]) > len(lines[:20]):
        return [(number, example.text) for number, example in _parse(file, lines)]
    return lines


def _numbered_lines(file: TextFile, encoding: str | None) -> list[tuple[int, str]]:
    """Read the lines that aren't blank, each with its number."""
    return [(n, line) for n, line in enumerate(read_lines(file, encoding), 1) if line.strip()]


def _cells(line: str) -> list[str] | None:
    """Split a SentEval line into its cells, or return None for any other line."""
    cells = [cell.strip() for cell in _split(line.rstrip())]
    return cells if len(cells) >= 3 and cells[0].lower() in SPLITS and cells[1] else None


def _split(line: str) -> list[str]:
    """Split a line at its tabs, undoing a spreadsheet's quoting but not a sentence's own."""
    try:
        cells = next(csv.reader([line], delimiter="\t", strict=True))
    except csv.Error:
        return line.split("\t")
    needed_quoting = line.endswith('"') and {'"', "\t"} & set(cells[-1])
    return cells if line.startswith('"') or needed_quoting else line.split("\t")


def _parse(file: TextFile, lines: Sequence[tuple[int, str]]) -> list[tuple[int, Example]]:
    """Turn numbered lines into numbered examples, and refuse a line that is none."""
    examples = []
    for number, line in lines:
        cells = _cells(line)
        if cells is None or not normalise(cells[-1]):
            raise UserError(
                f"{file}:{number}: a SentEval line is tr, va or te, a tab, the label, a tab and "
                "the sentence."
            )
        # Some SentEval files have further columns before the sentence.
        example = Example(cells[0].lower(), normalise(cells[1]), normalise(cells[-1]))
        examples.append((number, example))
    return examples
