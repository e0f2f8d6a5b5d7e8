"""From files, folders, archives and pairs in memory to paradigms."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from gramprobe.collector import uncollected
from gramprobe.errors import UserError
from gramprobe.measures.pairs import Pair, Paradigm
from gramprobe.measures.suites import pair_lines
from gramprobe.measures.suites.pair_tables import (
    EXPECTED_COLUMNS,
    SENTENCE_COLUMNS,
    holds_pairs,
    paradigms_of_rows,
)
from gramprobe.measures.suites.syntaxgym import is_syntaxgym, read_syntaxgym
from gramprobe.messages import caution
from gramprobe.reading.catalogue import CATALOGUE, data_folder, installed
from gramprobe.reading.decoding import read_lines
from gramprobe.reading.files import TextFile, find_files
from gramprobe.reading.tables import (
    PARQUET_SUFFIXES,
    TABLE_SUFFIXES,
    WORKBOOK_SUFFIXES,
    NoHeader,
    numbered_rows,
    read_table,
)
from gramprobe.reading.texts import is_frame, records

SUITE_SUFFIXES = (*TABLE_SUFFIXES, ".txt")
_FORMATS = (
    "Pairs are a table with the columns good and bad, or a file of a suite such as BLiMP, CLAMS, "
    "SyntaxGym or Zorro as it was published."
)


def read_paradigms(suite: Any, encoding: str | None = None) -> list[Paradigm]:
    """Read and check every paradigm of a path, a list of paths, or a table or list of pairs."""
    if isinstance(suite, str | Path):
        suite = [suite]
    elif isinstance(suite, Mapping) or not isinstance(suite, Iterable):
        raise UserError("Pairs are a path, a list of paths, or a list or DataFrame of pairs.")
    if not (given := records(suite) if is_frame(suite) else list(suite)):
        raise UserError("There are no pairs: the list is empty.")
    if all(isinstance(each, str | Path) for each in given):
        return _named_apart([own for path in given for own in read_suite(str(path), encoding)])
    return paradigms_of_rows(enumerate(given_rows(given), 1), "", "pairs")


def read_pairs(given: Any, encoding: str | None = None) -> list[Pair]:
    """Read what `read_paradigms` does as one list of pairs, whatever their paradigms."""
    is_path = isinstance(given, str | Path)
    paradigms = read_suite(given, encoding) if is_path else read_paradigms(given, encoding)
    for paradigm in (paradigm for paradigm in paradigms if paradigm.predictions):
        raise UserError(
            f"{paradigm.file} has predictions about regions, not pairs. Use `evaluate`."
        )
    return in_order(paradigms)


def given_rows(pairs: Iterable[Any]) -> list[Mapping[str, Any]]:
    """Give each (good, bad) the columns that a file has. A mapping has them already."""
    rows = []
    for number, pair in enumerate(pairs, 1):
        if not isinstance(pair, Mapping):
            both = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else []
            if len(both) != 2:
                raise UserError(f"Pair number {number} is {pair!r:.200}. A pair is (good, bad).")
            pair = {"good": both[0], "bad": both[1]}
        rows.append(pair)
    return rows


@uncollected()
def read_suite(path: str | Path, encoding: str | None = None) -> list[Paradigm]:
    """Read one path. In a folder or an archive, a file that is no suite is passed over."""
    found, skipped = [], []
    for file in find_files([located(path)], SUITE_SUFFIXES):
        try:
            found += read_suite_file(file, encoding)
        except NoHeader as error:
            skipped.append(error)
    if not found:
        raise UserError(f"{skipped[0]} {_FORMATS}")
    for reason in skipped:
        caution(f"Skipped as no suite: {reason}")
    return found


def read_suite_file(file: TextFile, encoding: str | None) -> list[Paradigm]:
    """Read a file in the format that its content shows."""
    is_binary = file.suffix in (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)
    lines = [] if is_binary else list(read_lines(file, encoding))
    if not is_binary and not any(map(str.strip, lines)):
        raise NoHeader(f"{file} is empty.")
    if is_syntaxgym(text := "\n".join(lines)):
        return [read_syntaxgym(file, text)]
    if pair_lines.is_clams(lines):
        return [pair_lines.read_clams(file, lines)]
    if pair_lines.is_zorro(file, lines):
        return [pair_lines.read_zorro(file, lines)]
    try:
        table = read_table(file, holds_pairs, EXPECTED_COLUMNS, encoding, SENTENCE_COLUMNS)
    except NoHeader:
        if pair_lines.is_climps_ba(file):
            return [pair_lines.read_climps_ba(file, lines)]
        if file.suffix not in TABLE_SUFFIXES and pair_lines.are_unlabelled_pairs(lines):
            raise NoHeader(
                f"{file}:1: the lines come in twos, but nothing says which of the two is the "
                "grammatical one. Put each pair on one row, under the header good,bad."
            ) from None
        raise
    return paradigms_of_rows(numbered_rows(table), str(file), PurePath(file.name).stem)


def in_order(paradigms: Sequence[Paradigm]) -> list[Any]:
    """List the paradigms' items as they stand in their files."""
    files = {file: at for at, file in enumerate(dict.fromkeys(own.file for own in paradigms))}
    items = (item for paradigm in paradigms for item in paradigm.items)
    return sorted(items, key=lambda item: (files[item.file], item.line))


def located(path: str | Path) -> str | Path:
    """Find a data set of `fetch` by its name, unless something here has that name."""
    if path not in CATALOGUE or Path(path).exists():
        return path
    if not installed(str(path)):
        raise UserError(f"{path} is not in {data_folder()}. Get it with `gramprobe fetch {path}`.")
    return data_folder() / path


def _named_apart(paradigms: Sequence[Paradigm]) -> list[Paradigm]:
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
