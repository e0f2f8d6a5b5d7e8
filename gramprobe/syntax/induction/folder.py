"""The folder that holds an induction's results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.results.about import about_row, write_about
from gramprobe.results.files import Row
from gramprobe.results.finished import finish
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import MANIFEST, read_manifest, require_same, sole_writer
from gramprobe.treebanks.constituency import Entry


@dataclass(frozen=True)
class Folder:
    """A locked folder, and the manifest of the induction that is to go into it."""

    out: Path
    manifest: dict[str, Any]

    def write(self, rows: Sequence[Row], items: Sequence[Row], notes: Sequence[str]) -> None:
        """Write the manifest and the tables."""
        write_json(self.out / MANIFEST, self.manifest)
        seeds = {"random trees": [self.manifest["settings"]["seed"]]}
        about = [about_row("note", note) for note in notes]
        write_about(self.out, self.manifest["inputs"].items(), seeds, about)
        finish(self.out, rows, items)


@contextmanager
def induction_folder(
    out: Path, settings: dict[str, Any], sentences: Sequence[Entry], model: Any
) -> Iterator[Folder]:
    """Lock a folder for the block, and refuse one that holds another analysis."""
    inputs = {
        "sentences": value_hash([[entry.parse.bracketed(), entry.split] for entry in sentences]),
        "model": model.fingerprint() if model else "none",
    }
    manifest = {"kind": "induction", "format": FORMATS["induction"]}
    manifest |= {"settings": settings, "inputs": inputs}
    with sole_writer(out):
        if stored := read_manifest(out, "induction"):
            require_same(out, stored, manifest)
        elif (out / "results.csv").exists():
            raise UserError(f"{out} already holds other results. Give another --out.")
        yield Folder(out, manifest)
