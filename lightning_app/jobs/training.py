"""The job of `fit`, `validate`, `test` and `predict`."""

import json
from pathlib import Path

from gramprobe.api.training import Training
from gramprobe.results.files import Row, read_results
from gramprobe.results.result import Result
from gramprobe.storage.manifest import read_manifest
from lightning_app.training.building import build


def run(training: Training) -> Result:
    """Run the recipe. A further rank of several returns an empty result."""
    cli = build(training.command, training.recipe)  # First: it imports Lightning quickly.
    from lightning_app.training.run import execute, is_first_rank

    folder = execute(cli)
    if not is_first_rank():
        return Result([], [])
    rows = read_results(folder / "results.csv") if (folder / "results.csv").exists() else []
    last = [row for row in rows if row.get("step") == rows[-1].get("step")]
    manifest = read_manifest(folder, "run") or {}
    details = {
        "out": str(folder),
        "results": last,
        "synthetic": any(row.get("synthetic") for row in last),
        "corpus": manifest.get("corpus"),
        "notes": manifest.get("notes", []),
    }
    items = _predictions(folder, cli.options.name) if training.command == "predict" else None
    return Result(rows, items, details, details["notes"], folder.resolve())


def _predictions(folder: Path, model: str) -> list[Row]:
    """Read `predictions.jsonl` as items."""
    with (folder / "predictions.jsonl").open(encoding="utf-8") as lines:
        place = {"model": model, "task": "predict"}
        return [{**place, "item": n, **json.loads(line)} for n, line in enumerate(lines, 1)]
