"""From files, folders and archives to paradigms. A file's format is known by its content."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from gramprobe.errors import UserError
from gramprobe.measures.pairs import EXPECTED_COLUMNS, json_rows, pair_columns
from gramprobe.measures.suites import pair_lines
from gramprobe.measures.suites.pair_tables import paradigms_of_rows
from gramprobe.measures.suites.paradigms import Paradigm
from gramprobe.measures.suites.syntaxgym import read_syntaxgym
from gramprobe.messages import caution
from gramprobe.text.decoding import read_lines
from gramprobe.text.delimited import read_rows
from gramprobe.text.files import TextFile, find_files

_SUFFIXES = (".csv", ".json", ".jsonl", ".ndjson", ".tsv", ".txt")
_NEXT_ENTRY = re.compile(r"[\s,]*+(?!\])")
_FORMATS = (
    "A suite is a table or JSON lines with the columns good and bad, or a file of BLiMP, Zorro, "
    "CLAMS, RuBLiMP, MultiBLiMP or SyntaxGym as published."
)


class _NoSuite(UserError):
    """A file that is in none of the formats, as against one that is damaged."""


def read_suites(paths: Sequence[str | Path], encoding: str | None = None) -> list[Paradigm]:
    """Read every paradigm. In a folder or an archive, a file that is no suite is passed over."""
    paradigms: list[Paradigm] = []
    for path in paths:
        found, skipped = [], []
        for file in find_files([path], _SUFFIXES):
            try:
                found += _read_file(file, encoding)
            except _NoSuite as error:
                skipped.append((file, error))
        if not found:
            raise UserError(f"{skipped[0][1]} {_FORMATS}")
        for _, reason in skipped:
            caution(f"Skipped as no suite: {reason}")
        if unlabelled := [paradigm.file for paradigm in found if paradigm.suite == "Zorro"]:
            caution(
                f"{unlabelled[0] if len(unlabelled) == 1 else path}: read as Zorro, in which the "
                "first of each two lines is the ungrammatical one."
            )
        paradigms += found
    return named_apart(paradigms)


def named_apart(paradigms: Sequence[Paradigm]) -> list[Paradigm]:
    """Keep one of two copies, and put its folder or its file before a name that is not unique."""
    kept: list[Paradigm] = []
    for paradigm in paradigms:
        if copy := next((other for other in kept if _is_copy(other, paradigm)), None):
            caution(f"{paradigm.file} repeats {copy.name} of {copy.file}, which counts once.")
        else:
            kept.append(paradigm)
    counts = Counter(paradigm.name for paradigm in kept)
    # All of a suite's names get the prefix, or English CLAMS would be named in two ways.
    clashing = {paradigm.suite for paradigm in kept if counts[paradigm.name] > 1}
    for prefix in (lambda file: file.parent.name, lambda file: file.stem, str):
        named = [
            replace(p, name=f"{prefix(PurePath(p.file))}/{p.name}".lstrip("/"))
            if p.suite in clashing
            else p
            for p in kept
        ]
        if len({paradigm.name for paradigm in named}) == len(named):
            return named
    raise UserError(f"Two paradigms are called {counts.most_common(1)[0][0]}. Rename one.")


def _is_copy(first: Paradigm, second: Paradigm) -> bool:
    """Tell whether two paradigms have one name and the same items."""
    return (first.name, first.predictions) == (second.name, second.predictions) and [
        item.spelling for item in first.items
    ] == [item.spelling for item in second.items]


def _read_file(file: TextFile, encoding: str | None) -> list[Paradigm]:
    """Read a file in the format that its first lines show."""
    lines = list(read_lines(file, encoding))
    first = next((line.strip() for line in lines if line.strip()), "")
    if not first:
        raise _NoSuite(f"{file} is empty.")
    if first[0] == "{" or re.match(r"\[\s*(\{|$)", first) or file.suffix in (".json", ".jsonl"):
        return _read_json(file, lines)
    if pair_lines.is_clams(lines):
        return [pair_lines.read_clams(file, lines)]
    has_header = []

    def is_header(names: list[str]) -> bool:
        """Tell a header of pairs, and remember that there was one."""
        has_header.append(bool(pair_columns(names)))
        return has_header[-1]

    try:
        rows = list(read_rows(file, is_header, [EXPECTED_COLUMNS], encoding))
    except UserError:
        if any(has_header):
            raise
        if file.suffix not in (".csv", ".tsv") and pair_lines.is_zorro(lines):
            return [pair_lines.read_zorro(file, lines)]
        raise _NoSuite(f"{file}:1: found no header with {EXPECTED_COLUMNS}.") from None
    if not rows:
        raise UserError(f"{file} is empty: it has a header and no pairs.")
    return paradigms_of_rows(rows, str(file), PurePath(file.name).stem)


def _read_json(file: TextFile, lines: Sequence[str]) -> list[Paradigm]:
    """Read a SyntaxGym suite, or pairs as JSON lines or as one JSON list."""
    text = "\n".join(lines)
    try:
        whole = json.loads(text)
    except RecursionError:
        raise UserError(f"{file}:1: the JSON is nested too deeply to be a suite.") from None
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and file.suffix != ".jsonl":
            raise UserError(
                f"{file}:{error.lineno}: not valid JSON ({error.msg}, at column {error.colno}). "
                "Mend it, or get the file again."
            ) from None
        rows = list(json_rows(file, lines))
    else:
        if isinstance(whole, dict) and {"predictions", "items", "region_meta"} & whole.keys():
            return [read_syntaxgym(file, text, whole)]
        entries = _listed(text) if isinstance(whole, list) else [(1, whole)]
        rows = [(line, row if isinstance(row, dict) else {}) for line, row in entries]
    holds_pairs = any(pair_columns([name.lower() for name in row]) for _, row in rows)
    if not holds_pairs:
        raise _NoSuite(f"{file}:1: found no objects with {EXPECTED_COLUMNS}.")
    return paradigms_of_rows(rows, str(file), PurePath(file.name).stem)


def _listed(text: str) -> Iterator[tuple[int, Any]]:
    """Yield the entries of a valid JSON list, each with the line on which it starts."""
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, text.index("[") + 1
    while gap := _NEXT_ENTRY.match(text, end):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        entry, end = decoder.raw_decode(text, counted)
        yield line, entry
