"""A study's run keeps the optimizer's state only where training can go on."""

import json
import shutil
from pathlib import Path

import pytest

from gramprobe import UserError, load_model
from gramprobe.models.checkpoint_files import checkpoints_in, read_checkpoint
from lightning_app import run
from tests.support import fit, same_weights, unfinished_copy

BRIEF = ("--steps=4", "--trainer.callbacks=[callbacks.Export, callbacks.Checkpoints]")


def resumable(folder):
    saved = checkpoints_in(folder).items()
    return [step for step, file in saved if "optimizer_states" in read_checkpoint(file)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory, corpus, contexts):
    folder = tmp_path_factory.mktemp("slim")
    fit("good", folder / "whole", corpus, contexts, *BRIEF)
    fit("good", folder / "slim", corpus, contexts, *BRIEF, "--slim")
    return folder / "whole", folder / "slim"


def test_the_earlier_checkpoints_shrink_and_are_still_measured(runs):
    whole, slim = (checkpoints_in(folder)[2] for folder in runs)
    assert list(map(resumable, runs)) == [[0, 1, 2, 3, 4], [0, 4]]
    assert slim.stat().st_size < whole.stat().st_size / 2
    assert load_model(slim).fingerprint() == load_model(whole).fingerprint()
    tested = [run(["test", f"--ckpt_path={file}"])["out"] for file in (whole, slim)]
    ours, theirs = (Path(out, "metrics.csv").read_text("utf-8") for out in tested)
    assert ours == theirs and "held_out/loss" in ours


def test_only_the_last_checkpoint_can_be_trained_on(runs, tmp_path, corpus, contexts):
    whole, slim = map(checkpoints_in, runs)
    with pytest.raises(UserError, match="has no optimizer state"):
        fit("good", tmp_path / "mid", corpus, contexts, *BRIEF, f"--ckpt_path={slim[2]}")
    for name, file in (("whole", whole[4]), ("slim", slim[4])):
        fit("good", tmp_path / name, corpus, contexts, *BRIEF, "--steps=5", f"--ckpt_path={file}")
    assert same_weights(tmp_path / "whole", tmp_path / "slim")


def test_a_kill_while_states_are_dropped_loses_nothing(runs, tmp_path, corpus, contexts):
    whole, slim = runs
    killed = unfinished_copy(slim, tmp_path / "killed", 4)
    shutil.copy(checkpoints_in(whole)[3], killed / "checkpoints")
    fit("good", killed, corpus, contexts, *BRIEF)
    assert same_weights(killed, whole) and resumable(killed) == [0, 4]
    # Without its last checkpoint, it passes over those that have no state.
    fit("good", lost := unfinished_copy(slim, tmp_path / "lost", 3), corpus, contexts, *BRIEF)
    assert same_weights(lost, whole)


def test_a_run_that_an_earlier_release_began_is_not_rewritten(runs, tmp_path, corpus, contexts):
    begun = unfinished_copy(runs[0], tmp_path / "begun", 2)
    manifest = json.loads((begun / "manifest.json").read_text("utf-8"))
    del manifest["slim"]
    (begun / "manifest.json").write_text(json.dumps(manifest))
    fit("good", begun, corpus, contexts, *BRIEF, "--slim")
    assert resumable(begun) == [0, 1, 2, 3, 4]
