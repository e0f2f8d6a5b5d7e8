"""Open a Hugging Face name, an exported folder, a run folder or a checkpoint."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModel

from gramprobe.errors import UserError
from gramprobe.messages import caution
from gramprobe.models.checkpoint_files import checkpoints_in, read_checkpoint
from gramprobe.models.devices import choose_device
from gramprobe.models.hub_errors import first_line, hub_trouble
from gramprobe.models.language_model import FACTS_FILE, LanguageModel
from gramprobe.models.linear import with_fast_linear_layers
from gramprobe.models.objectives import (
    KIND_NAMES,
    MODEL_TYPES,
    class_with_head,
    objective_of,
    require_left_to_right,
)
from gramprobe.models.tokenising import load_tokenizer, tokenizer_from_files
from gramprobe.storage.formats import check_format, read_json


class _MissingWeights(UserError):
    """A model's files lack some of the weights that were asked for."""


def load_model(name: str | Path, device: str | None = None) -> LanguageModel:
    """Open a masked or left-to-right model for evaluation, in float32.

    Args:
        name: A Hugging Face name, a model folder, a run folder or a checkpoint.
        device: `cpu`, `cuda`, `cuda:N` or `mps`. With none, a CUDA card if there is one.

    Example:
        >>> gp.load_model(model).objective
        'masked'
    """
    return _load(name, device, head=True)


def load_encoder(name: str | Path, device: str | None = None) -> LanguageModel:
    """Open a model for its hidden states alone, which need no prediction head."""
    return _load(name, device, head=False)


def load_for_probing(name: str | Path, device: str | None = None) -> LanguageModel:
    """Open a model whole if it has its prediction head, and else for its hidden states alone."""
    try:
        return load_model(name, device)
    except _MissingWeights:
        return load_encoder(name, device)


def _load(name: str | Path, device: str | None, head: bool) -> LanguageModel:
    """Find out what kind of thing a name stands for, open it, and put it on the device."""
    transformers.logging.disable_progress_bar()
    path, place = Path(name).expanduser(), choose_device(device)
    if path.is_file():
        model = _from_checkpoint(path)
    elif (path / "model" / "config.json").exists():
        model = _from_pretrained(str(path / "model"), head)
    elif saved := checkpoints_in(path, rolling=True):
        caution(f"{name} is unfinished; using its checkpoint at step {max(saved):,}.")
        model = _from_checkpoint(saved[max(saved)])
    elif path.is_dir() and not (path / "config.json").exists():
        raise UserError(f"The folder {name} holds no model and no checkpoint.")
    elif not path.exists() and _is_local(path):
        raise UserError(f"Unknown model {name}: no such file or folder.")
    else:
        model = _from_pretrained(str(path) if path.exists() else str(name), head)
    try:
        model.network.eval().to(place)
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"Cannot use the device {place}: {error}") from None
    return _readable(replace(model, name=str(name)))


def adopt(network: Any, tokenizer: Any, head: bool = True) -> LanguageModel:
    """Wrap a `transformers` model and tokenizer that are in memory, changing neither."""
    if getattr(tokenizer, "backend_tokenizer", None) is None:
        raise UserError("The tokenizer must be a fast one, which knows its pieces' places.")
    if len(tokenizer) > (rows := network.get_input_embeddings().num_embeddings):
        raise UserError(
            f"The tokenizer has {len(tokenizer):,} tokens and the model {rows:,}, so it is another "
            "model's."
        )
    if head and network.get_output_embeddings() is None:
        raise UserError(f"A {type(network).__name__} has no language-model head to score with.")
    model = LanguageModel(network, tokenizer)
    return _readable(model) if head or model.objective == "causal" else model


def _readable(model: LanguageModel) -> LanguageModel:
    """Give the model back if it can be read as its objective says, and refuse it if not."""
    if model.objective == "causal":
        require_left_to_right(model.network)
        model.pieces([])  # Refuses a tokenizer that has nothing to begin a text with.
    elif model.tokenizer.mask_token_id is None:
        raise UserError(
            f"{model.name or 'The model'} doesn't read from left to right, and its tokenizer has "
            "no mask token. Give a masked or a left-to-right language model."
        )
    return model


