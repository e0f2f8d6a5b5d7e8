"""The balanced agreement test, as a measure."""

from collections.abc import Iterator
from typing import ClassVar

from gramprobe.arguments import one_of
from gramprobe.errors import UserError
from gramprobe.measures.balanced_agreement import balanced_pairs
from gramprobe.measures.conditions import half_of
from gramprobe.measures.measure import Materials
from gramprobe.measures.pair_tests import PairTest
from gramprobe.measures.pairs import Paradigm, numbered
from gramprobe.measures.target import Target


class Agreement(PairTest):
    """The balanced agreement test, in the contexts of the run's treebank.

    Args:
        target: What agrees in what, such as `ADJ_Number`. With none, the run's own test.
        sample: Contexts of each value. With none, all of them.
        score: `accuracy` or `margin`.
        half: `first` or `second`, to take only that half of the treebank's sentences.
    """

    for_a_curve: ClassVar = {"sample": 30}

    def __init__(
        self,
        target: str | None = None,
        sample: int | None = None,
        score: str = "accuracy",
        half: str | None = None,
    ) -> None:
        score = one_of("score", score, ["accuracy", "margin"])
        super().__init__(f"agreement/{target}" if target else "agreement", score=score, half=half)
        if sample is not None and sample < 1:
            raise UserError(f"The agreement test needs at least one context, not {sample}.")
        self._target, self._sample = Target.named(target) if target else None, sample

    def prepare(self, materials: Materials) -> None:
        """Build the pairs."""
        target, treebank = self._target or materials.target, materials.treebank()
        pairs = balanced_pairs(treebank, self._sample, target, materials.paradigms)
        if self.half:  # Of all the sentences, so that a sample's half lies within the whole's.
            kept = half_of(range(len(treebank.sentences)), self.half)
            pairs = [pair for pair in pairs if pair.cluster in kept]
        self.paradigms = [Paradigm(self.name, numbered(pairs))]
        self.description, self.synthetic = target.description, treebank.synthetic
        self._treebank = treebank

    def item_sentences(self) -> Iterator[tuple[str, int, str]]:
        """Give the pairs' members, and the treebank's sentences from which they were made."""
        for pair in self.paradigms[0].items:
            source = self._treebank.sentences[pair.cluster].text().rstrip()
            yield from ((self.name, pair.number, text) for text in (*pair.sentences, source))
