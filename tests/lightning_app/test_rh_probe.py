import shutil
import signal

import pytest

from gramprobe import UserError
from gramprobe.reading.synthetic_trees import synthetic_trees
from gramprobe.storage.query import Results
from gramprobe.storage.tables import read_results
from lightning_app import run
from lightning_app.training.command import parse
from tests.support import assert_all_succeed, wandb_runs, without_rendering

QUIET = ["--wandb.mode=disabled", "--trainer.accelerator=cpu"]


def treebank_of(folder, train, dev, test):
    folder.mkdir()
    for name, trees in (("train", train), ("dev", dev), ("test", test)):
        (folder / f"{name}.mrg").write_text("\n".join(trees))
    return folder


@pytest.fixture(scope="module")
def trees():
    return (synthetic_trees() / "synthetic-train.mrg").read_text().splitlines()[1:]


def test_the_gru_probe_fits_twenty_trees_exactly(tmp_path, trees):
    twenty = [tree for tree in trees if tree.count("(") <= 13][:20]
    folder = treebank_of(tmp_path / "trees", twenty, twenty, twenty)
    arguments = [
        "--config=rh/sample",
        f"--treebank={folder}",
        "--data.sources=rh+pos",
        "--out",
        tmp_path / "run",
        *QUIET,
    ]
    run(["fit", *arguments, "--trainer.max_epochs=200", "--trainer.check_val_every_n_epoch=200"])
    results = Results(run(["test", *arguments])["results"])
    assert results.last("labelled_em", task="test") | {"value": 1, "n": 20} == results.last(
        "labelled_em", task="test"
    )
    assert results.value("labelled_em", task="test/noise/pos") < 0.5


def test_the_chart_decoder_passes_its_positive_control_and_the_grid_continues(tmp_path, capsys):
    command = [
        "rh",
        "--decoder=chart",
        "--out",
        tmp_path,
        "--devices=1",
        "--sources",
    ]
    with without_rendering():
        run([*command, "rh"])
    trained = (tmp_path / "runs" / "rh" / "metrics.csv").stat().st_mtime_ns
    results = Results(run([*command, "rh", "rh+pos"])["results"])
    assert (tmp_path / "runs" / "rh" / "metrics.csv").stat().st_mtime_ns == trained
    assert results.value("integrity", model="rh", task="test") == 1
    assert results.value("unlabelled_em", model="rh", task="test") >= 0.97
    assert results.value("unlabelled_em", model="right-branching") < 0.3
    assert results.last("unlabelled_em_drop", model="rh", task="test/permutation/rh")["low"] > 0.5
    assert results.last("labelled_em", model="rh+pos", other="rh")["low"] > 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "passes its positive control" in page
    assert "synthetic" in page
    sent = {name for _, rows in wandb_runs(tmp_path) for row in rows for name in row}
    assert {"results", "bracket_f1/rh+pos", "validation/noise/rh/bracket_f1_drop"} <= sent
    with pytest.raises(UserError, match="max_epochs: was 8, now 3"):
        run([*command, "pos", "--trainer.max_epochs=3"])


def test_the_grid_copes_with_odd_trees_and_says_what_it_leaves_out(tmp_path, trees, small_run):
    odd = ["(WEIRD (FW x) (UH y))", "(S (NN a) " * 500 + "(NN b)" + ")" * 500, "(S (. .))"]
    folder = treebank_of(tmp_path / "trees", trees[:20], trees[20:25], [*trees[25:28], *odd])
    command = ["rh", "--treebank", folder, "--out", tmp_path / "out", "--model", small_run, *QUIET]
    command += ["--decoder=chart", "--trainer.max_epochs=1", "--model.hidden_size=4"]
    result = run([*command, "--sources", "bert", "bert+rh+pos", "--layers", 1, "--devices=2"])
    results, notes = Results(result["results"]), " ".join(result["notes"])
    assert results.distinct("model", "integrity", task="test") == [
        "bert",
        "bert+rh+pos",
        "untrained",
        "right-branching",
    ]
    assert {row["n"] for row in results.select("integrity", task="test")} == {5}
    assert results.distinct("layer", "bracket_f1", task="layers") == [1]
    assert results.distinct("task", "bracket_f1_importance") == ["test/noise", "test/permutation"]
    for said in ("FW UH WEIRD", "past the encoder's length", "no word in them: 1"):
        assert said in notes


def test_without_word2vec_its_rows_are_named_and_left_out(tmp_path, capsys):
    with pytest.raises(UserError, match="no such file"):
        run(["rh", "--out", tmp_path, "--treebank", tmp_path / "missing"])
    assert (
        "word2vec, word2vec+rh, word2vec+pos, word2vec+rh+pos. Give --word2vec"
        in capsys.readouterr().err
    )
    with pytest.raises(UserError, match="Unknown sources"):
        run(["rh", "--out", tmp_path, "--sources", "bert+glove"])


def test_the_papers_recipe_trains_and_tests(tmp_path, trees):
    folder = treebank_of(tmp_path / "trees", trees[:6], trees[6:7], ["(S (NN a) (VB b))"])
    arguments = [
        "--config=rh/paper",
        f"--treebank={folder}",
        "--data.sources=pos",
        f"--out={tmp_path / 'run'}",
        *QUIET,
    ]
    settings = parse("fit", arguments).model.hparams
    assert (settings.layers, settings.hidden_size, settings.tag_size, settings.beam) == (
        5,
        350,
        50,
        5,
    )
    run(["fit", *arguments, "--steps=1", "--trainer.limit_val_batches=0"])
    assert Results(run(["test", *arguments])["results"]).last("levenshtein", task="test")["n"] == 1