def untrained_like(model: LanguageModel) -> LanguageModel:
    """Make a model of the same shape and tokenizer, with fresh, seeded weights."""
    kind = AutoModel if model.network.base_model is model.network else None
    network = seeded_network(model.network.config, 0, kind).eval().to(model.network.device)
    return replace(model, network=network, step=0, token_counts=None)


def seeded_network(config: Any, seed: int, kind: Any = None) -> Any:
    """Build a config's network from a seed, leaving the global random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return with_fast_linear_layers((kind or class_with_head(config)).from_config(config))


def stored_config(text: str) -> Any:
    """Rebuild the config that a checkpoint holds as JSON."""
    return without_hub_kernels(AutoConfig.for_model(**json.loads(text)))


def without_hub_kernels(config: Any) -> Any:
    """Clear any attention that a config names on the Hub, since that would be fetched and run."""
    for name, value in list(vars(config).items()):
        if "_implementation" in name and value not in ("eager", "sdpa"):
            setattr(config, name, None)
    return config


def _is_local(path: Path) -> bool:
    """Tell whether this can only be a path, which is then never sent to the Hub as a name."""
    in_a_folder = len(path.parts) == 2 and path.parent.is_dir()
    return path.is_absolute() or len(path.parts) > 2 or in_a_folder or path.suffix == ".ckpt"


def _from_checkpoint(path: Path) -> LanguageModel:
    """Open the language model in one of a run's checkpoints."""
    checkpoint = read_checkpoint(path)
    facts = checkpoint["gramprobe"]
    if "config" not in facts:
        raise UserError(f"{path} is not a checkpoint of a language model.")
    network = seeded_network(stored_config(facts["config"]), 0)
    weights = checkpoint["state_dict"].items()
    network.load_state_dict({key.removeprefix("network."): value for key, value in weights})
    return _with_facts(network, tokenizer_from_files(facts["tokenizer"]), facts)


def _from_pretrained(name: str, head: bool) -> LanguageModel:
    """Open a `transformers` folder or a Hub name, refusing one whose weights would be random."""
    transformers.logging.set_verbosity_error()  # Unused pooler weights are no news.
    with _explained(name):
        config = without_hub_kernels(AutoConfig.from_pretrained(name, trust_remote_code=False))
    _require_language_model(name, config, head)
    with _explained(name):
        network, report = (class_with_head(config) if head else AutoModel).from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            trust_remote_code=False,
        )
    if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
        raise _MissingWeights(
            f"{name} lacks weights of a {KIND_NAMES[objective_of(config)]} language model, such as "
            f"{min(missing)}. They would be random, and so would its scores."
        )
    facts_file = Path(name) / FACTS_FILE
    facts = read_json(facts_file) if facts_file.exists() else {}
    check_format("checkpoint", facts.get("format", 1), facts_file)
    return _with_facts(with_fast_linear_layers(network), load_tokenizer(name), facts)


def _require_language_model(name: str, config: Any, head: bool) -> None:
    """Refuse, before its weights are fetched, a model that is of neither kind."""
    objective = objective_of(config)
    # Whisper's and Marian's decoders are listed as causal, but mean nothing without their encoders.
    half = objective == "causal" and getattr(config, "is_encoder_decoder", False)
    if half or (head and config.model_type not in MODEL_TYPES[objective]):
        raise UserError(
            f"{name} is a {config.model_type} model, which is neither a masked nor a "
            "left-to-right language model."
        )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn a failure to open a model into a `UserError` that tells whose fault it is."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # The Hub client, safetensors and transformers share no base.
        cause = hub_trouble(error) or f"its files can't be read as a model. ({first_line(error)})"
        raise UserError(f"Unknown model {name}: {cause}") from None


def _with_facts(network: Any, tokenizer: Any, facts: dict[str, Any]) -> LanguageModel:
    """Join a network and its tokenizer with what our own runs record of them."""
    return LanguageModel(
        network,
        tokenizer,
        facts.get("step"),
        facts.get("token_counts"),
        bool(facts.get("synthetic")),
    )
