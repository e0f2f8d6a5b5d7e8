"""What each release left in `tests/stored` opens, reports and goes on. Never make it again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import gramprobe as gp
from lightning_app import run
from tests.support import logged

STORED = Path(__file__).parent / "stored"
TINY = ["--model.heads=1", "--model.layers=1", "--data.vocab_size=100", "--data.max_length=48"]
TINY += ["--data.batch_size=8", "--wandb.mode=disabled"]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a copy of a release's folder."""
    return lambda name: monkeypatch.chdir(shutil.copytree(STORED / name, tmp_path / "stored"))


def expected():
    return json.loads(Path("expected.json").read_text("utf-8"))


def models():
    return {file: file.read_bytes() for file in Path("study").glob("seed-*/*/model/*.safetensors")}


def losses():
    return [loss for _, loss in logged(Path("run"), "train/loss")]


def test_a_masked_run_opens_scores_and_resumes(stored):
    stored("format-1")
    score = gp.score([expected()["sentence"]], model="run").items["pll"].item()
    assert score == pytest.approx(expected()["pll"], abs=1e-3)
    run(["fit", "--config", "run/config.yaml"])
    assert losses() == pytest.approx(expected()["losses"], abs=1e-4)
    assert gp.load_model("run").step == 10


def test_a_left_to_right_run_reports_and_resumes(stored, blank_figures):
    stored("format-1-c48d9da")
    assert gp.load_model("run").step == 5
    assert Path(gp.report("run").details["report"]).is_file()
    run(["fit", "--config", "run/config.yaml"])
    assert losses() == pytest.approx(expected()["losses"], abs=1e-4)
    perplexities = gp.load_result("run").summary.query("metric == 'pppl'")["value"]
    assert perplexities.tolist() == pytest.approx(expected()["perplexities"], rel=1e-4)


def test_a_run_of_the_earlier_laptop_recipe_goes_on_by_its_own_command(stored):
    stored("format-1-c48d9da-laptop")
    command = ["fit", "--config=pretrain/good", "--recipe=laptop", "--corpus=corpus.txt", *TINY]
    command += ["--steps=4", "--model.hidden_size=8", "--data.held_out=10"]
    kept = [
        {"class_path": f"callbacks.{name}"} for name in ("TrainingLog", "Export", "Checkpoints")
    ]
    command += ["--trainer.log_every_n_steps=1", f"--trainer.callbacks={json.dumps(kept)}"]
    with pytest.raises(gp.UserError, match=r"warmup: was 0\.033, now 0\.5"):
        run([*command, "--out=run", "--model.warmup=0.5"])
    run([*command, "--out=run"])
    assert losses() == pytest.approx(expected()["losses"], abs=1e-5)
    run([*command, "--out=new"])
    for key in ("sampled_softmax", "bf16_products"):
        assert f"{key}: true" not in Path("run/config.yaml").read_text("utf-8")
        assert f"{key}: true" in Path("new/config.yaml").read_text("utf-8")


def test_a_newer_format_is_refused_by_name(stored):
    stored("format-1")
    manifest = Path("run/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text("utf-8")) | {"format": 99}))
    with pytest.raises(gp.UserError, match=r"run format 99.*Upgrade gramprobe"):
        run(["fit", "--config", "run/config.yaml"])


def test_an_evaluation_opens_whole_and_reports(stored, blank_figures):
    stored("format-1-c48d9da")
    result = gp.load_result("evaluated")
    assert (len(result.summary), len(result.items)) == (
        len(pd.read_csv("evaluated/results.csv")),
        32,
    )
    accuracy = result.summary.query("task == 'overall' and metric == 'accuracy'")["value"].item()
    assert f"{accuracy:.3f}" in Path(gp.report("evaluated").details["report"]).read_text("utf-8")


def test_a_search_goes_on_with_its_trials(stored):
    stored("format-1-c48d9da")
    before = pd.read_csv("search/trials.csv")
    flags = ["--data.corpus=corpus.txt", "--trainer.max_steps=2", "--model.hidden_size=8"]
    flags += ["--data.held_out=10", "--trials=3", "--out=search"]
    run(["tune", "--config=pretrain/good", *TINY, *flags])
    after = pd.read_csv("search/trials.csv")
    assert len(after) == 3
    pd.testing.assert_frame_equal(after[:2][list(before)], before)


def test_an_experiments_study_reports_and_is_judged_again_without_training(stored, blank_figures):
    stored("format-1-c48d9da")
    old, trained = pd.read_csv("study/verdict.csv"), models()
    assert gp.load_result("study").verdict["effect"].tolist() == pytest.approx(
        old["effect"].tolist()
    )
    assert "clipped" in Path(gp.report("study").details["report"]).read_text("utf-8")
    again = gp.study("experiment.yaml", out="study")
    assert (len(trained), models()) == (8, trained)
    assert again.verdict[["arm", "task"]].equals(old[["arm", "task"]])
    assert again.verdict["effect"].tolist() == pytest.approx(old["effect"].tolist(), abs=1e-6)
    assert {"training/held_out", "training/pairs/pairs"} <= set(again.summary["task"])


def test_the_papers_study_shows_its_figures_and_gets_a_verdict(stored, blank_figures):
    stored("format-1-1018009")
    trained, report = models(), gp.report("study")
    assert "again with two seeds or more" in " ".join(report.details["verdict"])
    assert len(list(Path("study/figures").glob("*.pdf"))) > 10
    # One run is taken back to where a kill before its export would have left it.
    shutil.rmtree("study/seed-0/broken/model")
    manifest = Path("study/seed-0/broken/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text("utf-8")) | {"finished": False}))
    flags = ["--corpus=corpus.txt", "--treebank=treebank", "--steps=1", "--model.hidden_size=4"]
    result = run(["study", *flags, *TINY, "--data.held_out=31", "--out=study"])
    assert (len(trained), models()) == (3, trained)
    assert {"agreement", "held_out", "ADJ_Gender"} <= result["outcomes"].keys()
