"""How runs share cards, which are simulated."""

import json
import os
import sys
from types import SimpleNamespace

import pytest
import torch

from gramprobe.errors import UserError, can_be_mended, explained
from gramprobe.launching.cluster import Cluster
from gramprobe.launching.slots import even_count, slots
from gramprobe.messages import gathered_cautions
from gramprobe.recipes.recipe import Recipe


@pytest.fixture
def cards(monkeypatch):
    """Gives this process the named cards. This build of torch raises at any real work on one."""

    def give(*names, capability=(8, 0)):
        answers = {"is_available": True, "device_count": len(names), "get_arch_list": []}
        answers |= {"get_device_name": "card", "get_device_capability": capability}
        for name in answers:
            monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: answers[name])
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(names))

    return give


def begun(folder, gpus, finished=False):
    (folder / "checkpoints").mkdir(parents=True)
    (folder / "checkpoints" / "step-0000000.ckpt").touch()
    (folder / "config.yaml").write_text(f"trainer: {{accelerator: cuda, devices: {gpus}}}")
    manifest = {"kind": "run", "format": 1, "finished": finished}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize("present", [1, 2, 3, 4, 8])
@pytest.mark.parametrize("runs", [1, 3, 6])
def test_all_runs_get_as_many_cards_and_share_none(cards, present, runs):
    cards(*(names := [f"GPU-{n}" for n in range(present)]))
    for devices, each in ((None, 1), (present, max(present // runs, 1))):
        shares = slots(devices, runs)
        assert {(len(slot.cards), slot.devices) for slot in shares} == {(each, each)}
        used = [card for slot in shares for card in slot.cards]
        assert used == names[: min(runs * each, present)]


@pytest.fixture
def sharing(cards, tmp_path, monkeypatch):
    """Counts nine runs on each of two cards, of which a stand-in for `nvidia-smi` says as given."""
    if sys.platform == "win32":
        pytest.skip("needs a shell")
    cards("4", "6")
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda at: SimpleNamespace(uuid=at))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    model = {"layers": 2, "compiled": False}
    laptop = Recipe.load(["size/laptop"]).changed({"model": model, "data.max_length": 128})

    def counts(second="Default, 80000", cores=16, devices=None, changes=()):
        script = f'[ $1 = --id=GPU-0 ] && echo "Default, 80000" || echo "{second}"'
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setattr("gramprobe.launching.slots.available_cores", lambda: cores)
        shares = slots(devices, 9, recipe=laptop.changed(dict(changes)))
        # A run is told just what it would be told on a card of its own.
        assert all(slot.arguments == slots(1, 1)[0].arguments for slot in shares)
        return [sum(slot.cards == (card,) for slot in shares) for card in "46"]

    return counts


def test_small_runs_share_cards_within_the_cores_and_the_memory(sharing):
    assert sharing() == [5, 4]
    assert sharing(cores=6) == [3, 3]
    assert sharing("Default, 8000") == [2, 2]


def test_no_card_is_shared_where_there_is_a_doubt(sharing, monkeypatch):
    monkeypatch.setattr("gramprobe.models.devices.find_spec", lambda _: True)  # Triton.
    assert sharing(devices=2) == sharing(cores=1) == [1, 1]
    for answer in ("Exclusive_Process, 80000", "Default, [N/A]", "Default, 100", ""):
        assert sharing(answer) == [1, 1]
    unfit = {"model.hidden_size": 768, "model.pretrained": "gpt2", "model.compiled": True}
    for change in (*unfit.items(), ("model.architecture", "mixtral")):
        assert sharing(changes=[change]) == [1, 1]


@pytest.mark.parametrize(
    ("cores", "runs", "at_once"),
    [(2, 3, 3), (2, 9, 3), (2, 8, 2), (2, 0, 2), (4, 9, 5), (1, 9, 1), (32, 9, None)],
)
def test_no_last_run_trains_beside_idle_cores(monkeypatch, cores, runs, at_once):
    monkeypatch.setattr("gramprobe.launching.slots.available_cores", lambda: cores)
    assert even_count(runs) == at_once


def test_only_the_cards_that_were_given_or_asked_for_are_used(cards):
    cards("2", "3", "5", "7")
    assert [slot.cards for slot in slots(2, 3)] == [("2",), ("3",)]
    assert [slot.cards for slot in slots(None, 3, "cuda:2")] == [("5",)]
    local = slots(None, 3, cluster=Cluster("local", gpus=2))
    assert [slot.within({})["CUDA_VISIBLE_DEVICES"] for slot in local] == ["2,3", "5,7"]
    with pytest.raises(UserError, match="has 4"):
        slots(5, 3)
    with pytest.raises(UserError, match="Cannot use the device cuda:4"):
        slots(None, 3, "cuda:4")


def test_a_card_that_lacks_the_precision_is_refused(cards):
    cards("0", capability=(7, 0))
    slots(None, 1, recipe=Recipe().changed({"trainer.precision": "16-mixed"}))
    with pytest.raises(UserError, match="no bfloat16"):
        slots(None, 1, recipe=Recipe().changed({"trainer.precision": "bf16-mixed"}))


def test_a_resumed_study_keeps_its_number_of_cards(cards, tmp_path):
    cards(*"01234567")
    one, two = begun(tmp_path / "one", 1), begun(tmp_path / "two", 2, finished=True)
    assert {slot.devices for slot in slots(8, 2, folders=[one, tmp_path / "new"])} == {1}
    assert {slot.devices for slot in slots(None, 2, folders=[two, tmp_path / "new"])} == {2}
    with pytest.raises(UserError, match="began on 2 GPU"):
        slots(1, 2, folders=[two, tmp_path / "new"])
    with pytest.raises(UserError, match=r"Set `cluster\.gpus` to 1"):
        slots(None, 2, folders=[one], cluster=Cluster(gpus=2))
    assert slots(1, 1, folders=[two])  # Nothing is left to train.
    with gathered_cautions() as said:
        slots(None, 2, folders=[one, two])
    assert "different numbers of GPUs (1, 2)" in said[0]


@pytest.mark.parametrize(
    ("limit", "at_once", "threads"),
    [("", 1, 16), ("", 3, 5), ("2", 1, 2), ("2,1", 3, 2), ("64", 3, 5), ("many", 1, 16)],
)
def test_runs_keep_within_the_users_limit_on_threads(monkeypatch, limit, at_once, threads):
    monkeypatch.setattr("gramprobe.cores.available_cores", lambda: 16)
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    shares = slots(at_once, 3, "cpu")
    assert [slot.within({}) for slot in shares] == [{"OMP_NUM_THREADS": str(threads)}] * at_once


def test_a_want_of_memory_or_a_taken_card_has_a_remedy_and_a_bug_has_none():
    with pytest.raises(RuntimeError) as real:
        torch.empty(1 << 60, dtype=torch.uint8)
    remedies = {
        real.value: "more memory",
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"): "accumulate_grad",
        RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable"): "exclusive",
    }
    for error, remedy in remedies.items():
        assert can_be_mended(error) and remedy in explained(error)
    assert not can_be_mended(RuntimeError("The shapes can't be multiplied."))
