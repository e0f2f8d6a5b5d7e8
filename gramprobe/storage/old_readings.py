"""How earlier releases read a corpus, so that a stored run goes on with the text that it began on.

A run records the number of its reading as `data.reading`. Whenever the same files come to give other
sentences or another vocabulary, raise `READING` and note here what the earlier readings did instead.
"""

import codecs
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from gramprobe.errors import UserError
from gramprobe.storage.formats import read_json
from gramprobe.storage.manifest import MANIFEST
from gramprobe.storage.old_recipes import earlier_laptop_keys

READING = 3
_PARQUET = (".parquet", ".pq")
_CYRILLIC = re.compile(rb"[\xc0-\xff]{3}")
_CASES = (re.compile(rb"[\xc0-\xdf]"), re.compile(rb"[\xe0-\xff]"))
_OTHER_CASE = bytes(byte ^ 0x20 if byte >= 0xC0 else byte for byte in range(256))


@dataclass(frozen=True)
class Quirks:
    """Where a reading departs from today's, which has none of these.

    Attributes:
        is_table: Tells a table by its suffix and, if need be, its first line.
        detector_sample: Picks from a file's start what the detector of encodings sees.
        keeps_markup: Documents are unzipped, and their markup and that of transcripts is text.
        one_layout_a_file: A file is hard-wrapped or not as a whole.
        symbols_end_words: A Russian vocabulary numbers the symbols within words in no fixed order.
        drops_every_acute: A Russian vocabulary drops U+0301 from the letters of any script.
        rewrites_into_held_out: An inflection or a reordering may turn a sentence into a held-out one.
        lines_apart: Lines are never joined unless the user asks for it.
        all_russian: Every text is split by razdel, and gets a Russian vocabulary.
    """

    is_table: Callable[[str, Callable[[], str]], bool] | None = None
    detector_sample: Callable[[bytes], bytes] | None = None
    keeps_markup: bool = False
    one_layout_a_file: bool = False
    symbols_end_words: bool = False
    drops_every_acute: bool = False
    rewrites_into_held_out: bool = False
    lines_apart: bool = False
    all_russian: bool = False


def _is_parquet_or_json_lines(suffix: str, first_line: Callable[[], str]) -> bool:
    """Tell the tables of the second reading, to which CSV and other JSON were plain text."""
    if suffix != ".json":
        return suffix in (*_PARQUET, ".jsonl", ".ndjson")
    try:
        record = json.loads(first_line(), strict=False)
    except (ValueError, RecursionError):
        return False
    names = record if isinstance(record, dict) else ["text"] * isinstance(record, str)
    return any(name.lower() in ("text", "sentence") for name in names)


def _lines_in_both_cases(start: bytes) -> bytes:
    """Pick the lines that aren't ASCII, in both cases if they are Cyrillic and have only one."""
    if b"\0" in start or b"\4" in start or start.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return start
    lines = b"".join(line for line in start.splitlines(True) if not line.isascii())
    capitals, small = (len(letters.findall(lines)) for letters in _CASES)
    is_of_one_case = min(capitals, small) < max(capitals, small) / 50 and _CYRILLIC.search(lines)
    return lines[:4000] + lines[:4000].translate(_OTHER_CASE) if is_of_one_case else lines


_SECOND = Quirks(
    is_table=_is_parquet_or_json_lines,
    detector_sample=_lines_in_both_cases,
    keeps_markup=True,
    one_layout_a_file=True,
    symbols_end_words=True,
    drops_every_acute=True,
    rewrites_into_held_out=True,
)
_FIRST = replace(
    _SECOND, is_table=lambda suffix, _: suffix in _PARQUET, lines_apart=True, all_russian=True
)
_QUIRKS = {1: _FIRST, 2: _SECOND, READING: Quirks()}


def quirks_of(reading: int) -> Quirks:
    """Look a reading up by its number."""
    if reading not in _QUIRKS:
        raise UserError(f"data.reading is a number from 1 to {READING}, not {reading!r}.")
    return _QUIRKS[reading]


class _Recipe(Protocol):
    """As much of a recipe as is needed here."""

    def get(self, key: str) -> Any:
        """Give the value of a dotted key, or None."""

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Give a recipe with these keys changed."""


_R = TypeVar("_R", bound=_Recipe)


def as_begun(recipe: _R, stored: Mapping[str, Any]) -> _R:
    """Give a recipe the defaults that a stored manifest began with, unless it sets its own."""
    if keys := earlier_laptop_keys(recipe.get("model.init_args") or {}, stored):
        recipe = recipe.changed(keys)
    kind, inputs = str(recipe.get("data.class_path")), stored.get("inputs") or {}
    data = (stored.get("settings") or {}).get("data") or {}
    if kind == "datamodules.TreeData" and "trees" in inputs and not recipe.get("data.cleaning"):
        return recipe.changed({"data.cleaning": data.get("cleaning", 1)})
    if kind.endswith(".PretrainingData") and "corpus" in inputs and not recipe.get("data.reading"):
        reading = data.get("reading", 1)
        if reading == 1 and recipe.get("data.layout") == "lines":
            recipe = recipe.changed({"data.layout": "auto"})  # The same thing, as it was stored.
        return recipe.changed({"data.reading": reading})
    return recipe


def as_begun_in(recipe: _R, folder: Path) -> _R:
    """Give a recipe the defaults that a run's folder or a study's began with.

    A new run reads as the others of its study do, or as the one whose checkpoint it starts from.
    """
    folder = folder.expanduser().resolve()
    manifests = [folder / MANIFEST]
    for study in (folder, folder.parent.parent):
        if (study / MANIFEST).is_file():
            manifests += sorted(study.glob(f"seed-*/*/{MANIFEST}"))[:1]
    if checkpoint := recipe.get("ckpt_path"):
        manifests.append(Path(str(checkpoint)).expanduser().resolve().parent.parent / MANIFEST)
    for manifest in filter(Path.is_file, manifests):
        recipe = as_begun(recipe, read_json(manifest))
    return recipe
