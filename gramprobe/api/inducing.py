"""What `gp.induce` and `gp.reappraise` share: their encoder, and the report of their folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gramprobe.api.models import Model, opened, with_tokenizer
from gramprobe.errors import UserError
from gramprobe.results.query import load_results

WU_MODEL = "google-bert/bert-base-uncased"


@contextmanager
def opened_encoder(model: Model, tokenizer: Any, layer: int, device: str | None) -> Iterator[Any]:
    """Yield the model, which is Wu et al.'s unless one is given, and refuse a layer that it lacks."""
    model = with_tokenizer(WU_MODEL if model is None else model, tokenizer)
    with opened(model, device, head=False) as ready:
        layers = ready.network.config.num_hidden_layers
        if not 0 < abs(layer) <= layers:
            raise UserError(
                f"--layer: the model has layers 1 to {layers}. Layer 0, the embeddings, sees no "
                "context."
            )
        yield ready


def report_of(folder: Path) -> str:
    """Write the report of a folder whose lock is held, and give its path."""
    from gramprobe.reporting.page import write_report

    return str(write_report(load_results([folder]), folder))
