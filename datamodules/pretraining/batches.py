"""The batch of a step, as a function of the seed and the step alone.

Spoiling changes how many pieces some words have, so siblings that drew masks from one random
stream would drift apart at once. Here a mask depends on (seed, epoch, sentence, word, piece).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from gramprobe.corpus.tokens import Tokens
from gramprobe.models.packing import Packed, pack, positions_within
from gramprobe.stats.randomness import mix, shuffled, uniform

# Streams of random numbers that must not coincide.
_ORDER, _MASK, _ACTION, _REPLACEMENT, _DROPOUT = range(5)
_IGNORED = -100  # By `cross_entropy`.


class MaskedBatch(NamedTuple):
    """One device's part of a step's batch.

    `weight` turns this part's summed loss into a term whose mean over the parts is the whole
    batch's mean loss, however unevenly the masks fall. `step_tokens` counts the whole batch.
    """

    packed: Packed
    targets_at: Tensor
    targets: Tensor
    weight: float
    step_tokens: int
    dropout_seed: int

    def in_one_row(self, multiple: int) -> "MaskedBatch":
        """The same loss from few distinct shapes. A padding token is a sentence of its own."""
        tokens = -(-len(self.packed.ids) // multiple) * multiple
        targets = max(-(-len(self.targets) // (tokens // 4)), 1) * (tokens // 4)
        ids, positions = (pad(each, (0, tokens - len(each))) for each in self.packed[:2])
        spare = (0, targets - len(self.targets))
        return self._replace(
            packed=Packed(ids, positions, ids[:0], ids[:0], []),
            targets_at=pad(self.targets_at, spare),
            targets=pad(self.targets, spare, value=_IGNORED),
        )


@dataclass(frozen=True)
class Masking:
    """BERT's scheme: of the chosen tokens, 80% are masked, 10% replaced and 10% kept."""

    rate: float
    mask_id: int
    is_ordinary: np.ndarray


@dataclass(frozen=True)
class Batches:
    tokens: Tokens
    masking: Masking
    size: int
    seed: int

    def sentences(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The sentence numbers of a step, and the epoch that each belongs to."""
        epochs, places = np.divmod(step * self.size + np.arange(self.size), len(self.tokens))
        return shuffled(places, len(self.tokens), mix(self.seed, _ORDER, epochs)), epochs

    def at(self, step: int, part: int = 0, parts: int = 1) -> MaskedBatch:
        seed = int(mix(self.seed, _DROPOUT, step, part)[0] >> 1)
        return self.of(*self.sentences(step), part, parts, seed)

    def of(
        self, sentences: np.ndarray, epochs: np.ndarray, part: int, parts: int, dropout_seed: int
    ) -> MaskedBatch:
        starts = self.tokens.offsets[sentences]
        lengths = self.tokens.offsets[sentences + 1] - starts
        at = np.repeat(starts, lengths) + positions_within(lengths)
        ids = self.tokens.ids[at].astype(np.int64)
        sentence_keys = np.repeat(mix(self.seed, _MASK, epochs, sentences), lengths)
        keys = mix(sentence_keys, *_word_and_piece(self.tokens.starts_word[at], lengths))
        inputs, chosen = self._mask(ids, keys)

        first, last = (len(sentences) * edge // parts for edge in (part, part + 1))
        own = slice(lengths[:first].sum(), lengths[:last].sum())
        return MaskedBatch(
            packed=pack(inputs[own], lengths[first:last]),
            targets_at=torch.from_numpy(np.flatnonzero(chosen[own])),
            targets=torch.from_numpy(ids[own][chosen[own]]),
            weight=parts / max(int(chosen.sum()), 1),
            step_tokens=len(ids),
            dropout_seed=dropout_seed,
        )

    def _mask(self, ids: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chosen = (uniform(keys, _MASK) < self.masking.rate) & self.masking.is_ordinary[ids]
        action = uniform(keys[chosen], _ACTION)
        ordinary = np.flatnonzero(self.masking.is_ordinary)
        random = ordinary[mix(keys[chosen], _REPLACEMENT) % len(ordinary)]
        inputs = ids.copy()
        inputs[chosen] = np.select(
            [action < 0.8, action < 0.9], [self.masking.mask_id, random], ids[chosen]
        )
        return inputs, chosen


def _word_and_piece(starts_word: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    words = np.cumsum(starts_word) - 1
    pieces = np.arange(len(words)) - np.flatnonzero(starts_word)[words]
    return words - np.repeat(words[np.cumsum(lengths) - lengths], lengths), pieces
