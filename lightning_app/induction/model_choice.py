"""The options that `induce` and `reappraise` share, and the model that they name."""

from argparse import ArgumentParser
from typing import Any

from gramprobe.errors import UserError
from lightning_app.commands import options as shared

WU_MODEL = "google-bert/bert-base-uncased"


def add_shared_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", help=f"{shared.MODEL_HELP} (default: {WU_MODEL})")
    add("--layer", type=int, default=-1, help="the layer to read (default: the last)")
    add("--max-words", type=shared.positive, metavar="N", help="leave out longer sentences")
    add("--seed", type=int, default=0, help="for the random trees (default: %(default)s)")
    add("--picture", type=shared.positive, metavar="N", help="the kept sentence to draw")
    shared.add_encoding(parser)
    shared.add_device(parser)


def open_model(name: str | None, layer: int, device: str | None) -> Any:
    from gramprobe.models.loading import load_encoder

    model = load_encoder(name or WU_MODEL, device)
    layers = model.network.config.num_hidden_layers
    if not 0 < abs(layer) <= layers:
        raise UserError(
            f"--layer: the model has layers 1 to {layers}. Layer 0, the embeddings, sees no context."
        )
    return model
