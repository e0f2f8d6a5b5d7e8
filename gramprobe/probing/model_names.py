"""The names under which an analysis shows its models."""

from collections.abc import Sequence
from pathlib import Path

from gramprobe.errors import UserError

UNTRAINED = "untrained"


def short_names(models: Sequence[str]) -> dict[str, list[str]]:
    """Name each model: a Hub name as it is, and a path by the fewest last parts that differ."""
    paths = {m: Path(m).resolve().parts[1:] if Path(m).exists() else (m,) for m in models}
    if len(set(paths.values())) < len(models):
        raise UserError("The same model is given twice.")
    names = {}
    for model, parts in paths.items():
        others = [(UNTRAINED,), *(other for other in paths.values() if other != parts)]
        kept = 1
        while any(other[-kept:] == parts[-kept:] for other in others) and kept < len(parts):
            kept += 1
        names["/".join(parts[-kept:])] = [model]
    return names
