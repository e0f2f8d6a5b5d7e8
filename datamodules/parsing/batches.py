"""Padded batches of sentences for the probe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gramprobe.syntax.rh_distance import rh_distances
from gramprobe.syntax.word_features import WordFeatures
from gramprobe.treebanks.parse import CLOSE, OPEN, Parse

PAD, START, END, UNSEEN = range(4)
FIRST_LABEL = 6  # After those four and the two brackets.
_SPECIAL = ("<pad>", "<s>", "</s>", "<unseen>")


@dataclass
class TreeBatch:
    """The padded sources and targets of some sentences.

    `numbers` index the treebank's trees. A batch that only keeps a rank in step with the others has
    `weight` 0; otherwise the weight makes the ranks' mean loss that of the whole batch.
    """

    numbers: Tensor
    lengths: Tensor
    embedding: Tensor  # sentences, words, width (0 with no embedding)
    rh: Tensor  # sentences, words, 1
    pos: Tensor  # sentences, words
    target: Tensor  # sentences, symbols, between START and END
    spans: Tensor  # (sentence, start, stop, label) for each node of the trees
    weight: float


@dataclass(frozen=True)
class TreeSet:
    """All splits' binarised trees. The vocabulary comes from the training trees alone."""

    parses: Sequence[Parse]
    numbers: dict[str, np.ndarray]
    features: WordFeatures | None

    @cached_property
    def vocabulary(self) -> list[str]:
        """The special symbols, the brackets, and then the training trees' labels."""
        seen = {symbol for number in self.numbers["tr"] for symbol in self.parses[number].symbols()}
        return [*_SPECIAL, OPEN, CLOSE, *sorted(seen - {OPEN, CLOSE})]

    @cached_property
    def firsts(self) -> np.ndarray:
        """Where each sentence's words begin among all words."""
        return np.array([0, *accumulate(len(parse.words) for parse in self.parses)])

    @cached_property
    def _encoded(self) -> dict[int, tuple[Tensor, ...]]:
        """The tensors of the sentences that have been asked for so far."""
        return {}

    def _tensors(self, number: int) -> tuple[Tensor, ...]:
        """Give one sentence's RH distances, tags, target and labelled spans."""
        if number not in self._encoded:
            parse, ids = self.parses[number], {s: at for at, s in enumerate(self.vocabulary)}
            nodes = [*parse.phrases, *((at, at + 1, tag) for at, tag in enumerate(parse.tags))]
            self._encoded[number] = (
                torch.tensor(rh_distances(parse))[:, None],
                torch.tensor([ids.get(tag, UNSEEN) for tag in parse.tags]),
                torch.tensor([START, *(ids.get(s, UNSEEN) for s in parse.symbols()), END]),
                torch.tensor(
                    [(start, stop, ids.get(label, UNSEEN)) for start, stop, label in nodes]
                ),
            )
        return self._encoded[number]

    def batch(self, numbers: np.ndarray, weight: float = 1.0) -> TreeBatch:
        """Pad the sentences with these numbers into a batch."""
        rh, pos, target, nodes = zip(*map(self._tensors, numbers.tolist()), strict=True)
        lengths = np.diff(self.firsts)[numbers]
        vectors = self.features.vectors if self.features else np.empty((self.firsts[-1], 0))
        embedding = np.zeros((len(numbers), lengths.max(), vectors.shape[1]), np.float32)
        for row, number in enumerate(numbers):
            embedding[row, : lengths[row]] = vectors[self.firsts[number] : self.firsts[number + 1]]
        owners = torch.arange(len(numbers)).repeat_interleave(torch.tensor(list(map(len, nodes))))
        return TreeBatch(
            numbers=torch.from_numpy(numbers),
            lengths=torch.from_numpy(lengths),
            embedding=torch.from_numpy(embedding),
            rh=pad_sequence(list(rh), batch_first=True),
            pos=pad_sequence(list(pos), batch_first=True),
            target=pad_sequence(list(target), batch_first=True),
            spans=torch.cat([owners[:, None], torch.cat(nodes)], 1),
            weight=weight,
        )

    def groups(self, split: str, size: int, shuffle: Sequence[int] | None) -> list[np.ndarray]:
        """Part a split into batches of sentences of like length, which waste little on padding.

        `shuffle` seeds their order. With none, the shortest come first.
        """
        numbers, lengths = self.numbers[split], np.diff(self.firsts)[self.numbers[split]]
        if shuffle is None:
            ordered = numbers[np.argsort(lengths, kind="stable")]
            return np.split(ordered, range(size, len(ordered), size))
        random = np.random.default_rng(shuffle)
        ordered = numbers[np.argsort(lengths * random.uniform(0.85, 1.15, len(lengths)))]
        groups = np.split(ordered, range(size, len(ordered), size))
        return [groups[at] for at in random.permutation(len(groups))]
