"""The one way from activations and labels to trained probes: stacks, as runs of `probe/neurons`."""

import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from gramprobe.errors import UserError
from gramprobe.launching.job import Job, job_for
from gramprobe.launching.launcher import launch
from gramprobe.launching.slots import Slot, slots
from gramprobe.probing.activations import Activations
from gramprobe.probing.stack import Probe, ProbeGroup, Stack, read_arrays, trained_path
from gramprobe.probing.task import Task
from gramprobe.reading.senteval import SPLITS
from gramprobe.recipes.keys import require_known_keys
from gramprobe.recipes.pretraining import layered
from gramprobe.recipes.recipe import Config, Recipe
from gramprobe.storage.cache import cache_place, cached_folder, is_cached
from gramprobe.storage.hashing import value_hash

WITH_CONTROL = (Probe(), Probe(control=True))
ALL, CONTROL = range(2)  # Their places.
_MOST_FEATURES = 60_000_000  # In one stack, which holds them in memory.
_MOST_SHARED = 10_000_000  # In the stacks of one run. Past that, its start is little of its time.
_TRAINED_FILE = "probes.npz"  # In the cache.
_IN_A_SLOT = {
    "trainer.strategy": "auto",
    "wandb.mode": "disabled",
    "trainer.enable_progress_bar": False,
}
_FOR_GUESSES = {
    "trainer.callbacks": [{"class_path": "callbacks.SaveProbes"}],
    "trainer.enable_checkpointing": False,
    "trainer.limit_val_batches": 0,
}
_SEVERAL_STACKS = {
    "model.class_path": "modules.probe_stack.ProbeStacks",
    "data.class_path": "datamodules.probing.StackEpochs",
}
# The seeds and settings of the recipes so far, since asking for them starts a process.
_DESCRIBED: dict[Hashable, tuple[list[int], dict[str, Any]]] = {}
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class ProbeRecipe:
    """How probes are trained.

    Attributes:
        recipe: `probe/neurons`, with the user's changes.
        seeds: The probe seeds.
        settings: All else that decides their result, as a run's manifest records it.
        own_code: Where the recipe names a user's class, a new word each time. What that class
            does can't be known, so its probes are never taken from an earlier call.
    """

    recipe: Recipe
    seeds: list[int]
    settings: dict[str, Any]
    own_code: str | None = None


@dataclass(frozen=True)
class Request:
    """The probes to train on a task from one model's activations: as many for each seed."""

    task: Task
    activations: Activations
    probes: Mapping[int, Sequence[Probe]]

    @property
    def features(self) -> int:
        """The number of activations that the probes read."""
        return len(self.task.examples) * self.activations.neurons


def read_recipe(config: Config = None, encoding: str | None = None) -> Recipe:
    """Apply a function's `config` over `probe/neurons`, and refuse a misspelt key."""
    recipe = layered(["probe/neurons"], config, encoding=encoding)
    require_known_keys(recipe)
    return recipe


def probe_recipe(recipe: Recipe) -> ProbeRecipe:
    """Have `lightning fit` check a recipe's values and fill in its defaults, training nothing."""
    classes = [recipe.get(f"{part}.class_path") for part in ("model", "data")]
    own_code = None if classes == ["modules.ProbeStack", "datamodules.ProbeData"] else uuid4().hex
    if (key := (repr(recipe.values), own_code)) not in _DESCRIBED:
        with tempfile.TemporaryDirectory() as scratch:
            (unread := Path(scratch) / "stack.json").touch()
            job = _job(recipe.changed({"data.stack_file": unread}), unread, ["--describe"])
            identity = launch([job], _slots(recipe, 1), title=None)[0]["identity"]
        del identity["settings"]["data"]["stack_file"]
        _DESCRIBED[key] = identity["seeds"]["probes"], identity["settings"]
    seeds, settings = _DESCRIBED[key]
    if len(seeds) < 2:
        raise UserError(
            "The analysis needs at least 2 probe seeds: they give an overlap's ceiling."
        )
    return ProbeRecipe(recipe, seeds, settings, own_code)


def train_probes(how: ProbeRecipe, requests: Mapping[Key, Request]) -> dict[Key, Path]:
    """Give each request's file for `Trained.read`, training side by side what the cache lacks.

    A model's probes are cached apart from those that they were stacked with, so no model is probed
    twice, whoever asks.
    """
    keys = {name: _cache_key(request, how) for name, request in requests.items()}
    missing = {key: requests[name] for name, key in keys.items() if not is_cached("probes", key)}
    if missing:
        _train(how, missing)
    return {name: cache_place("probes", key) / _TRAINED_FILE for name, key in keys.items()}


