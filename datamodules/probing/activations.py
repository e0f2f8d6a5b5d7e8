"""Hidden states of all layers, pooled, cached and memory-mapped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from datamodules.errors import UserError
from datamodules.models.language_model import LanguageModel
from datamodules.models.tokenising import Pieces, Span, tokenize
from datamodules.storage.cache import cached_folder

_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Activations:
    """A file of shape (texts, layers, width). Layer 0 is the embeddings, and neuron
    `layer * width + unit` is that unit of that layer."""

    file: Path
    rows: dict[str, int]
    layers: int
    width: int

    @property
    def neurons(self) -> int:
        return self.layers * self.width

    def of(self, texts: Sequence[str]) -> np.ndarray:
        """A (texts, neurons) copy. The map closes again, so that many models take no memory."""
        mapped = np.load(self.file, mmap_mode="r")
        return np.asarray(mapped[[self.rows[text] for text in texts]]).reshape(-1, self.neurons)


def readable(model: LanguageModel, texts: Sequence[str]) -> set[str]:
    """The texts that fit the model whole, and in which it sees anything."""
    tokenised, limit = tokenize(model.tokenizer, texts), model.max_length
    return {t for t, p in zip(texts, tokenised, strict=True) if len(p.ids) <= limit and p.within()}


def extract(
    model: LanguageModel, texts: Sequence[str], spans: Sequence[Span | None] | None = None
) -> Path:
    """For each text, the mean over the pieces of its character span, or over all its pieces."""
    places = list(spans or [None] * len(texts))

    def build(folder: Path) -> None:
        tokenised = tokenize(model.tokenizer, texts)
        pooled = [pieces.within(span) for pieces, span in zip(tokenised, places, strict=True)]
        for text, span, positions in zip(texts, places, pooled, strict=True):
            if not positions:
                raise UserError(f"The tokenizer sees nothing in {text[slice(*span or (None,))]!r}.")
        stored = None
        with tqdm(total=len(texts), desc="Activations", disable=None, leave=False) as bar:
            for rows in equal_length_batches(tokenised):
                means = _means(model, [tokenised[r].ids for r in rows], [pooled[r] for r in rows])
                if stored is None:
                    shape = (len(texts), *means.shape[1:])
                    stored = np.lib.format.open_memmap(folder / "means.npy", "w+", "f4", shape)
                stored[rows] = means
                bar.update(len(rows))

    return (
        cached_folder("activations", [model.fingerprint(), list(texts), places], build)
        / "means.npy"
    )


def sentence_activations(model: LanguageModel, texts: Sequence[str]) -> Activations:
    distinct = sorted(set(texts))
    file = extract(model, distinct)
    _, layers, width = np.load(file, mmap_mode="r").shape
    return Activations(file, {text: row for row, text in enumerate(distinct)}, layers, width)


def equal_length_batches(tokenised: Sequence[Pieces]) -> Iterator[list[int]]:
    """Batches that need no padding, the longest first so that memory peaks at once."""
    by_length = defaultdict(list)
    for row, pieces in enumerate(tokenised):
        by_length[len(pieces.ids)].append(row)
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(_BATCH_TOKENS // length, 1)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


@torch.no_grad()
def hidden_states(model: LanguageModel, ids: list[list[int]]) -> list[torch.Tensor]:
    """For each layer, (sentences, pieces, width) of sentences of one length."""
    inputs = torch.tensor(ids, device=model.network.device)
    layers = model.network.base_model(
        input_ids=inputs, attention_mask=torch.ones_like(inputs), output_hidden_states=True
    ).hidden_states
    if not layers[-1].isfinite().all():
        raise UserError("The model's activations are not numbers: its training diverged.")
    return [layer[:, : inputs.shape[1]] for layer in layers]


def _means(model: LanguageModel, ids: list[list[int]], pooled: list[list[int]]) -> np.ndarray:
    shares = torch.zeros(len(ids), 1, len(ids[0]))
    for row, positions in enumerate(pooled):
        shares[row, 0, positions] = 1 / len(positions)
    shares = shares.to(model.network.device)
    return torch.cat([shares @ layer for layer in hidden_states(model, ids)], 1).cpu().numpy()
