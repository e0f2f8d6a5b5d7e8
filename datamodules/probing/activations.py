"""Hidden states of all layers, pooled, cached and memory-mapped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from datamodules.errors import UserError
from datamodules.models.language_model import LanguageModel
from datamodules.models.tokenising import tokenize
from datamodules.storage.cache import cached_folder, mapped_array

_BATCH_TOKENS = 2048


class Reading(NamedTuple):
    ids: tuple[int, ...]
    positions: list[int]


@dataclass(frozen=True)
class Activations:
    """A file of shape (texts, layers, width). Layer 0 is the embeddings, and neuron
    `layer * width + unit` is that unit of that layer."""

    file: Path
    rows: dict[str, int]
    layers: int
    width: int

    @classmethod
    def in_file(cls, file: Path, texts: Sequence[str]) -> "Activations":
        _, layers, width = np.load(file, mmap_mode="r").shape
        return cls(file, {text: row for row, text in enumerate(texts)}, layers, width)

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


def pooled_states(model: LanguageModel, readings: Sequence[Reading]) -> Path:
    """For each reading, the mean state over its positions. Readings of one input share a pass."""

    def build(folder: Path) -> None:
        rows_of = defaultdict(list)
        for row, reading in enumerate(readings):
            rows_of[reading.ids].append(row)
        inputs, stored = list(rows_of), None
        with tqdm(total=len(inputs), desc="Activations", disable=None, leave=False) as bar:
            for batch in equal_length_batches(inputs):
                read = [(at, row) for at, n in enumerate(batch) for row in rows_of[inputs[n]]]
                pooled = [(at, readings[row].positions) for at, row in read]
                means = _means(model, [inputs[number] for number in batch], pooled)
                if stored is None:
                    shape = (len(readings), *means.shape[1:])
                    stored = mapped_array(folder / "means.npy", shape)
                stored[[row for _, row in read]] = means
                bar.update(len(batch))

    return cached_folder("activations", [model.fingerprint(), readings], build) / "means.npy"


def sentence_activations(model: LanguageModel, texts: Sequence[str]) -> Activations:
    distinct = sorted(set(texts))
    readings = [Reading(tuple(p.ids), p.within()) for p in tokenize(model.tokenizer, distinct)]
    for text, reading in zip(distinct, readings, strict=True):
        if not reading.positions:
            raise UserError(f"The tokenizer sees nothing in {text!r}.")
    return Activations.in_file(pooled_states(model, readings), distinct)


def equal_length_batches(inputs: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Batches that need no padding, the longest first so that memory peaks at once."""
    by_length = defaultdict(list)
    for row, ids in enumerate(inputs):
        by_length[len(ids)].append(row)
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(_BATCH_TOKENS // length, 1)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


@torch.no_grad()
def hidden_states(model: LanguageModel, ids: Sequence[Sequence[int]]) -> list[torch.Tensor]:
    """For each layer, (sentences, pieces, width) of sentences of one length."""
    inputs = torch.tensor(ids, device=model.network.device)
    layers = model.network.base_model(
        input_ids=inputs, attention_mask=torch.ones_like(inputs), output_hidden_states=True
    ).hidden_states
    if not layers[-1].isfinite().all():
        raise UserError("The model's activations are not numbers: its training diverged.")
    return [layer[:, : inputs.shape[1]] for layer in layers]


def _means(
    model: LanguageModel, ids: Sequence[Sequence[int]], pooled: list[tuple[int, list[int]]]
) -> np.ndarray:
    """`pooled` holds, for each mean, its input's number and its positions."""
    shares = torch.zeros(len(pooled), len(ids), len(ids[0]))
    for row, (at, positions) in enumerate(pooled):
        shares[row, at, positions] = 1 / len(positions)
    shares = shares.flatten(1).to(model.network.device)
    means = [shares @ layer.flatten(0, 1) for layer in hidden_states(model, ids)]
    return torch.stack(means, 1).cpu().numpy()