def test_two_ranks_count_each_sentence_once_and_train_alike(starter, tmp_path, trees):
    folder = treebank_of(tmp_path / "trees", trees[:65], trees[65:130], trees[130:133])
    arguments = [
        "fit",
        "--config=rh/chart",
        f"--treebank={folder}",
        "--data.sources=rh",
        "--trainer.max_epochs=8",
        *QUIET,
    ]
    run([*arguments, "--out", tmp_path / "one"])
    log = tmp_path / "log"
    assert_all_succeed(starter.two_ranks([*arguments, "--out", tmp_path / "two"], log), log)
    one, two = (read_results(tmp_path / name / "results.csv") for name in ("one", "two"))
    assert {row["n"] for row in two} == {65}
    assert [row["value"] for row in two] == pytest.approx([row["value"] for row in one], abs=0.02)


def test_an_interrupted_probe_resumes_to_the_same_results(tmp_path, trees, monkeypatch):
    from modules import RHProbe

    folder = treebank_of(tmp_path / "trees", trees[:100], trees[100:120], trees[120:123])
    arguments = [
        "fit",
        "--config=rh/chart",
        f"--treebank={folder}",
        "--data.sources=pos",
        "--trainer.max_epochs=4",
        *QUIET,
    ]
    run([*arguments, "--out", tmp_path / "whole"])

    def continue_until(step, stop):
        with (
            monkeypatch.context() as patch,
            pytest.raises((OSError, SystemExit, KeyboardInterrupt)) as stopped,
        ):
            patch.setattr(
                RHProbe,
                "on_train_batch_start",
                lambda self, *_: self.global_step == step and stop(),
            )
            run([*arguments, "--out", tmp_path / "stopped"])
        (saved,) = (tmp_path / "stopped/checkpoints").glob("rolling-*.ckpt")
        return getattr(stopped.value, "code", stopped.type), int(saved.stem.partition("-")[2])

    # An epoch has four steps. A signal is saved at the next step, and a crash loses its epoch.
    assert continue_until(0, lambda: signal.raise_signal(signal.SIGINT)) == (KeyboardInterrupt, 1)
    for step in (2, 3, 5):
        assert continue_until(step, lambda: signal.raise_signal(signal.SIGTERM)) == (143, step + 1)
    assert continue_until(10, (tmp_path / "missing").read_text) == (FileNotFoundError, 8)
    run([*arguments, "--out", tmp_path / "stopped"])
    assert (tmp_path / "stopped/metrics.csv").read_text() == (
        tmp_path / "whole/metrics.csv"
    ).read_text()


def test_a_search_survives_divergence_prunes_resumes_and_writes_a_config(tmp_path, trees):
    folder = treebank_of(tmp_path / "trees", trees[:30], trees[30:40], trees[40:43])
    space = tmp_path / "space.yaml"
    space.write_text(
        "keys:\n  model.learning_rate: [1e-7, 2e-2, 3e-2, 1e37]\n"
        "  model.hidden_size: {low: 8, high: 24}\n"
    )
    command = [
        "tune",
        "--config=rh/chart",
        "--treebank",
        folder,
        "--data.sources=rh+pos",
        "--trainer.max_epochs=3",
    ]
    command += ["--data.batch_size=10", "--space", space, "--out", tmp_path / "search", *QUIET]
    run([*command, "--trials=4"])
    result = run([*command, "--trials=10"])
    assert sum(result["trials"].values()) == 10
    assert result["trials"].keys() == {"complete", "pruned", "diverged"}
    rows = [
        line.split(",")[3:]
        for line in (tmp_path / "search/trials.csv").read_text().splitlines()[1:]
    ]
    assert rows[:4] != rows[4:8]
    run(["fit", "--config", result["best"]["config"], "--out", tmp_path / "best"])
    scores = Results(read_results(tmp_path / "best/results.csv")).select(
        "levenshtein", task="validation"
    )
    assert min(row["value"] for row in scores) == pytest.approx(result["best"]["value"])
    with pytest.raises(UserError, match="max_epochs: was 3, now 5"):
        run([*command, "--trainer.max_epochs=5"])
    shutil.copy(space, tmp_path / "bad.yaml").write_text(
        "keys:\n  model.layers: {low: 3, high: 1}\n"
    )
    with pytest.raises(UserError, match=r"model\.layers should be"):
        run([*command, "--space", tmp_path / "bad.yaml"])


def test_a_trial_that_ends_before_its_first_validation_says_so(tmp_path, trees):
    folder = treebank_of(tmp_path / "trees", trees[:20], trees[20:25], trees[25:30])
    command = ["tune", "--config=rh/sample", "--treebank", folder, "--data.sources=rh", *QUIET]
    with pytest.raises(UserError, match=r"never logged validation/levenshtein.* train longer"):
        run([*command, "--trainer.max_epochs=1", "--out", tmp_path / "search"])


@pytest.mark.parametrize("recipe", ["probe/neurons", "pretrain/good"])
def test_the_other_recipes_have_a_space_too(tmp_path, short_treebank, recipe):
    short = "--trainer.max_steps=2" if recipe == "pretrain/good" else "--trainer.max_epochs=2"
    result = run(
        [
            "tune",
            "--config",
            recipe,
            "--treebank",
            short_treebank,
            short,
            "--trials=1",
            "--out",
            tmp_path,
            *QUIET,
        ]
    )
    assert result["trials"] == {"complete": 1}
