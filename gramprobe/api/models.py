"""Models as a notebook has them: by name, loaded, or as `transformers` objects."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gramprobe.errors import UserError

if TYPE_CHECKING:
    from gramprobe.models.language_model import LanguageModel

# A name, a path, what `load_model` returns, or a `transformers` model with its tokenizer as a pair.
Model = Any
# One model, a list of them, or a mapping from the names that the results should give them.
Models = Any


def with_tokenizer(model: Model, tokenizer: Any) -> Model:
    """Join the arguments `model` and `tokenizer` into one."""
    if tokenizer is None:
        return model
    if not _is_network(model):
        raise UserError("`tokenizer` goes with one `transformers` model. Any other has its own.")
    return model, tokenizer


def name_of(model: Model) -> str:
    """Give the name under which a model's rows stand."""
    if isinstance(model, str | Path):
        return str(model)
    network = model[0] if _is_pair(model) else getattr(model, "network", model)
    return getattr(model, "name", None) or getattr(network, "name_or_path", None) or "model"


def by_name(models: Models) -> dict[str, Model]:
    """Name one model or several, and refuse two of one name."""
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        several = models if isinstance(models, list | tuple) and not _is_pair(models) else [models]
        named = {name_of(model): model for model in several}
        if len(named) < len(several):
            raise UserError(
                "Two of the models have the same name. Give each once or, from Python, give a "
                "mapping such as {'before': first, 'after': second}."
            )
    if not named:
        raise UserError("Give at least one model.")
    return named


@contextmanager
def opened(model: Model, device: str | None, head: bool = True) -> Iterator["LanguageModel"]:
    """Yield the model ready to evaluate. One that was in memory is left as it was found.

    Without `head`, a model that can give only hidden states will do.
    """
    from gramprobe.models.devices import choose_device
    from gramprobe.models.language_model import LanguageModel
    from gramprobe.models.loading import adopt, load_encoder, load_model

    if isinstance(model, str | Path):
        yield (load_model if head else load_encoder)(model, device)
        return
    if _is_network(model):
        raise UserError("A `transformers` model needs its tokenizer: give (model, tokenizer).")
    if not (_is_pair(model) or isinstance(model, LanguageModel)):
        raise UserError(
            f"A {type(model).__name__} is no model. Give a name, a path, what gp.load_model "
            "returns, or a `transformers` model with its tokenizer."
        )
    ready = adopt(model[0], model[1], head) if _is_pair(model) else model
    network, place = ready.network, ready.network.device
    modes = {module: module.training for module in network.modules()}
    try:
        network.eval().to(choose_device(device or place))
        yield replace(ready, name=name_of(model))
    finally:
        network.to(place)
        for module, was_training in modes.items():
            module.training = was_training


def each_opened(models: Mapping[str, Model], device: str | None) -> Iterator["LanguageModel"]:
    """Yield the models in turn under their names. A faulty one is refused before the first works."""
    for model in list(models.values())[1:]:
        with opened(model, device):
            pass
    for name, model in models.items():
        with opened(model, device) as ready:
            yield replace(ready, name=name)


@contextmanager
def on_disk(models: Mapping[str, Model]) -> Iterator[dict[str, str]]:
    """Yield a name or a path for each model, which another process can open within the block."""
    with tempfile.TemporaryDirectory() as folder:
        sources = {}
        for number, (name, model) in enumerate(models.items()):
            if isinstance(model, str | Path):
                sources[name] = str(model)
                continue
            with opened(model, None, head=False) as ready:
                ready.export(place := Path(folder) / str(number))
            sources[name] = str(place)
        yield sources


def _is_network(model: Any) -> bool:
    """Tell a `transformers` model, without importing it."""
    return hasattr(model, "state_dict") and hasattr(model, "config")


def _is_pair(model: Any) -> bool:
    """Tell a model with its tokenizer from a list of two models."""
    return (
        isinstance(model, tuple | list)
        and len(model) == 2
        and _is_network(model[0])
        and hasattr(model[1], "get_vocab")
    )
