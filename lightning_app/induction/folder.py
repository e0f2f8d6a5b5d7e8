"""The folder that holds an induction's results and report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.results.about import about_row, write_about
from gramprobe.results.files import Row, write_results
from gramprobe.results.query import load_results
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import MANIFEST, read_manifest, require_same


class Folder:
    """Where an analysis goes. Making it refuses a folder that holds another one."""

    def __init__(self, out: Path, settings: dict[str, Any], sentences: Any, model: Any) -> None:
        inputs = {"sentences": value_hash([[e.parse.bracketed(), e.split] for e in sentences])}
        inputs["model"] = model.fingerprint() if model else "none"
        self.out, self.manifest = out, {"kind": "induction", "format": FORMATS["induction"]}
        self.inputs, self.settings = inputs, settings
        self.manifest |= {"settings": settings, "inputs": inputs}
        if stored := read_manifest(out, "induction"):
            require_same(out, stored, self.manifest)
        elif (out / "results.csv").exists():
            raise UserError(f"{out} already holds other results. Give another --out.")

    def write(self, rows: Sequence[Row], notes: Sequence[str]) -> Path:
        """Write the results and their report, and return the report's path."""
        from gramprobe.reporting.page import write_report

        write_json(self.out / MANIFEST, self.manifest)
        write_results(self.out / "results.csv", rows)
        seeds = {"random trees": [self.settings["seed"]]}
        about = [about_row("note", note) for note in notes]
        write_about(self.out, self.inputs.items(), seeds, about)
        return write_report(load_results([self.out]), self.out)
