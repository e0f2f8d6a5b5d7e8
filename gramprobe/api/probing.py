"""What `gp.neurons` and `gp.causal` share: their models' names, their folder and their job."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gramprobe.api.checks import as_path
from gramprobe.api.jobs import carry_out
from gramprobe.api.models import Model, Models, by_name, on_disk, with_tokenizer
from gramprobe.api.reports import report_of
from gramprobe.errors import UserError
from gramprobe.probing.model_names import UNTRAINED, short_names
from gramprobe.results.query import load_results
from gramprobe.results.result import Result
from gramprobe.storage.manifest import sole_writer


def named_models(models: Models, tokenizer: Any) -> dict[str, Model]:
    """Name the models as a mapping does, or else shorten the paths among them."""
    named = by_name(with_tokenizer(models, tokenizer))
    if not isinstance(models, Mapping):
        paths = [name for name, model in named.items() if isinstance(model, str | Path)]
        short = {path: name for name, (path,) in short_names(paths).items()}
        shortened = {short.get(name, name): model for name, model in named.items()}
        named = shortened if len(shortened) == len(named) else named
    controls = {UNTRAINED, *(f"{UNTRAINED} {name}" for name in named)}
    if taken := [name for name in named if name in controls]:
        raise UserError(
            f"The untrained control has the name {taken[0]!r}. Name the model otherwise."
        )
    return named


def analysed(
    job: str,
    models: Mapping[str, Model],
    settings: Callable[[dict[str, str], Path], Any],
    out: str | Path | None,
) -> Result:
    """Carry out an analysis and report on it. With no `out`, only its tables are kept, in memory.

    `settings` makes the job's settings from each model's place on disk and from the folder.
    """
    with on_disk(models) as sources, tempfile.TemporaryDirectory() as scratch:
        folder = as_path(out or scratch)
        try:
            result = carry_out(job, settings(sources, folder))
        except UserError as error:
            raise UserError(_with_names(str(error), models, sources)) from None
        details = load_results([folder]).for_json()
        if not out:
            items: Any = result.items.to_dict("records")
            return replace(result, _items=items, details=details, folder=None)
    with sole_writer(folder):
        return replace(result, details={"out": str(out), "report": report_of(folder), **details})


def _with_names(message: str, models: Mapping[str, Model], sources: Mapping[str, str]) -> str:
    """Put the names of the models in memory where a message has their temporary folders."""
    for name, model in reversed(list(models.items())):  # Folder 10 before folder 1.
        if not isinstance(model, str | Path):
            message = message.replace(sources[name], name)
    return message
