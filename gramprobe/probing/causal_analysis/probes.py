"""One category probed in the sentence, at the word, at words of unseen lemmas and behind a mask."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from gramprobe.probing.activations import Activations
from gramprobe.probing.stack import Lane, Probe
from gramprobe.probing.task import Task
from gramprobe.probing.trainer import ProbeTrainer, Trained
from gramprobe.results.files import Row
from gramprobe.stats.description_length import online_code
from gramprobe.stats.intervals import bootstrap_ratio, wilson
from gramprobe.stats.repeats import over_repeats


@dataclass(frozen=True)
class Level:
    """With no `control` task, the control shuffles the labels."""

    name: str
    task: Task
    control: Task | None
    activations: Mapping[str, Activations]


def train_probes(
    trainer: ProbeTrainer, task: Task, models: Mapping[str, Activations], shuffled: bool = False
) -> dict[str, Trained]:
    """For each model, its probe of each seed."""
    trained: dict[str, Trained] = {}
    probe = Probe("all", control=shuffled)
    for shape in {(model.layers, model.width) for model in models.values()}:
        names = [name for name, model in models.items() if (model.layers, model.width) == shape]
        lanes = [Lane(at, seed, [probe]) for at in range(len(names)) for seed in trainer.seeds]
        arrays = vars(trainer.train(task, [models[name] for name in names], lanes)).values()
        parts = zip(*(np.split(array[:, 0], len(names)) for array in arrays), strict=True)
        trained |= {name: Trained(*part) for name, part in zip(names, parts, strict=True)}
    return trained


def level_rows(
    level: Level, trainer: ProbeTrainer, trained: Mapping[str, Trained], reference: str
) -> Iterator[Row]:
    task, place = level.task, {"task": f"level/{level.name}"}
    control = train_probes(trainer, level.control or task, level.activations, not level.control)
    commonest = np.bincount(task.labels("tr")).argmax()
    majority = wilson((task.labels("te") == commonest).sum(), len(task.labels("te")))
    # Words of one sentence are not independent items.
    texts = [text.partition(" ")[2] if level.control else text for text in task.texts("te")]
    _, sentences = np.unique(texts, return_inverse=True)
    sizes = np.bincount(sentences)

    def by_sentence(right: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(sentences, seed) for seed in right])

    for name, activations in level.activations.items():
        right, blind = by_sentence(trained[name].right), by_sentence(control[name].right)
        scores = {
            "level_accuracy": right,
            "level_control": blind,
            "level_selectivity": right - blind,
        }
        if name != reference:
            scores["level_difference"] = right - by_sentence(trained[reference].right)
        for metric, score in scores.items():
            estimate = asdict(over_repeats(score, sizes)[0])
            if metric in ("level_accuracy", "level_control"):
                estimate |= {"low": max(estimate["low"], 0), "high": min(estimate["high"], 1)}
            other = {"other": reference} if metric == "level_difference" else {}
            yield {**place, "model": name, "metric": metric, **other, **estimate}
        yield {**place, "model": name, "metric": "level_majority", **asdict(majority)}
        if level.name != "lemma":  # Its words are those of the word level.
            yield from ({**place, "model": name, **row} for row in _code_rows(task, activations))


def _code_rows(task: Task, activations: Activations) -> Iterator[Row]:
    features, labels = activations.of(task.texts("tr")), task.labels("tr")
    informed, blind = online_code(features, labels, len(task.classes))
    yield {"metric": "bits_per_label", **asdict(bootstrap_ratio(informed))}
    yield {"metric": "compression", **asdict(bootstrap_ratio(blind, informed))}
