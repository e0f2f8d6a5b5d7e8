import shutil

import pandas as pd
import pytest

import gramprobe as gp
from gramprobe.reading.synthetic_trees import synthetic_trees
from lightning_app import run

pytestmark = pytest.mark.xdist_group("grid")


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """A finished grid, and the command that continues a copy of it."""
    folder = tmp_path_factory.mktemp("grid")
    trees = (synthetic_trees() / "synthetic-train.mrg").read_text().splitlines()[1:]
    (folder / "trees").mkdir()
    for name, own in (("train", trees[:40]), ("dev", trees[40:50]), ("test", trees[50:59])):
        (folder / "trees" / f"{name}.mrg").write_text("\n".join(own))
    with (folder / "trees" / "test.mrg").open("a") as file:
        file.write("(S (NN =null) (VP (VB is) (NN NA)))")
    command = ["rh", "--treebank", folder / "trees", "--decoder=chart", "--devices=1"]
    command += ["--trainer.max_epochs=3", "--model.hidden_size=8", "--data.batch_size=10"]
    command += ["--model.learning_rate=0.03", "--wandb.mode=disabled", "--trainer.accelerator=cpu"]
    run([*command, "--sources", "rh", "rh+pos", "--out", folder / "out"])
    return folder / "out", command


def test_every_figure_follows_from_the_items(grid):
    result = gp.load_result(grid[0])
    summary, items = result.summary, result.items

    def figure(model, step, task, measure):
        own = items[(items.model == model) & (items.task == task)]
        own = own if pd.isna(step) else own[own.step == step]
        assert own["item"].tolist() == list(range(1, 11))
        assert own.text.iloc[-1] == "=null is NA"
        is_f1 = measure == "bracket_f1"
        return own.twice_matched.sum() / own.brackets.sum() if is_f1 else own[measure].mean()

    best = summary[summary.task == "test"].set_index(["model", "metric"]).step
    figures = summary[summary.task != "about"]
    for row in figures.itertuples():
        if row.task == "margin":
            first, second = (
                figure(model, best[model, row.metric], "test", row.metric)
                for model in (row.model, row.other)
            )
        elif row.metric.endswith("_drop"):
            first, second = (
                figure(row.model, row.step, task, row.metric.removesuffix("_drop"))
                for task in ("test/unattacked", row.task)
            )
        else:
            first, second = figure(row.model, row.step, row.task, row.metric), 0
        assert row.value == pytest.approx(first - second, abs=1e-6), row
    assert {"margin", "test/noise/pos", "test/permutation/rh"} <= set(figures.task)
    assert "right-branching" in set(figures.model)
    assert figures.value.nunique() > 10


@pytest.mark.parametrize("fault", ["results.csv", "items.csv", "stored before there were items"])
def test_a_cell_whose_tables_are_not_whole_is_tested_again(grid, tmp_path, fault):
    whole, command = grid
    out = shutil.copytree(whole, tmp_path / "out")
    if fault.endswith(".csv"):
        for file in out.glob(f"runs/rh/test/*/{fault}"):
            file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    else:
        for file in [*out.glob("**/items.csv"), *out.glob("**/seals.json")]:
            file.unlink()
    trained = (out / "runs/rh/metrics.csv").stat().st_mtime_ns
    run([*command, "--sources", "rh+pos", "--out", out])  # It doesn't name the damaged cell.
    for name in ("results.csv", "items.csv"):
        assert (out / name).read_bytes() == (whole / name).read_bytes()
    assert (out / "runs/rh/metrics.csv").stat().st_mtime_ns == trained
