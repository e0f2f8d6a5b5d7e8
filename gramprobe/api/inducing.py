"""What `gp.induce` and `gp.reappraise` share: the model whose impacts they read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gramprobe.api.models import Model, opened, with_tokenizer
from gramprobe.errors import UserError

WU_MODEL = "google-bert/bert-base-uncased"


@contextmanager
def opened_encoder(model: Model, tokenizer: Any, layer: int, device: str | None) -> Iterator[Any]:
    """Yield the model, which is Wu et al.'s unless one is given, and refuse a layer that it lacks."""
    model = with_tokenizer(WU_MODEL if model is None else model, tokenizer)
    with opened(model, device, head=False) as ready:
        ready.require_mask("Perturbed masking")
        layers = ready.network.config.num_hidden_layers
        if not 0 < abs(layer) <= layers:
            raise UserError(
                f"--layer: the model has layers 1 to {layers}. Layer 0, the embeddings, sees no "
                "context."
            )
        yield ready
