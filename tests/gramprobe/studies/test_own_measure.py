"""A user's measure is one file. This null study has one, and runs from Python as a notebook would."""

import html
import json
import shutil
import signal
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import gramprobe as gp
from gramprobe.measures.balanced_agreement import balanced_pairs
from gramprobe.messages import showing_progress
from gramprobe.reading.conllu_files import read_treebank
from gramprobe.storage.query import load_results
from gramprobe.storage.seals import seal
from gramprobe.storage.tables import read_results
from lightning_app import run
from lightning_app.training.command import parse
from tests.support import logged, wandb_runs, without_rendering

pytestmark = pytest.mark.xdist_group("own measure")

MEASURE = """
class EmbeddingSize:
    name = "size"
    description = "the embeddings' length"
    higher_is_better = False

    def __init__(self, rows):
        self.rows = rows

    def items(self, model, materials):
        table = model.network.get_input_embeddings().weight
        for row in range(self.rows):
            yield {"text": f"row {row}", "score": table[row].norm(), "baseline": 9.0}
"""
RECIPE = """
measures:
  - class_path: mine.py:EmbeddingSize
    init_args: {rows: 40}
model: {hidden_size: 16, layers: 1}
data: {vocab_size: 200, batch_size: 16, held_out: 40, max_length: 48}
trainer: {accelerator: cpu}
"""
PAIRS = [("Новая книга.", "Новый книга."), ("Большой дом.", "Большая дом.")]


def first_context(treebank):
    """The treebank's sentence from which the agreement test's first pair is made."""
    read = read_treebank(str(treebank))
    return read.sentences[balanced_pairs(read)[0].cluster].text().rstrip()


def without_wandb(arguments):
    return arguments | {"config": [arguments["config"], {"wandb.mode": "disabled"}]}


@pytest.fixture(scope="module")
def arguments(tmp_path_factory, corpus, short_treebank):
    treebank = short_treebank
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text(MEASURE)
    (folder / "recipe.yaml").write_text(RECIPE)
    sentences = [*corpus.read_text("utf-8").splitlines(), "НОВАЯ книга!", first_context(treebank)]
    return {
        **{"out": folder / "out", "config": folder / "recipe.yaml", "steps": 2, "devices": 2},
        **{"corpus": sentences, "treebank": treebank, "pairs": PAIRS, "seeds": 1, "sham": False},
        **{"rate": 0, "objective": "causal"},  # A masked model takes far longer to score.
    }


@pytest.fixture(scope="module")
def result(arguments):
    handlers, state = signal.getsignal(signal.SIGTERM), torch.get_rng_state()
    for own in ("modules", "callbacks", "datamodules", "configs"):
        (package := arguments["out"].parent / own).mkdir()
        (package / "__init__.py").write_text("raise SystemExit('imported the working folder')")
    with showing_progress(False), chdir(package.parent), without_rendering():
        result = gp.study(**arguments)
    assert signal.getsignal(signal.SIGTERM) is handlers
    assert torch.get_rng_state().equal(state)
    return result


def test_it_is_in_the_log_the_verdict_the_report_and_the_workspace(result, tmp_path):
    good = result.folder / "seed-0" / "good"
    table = gp.load_model(good).network.get_input_embeddings().weight
    expected = table[:40].norm(dim=1).mean().item()
    assert logged(good, "size/score")[-1] == (2, pytest.approx(expected))
    ((_, history),) = wandb_runs(good)
    assert any("size/score" in row for row in history)
    row = result.summary.query("model == 'good' and task == 'size' and metric == 'score'")
    assert row["value"].item() == pytest.approx(expected)
    assert result.details["outcomes"]["size"] == "can't tell"
    page = html.unescape(Path(result.details["report"]).read_text("utf-8"))
    assert "The embeddings' length over training" in page
    assert "Further measures" in page
    assert (
        "the embeddings' length"
        in (result.folder / "tables/effects.csv").read_text("utf-8").lower()
    )
    run(["dashboard", result.folder, "--out", tmp_path])
    assert "size/baseline" in (tmp_path / "workspace.json").read_text("utf-8")


def test_pandas_gives_every_measures_figures_from_the_items(result):
    items = result.items.dropna(subset="score").query("seed == 0")
    items = items.assign(weight=items["weight"].fillna(1))
    summary = result.summary.query("scale.notna() and not task.str.startswith('training/')")
    assert set(summary["task"]) == {"held_out", "agreement", "pairs/given", "size"}
    for row in summary.itertuples():
        means = {
            model: np.average(own["score"], weights=own["weight"])
            for model, own in items[items["task"] == row.task].groupby("model")
        }
        mean = np.exp(means[row.model]) if row.scale == "log" else means[row.model]
        assert row.value == pytest.approx(mean)
        changes = result.summary.query(
            "task == @row.task and model == @row.model and other.notna()"
        )
        for change in changes.itertuples():
            assert change.value == pytest.approx(means[row.model] - means[change.other], abs=1e-8)
    pd.testing.assert_frame_equal(gp.load_result(result.folder).summary, result.summary)
    assert "<table" in result._repr_html_()


