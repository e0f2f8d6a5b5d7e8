"""Every Trainer under SLURM's variables, and under Ctrl-C."""

import json
import multiprocessing
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from lightning.pytorch.utilities import rank_zero_only

from gramprobe.errors import UserError
from gramprobe.launching.slots import Slot
from gramprobe.recipes.pretraining import layered
from gramprobe.user_code import one_command
from lightning_app import main, run
from lightning_app.training.building import build
from lightning_app.training.placement import SrunStep
from modules import RHProbe

CTRL_C = """
import signal
from lightning.pytorch import Callback

class CtrlC(Callback):
    def on_train_batch_start(self, *_):
        signal.raise_signal(signal.SIGINT)
"""


def batch_script(tasks):
    own = dict.fromkeys(("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"), "0")
    return {"SLURM_JOB_ID": "1234", "SLURM_JOB_NAME": "job", "SLURM_NTASKS": str(tasks), **own}


def srun_task(number, tasks):
    step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": str(tasks), "SLURM_STEP_NUM_NODES": "1"}
    own = dict.fromkeys(("SLURM_PROCID", "SLURM_LOCALID"), str(number))
    return batch_script(tasks) | step | own | {"SLURM_STEP_NODELIST": "127.0.0.1"}


@pytest.fixture
def within(monkeypatch):
    def enter(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(rank_zero_only, "rank", int(variables["SLURM_PROCID"]))  # As on import.

    return enter


@pytest.fixture
def probe(tmp_path):
    """The arguments of an RH Probe that trains for two steps."""
    (tmp_path / "trees").mkdir()
    for split in ("train", "dev", "test"):
        trees = "".join(f"(S (NN {split}{n}) (VB b) (NN c))" for n in range(3))
        (tmp_path / "trees" / f"{split}.mrg").write_text(trees)
    return [
        *("--config=rh/chart", f"--treebank={tmp_path / 'trees'}", f"--out={tmp_path / 'out'}"),
        *("--data.sources=rh", "--trainer.max_epochs=2", "--model.hidden_size=4"),
        *("--wandb.mode=disabled", "--trainer.accelerator=cpu"),
    ]


@pytest.fixture
def search(probe, tmp_path):
    (tmp_path / "space.yaml").write_text("keys: {model.learning_rate: {low: 0.001, high: 0.01}}")
    return ["tune", *probe, f"--space={tmp_path / 'space.yaml'}"]


def trainer_of(**keys):
    recipe = layered(["probe/neurons"], {"trainer": {"accelerator": "cpu", **keys}})
    return build("fit", recipe).instantiate_trainer(logger=False)


def test_a_run_in_a_batch_script_loads_no_hpc_file(probe, within, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "hpc_ckpt_1.ckpt").write_text("another run's")
    within(batch_script(4))
    assert run(["fit", *probe])["results"][0]["step"] == 2
    assert os.environ["SLURM_NTASKS"] == "4"


@pytest.mark.parametrize(
    "variables",
    [
        batch_script(1),
        batch_script(2),
        srun_task(0, 1),
        srun_task(0, 2) | {"SLURM_JOB_NAME": "bash"},
    ],
)
def test_one_process_starts_the_further_ranks_itself(within, variables):
    within(variables)
    trainer = trainer_of(devices=2)
    assert trainer.world_size == 2
    assert not trainer.strategy.cluster_environment.creates_processes_externally


def test_the_tasks_of_a_step_are_ranks_which_lightning_never_requeues(within, monkeypatch):
    within(
        srun_task(3, 4) | {"SLURM_STEP_NUM_NODES": "2", "SLURM_LOCALID": "1", "SLURM_NODEID": "1"}
    )
    trainer = trainer_of(devices=2, num_nodes=2)
    cluster = trainer.strategy.cluster_environment
    assert (trainer.global_rank, trainer.world_size, cluster.auto_requeue) == (3, 4, False)
    port = cluster.main_port
    monkeypatch.setenv("SLURM_STEP_ID", "1")
    assert SrunStep().main_port != port
    with pytest.raises(UserError, match=r"srun started 4 tasks on 2 node.*--ntasks-per-node=4"):
        trainer_of(devices=4)
    monkeypatch.delenv("SLURM_STEP_NUM_TASKS")
    monkeypatch.delenv("MASTER_ADDR", raising=False)
    with pytest.raises(UserError, match="Launch it with srun or torchrun"):
        trainer_of(num_nodes=2)


def side_by_side(command, environments):
    """Run the command in a fork for each environment, which spares the imports. Give the results."""

    def call(variables, line):
        signal.alarm(300)
        os.environ.update(variables)
        line.send(run(command))

    context, lines = multiprocessing.get_context("fork"), []
    for variables in environments:
        ours, theirs = context.Pipe()
        context.Process(target=call, args=(variables, theirs)).start()
        theirs.close()
        lines.append(ours)
    return [line.recv() for line in lines]


def test_two_tasks_of_srun_train_one_run(probe):
    trainer_of()  # Imports what the forks need.
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = {"MASTER_PORT": str(free.getsockname()[1])}
    tasks = [srun_task(number, 2) | port for number in (0, 1)]
    first, second = side_by_side(["fit", *probe, "--devices=2"], tasks)
    assert ({row["n"] for row in first["results"]}, second) == ({3}, {})


def test_a_trial_in_an_independent_task_writes_its_manifest(within, search, tmp_path):
    within(srun_task(2, 4))
    run([*search, "--trials=1", "--trainer.num_nodes=2"])
    assert json.loads((tmp_path / "out/trials/0/manifest.json").read_text())["finished"]


def test_a_run_in_a_slot_is_no_rank_and_finds_its_own_port(within, monkeypatch):
    within(srun_task(1, 2) | {"MASTER_PORT": "29500", "RANK": "1", "TORCHELASTIC_RUN_ID": "x"})
    monkeypatch.setattr(os, "environ", Slot(1).within(os.environ))
    first, second = (trainer_of(devices=2).strategy.cluster_environment for _ in range(2))
    assert (first.global_rank(), first.creates_processes_externally) == (0, False)
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", first.main_port))
        assert second.main_port not in (first.main_port, 29500)


@pytest.fixture
def ctrl_c_in(monkeypatch):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda kind, hook: monkeypatch.setattr(
        kind, hook, lambda *_, **__: signal.raise_signal(signal.SIGINT)
    )
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize("hook", ["setup", "on_train_batch_start"])
def test_ctrl_c_in_fit_raises_keyboard_interrupt(probe, ctrl_c_in, hook):
    ctrl_c_in(RHProbe, hook)
    with pytest.raises(KeyboardInterrupt):
        run(["fit", *probe])


def test_ctrl_c_in_validate_gives_status_130_and_the_message(probe, ctrl_c_in, monkeypatch, capsys):
    run(["fit", *probe])
    ctrl_c_in(RHProbe, "on_validation_batch_start")
    monkeypatch.setattr(main, "own_the_process", lambda: None)
    monkeypatch.setattr(sys, "argv", ["gramprobe", "validate", *probe])
    with pytest.raises(SystemExit, match="130"):
        main.main()
    assert "Interrupted. Run the same command" in capsys.readouterr().err


@pytest.mark.parametrize("last_moment", [False, True])
def test_ctrl_c_in_a_trial_ends_the_search(search, tmp_path, monkeypatch, last_moment):
    (tmp_path / "keys.py").write_text(CTRL_C)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    search += ["--trainer.callbacks+=keys.CtrlC"]
    with pytest.raises(KeyboardInterrupt):
        run([*search, "--trials=2", f"--trainer.max_epochs={1 if last_moment else 2}"])
    assert [trial.name for trial in (tmp_path / "out" / "trials").iterdir()] == ["0"]


def test_two_searches_share_a_journal_that_a_kill_cut_short(search, tmp_path):
    run([*search, "--trials=1"])
    with (tmp_path / "out" / "optuna.journal").open("a") as journal:
        journal.write('{"op_code":')
    with one_command(), ThreadPoolExecutor() as pool:  # Threads share the mark of a command.
        list(pool.map(run, [[*search, "--trials=4"]] * 2))
    lines = (tmp_path / "out" / "trials.csv").read_text().splitlines()[1:]
    assert [line.split(",")[:2] for line in lines[:4]] == [[str(n), "complete"] for n in range(4)]
    assert len(lines) <= 5
    assert not (tmp_path / "out" / "optuna.db").exists()


def test_a_search_stored_in_sqlite_continues_there(search, tmp_path):
    run([*search, "--trials=1", f"--storage=sqlite:///{tmp_path / 'out' / 'optuna.db'}"])
    assert run([*search, "--trials=2"])["trials"] == {"complete": 2}
    assert not (tmp_path / "out" / "optuna.journal").exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [("tune", "best.yaml"), ("rh", "report.html"), ("dashboard", "workspace.json")],
)
def test_a_users_own_file_under_out_is_refused_and_kept(command, name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} exists, and gramprobe didn't write it"):
        run([command, "--out", tmp_path, *["--config=rh/chart"] * (command == "tune")])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
