"""Which probes one task needs, gathered into stacks that fit in memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gramprobe.probing.activations import Activations
from gramprobe.probing.neuron_analysis.subjects import Subject
from gramprobe.probing.ranking import bottom_neurons, ranking, top_neurons
from gramprobe.probing.stack import RANDOM_NEURONS, Lane, Probe
from gramprobe.probing.task import Task
from gramprobe.probing.trainer import ProbeTrainer, Trained

ALL, CONTROL, FIRST_LAYER = range(3)
SUBSETS = ("top", "bottom", "bottom_same_size", "random_same_size")
_MOST_FEATURES = 60_000_000
_Probes = Callable[[Activations, int], list[Probe]]


@dataclass(frozen=True)
class Probed:
    """A subject's probes on a task. Arrays begin with (members, probe seeds).

    `whole` has the probes ALL and CONTROL, and for a final model one for each layer after those;
    `subsets` has SUBSETS, for a final model only.
    """

    whole: Trained
    subsets: Trained | None

    def sets(self, mass: float, probe: int = ALL) -> list[list[np.ndarray]]:
        """Give the top neurons of each member and seed."""
        return [
            [top_neurons(seed[probe], mass) for seed in member] for member in self.whole.weights
        ]


def probe_task(
    trainer: ProbeTrainer, task: Task, subjects: Sequence[Subject], mass: float
) -> dict[Subject, Probed]:
    """Train all of a task's probes: on every neuron, on each layer, and then on neuron sets."""
    final = [m for subject in subjects if subject.role != "checkpoint" for m in subject.members]
    earlier = [m for subject in subjects if subject.role == "checkpoint" for m in subject.members]
    plain = [Probe("all"), Probe("control", control=True)]

    def with_layers(model: Activations, _: int) -> list[Probe]:
        """List the two plain probes and one for each layer."""
        layers = np.arange(model.neurons).reshape(model.layers, model.width)
        return [*plain, *(Probe("layer", neurons) for neurons in layers)]

    whole = _train(trainer, task, final, with_layers)
    whole |= _train(trainer, task, [m for m in earlier if m.file not in whole], lambda *_: plain)

    def subsets(model: Activations, seed: int) -> list[Probe]:
        """List the probes of SUBSETS, which the seed's whole probe chooses."""
        weights = whole[model.file].weights[trainer.seeds.index(seed), ALL]
        top, random = top_neurons(weights, mass), np.random.default_rng([seed, RANDOM_NEURONS])
        chosen = (
            top,
            bottom_neurons(weights, mass),
            np.sort(ranking(weights)[-len(top) :]),
            np.sort(random.choice(model.neurons, len(top), replace=False)),
        )
        return [Probe(*named) for named in zip(SUBSETS, chosen, strict=True)]

    parts = _train(trainer, task, final, subsets)
    return {
        subject: Probed(
            _joined([whole[m.file] for m in subject.members], subject.role == "checkpoint"),
            None
            if subject.role == "checkpoint"
            else _joined([parts[m.file] for m in subject.members]),
        )
        for subject in subjects
    }


def _train(
    trainer: ProbeTrainer, task: Task, models: Sequence[Activations], probes: _Probes
) -> dict[Path, Trained]:
    """Train the probes of each model and seed, and give them by the model's activations file."""
    results, seeds = {}, len(trainer.seeds)
    for group in _stacks(models, len(task.examples)):
        lanes = [Lane(at, s, probes(m, s)) for at, m in enumerate(group) for s in trainer.seeds]
        arrays = vars(trainer.train(task, group, lanes)).values()
        for at, model in enumerate(group):
            results[model.file] = Trained(*(a[at * seeds : (at + 1) * seeds] for a in arrays))
    return results


def _stacks(models: Sequence[Activations], sentences: int) -> Iterator[list[Activations]]:
    """Group the models into stacks of one shape that fit in memory.

    Models with equal weights, such as siblings at step 0, share a file and are probed once.
    """
    by_shape = defaultdict(list)
    for model in {model.file: model for model in models}.values():
        by_shape[model.layers, model.width].append(model)
    for group in by_shape.values():
        size = max(_MOST_FEATURES // (sentences * group[0].neurons), 1)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _joined(members: list[Trained], plain_only: bool = False) -> Trained:
    """Stack the members' probes along a new first axis; `plain_only` drops the layers' probes."""
    probes = slice(FIRST_LAYER if plain_only else None)
    fields = zip(*(vars(member).values() for member in members), strict=True)
    return Trained(*(np.stack([array[:, probes] for array in arrays]) for arrays in fields))