def stack_of(requests: Sequence[Request]) -> Stack:
    """Stack requests for one task, with a group of probes for each request and seed."""
    task, models = requests[0].task, [request.activations for request in requests]
    return Stack(
        task.name,
        len(task.classes),
        {split: task.labels(split).tolist() for split in SPLITS},
        [str(model.file.resolve()) for model in models],
        [{s: [model.rows[text] for text in task.texts(s)] for s in SPLITS} for model in models],
        [ProbeGroup(at, *own) for at, each in enumerate(requests) for own in each.probes.items()],
    )


def _cache_key(request: Request, how: ProbeRecipe) -> str:
    """Hash all that decides a request's result. A file of activations lies under its own hash."""
    probes = [[seed, [probe.as_json() for probe in own]] for seed, own in request.probes.items()]
    source = request.activations.file.parent.name
    return value_hash([request.task.fingerprint, source, probes, how.settings, how.own_code])


def _train(how: ProbeRecipe, requests: Mapping[str, Request]) -> None:
    """Train the requests in stacks, and cache each run's probes as soon as it has ended."""
    is_plain = _has_plain_steps(how)
    recipe = how.recipe.changed(_FOR_GUESSES, _SEVERAL_STACKS if is_plain else {})
    with tempfile.TemporaryDirectory() as scratch:
        keys_in = {Path(scratch, f"probes-{n}.json"): k for n, k in enumerate(_stacks(requests))}
        for file, keys in keys_in.items():
            stack_of([requests[key] for key in keys]).write(file)
        sizes = {file: sum(requests[k].features for k in keys) for file, keys in keys_in.items()}
        places, jobs, files_of = _slots(recipe, len(sizes)), [], {}
        for files in _runs(sizes, len(places), _MOST_SHARED if is_plain else 0):
            named = {"data.stack_files": files} if is_plain else {"data.stack_file": files[0]}
            jobs.append(_job(recipe.changed(named), files[0]))
            files_of[jobs[-1].name] = files

        def keep(job: Job) -> None:
            """Cache the probes of an ended run."""
            for file in files_of[job.name]:
                _cache(trained_path(file), keys_in[file])

        launch(jobs, places, title="Probing", when_ended=keep)


def _runs(sizes: Mapping[Key, int], slots: int, most: int) -> list[list[Key]]:
    """Deal stacks evenly among a run for each slot, and more where one would outgrow `most`."""
    runs: list[list[Key]] = []
    totals: list[int] = []
    for stack, size in sizes.items():
        if len(runs) < slots or min(totals) + size > most:
            runs.append([])
            totals.append(0)
        lightest = totals.index(min(totals))
        runs[lightest].append(stack)
        totals[lightest] += size
    return runs


def _has_plain_steps(how: ProbeRecipe) -> bool:
    """Tell whether a recipe has the shipped classes, and asks the Trainer only to count epochs."""
    trainer = how.settings["trainer"]
    return (
        not how.own_code
        and how.settings["further"]["trainer"].keys() == {"callbacks"}
        and trainer["max_steps"] == -1
        and trainer["precision"] in (None, "32-true")
    )


def _stacks(requests: Mapping[str, Request]) -> Iterator[list[str]]:
    """Part the requests' keys into stacks, each of one task and shape, that fit in memory."""
    alike = defaultdict(list)
    for key, request in requests.items():
        probes = next(iter(request.probes.values()))
        kinds = tuple(probe.neurons is None for probe in probes)
        alike[request.features, request.task.fingerprint, kinds].append(key)
    for (size, *_), keys in sorted(alike.items(), reverse=True):  # The slowest start first.
        count = max(_MOST_FEATURES // size, 1)
        yield from (keys[start : start + count] for start in range(0, len(keys), count))


def _job(recipe: Recipe, stack: Path, arguments: Sequence[str] = ()) -> Job:
    """Write a run's config beside the file of its first stack, where its folder will be too."""
    own = recipe.named(stack.stem, stack.with_suffix("")).changed(_IN_A_SLOT)
    return job_for(own, stack.with_suffix(".yaml"), arguments=arguments)


def _slots(recipe: Recipe, stacks: int) -> list[Slot]:
    """Share out the processor's cores, or the GPUs if the recipe asks for them.

    On a GPU each stack needs a new process, whose imports take longer than most stacks train. And a
    card in exclusive mode is held by this process, which has read the activations there.
    """
    kind, cards = recipe.get("trainer.accelerator"), recipe.get("trainer.devices")
    if isinstance(cards, list) and cards:
        kind = f"cuda:{cards[0]}"
    return slots(None, stacks, kind or "cpu")


def _cache(file: Path, keys: Sequence[str]) -> None:
    """Part a stack's arrays among its requests, and cache each part."""
    arrays = read_arrays(file)

    def save(number: int, folder: Path) -> None:
        """Write one request's part."""
        parts: dict[str, Any] = {n: np.split(a, len(keys))[number] for n, a in arrays.items()}
        np.savez(folder / _TRAINED_FILE, **parts)

    for number, key in enumerate(keys):
        cached_folder("probes", key, partial(save, number))
