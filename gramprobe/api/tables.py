"""Texts as a notebook has them: a list, a column, a DataFrame or a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.results.files import Row
from gramprobe.results.items import beside
from gramprobe.text.files import find_files
from gramprobe.text.senteval import read_sentences

TEXT_COLUMNS = ("text", "sentence")


def is_frame(value: Any) -> bool:
    """Tell a DataFrame, without importing pandas."""
    return hasattr(value, "columns") and hasattr(value, "to_dict")


def records(frame: Any) -> list[Row]:
    """Give a DataFrame's rows, with None for what is missing."""
    if not frame.columns.is_unique:
        raise UserError("Two columns of the table have the same name. Rename one.")
    plain = frame.astype(object).where(frame.notna(), None).rename(columns=str)
    return list(plain.to_dict("records"))


def text_rows(texts: Any, encoding: str | None = None) -> list[Row]:
    """Give a row for each text: its `text`, its `line` from 1, and the columns that came with it.

    A string or a path names a file, whose rows also say which `file` they are from.
    """
    if isinstance(texts, str | Path):
        rows = [
            {"text": text, "line": line, "file": str(file)}
            for file in require_file(texts)
            for line, text in read_sentences(file, encoding)
        ]
        if not rows:
            raise UserError(f"{texts} is empty: it has no lines to score.")
        return rows
    given = records(texts) if is_frame(texts) else list(texts)
    if not given:
        raise UserError("There are no texts: the list is empty.")
    return [_text_row(each, number) for number, each in enumerate(given, 1)]


def require_file(path: str | Path) -> list[Any]:
    """List a path's files, and tell someone who gave a sentence in its place what to do."""
    try:
        return find_files([path])
    except (UserError, OSError):
        if isinstance(path, str) and " " in path and "/" not in path:
            raise UserError(
                f"{path[:80]}: no such file or folder. If that is a sentence, put it in a list."
            ) from None
        raise


def _text_row(given: Any, number: int) -> Row:
    """Make a row of a string or of a mapping, and refuse one with no text."""
    row = dict(given) if isinstance(given, Mapping) else {"text": given}
    column = next((n for wanted in TEXT_COLUMNS for n in row if str(n).lower() == wanted), None)
    if column is None:
        raise UserError(f"The table needs a column `text`. It has {', '.join(map(str, row))}.")
    if not isinstance(text := row.pop(column), str) or not text.strip():
        raise UserError(f"Text number {number} is {text!r}, and not a sentence.")
    return {"text": text, **beside({"line": number}, row)}
