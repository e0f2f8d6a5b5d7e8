"""A language model, with its objective and what else is known about it."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import regex
import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from gramprobe.errors import UserError
from gramprobe.models.alterations import alterations
from gramprobe.models.networks import are_alike, encoder_of, evaluating, input_device
from gramprobe.models.tokenising import Pieces, opening_ids, tokenize
from gramprobe.models.word_masking import LONE_SPACES, WRITTEN_WORD, with_written_words
from gramprobe.storage.atomic import whole_folder, write_json
from gramprobe.storage.formats import FORMATS

ObjectiveName = Literal["masked", "causal"]
KnownPieces = dict[tuple[str, str], Pieces]  # By the pattern of a word, and the text.
MODEL_TYPES = {
    "masked": MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    "causal": MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
}
KIND_NAMES = {"masked": "masked", "causal": "left-to-right"}
FACTS_FILE = "gramprobe.json"
_BOOKKEEPING = ("_name_or_path", "architectures", "dtype")  # Set by saving or by loading.


def objective_of(config: Any) -> ObjectiveName:
    """Tell a config's objective. BERT and its kin have both heads, and a switch between them."""
    if config.model_type not in MODEL_TYPES["causal"]:
        return "masked"
    if config.model_type not in MODEL_TYPES["masked"]:
        return "causal"
    switched = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    return "causal" if switched else "masked"


def class_with_head(config: Any) -> Any:
    """Give the `Auto` class that builds a config's model with its language-model head."""
    return AutoModelForCausalLM if objective_of(config) == "causal" else AutoModelForMaskedLM


@torch.no_grad()
def require_left_to_right(network: Any) -> None:
    """Refuse a network whose states depend on later tokens, which it would then "predict".

    XLNet is listed among the causal models, and so are decoders retrained to see both ways.
    """
    ids = torch.tensor([[5, 6, 7, 8], [5, 6, 9, 10]], device=input_device(network))
    with evaluating(network):
        first, second = encoder_of(network)(input_ids=ids)[0][:, :2]
    if first.isfinite().all() and not are_alike(first, second):
        raise UserError(
            f"This {network.config.model_type} model is no masked language model, and it doesn't "
            "read from left to right either: its tokens see later ones. Give a model of either kind."
        )


