"""A sibling's `transformers` config, from the recipe's few sizes or from the user's own config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import AutoConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from gramprobe.errors import UserError
from gramprobe.models.loading import without_hub_kernels

_DROPOUTS = (
    *("hidden_dropout_prob", "attention_probs_dropout_prob"),
    *("dropout", "attention_dropout", "embedding_dropout", "mlp_dropout"),
)


def is_model_type(architecture: str) -> bool:
    return architecture in MODEL_FOR_MASKED_LM_MAPPING_NAMES


def sibling_config(settings: Mapping[str, Any], tokenizer: Any, max_length: int) -> Any:
    """`settings` are a `MaskedLanguageModel`'s. The vocabulary is always the tokenizer's."""
    architecture = settings["architecture"]
    if is_model_type(architecture):
        values = AutoConfig.for_model(architecture).to_dict()
        values.pop("layer_types", None)  # Derived from the number of layers.
        values |= _sizes(architecture, settings)
    else:
        values = _stored(architecture).to_dict()
    kind = values.pop("model_type")
    tokens = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "cls_token_id": tokenizer.cls_token_id,
        "sep_token_id": tokenizer.sep_token_id,
        "bos_token_id": tokenizer.cls_token_id,
        "eos_token_id": tokenizer.sep_token_id,
    }
    values |= {key: id for key, id in tokens.items() if values.get(key) is not None}
    # RoBERTa and its kin number positions from just after the padding id.
    skipped = tokenizer.pad_token_id + 1 if "roberta" in kind or kind == "camembert" else 0
    values["max_position_embeddings"] = max_length + skipped
    values |= dropouts(values, settings["dropout"])
    if unknown := set(settings["config"] or {}) - {*values, "layer_types"}:
        raise UserError(
            f"model.config: a {kind} config has no {min(unknown)}. It has {', '.join(sorted(values))}."
        )
    return AutoConfig.for_model(kind, **values | (settings["config"] or {}))


def dropouts(values: Mapping[str, Any], rate: float) -> dict[str, float]:
    return {name: rate for name in _DROPOUTS if name in values}


def _sizes(kind: str, settings: Mapping[str, Any]) -> dict[str, int]:
    width = settings["hidden_size"]
    sizes = {
        "num_hidden_layers": settings["layers"],
        "hidden_size": width,
        "num_attention_heads": settings["heads"],
        # A gated layer has three matrices for the usual two.
        "intermediate_size": 8 * width // 3 if kind == "modernbert" else 4 * width,
    }
    spelled = AutoConfig.for_model(kind).attribute_map
    return {spelled.get(name, name): size for name, size in sizes.items()}


def _stored(name: str) -> Any:
    try:
        config = AutoConfig.from_pretrained(str(Path(name).expanduser()), trust_remote_code=False)
    except Exception as error:  # The Hub client and transformers share no base.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"model.architecture: {name} is no model type, such as bert, roberta or modernbert, and "
            f"no config in a file, a folder or on the Hugging Face Hub. ({cause})"
        ) from None
    if not is_model_type(config.model_type):
        raise UserError(f"model.architecture: {config.model_type} is no masked language model.")
    return without_hub_kernels(config)
