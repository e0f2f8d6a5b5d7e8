"""What a finished study records of its times, and what it keeps of its runs."""

import pandas as pd
import pytest

from gramprobe.models.checkpoint_files import checkpoints_in, read_checkpoint

pytestmark = pytest.mark.xdist_group("study")


def test_each_stage_has_its_times_and_the_steps_are_a_part_of_training(study):
    times = pd.read_csv(study / "logs" / "times.csv").groupby("stage").sum()
    assert {"plan", "prepare", "train", "scores", "verdict", "report"} <= set(times.index)
    steps, training = times["processor_seconds"][["train/steps", "train"]]
    assert 0 < steps < training


def test_its_runs_keep_the_optimizers_state_only_at_their_ends(study):
    files = checkpoints_in(study / "seed-0" / "twin").values()
    kept = ["optimizer_states" in read_checkpoint(file) for file in files]
    assert kept == [True, *[False] * 9, True]
