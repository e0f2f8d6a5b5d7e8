"""One category probed in the sentence, at the word, at words of unseen lemmas and behind a mask."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gramprobe.probing.activations import Activations
from gramprobe.probing.items import item_rows, probe_columns
from gramprobe.probing.scores import majority_right
from gramprobe.probing.stack import Lane, Probe
from gramprobe.probing.task import Task
from gramprobe.probing.trainer import ProbeTrainer, Trained
from gramprobe.probing.word_tasks import WordTask
from gramprobe.results.files import Row
from gramprobe.stats.description_length import online_code
from gramprobe.stats.intervals import SHARE_DIFFERENCE, bootstrap_ratio, wilson
from gramprobe.stats.repeats import over_repeats, share_over_repeats


@dataclass(frozen=True)
class Level:
    """One place where the category is probed, with each model's activations there.

    A level of sentences has no `words` and no `control` task: its control shuffles the labels.
    """

    name: str
    task: Task
    control: Task | None
    activations: Mapping[str, Activations]
    words: WordTask | None = None

    @classmethod
    def of_words(cls, name: str, words: WordTask, read: Mapping[str, Activations]) -> "Level":
        """Make a level that labels words, with Hewitt and Liang's control task."""
        return cls(name, words.task(), words.control().task(), read, words)

    def shown(self, split: str) -> dict[str, Any]:
        """Give the columns that tell a reader what each item of a split is."""
        labels = [example.label for example in self.task.examples if example.split == split]
        if not self.words:
            return {"text": self.task.texts(split), "label": labels}
        words = [word for word in self.words.words if word.split == split]
        return {
            "text": [word.text for word in words],
            "word": [word.text[slice(*word.span)] for word in words],
            "start": [word.span[0] for word in words],
            "label": labels,
        }


def train_probes(
    trainer: ProbeTrainer, task: Task, models: Mapping[str, Activations], shuffled: bool = False
) -> dict[str, Trained]:
    """Train a probe on all the neurons of each model, once for each seed."""
    trained: dict[str, Trained] = {}
    probe = Probe("all", control=shuffled)
    for shape in {(model.layers, model.width) for model in models.values()}:
        names = [name for name, model in models.items() if (model.layers, model.width) == shape]
        lanes = [Lane(at, seed, [probe]) for at in range(len(names)) for seed in trainer.seeds]
        arrays = vars(trainer.train(task, [models[name] for name in names], lanes)).values()
        parts = zip(*(np.split(array[:, 0], len(names)) for array in arrays), strict=True)
        trained |= {name: Trained(*part) for name, part in zip(names, parts, strict=True)}
    return trained


def level_tables(
    level: Level, trainer: ProbeTrainer, trained: Mapping[str, Trained], reference: str
) -> tuple[list[Row], list[Row]]:
    """Train a level's control probes, and give its result rows and its item rows."""
    task = level.task
    control = train_probes(trainer, level.control or task, level.activations, not level.control)
    rows: list[Row] = []
    items: list[Row] = []
    for name, activations in level.activations.items():
        place, probes = {"task": f"level/{level.name}", "model": name}, trained[name]
        own = list(_accuracy_rows(level, name, trained, control[name], reference))
        columns = probe_columns(task, trainer.seeds, probes.test, control[name].right)
        items += item_rows({**place, "measure": "probe"}, level.shown("te") | columns)
        if level.name != "lemma":  # Its words are those of the word level.
            features, labels = activations.of(task.texts("tr")), task.labels("tr")
            informed, blind = online_code(features, labels, len(task.classes))
            own.append({"metric": "bits_per_label", **asdict(bootstrap_ratio(informed))})
            own.append({"metric": "compression", **asdict(bootstrap_ratio(blind, informed))})
            columns = {"bits": informed, "blind_bits": blind}
            items += item_rows({**place, "measure": "code"}, level.shown("tr") | columns)
        rows += ({**place, **row} for row in own)
    return rows, items


def _accuracy_rows(
    level: Level, name: str, trained: Mapping[str, Trained], control: Trained, reference: str
) -> Iterator[Row]:
    """Yield one model's accuracy at a level, beside its control, the reference and the majority."""
    # Words of one sentence are not independent items.
    _, sentences = np.unique(level.shown("te")["text"], return_inverse=True)
    sizes = np.bincount(sentences)

    def by_sentence(probes: Trained) -> np.ndarray:
        """Count each seed's right answers in each sentence."""
        return np.stack([np.bincount(sentences, seed) for seed in probes.right])

    right, blind = by_sentence(trained[name]), by_sentence(control)
    scores = {"level_accuracy": right, "level_control": blind, "level_selectivity": right - blind}
    if name != reference:
        scores["level_difference"] = right - by_sentence(trained[reference])
    for metric, score in scores.items():
        if metric in ("level_accuracy", "level_control"):
            estimate = share_over_repeats(score, sizes)
        else:
            estimate = over_repeats(score, sizes, SHARE_DIFFERENCE)[0]
        other = {"other": reference} if metric == "level_difference" else {}
        yield {"metric": metric, **other, **asdict(estimate)}
    majority = majority_right(level.task.labels("tr"), level.task.labels("te"))
    yield {"metric": "level_majority", **asdict(wilson(majority.sum(), len(majority)))}
