"""`about/results.csv`: the words that go with a folder's figures, kept apart from its numbers."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from datamodules.storage.results import Row, write_results
from lightning_app.training.manifest import package_versions

ABOUT = Path("about") / "results.csv"


def about_row(metric: str, text: str, detail: str | None = None) -> Row:
    return {"model": "all", "task": "about", "metric": metric, "text": text, "detail": detail}


def write_about(
    folder: Path,
    command: Sequence[str],
    hashes: Iterable[Sequence[str]],
    seeds: Mapping[str, Any],
    further: Iterable[Row],
) -> None:
    rows = [
        about_row("command", shlex.join(["gramprobe", *command])),
        *(about_row("hash", name, digest) for name, digest in hashes),
        *(about_row("seeds", name, ", ".join(map(str, some))) for name, some in seeds.items()),
        *(about_row("version", name, version) for name, version in package_versions().items()),
        *further,
    ]
    write_results(folder / ABOUT, rows)
