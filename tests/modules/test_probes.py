from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning.pytorch import Trainer
from lightning.pytorch.plugins import MixedPrecision

from datamodules import ProbeData
from datamodules.probing import StackEpochs
from gramprobe.probing.activations import Activations
from gramprobe.probing.driver import (
    WITH_CONTROL,
    ProbeRecipe,
    Request,
    _has_plain_steps,
    _runs,
    read_recipe,
    train_probes,
)
from gramprobe.probing.ranking import bottom_neurons, overlap, ranking, top_neurons
from gramprobe.probing.stack import Probe, ProbeGroup, Stack, read_arrays
from gramprobe.probing.task import make_task
from gramprobe.reading.senteval import SPLITS, Example
from lightning_app.training.building import build
from lightning_app.training.identity import run_settings
from modules import ProbeStack
from modules.probe_stack import ProbeStacks, StackLoss, _initial


def data_of(folder, features, labels, groups):
    """The data of a stack that has gone through its file."""
    folder.mkdir(exist_ok=True)
    files = [str(folder / f"{at}.npy") for at in range(len(features))]
    for file, own in zip(files, features, strict=True):
        np.save(file, own[::-1, None].astype(np.float32))
    rows = {"tr": list(range(len(labels)))[::-1], "va": [], "te": []}
    by_split = rows | {"tr": labels.tolist()}
    Stack("t", 3, by_split, files, [rows] * len(files), groups).write(folder / "stack.json")
    data = ProbeData(stack_file=str(folder / "stack.json"))
    assert np.array_equal(data.features["tr"], features.astype(np.float32))
    return data


def trained(data, kind=ProbeStack, **options):
    trainer = Trainer(
        max_epochs=4, barebones=True, accelerator="cpu", limit_val_batches=0, **options
    )
    trainer.fit(module := kind(), datamodule=data)
    return module


def described(keys):
    recipe = read_recipe(keys)
    return ProbeRecipe(recipe, [0, 1], run_settings(build("fit", recipe).resolved))


def trained_alone(data):
    """The stack's only probe, as a plain `nn.Linear` with the penalty written into its loss."""
    linear = torch.nn.Linear(data.features["tr"].shape[2], 3)
    linear.weight.data, linear.bias.data = (tensor[0, 0] for tensor in _initial(data.stack))
    optimizer = torch.optim.AdamW(linear.parameters(), 1e-3)
    for epoch in range(4):
        for features, labels in data.batches("tr", 32, epoch):
            loss = torch.nn.functional.cross_entropy(linear(features[0]), labels[0, 0])
            loss += 0.003 * linear.weight.abs().sum() + 0.003 * linear.weight.pow(2).sum().sqrt()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return linear


@pytest.mark.parametrize(("model", "seed"), [(0, 0), (1, 3)])
def test_a_stacked_probe_equals_one_trained_alone(model, seed, tmp_path):
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(2, 150, 20)), random.integers(3, size=150)
    probes = [Probe(), Probe(control=True), Probe(np.array([2, 5, 11]))]
    groups = [ProbeGroup(0, 0, probes), ProbeGroup(1, 3, probes)]
    module = trained(data_of(tmp_path, features, labels, groups))
    for column, probe in enumerate(probes):
        seen = np.arange(20) if probe.neurons is None else probe.neurons
        own, group = (
            features[model : model + 1, :, seen],
            ProbeGroup(0, seed, [Probe(None, probe.control)]),
        )
        alone = trained_alone(data_of(tmp_path / str(column), own, labels, [group]))
        torch.testing.assert_close(
            module.weight[model, column][:, seen], alone.weight, atol=1e-6, rtol=0
        )
        torch.testing.assert_close(module.bias[model, column], alone.bias, atol=1e-6, rtol=0)
        assert module.weight[model, column].count_nonzero() == 3 * len(seen)


def test_stacks_in_whole_epochs_get_exactly_the_weights_of_single_steps(tmp_path):
    random, apart = np.random.default_rng(0), []
    probes = [Probe(), Probe(control=True), Probe(np.array([2, 5, 11]))]
    groups = [ProbeGroup(0, 0, probes), ProbeGroup(1, 3, probes)]
    for items in (150, 70):
        features, labels = random.normal(size=(2, items, 20)), random.integers(3, size=items)
        apart.append(data_of(tmp_path / str(items), features, labels, groups))
    settings = {"l1": 0.01, "l2": 0.02, "learning_rate": 0.03, "weight_decay": 0.04}
    both = StackEpochs([data.stack_file for data in apart])
    for part, data in zip(
        trained(both, partial(ProbeStacks, **settings)).parts, apart, strict=True
    ):
        alone = trained(data, partial(ProbeStack, **settings))
        torch.testing.assert_close(part.state_dict(), alone.state_dict(), atol=0, rtol=0)


