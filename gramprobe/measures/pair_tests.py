"""The balanced agreement test and files of minimal pairs, as measures."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING

from gramprobe.errors import UserError
from gramprobe.measures.balanced import balanced_pairs
from gramprobe.measures.measure import Materials
from gramprobe.measures.pairs import Pair, read_pairs
from gramprobe.measures.target import Target
from gramprobe.results.files import Row
from gramprobe.text.files import TextFile, find_files

if TYPE_CHECKING:
    from gramprobe.models.language_model import LanguageModel


class PairTest:
    """How often a model prefers the grammatical member of these pairs."""

    metric, scale, higher_is_better = "accuracy", "share", True

    def __init__(self, name: str, pairs: Sequence[Pair] = ()) -> None:
        self.name, self.pairs = name, pairs

    def items(self, model: "LanguageModel", materials: Materials) -> list[Row]:
        """Give each pair's outcome, its members' scores and the outcome by frequency alone."""
        from gramprobe.measures.preferences import pair_rows, pair_scores

        scores = materials.share(partial(pair_scores, model, progress=True), self.pairs)
        return pair_rows(model, self.pairs, scores)

    def item_sentences(self) -> Iterator[tuple[str, int, str]]:
        """Give the task, the item and the text of both members of each pair."""
        for number, pair in enumerate(self.pairs, 1):
            yield from ((self.name, number, choice.text) for choice in (pair.good, pair.bad))


class Agreement(PairTest):
    """The balanced agreement test, in the contexts of the run's treebank.

    Args:
        target: What agrees in what, such as `ADJ_Number`. With none, the run's own test.
        sample: Contexts of each value. With none, all of them.
    """

    def __init__(self, target: str | None = None, sample: int | None = None) -> None:
        super().__init__(f"agreement/{target}" if target else "agreement")
        if sample is not None and sample < 1:
            raise UserError(f"The agreement test needs at least one context, not {sample}.")
        self._target, self._sample = Target.named(target) if target else None, sample

    def prepare(self, materials: Materials) -> None:
        """Build the pairs."""
        target, treebank = self._target or materials.target, materials.treebank()
        self.pairs = balanced_pairs(treebank, self._sample, target, materials.paradigms)
        self.description, self.synthetic = target.description, treebank.synthetic
        self._treebank = treebank

    def item_sentences(self) -> Iterator[tuple[str, int, str]]:
        """Give the pairs' members, and the treebank's sentences from which they were made."""
        yield from super().item_sentences()
        for number, pair in enumerate(self.pairs, 1):
            yield self.name, number, self._treebank.sentences[pair.item].text().rstrip()


class PairFiles(PairTest):
    """Minimal pairs from files. Each file is a task of its own, named `pairs/NAME`.

    Args:
        path: A file, a folder, a glob or an archive.
    """

    def __init__(self, path: str) -> None:
        self.files = find_files([path])
        self._tasks = dict(zip(map(str, self.files), file_tasks(self.files), strict=True))
        whole = f"pairs/{PurePath(path).name}"
        super().__init__(whole if self.files[1:] else self._tasks[str(self.files[0])])

    def prepare(self, materials: Materials) -> None:
        """Read the files."""
        self.pairs = [
            pair for file in self.files for pair in read_pairs([file], materials.encoding)
        ]

    def items(self, model: "LanguageModel", materials: Materials) -> list[Row]:
        """Give each pair's row, under its file's task."""
        return [
            {"task": self._tasks[row["file"]], **row} for row in super().items(model, materials)
        ]

    def item_sentences(self) -> Iterator[tuple[str, int, str]]:
        """Give both members of each pair, under its file's task."""
        for _, number, text in super().item_sentences():
            yield self._tasks[self.pairs[number - 1].columns["file"]], number, text


def file_tasks(files: Sequence[TextFile]) -> list[str]:
    """Name a task for each file of pairs: by its stem, or by its path where stems repeat."""
    stems = [PurePath(file.name).stem for file in files]
    names = stems if len(set(stems)) == len(stems) else map(str, files)
    return [f"pairs/{name}" for name in names]
