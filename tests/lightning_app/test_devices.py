"""Cards and Apple's GPU, simulated."""

import pytest
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.precision import MixedPrecision

import gramprobe as gp
from datamodules import PretrainingData
from gramprobe.errors import UserError
from gramprobe.models.devices import choose_device, require_usable, working_on
from gramprobe.recipes.pretraining import layered
from lightning_app import run
from lightning_app.training.building import build
from lightning_app.training.placement import with_available_backend
from modules import MaskedLanguageModel
from tests.support import SMALL

CUDA = torch.device("cuda")


@pytest.fixture
def v100(monkeypatch):
    """A V100 under PyPI's build. This build of torch raises at any real work on it."""
    answers = {
        "is_available": True,
        "device_count": 1,
        "get_device_name": "Tesla V100",
        "get_device_capability": (7, 0),
        "get_arch_list": ["sm_75", "sm_90"],
    }
    for name in answers:
        monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: answers[name])
    return answers


@pytest.fixture
def apple(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    monkeypatch.setattr(
        "lightning.pytorch.accelerators.MPSAccelerator.is_available", lambda *_: True
    )
    monkeypatch.setattr(
        "lightning.fabric.accelerators.MPSAccelerator.is_available", lambda *_: True
    )


@pytest.mark.parametrize(
    "command",
    [
        ["study", "--plan", "--seeds=1"],
        ["fit", "--config=pretrain/good"],
        ["rh", "--sources=rh"],
        ["tune", "--config=rh/chart"],
    ],
    ids=lambda command: command[0],
)
def test_a_v100_is_told_of_its_build_before_any_work(v100, command, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.19.0")
    with pytest.raises(UserError, match=r"torch==2\.13\.0 --index-url \S+cu126"):
        run([*command, "--out", tmp_path / "out"])
    assert not (tmp_path / "out").exists()


def test_so_is_it_by_a_model_in_memory(model, v100):
    with pytest.raises(UserError, match="cu126"):
        gp.score(["Кот спит."], model=model, device="cuda")
    with working_on(choose_device("cpu")):
        assert choose_device().type == "cpu"


def test_compiling_is_refused_where_triton_cannot(v100, tmp_path, monkeypatch):
    v100["get_arch_list"] = ["sm_70", "sm_80"]
    with pytest.raises(UserError, match="Triton, which doesn't support the Tesla V100"):
        run(["study", "--plan", "--seeds=1", "--model.compiled=true", "--out", tmp_path])
    require_usable(CUDA, "16-mixed")
    v100["get_device_capability"] = (8, 0)
    monkeypatch.setattr("gramprobe.models.devices.find_spec", lambda _: None)
    with pytest.raises(UserError, match="not installed"):
        require_usable(CUDA, compiled=True)
    monkeypatch.setattr("gramprobe.models.devices.find_spec", lambda _: True)
    require_usable(CUDA, compiled=True)


@pytest.mark.parametrize(("asked", "chosen"), [("auto", "cpu"), ("mps", "mps"), ("gpu", "mps")])
def test_apples_gpu_is_used_only_when_it_is_asked_for(apple, asked, chosen):
    cli = build("fit", layered(["probe/neurons"], {"trainer.accelerator": asked}))
    trainer = cli.instantiate_trainer(logger=False)
    assert (
        trainer.strategy.root_device.type == cli.device.type == choose_device(asked).type == chosen
    )


def test_the_plan_names_its_device(apple, tmp_path, corpus, treebank, capsys):
    places = ["--out", tmp_path, "--corpus", corpus, "--treebank", treebank]
    run(
        [
            "study",
            "--plan",
            "--seeds=1",
            *places,
            *SMALL,
            "--trainer.accelerator=auto",
            "--devices=1",
        ]
    )
    said = capsys.readouterr().err
    assert "on the device cpu" in said
    assert "1 at a time on 1 core:" in said  # The tests limit the threads to one.


@pytest.mark.parametrize("name", ["cuda:9", "quantum"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(UserError, match=f"Cannot use the device {name}"):
        choose_device(name)


def test_on_mps_adamw_is_not_fused_and_its_gradients_are_unscaled_once(corpus):
    class OnMps(MaskedLanguageModel):
        def configure_optimizers(self):
            self._device = torch.device("mps")
            optimizer = super().configure_optimizers()
            self._device = torch.device("cpu")
            return optimizer

    found = {}
    for kind in (MaskedLanguageModel, OnMps):
        data = PretrainingData(
            str(corpus), vocab_size=300, max_length=48, held_out=21, batch_size=8
        )
        half = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=256.0))
        trainer = Trainer(accelerator="cpu", max_steps=2, plugins=[half], barebones=True)
        trainer.fit(kind(hidden_size=32), datamodule=data)
        (optimizer,) = trainer.optimizers
        moments = [state["exp_avg"].flatten() for state in optimizer.state.values()]
        found[optimizer.defaults["fused"]] = torch.cat(moments).norm().item()
    assert found[False] == pytest.approx(found[True], rel=0.01)


def test_cards_talk_through_gloo_where_there_is_no_nccl(monkeypatch):
    monkeypatch.setattr("torch.distributed.is_nccl_available", lambda: False)
    for name in ("auto", "ddp", "ddp_find_unused_parameters_true"):
        assert with_available_backend(name, CUDA, 2).process_group_backend == "gloo"
    assert with_available_backend("auto", CUDA, 1) == "auto"
    monkeypatch.setattr("torch.distributed.is_nccl_available", lambda: True)
    assert with_available_backend("auto", CUDA, 2) == "auto"
