"""File names for tasks and models, whose own names may hold anything."""

from collections.abc import Iterable
from unicodedata import category


def file_names(names: Iterable[str]) -> dict[str, str]:
    """Give each name a plain file name of its own, even on a disk that ignores case."""
    stems: dict[str, str] = {}
    for name in dict.fromkeys(names):
        # Marks are kept, since without its vowel signs a Hindi word is another word.
        plain = "".join(c if c in ".[]-" or category(c)[0] in "LMN" else "_" for c in name)
        stem = plain if plain.strip(".") else "_"
        while stem.casefold() in map(str.casefold, stems.values()):
            stem += "_"
        stems[name] = stem
    return stems
