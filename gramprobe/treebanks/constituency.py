"""A constituency treebank: cleaned trees in splits, and an account of what was left out."""

from collections import Counter
from dataclasses import dataclass

from gramprobe.errors import UserError
from gramprobe.storage.hashing import text_number
from gramprobe.text.decoding import read_lines
from gramprobe.text.files import TextFile, find_files
from gramprobe.text.splitting import complete_splits
from gramprobe.treebanks.brackets import read_brackets
from gramprobe.treebanks.cleaning import clean
from gramprobe.treebanks.parse import Parse
from gramprobe.treebanks.splits import PENN_FILE, UNUSED, splits_of
from gramprobe.treebanks.synthetic_trees import synthetic_trees
from gramprobe.treebanks.ud import SYNTHETIC_MARK

# Probing and induction weigh every span, so their cost grows with the square of this.
MAX_WORDS = 1000
_NOT_TREES = {".md", ".xml", ".html", ".pdf", ".json", ".conllu"}


@dataclass(frozen=True)
class Entry:
    """A cleaned tree, not yet binarised."""

    parse: Parse
    split: str
    where: str


@dataclass(frozen=True)
class TreeCollection:
    """A treebank's cleaned trees, with counts of the trees and tokens that cleaning removed."""

    entries: list[Entry]
    emptied: int
    dropped: Counter[str]
    synthetic: bool

    def notes(self) -> list[str]:
        """Say in sentences what was left out."""
        notes = []
        if self.dropped:
            tags = " ".join(f"{tag} ({count:,})" for tag, count in self.dropped.most_common())
            notes.append(f"Cleaning dropped the tokens that are no words: {tags}.")
        if self.emptied:
            notes.append(f"Trees skipped because cleaning left no word in them: {self.emptied:,}.")
        if unused := sum(entry.split == UNUSED for entry in self.entries):
            notes.append(
                f"Trees outside the standard training, validation and test sets: {unused:,}."
            )
        return notes


def read_trees(path: str | None, encoding: str | None = None, cleaning: int = 2) -> TreeCollection:
    """Read a file, a folder, a glob or an archive; with no path, the synthetic treebank.

    `cleaning` 1 is that of runs which were begun with escapes kept, and with Penn's word tags alone.
    """
    found = find_files([path or synthetic_trees()], quietly=True)
    files = _tree_files(found)
    listing = next((file for file in found if file.name.lower() == "splits.md"), None)
    read: list[tuple[Parse, str | None, str]] = []
    dropped: Counter[str] = Counter()
    for file, split in zip(files, splits_of(files, listing), strict=True):
        is_penn = cleaning == 1 or bool(PENN_FILE.match(file.name))
        for line, tree in read_brackets(file, encoding):
            try:
                read.append((clean(tree, dropped, is_penn, cleaning == 1), split, f"{file}:{line}"))
            except ValueError as error:
                raise UserError(f"{file}:{line}: in the tree that starts here, {error}.") from None
    kept = [item for item in read if item[0].words]
    if not kept:
        cause = "only punctuation and traces" if read else "no trees"
        raise UserError(f"The treebank {path} is empty: it has {cause}.")
    synthetic = next(read_lines(files[0], encoding), "") == SYNTHETIC_MARK
    parses, given, places = zip(*kept, strict=True)
    splits = complete_splits(given, [text_number(" ".join(parse.words)) for parse in parses])
    return TreeCollection(
        list(map(Entry, parses, splits, places)), len(read) - len(kept), dropped, synthetic
    )


def _tree_files(found: list[TextFile]) -> list[TextFile]:
    """Pick the files that hold trees."""
    # The Penn Treebank's other folders repeat the text of its merged files.
    merged = [file for file in found if file.suffix == ".mrg"]
    return merged or [file for file in found if file.suffix not in _NOT_TREES] or found