def test_the_verdict_is_a_table_and_leaves_out_the_sentences_that_were_trained_on(
    result, arguments
):
    stored = pd.read_csv(result.folder / "verdict.csv")
    assert list(stored)[:7] == ["arm", "task", "effect", "low", "high", "p", "outcome"]
    for same in (gp.load_result(result.folder).verdict, pd.DataFrame(result.details["effects"])):
        assert same["effect"].tolist() == pytest.approx(stored["effect"].tolist())
    effects = stored.set_index("task")
    means = result.items.query("task == 'size'").groupby("model")["score"].mean()
    expected = means["broken"] - (means["good"] + means["twin"]) / 2
    assert effects["effect"]["size"] == pytest.approx(expected)

    assert any("1 in pairs/given" in note for note in result.notes)
    named = pd.read_csv(result.folder / "tables" / "in_corpus.csv")["sentence"].tolist()
    assert {PAIRS[0][0], first_context(arguments["treebank"])} <= set(named)
    assert PAIRS[1][0] not in named
    scored = result.summary.query("model == 'good' and scale.notna()").set_index("task")["n"]
    assert (scored["pairs/given"], effects["n"]["pairs/given"]) == (2, 1)
    assert effects["n"]["agreement"] < scored["agreement"]
    assert effects["n"]["held_out"] == scored["held_out"]


def test_a_null_study_finds_nothing(result):
    assert not {"worse", "better"} & set(result.details["outcomes"].values())
    assert result.details["outcomes"]["agreement"] == "not learnt"
    assert result.verdict[["p", "detectable", "seeds_needed"]].isna().all(axis=None)  # One seed.
    rows = read_results(result.folder / "results.csv")
    assert not [r for r in rows if "low" in r and r["low"] == r["high"]]
    against_good = [r for r in rows if (r["model"], r.get("other")) == ("broken", "good")]
    assert [r["value"] for r in against_good if r["metric"] != "cka"] == [0] * 13
    assert [r["value"] for r in against_good if r["metric"] == "cka"] == [1] * 2


def test_a_childs_config_is_the_whole_run(result):
    config, folder = (
        result.folder / "configs" / "twin-seed-0.yaml",
        result.folder / "seed-0" / "twin",
    )
    cli, manifest = (
        parse("fit", ["--config", str(config)]),
        (folder / "manifest.json").read_text("utf-8"),
    )
    assert cli.folder == folder
    assert cli.identity()["settings"] == json.loads(manifest)["settings"]


def test_what_was_cut_short_is_made_again(result, arguments, blank_figures):
    out = result.folder
    names = ("scores/results.csv", "neurons/results.csv", "causal/items.csv", "items.csv")
    whole = {name: (out / name).read_bytes() for name in (*names, "results.csv")}
    for name, content in whole.items():
        (out / name).write_bytes(content[: content.rindex(b"\n", 0, len(content) // 2) + 1])
    (out / "report.html").write_text("<html>")
    shutil.rmtree(out / "analysis")
    trained = (out / "seed-0" / "good" / "metrics.csv").stat().st_mtime_ns
    gp.study(**without_wandb(arguments))
    assert {name: (out / name).read_bytes() for name in whole} == whole
    assert "Further measures" in (out / "report.html").read_text("utf-8")
    assert (out / "seed-0" / "good" / "metrics.csv").stat().st_mtime_ns == trained


def test_a_further_seed_and_an_edited_measure_reuse_the_finished_runs(
    result, arguments, blank_figures
):
    out, more = result.folder, without_wandb(arguments) | {"seeds": 2}
    one_seed = load_results([out]).last("log_pppl_difference", model="twin", other="good")
    trained = (out / "seed-0" / "good" / "metrics.csv").stat().st_mtime_ns
    query = "model == 'good' and task == 'size' and seed == 0"
    before = result.items.query(query)["score"].mean()  # Items are read on first use.
    (out.parent / "mine.py").write_text(MEASURE.replace(".norm()", ".norm() * 2"))
    again = gp.study(**more)
    after = again.items.query(query)["score"].mean()
    assert after == pytest.approx(2 * before)
    assert any(note.startswith("The curves of size lack") for note in again.notes)
    curve = again.summary.query("task == 'training/size' and metric == 'score_by_seed'")
    assert set(curve["seed"]) == {1}
    assert (out / "seed-0" / "good" / "metrics.csv").stat().st_mtime_ns == trained
    results = load_results([out])
    assert results.last("log_pppl_difference", model="twin", other="good") != one_seed
    assert dict(results.details("seeds"))["siblings"] == "0, 1"
    assert results.last("loss", model="good")["low"] < results.value("loss", model="good")
    assert results.distinct("seed", "run_score", model="twin", task="ADJ_Gender") == [0, 1]
    assert results.distinct("seed", "accuracy_by_seed", task="training/agreement") == [0, 1]
    with pytest.raises(gp.UserError, match="give other text now"):
        gp.study(**more | {"rate": None})

    # As an earlier release would have stored a run that blew up.
    with (out / "seed-1" / "twin" / "metrics.csv").open("a") as file:
        file.write("3,train/loss,50\n")
    seal(out / "seed-1" / "twin", ["metrics.csv"])
    with pytest.raises(gp.UserError, match="twin: The run blew up"):
        gp.study(**more)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (MEASURE.replace("    higher_is_better = False", ""), "needs `higher_is_better`"),
        (MEASURE.replace('"size"', '"corpus"'), "use the name 'corpus'"),
        (MEASURE.replace("rows):", "count):"), "'rows'. Choose from count"),
        ("import nothing_of_this_name", "Cannot import"),
    ],
)
def test_a_faulty_measure_is_refused_before_any_work(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    with pytest.raises(gp.UserError, match=message):
        run(["study", "--seeds=1", "--config", tmp_path / "recipe.yaml", "--out", tmp_path / "out"])
    assert not (tmp_path / "out").exists()
