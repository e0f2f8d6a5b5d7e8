"""A masked language model together with what is known about it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from gramprobe.storage.atomic import whole_folder, write_json
from gramprobe.storage.formats import FORMATS

FACTS_FILE = "gramprobe.json"


@dataclass(frozen=True)
class LanguageModel:
    """`step` and `token_counts` (of the training text) are known for our own models only."""

    network: Any
    tokenizer: Any
    step: int | None = None
    token_counts: list[int] | None = None
    synthetic: bool = False
    name: str | None = None

    @property
    def max_length(self) -> int:
        """Tokens in the longest input, special ones included."""
        limit = getattr(self.network.config, "max_position_embeddings", None) or 512
        embeddings = getattr(self.network.base_model, "embeddings", None)
        # RoBERTa and its kin number positions from just after the padding id.
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        usable = limit if padding is None else limit - padding - 1
        return int(min(usable, self.tokenizer.model_max_length))

    def fingerprint(self) -> str:
        """A hash of the weights and the tokenizer, the same wherever they were loaded from."""
        digest = hashlib.sha256(self.tokenizer.backend_tokenizer.to_str().encode())
        for name, weight in sorted(self.network.base_model.state_dict().items()):
            if name.startswith("pooler."):  # Never read, and random where a model lacks it.
                continue
            digest.update(name.encode())
            digest.update(weight.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()[:20]

    def facts(self) -> dict[str, Any]:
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
