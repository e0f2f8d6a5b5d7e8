"""How many runs of a small model fit on one card, which alone would wait on its kernel launches."""

import subprocess

from gramprobe.recipes.recipe import Recipe

_MOST_WEIGHTS = 10_000_000
# The types whose size follows from their layers and width.
_DENSE = ("bert", "roberta", "modernbert", "gpt2", "llama", "qwen3")
_CONTEXT_BYTES = 1 << 30
_USABLE_SHARE = 0.8
_LONGEST_ROW = 4096  # Of the tokens that a step lays out as one row of attention.
# Generous counts of the float32 values that training keeps for one of each.
_FOR_A_WEIGHT, _FOR_A_HIDDEN_VALUE, _FOR_A_LOGIT, _FOR_AN_ATTENTION = 6, 40, 4, 3
_PATIENCE_SECONDS = 20


def runs_that_fit(recipe: Recipe, card: int) -> int:
    """Count the runs that the card's free memory takes. It is 1 wherever there is any doubt."""
    needed = _bytes_needed(recipe)
    return max(int(_USABLE_SHARE * _free_bytes(card) / needed), 1) if needed else 1


def _bytes_needed(recipe: Recipe) -> int | None:
    """Give a bound on a run's memory, unless its whole recipe fails to show that it is small."""
    model, data = recipe.get("model.init_args") or {}, recipe.get("data.init_args") or {}
    is_ours = recipe.get("model.class_path") == "modules.MaskedLanguageModel"
    has_own_sizes = any(map(model.get, ("pretrained", "config"))) or data.get("tokenizer")
    if not is_ours or model.get("architecture") not in _DENSE or has_own_sizes or model["compiled"]:
        return None
    layers, width, vocabulary = model["layers"], model["hidden_size"], data["vocab_size"]
    if (weights := 12 * layers * width**2 + 2 * vocabulary * width) > _MOST_WEIGHTS:
        return None
    tokens = data["batch_size"] * data["max_length"]
    attended = max(min(tokens, _LONGEST_ROW) ** 2, tokens * data["max_length"])
    values = _FOR_A_WEIGHT * weights + _FOR_AN_ATTENTION * layers * model["heads"] * attended
    values += tokens * (_FOR_A_HIDDEN_VALUE * layers * width + _FOR_A_LOGIT * vocabulary)
    return int(_CONTEXT_BYTES + 4 * values)


def _free_bytes(card: int) -> int:
    """Ask `nvidia-smi` for a card's free memory. One in exclusive mode has none to share.

    PyTorch would have to open the card to tell.
    """
    import torch

    asked = ["--query-gpu=compute_mode,memory.free", "--format=csv,noheader,nounits"]
    try:
        # CUDA and `nvidia-smi` may number the cards differently.
        command = ["nvidia-smi", f"--id=GPU-{torch.cuda.get_device_properties(card).uuid}", *asked]
        said = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, timeout=_PATIENCE_SECONDS
        )
        mode, mebibytes = said.split(",")
        return int(mebibytes) << 20 if mode.strip() == "Default" else 0
    except (OSError, subprocess.SubprocessError, ValueError):
        return 0
