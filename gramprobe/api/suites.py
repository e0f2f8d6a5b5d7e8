"""Suites as a notebook has them: paths, the names of fetched ones, or pairs in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gramprobe.api.tables import is_frame, records
from gramprobe.downloads.catalogue import CATALOGUE
from gramprobe.downloads.folder import data_folder, installed
from gramprobe.errors import UserError
from gramprobe.measures.suites.pair_tables import paradigms_of_rows
from gramprobe.measures.suites.paradigms import Paradigm
from gramprobe.measures.suites.reading import read_suites


def paradigms_of(suite: Any, encoding: str | None) -> list[Paradigm]:
    """Read and check every paradigm of a path, a list of paths, or a table or list of pairs."""
    if isinstance(suite, str | Path):
        suite = [suite]
    elif isinstance(suite, Mapping) or not isinstance(suite, Iterable):
        raise UserError("A suite is a path, a list of paths, or a list or DataFrame of pairs.")
    given: list[Any] = records(suite) if is_frame(suite) else list(suite)
    if not given:
        raise UserError("The suite is empty: give a path, or some pairs.")
    if all(isinstance(each, str | Path) for each in given):
        return read_suites(list(map(_located, given)), encoding)
    rows = [(number, _as_row(each, number)) for number, each in enumerate(given, 1)]
    return [replace(paradigm, file="") for paradigm in paradigms_of_rows(rows, "row", "pairs")]


def _located(path: str | Path) -> str | Path:
    """Find a data set of `fetch` by its name, unless something here has that name."""
    if path not in CATALOGUE or Path(path).exists():
        return path
    if not installed(str(path)):
        raise UserError(f"{path} is not in {data_folder()}. Get it with `gramprobe fetch {path}`.")
    return data_folder() / path


def _as_row(pair: Any, number: int) -> Mapping[str, Any]:
    """Give a (good, bad) pair the columns that a file has."""
    if isinstance(pair, Mapping):
        return pair
    if isinstance(pair, list | tuple) and len(pair) == 2:
        return {"good": pair[0], "bad": pair[1]}
    raise UserError(f"Pair number {number} is {pair!r:.200}. A pair is (good, bad).")
