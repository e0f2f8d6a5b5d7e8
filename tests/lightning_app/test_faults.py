import ctypes
import multiprocessing
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from datamodules import PretrainingData
from gramprobe import UserError, load_model
from gramprobe.models.devices import require_usable
from lightning_app import main, run
from lightning_app.training.run import last_whole_checkpoint
from lightning_app.training.tracking import Tracking, wandb_logger
from tests import chaos
from tests.support import (
    assert_all_succeed,
    fit,
    fit_arguments,
    logged,
    same_weights,
    shell,
    status_within,
    unfinished_copy,
)

HARD = [*chaos.HARD, "--steps=40"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


def test_a_killed_run_ends_as_an_unbroken_one(starter, tmp_path, corpus, contexts):
    whole, killed, log = tmp_path / "whole", tmp_path / "killed", tmp_path / "log"
    fit("broken", whole, corpus, contexts, *HARD)
    arguments = fit_arguments("broken", killed, corpus, contexts, *HARD)
    for step, number, status in ((5, signal.SIGTERM, 143), (17, signal.SIGKILL, -signal.SIGKILL)):
        process = starter.start(arguments, log)
        chaos.wait_for_step(process, killed, step)
        process.send_signal(number)
        assert status_within(60, process) == status
    assert_all_succeed([starter.start(arguments, log)], log)
    chaos.assert_same_run(killed, whole)


def test_sigterm_ends_rh_probe_non_zero_with_its_last_epoch_saved(starter, tmp_path):
    (tmp_path / "trees.mrg").write_text(
        "".join(f"(S (NN a{n}) (VP (VB b) (NN c)))" for n in range(60))
    )
    where = [
        f"--treebank={tmp_path / 'trees.mrg'}",
        f"--out={tmp_path / 'run'}",
        "--wandb.mode=disabled",
    ]
    arguments = ["fit", "--config=rh/chart", "--data.sources=rh", "--trainer.max_epochs=9999"]
    process = starter.start([*arguments, *where], tmp_path / "log")
    chaos.wait_for_step(process, tmp_path / "run", 1)
    process.terminate()
    assert status_within(60, process) == 128 + signal.SIGTERM
    assert last_whole_checkpoint(tmp_path / "run")[0] >= 1


def test_a_dead_node_ends_the_job_and_two_nodes_resume_as_if_unbroken(
    starter, tmp_path, corpus, contexts
):
    whole, killed, log = tmp_path / "whole", tmp_path / "killed", tmp_path / "log"

    def two_nodes(out):
        return starter.two_ranks(fit_arguments("broken", out, corpus, contexts, *HARD), log, 2)

    assert_all_succeed(two_nodes(whole), log)
    first, second = two_nodes(killed)
    chaos.wait_for_step(first, killed, 12)
    second.kill()
    assert (status_within(60, first) != 0, second.wait()) == (True, -signal.SIGKILL)
    assert_all_succeed(two_nodes(killed), log)
    chaos.assert_same_run(killed, whole)


@pytest.mark.parametrize("damage", ["truncated", "overwritten"])
def test_a_damaged_checkpoint_is_passed_over_and_written_again(
    small_run, tmp_path, corpus, contexts, damage, capsys
):
    folder = unfinished_copy(small_run, tmp_path / "run", 27)
    file = folder / "checkpoints" / "step-0000027.ckpt"
    half = len(content := file.read_bytes()) // 2
    file.write_bytes(
        content[:half] + (b"\xff" * 999 + content[half + 999 :]) * (damage != "truncated")
    )
    (left := folder / "checkpoints" / ".step-0000030.ckpt.1.partial").write_bytes(content[:half])
    fit("good", folder, corpus, contexts)
    assert "step-0000027.ckpt is damaged" in capsys.readouterr().err
    assert same_weights(folder, small_run)
    assert (load_model(file).step, left.exists()) == (27, False)


def test_another_accumulation_resumes_on_the_same_batches(small_run, tmp_path, corpus, contexts):
    folder = unfinished_copy(small_run, tmp_path / "run", 21)
    fit("good", folder, corpus, contexts, "--trainer.accumulate_grad_batches=4")
    np.testing.assert_allclose(
        logged(folder, "train/loss"), logged(small_run, "train/loss"), rtol=1e-4
    )


def test_a_deleted_model_folder_is_exported_again(small_run, tmp_path, corpus, contexts):
    folder = shutil.copytree(
        small_run, tmp_path / "run", ignore=shutil.ignore_patterns("model", "wandb")
    )
    fit("good", folder, corpus, contexts)
    assert same_weights(folder, small_run)


@linux_only
def test_a_full_disk_keeps_what_was_finished_and_says_what_to_do(
    small_run, tmp_path, corpus, contexts, capfd
):
    folder = unfinished_copy(small_run, tmp_path / "run", 24)

    def on_a_nearly_full_disk():
        sys.dont_write_bytecode = True  # The limit would cut a library's short.
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        sys.argv[1:] = fit_arguments("good", folder, corpus, contexts)
        main.main()

    program = multiprocessing.get_context("fork").Process(target=on_a_nearly_full_disk, daemon=True)
    program.start()
    program.join(300)
    said = capfd.readouterr().err
    assert (program.exitcode, "Traceback" in said) == (2, False)
    assert "step-0000027.ckpt'. Free some space" in said
    fit("good", folder, corpus, contexts)
    assert same_weights(folder, small_run)


@linux_only
def test_a_read_only_folder_says_what_to_do(tmp_path, corpus):
    run(["spoil", corpus, "--rate=0", "--out", tmp_path / "out.txt"])
    earlier = (tmp_path / "out.txt").read_bytes()
    tmp_path.chmod(0o555)

    def without_roots_exemption():
        ctypes.CDLL(None).prctl(24, 1)  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE

    done = shell("spoil", corpus, "--out", tmp_path / "out.txt", preexec_fn=without_roots_exemption)
    assert (done.returncode, (tmp_path / "out.txt").read_bytes()) == (2, earlier)
    assert "Change its permissions" in done.stderr


@pytest.mark.parametrize("name", ["ids", "contents.json"])
def test_a_damaged_cache_is_built_again(tmp_path, corpus, monkeypatch, capsys, name):
    monkeypatch.setenv("GRAMPROBE_CACHE", str(tmp_path))
    tokens = PretrainingData(str(corpus), vocab_size=200).prepared.tokens
    before = tokens.open().ids.copy()
    (tokens.folder / name).write_bytes(bytes((tokens.folder / name).stat().st_size))
    assert np.array_equal(
        PretrainingData(str(corpus), vocab_size=200).prepared.tokens.open().ids, before
    )
    assert "is damaged; building it again" in capsys.readouterr().err


def test_two_processes_that_need_one_cache_entry_build_it_once(tmp_path):
    script = (
        "import time; from gramprobe.storage.cache import cached_folder;"
        "cached_folder('x', 1, lambda into: (print('built'), time.sleep(1)))"
    )
    options = {"env": {**os.environ, "GRAMPROBE_CACHE": str(tmp_path)}, "stdout": subprocess.PIPE}
    both = [subprocess.Popen([sys.executable, "-c", script], **options) for _ in range(2)]
    assert sorted(each.communicate()[0].strip() for each in both) == [b"", b"built"]


def test_weights_that_are_no_numbers_never_replace_a_good_checkpoint(tmp_path, corpus, contexts):
    rarely_logged = [
        *chaos.HARD,
        "--trainer.log_every_n_steps=100",
        "--data.loader_workers=0",
        "--steps=1000",
    ]
    rarely_logged[-4] = rarely_logged[-4].replace("0.001", "0")
    with pytest.raises(UserError, match="weights are not numbers"):
        fit("good", tmp_path, corpus, contexts, *rarely_logged, "--model.learning_rate=1e30")
    for file in tmp_path.glob("checkpoints/*.ckpt"):
        assert all(weight.isfinite().all() for weight in load_model(file).network.parameters())


def test_unreachable_wandb_falls_back_to_offline(tmp_path, monkeypatch, capsys):
    import wandb

    wandb.teardown()
    monkeypatch.setattr("gramprobe.reporting.wandb_runs._PATIENCE_SECONDS", 2)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
        with wandb_logger(Tracking("online"), tmp_path, "good", "group", {}, "fit") as logger:
            logger.log_metrics({"x": 1}, 0)
        wandb.teardown()
    assert "Logging offline" in capsys.readouterr().err
    assert list(tmp_path.glob("wandb/offline-run-*/*.wandb"))


@pytest.mark.parametrize(
    ("card", "built", "precision", "remedy"),
    [
        ((7, 0), ["sm_75", "sm_90", "compute_120"], "16-mixed", "(?s)no kernels.*whl/cu126"),
        ((7, 0), ["sm_70", "sm_90"], "bf16-mixed", "precision=16-mixed"),
        ((12, 0), ["sm_70", "sm_90"], "32-true", "(?s)no kernels.*whl/cu130"),
    ],
)
def test_a_gpu_that_cannot_do_the_work_gets_its_remedy(monkeypatch, card, built, precision, remedy):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.get_device_name", lambda _: "card")
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda _: card)
    monkeypatch.setattr("torch.cuda.get_arch_list", lambda: built)
    with pytest.raises(UserError, match=remedy):
        require_usable(torch.device("cuda"), precision)
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda _: (9, 0))
    require_usable(torch.device("cuda"), precision)


class Marker:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_loading_runs_no_code_from_a_checkpoint_or_a_model(small_run, tmp_path):
    ran = tmp_path / "ran"
    torch.save({"gramprobe": Marker(ran)}, tmp_path / "bad.ckpt")
    folder = shutil.copytree(small_run / "model", tmp_path / "model")
    config = (folder / "config.json").read_text()
    (folder / "config.json").write_text(
        config.replace("{", '{"attn_implementation": "no/such-kernel",', 1)
    )
    assert load_model(folder).network.config._attn_implementation == "sdpa"
    (folder / "own.py").write_text(f"open({str(ran)!r}, 'w')")
    (folder / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}'
    )
    for name in (tmp_path / "bad.ckpt", folder):
        with pytest.raises(UserError):
            load_model(name)
    assert not ran.exists()