def test_small_stacks_share_runs_evenly_and_a_large_one_has_its_own():
    sizes = {"a": 50, "b": 4, "c": 3, "d": 3, "e": 2}
    assert _runs(sizes, 2, 10) == [["a"], ["b", "c", "d"], ["e"]]
    assert _runs(sizes, 3, 99) == [["a"], ["b", "e"], ["c", "d"]]
    assert _runs(sizes, 2, 0) == [[name] for name in sizes]


def test_an_analysis_trains_its_tasks_together_as_it_would_step_by_step(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAMPROBE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("gramprobe.launching.slots.available_cores", lambda: 1)
    np.save(file := tmp_path / "means.npy", np.random.default_rng(0).random((60, 2, 4), "f"))
    read, requests = Activations.in_file(file, list(map(str, range(60)))), {}
    for classes in (2, 4):
        examples = [Example(SPLITS[n % 3], str(n % classes), str(n)) for n in range(60)]
        requests[classes] = Request(make_task(str(classes), examples), read, {0: WITH_CONTROL})
    keys = {"data.batch_size": 7, "model.l1": 0.02, "trainer.max_epochs": 2}
    together, by_steps = (
        {name: read_arrays(own) for name, own in train_probes(described(each), requests).items()}
        for each in (keys, keys | {"trainer.max_steps": 99})
    )
    np.testing.assert_equal(together, by_steps)


@pytest.mark.parametrize(
    ("keys", "is_plain"),
    [
        ({"trainer.max_epochs": 3, "model.l1": 0.1, "data.batch_size": 5}, True),
        ({"trainer.max_steps": 3}, False),
        ({"trainer.gradient_clip_val": 1}, False),
        ({"trainer.precision": "bf16-mixed"}, False),
    ],
)
def test_a_recipe_that_concerns_single_steps_is_not_trained_in_whole_epochs(keys, is_plain):
    how = described(keys)
    assert _has_plain_steps(how) == is_plain
    assert not _has_plain_steps(replace(how, own_code="a user's"))


@pytest.mark.parametrize("clip", [None, 1e6])
def test_a_loss_scale_leaves_the_elastic_net_as_it_is(clip, tmp_path):
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(1, 150, 20)), random.integers(3, size=150)
    data = data_of(tmp_path, features, labels, [ProbeGroup(0, 0, [Probe()])])
    fp16 = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu"))
    module = trained(data, plugins=[fp16], gradient_clip_val=clip)
    torch.testing.assert_close(module.weight[0, 0], trained_alone(data).weight, atol=1e-4, rtol=0)


@pytest.mark.parametrize("mixed", [False, True])
def test_the_stacks_loss_and_its_scaled_gradient_equal_autograds(mixed):
    torch.manual_seed(0)
    parameters = [torch.randn(2, 4, 3, *more, requires_grad=True) for more in ([6], [])]
    features, labels = torch.randn(2, 7, 6), torch.randint(3, (2, 4, 7))
    logits = torch.einsum("lpcn,lsn->lcps", parameters[0], features) + parameters[1].mT[..., None]
    plain = torch.nn.functional.cross_entropy(logits, labels, reduction="sum") / 7
    with torch.autocast("cpu", enabled=mixed):
        fast = StackLoss.apply(*parameters, features, labels)
    got, expected = ((loss, *torch.autograd.grad(3 * loss, parameters)) for loss in (fast, plain))
    torch.testing.assert_close(got, expected, atol=0.05 if mixed else 1e-5, rtol=0)


def by_the_definition(weights, mass, rising):
    chosen = set()
    for row in np.abs(weights):
        held = 0
        for neuron in sorted(range(len(row)), key=row.__getitem__, reverse=not rising):
            if held >= mass * row.sum():
                break
            chosen.add(neuron)
            held += row[neuron]
    return sorted(chosen)


@given(st.integers(0, 999), st.integers(2, 6), st.floats(0.01, 0.99))
def test_sets_follow_their_definition_and_the_ranking_begins_with_the_top_set(seed, classes, mass):
    weights = np.random.default_rng(seed).normal(size=(classes, 60))
    top = top_neurons(weights, mass)
    assert list(top) == by_the_definition(weights, mass, rising=False)
    assert list(bottom_neurons(weights, mass)) == by_the_definition(weights, mass, rising=True)
    assert sorted(ranking(weights)[: len(top)]) == list(top)


def test_overlap_is_a_share_of_the_first_set():
    assert overlap(np.array([1, 2]), np.array([2, 3, 4, 5])) == 0.5