@dataclass(frozen=True)
class LanguageModel:
    """A `transformers` network with its tokenizer.

    `step` and `token_counts` (of the training text) are known for our own models only.
    `asked_dtype` is the type that `load_model` was told to compute in, if it was. `known` holds
    the texts that a `remembering` model has tokenised.
    """

    network: Any
    tokenizer: Any
    step: int | None = None
    token_counts: list[int] | None = None
    synthetic: bool = False
    name: str | None = None
    asked_dtype: str | None = None
    known: KnownPieces | None = field(default=None, repr=False, compare=False)

    @property
    def dtype(self) -> str:
        """The type that the network computes in, such as "float32"."""
        device, dtype = input_device(self.network).type, self.network.dtype
        if torch.is_autocast_enabled(device):
            dtype = torch.get_autocast_dtype(device)
        return str(dtype).removeprefix("torch.")

    @property
    def objective(self) -> ObjectiveName:
        """Whether the model is "masked", or "causal" and so reads from left to right."""
        return objective_of(self.network.config)

    def require_mask(self, what: str) -> None:
        """Refuse `what`, such as "fill-mask", to a model that has no mask to fill."""
        if self.objective == "causal":
            raise UserError(
                f"{what} needs a masked language model, such as BERT or RoBERTa. "
                f"{self.name or 'This model'} reads from left to right, and has no mask to fill."
            )

    def remembering(self, known: KnownPieces | None = None) -> "LanguageModel":
        """Give the model with a memory, so that it tokenises each text once.

        Its callers share the pieces, and must not edit them. Models with one tokenizer and one
        objective may share `known`. With none, a model keeps any memory that it has.
        """
        if known is None and self.known is not None:
            return self
        return replace(self, known={} if known is None else known)

    def pieces(
        self, texts: Sequence[str], word: "regex.Pattern[str]" = WRITTEN_WORD
    ) -> list[Pieces]:
        """Tokenise texts as this model reads them, cutting nothing.

        A masked model's texts stand between their usual special tokens, and `word` matches what
        within-word masking takes for a word. A left-to-right model's follow a beginning-of-text
        token, so that the first word is predicted too, and nothing follows them.
        """
        if self.known is None:
            return self._tokenised(texts, word)
        known, pattern = self.known, word.pattern
        if new := [text for text in dict.fromkeys(texts) if (pattern, text) not in known]:
            tokenised = zip(new, self._tokenised(new, word), strict=True)
            known.update(((pattern, text), pieces) for text, pieces in tokenised)
        return [known[pattern, text] for text in texts]

    def _tokenised(self, texts: Sequence[str], word: "regex.Pattern[str]") -> list[Pieces]:
        """Tokenise texts afresh."""
        if self.objective == "masked":
            spaces = set(map(self.tokenizer.backend_tokenizer.token_to_id, LONE_SPACES))
            tokenised = zip(tokenize(self.tokenizer, texts), texts, strict=True)
            return [with_written_words(pieces, text, word, spaces) for pieces, text in tokenised]
        return tokenize(self.tokenizer, texts, self.opening)

    @property
    def opening(self) -> list[int]:
        """The tokens that precede a left-to-right model's text."""
        return opening_ids(self.tokenizer, getattr(self.network.config, "bos_token_id", None))

    @property
    def max_length(self) -> int:
        """The number of tokens in the longest input, special ones included."""
        config = self.network.config.get_text_config()
        # Recurrent models and those with ALiBi state no limit, or state it in their own way.
        unstated = getattr(config, "max_seq_len", 2048) if self.objective == "causal" else 512
        limit = getattr(config, "max_position_embeddings", None) or unstated
        embeddings = getattr(encoder_of(self.network), "embeddings", None)
        # RoBERTa and its kin number positions from just after the padding id.
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        usable = limit if padding is None else limit - padding - 1
        return int(min(usable, self.tokenizer.model_max_length))

    def fingerprint(self) -> str:
        """Hash the weights and the tokenizer, alike wherever they were loaded from.

        No hash can tell what a hook or a replaced layer does, so an altered network never gets
        the same fingerprint twice.
        """
        if alterations(self.network):
            return secrets.token_hex(10)
        digest = hashlib.sha256(self.tokenizer.backend_tokenizer.to_str().encode())
        if self.objective == "causal":  # The same BERT weights can be read either way.
            digest.update(f"causal, after {self.opening}".encode())
        for name, weight in sorted(self.network.base_model.state_dict().items()):
            if name.startswith("pooler."):  # Never read, and random where a model lacks it.
                continue
            digest.update(name.encode())
            digest.update(weight.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()[:20]

    def cache_key(self) -> str:
        """Hash all that the model's states depend on: its fingerprint, its config and its type."""
        config = {k: v for k, v in self.network.config.to_dict().items() if k not in _BOOKKEEPING}
        described = repr([self.fingerprint(), self.dtype, sorted(config.items())])
        return hashlib.sha256(described.encode()).hexdigest()[:20]

    def facts(self) -> dict[str, Any]:
        """Give what an export or a checkpoint records beside the weights."""
        return {
            "format": FORMATS["checkpoint"],
            "step": self.step,
            "synthetic": self.synthetic,
            "token_counts": self.token_counts,
        }

    def export(self, folder: Path) -> None:
        """Write a folder that `transformers` loads with no code of ours."""
        with whole_folder(folder) as scratch:
            self.network.save_pretrained(scratch)
            self.tokenizer.save_pretrained(scratch)
            write_json(scratch / FACTS_FILE, self.facts())
