import html
import json
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from gramprobe import UserError, load_model
from gramprobe.models.checkpoint_files import checkpoints_in, read_checkpoint
from gramprobe.storage.query import load_results
from lightning_app import run
from tests import released
from tests.support import SMALL, spanish, wandb_runs

on_the_study = pytest.mark.xdist_group("study")


@pytest.fixture(scope="module")
def study_command(tmp_path_factory):
    """The sibling paper's study with doses, in Spanish, and just long enough to learn agreement."""
    folder = tmp_path_factory.mktemp("spanish")
    for name, seed, count in (("corpus", 0, 4000), ("treebank", 1, 300)):
        (folder / f"{name}.conllu").write_text(spanish(count, seed), "utf-8")
    data = [f"--{name}={folder / name}.conllu" for name in ("corpus", "treebank")]
    sizes = ["--steps=150", "--model.architecture=modernbert", "--model.hidden_size=64"]
    sizes += ["--data.batch_size=48", "--data.mask_rate=0.3", "--data.held_out=40"]
    # With the first two every run learns by step 80. Without them, some stay at chance past 300.
    learning = ["--model.optimizer=muon", "--model.endings=1", "--model.learning_rate=4e-3"]
    logs = ["--trainer.log_every_n_steps=20", "--wandb.mode=offline"]
    design = ["--rule=adj-number", "--rate=1", "--rates", 0.5, 1, "--seeds=1", "--devices=2"]
    return ["study", *data, *SMALL, *sizes, *learning, *logs, *design]


@pytest.fixture(scope="module")
def study(study_command, tmp_path_factory):
    run([*study_command, "--out", out := tmp_path_factory.mktemp("study")])
    return out


def test_the_demo_learns_agreement_and_its_broken_arm_less(short_treebank, tmp_path, blank_figures):
    brief = ["--seeds=1", "--steps=150", "--data.held_out=20", "--wandb.mode=disabled"]
    result = run(["study", "--treebank", short_treebank, *brief, "--out", tmp_path])
    # One seed settles nothing. `test_experiment.py` has a study that must.
    effect = result["effects"][0]
    assert (effect["task"], effect["outcome"]) == ("agreement", "can't tell")
    assert effect["effect"] < -0.1
    assert "synthetic data" in (tmp_path / "report.html").read_text("utf-8")


@on_the_study
def test_agreement_falls_with_the_dose_and_the_probes_find_it(study):
    results = load_results([study])
    doses = {row["model"]: row["value"] for row in results.select("accuracy", task="agreement")}
    planted = {"good": 1, "twin": 1, "sham": 1, "broken-0.5": 0.5, "broken": 0}
    assert doses == pytest.approx(planted, abs=0.25)
    assert load_model(study / "seed-0" / "broken-0.5").network.config.model_type == "modernbert"
    masked = {
        m: results.value("level_accuracy", task="level/masked", model=m)
        for m in ("good", "untrained")
    }
    assert masked["good"] > 0.9 > masked["untrained"]
    # Three words show the number, so whether one sibling survives its erasure is luck of training.
    # Broken has learnt the opposite rule, and so a loss moves it up.
    erased = {
        m: results.last("agreement_beyond_random", model=m, task="causal/erasure/word")
        for m in ("good", "twin", "broken")
    }
    assert max(-erased["good"]["high"], -erased["twin"]["high"], erased["broken"]["low"]) > 0
    assert results.last("cka", task="cka/checkpoints", model="twin")["value"] == pytest.approx(1)
    page = (study / "report.html").read_text("utf-8")
    assert all(
        f'id="{part}"' in page for part in ("dose_response", "interventions", "cka", "probe_levels")
    )


@on_the_study
def test_a_second_run_changes_nothing_and_gives_the_verdict(study, study_command):
    files = [
        study / "report.html",
        *study.glob("seed-0/*/metrics.csv"),
        *study.glob("*/results.csv"),
    ]
    before = [file.stat().st_mtime_ns for file in files], (study / "results.csv").read_bytes()
    result = run([*study_command, "--out", study])
    assert (
        [file.stat().st_mtime_ns for file in files],
        (study / "results.csv").read_bytes(),
    ) == before
    assert "adjective-number agreement" in " ".join(result["verdict"])
    judged = {(row["arm"], row["task"]) for row in result["effects"]}
    assert {(arm, task) for arm in ("sham", "broken-0.5") for task in result["outcomes"]} <= judged
    assert set(result) >= set(released.JSON_KEYS["study"].split())
    page = html.unescape((study / "report.html").read_text("utf-8"))
    assert all(sentence in page for sentence in result["verdict"])
    assert "synthetic data" not in page


@on_the_study
def test_every_permanent_checkpoint_is_probed(study):
    steps = load_results([study]).distinct("step", "selectivity", model="twin", task="ADJ_Gender")
    assert steps == list(range(0, 151, 15))


@on_the_study
def test_the_report_needs_nothing_but_results_files(study, tmp_path):
    (tmp_path / "about").mkdir()
    for name in ("results.csv", "about/results.csv"):
        shutil.copy(study / name, tmp_path / name)
    run(["report", tmp_path])
    for name in ("report.html", "verdict.csv"):
        assert (tmp_path / name).read_bytes() == (study / name).read_bytes()


@on_the_study
def test_the_page_draws_every_figure_offline_and_without_errors(study):
    from playwright.sync_api import sync_playwright

    browser_path = shutil.which(os.environ.get("GRAMPROBE_BROWSER", "chromium"))
    if browser_path is None:
        pytest.skip("needs chromium on PATH, or its path in GRAMPROBE_BROWSER")
    address, complaints, requests = (study / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        count_ink = """() => [...document.querySelectorAll('figure img')].map(image => {
                const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
                const context = canvas.getContext('2d');
                context.drawImage(image, 0, 0);
                const pixels = context.getImageData(0, 0, canvas.width, canvas.height).data;
                let coloured = 0;
                for (let at = 0; at < pixels.length; at += 4)
                    coloured += Math.abs(pixels[at] - pixels[at + 2]) > 20;
                return image.clientWidth > 200 ? coloured : 0;
            })"""
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert min(ink := page.evaluate(count_ink)) > 500
            assert page.evaluate("document.documentElement.scrollWidth") == width
        captions = page.locator("figcaption").all_inner_texts()
        browser.close()
    assert len(ink) == len(list((study / "figures").glob("*.pdf"))) == 14
    # Each caption says what its figure is read against.
    assert [text for text in captions if not re.search("baseline|unchanged|chance", text)] == []
    assert all("nterval" in caption or "One seed" in caption for caption in captions)
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]


def metrics_named_in(node):
    if isinstance(node, list):
        return {name for item in node for name in metrics_named_in(item)}
    if not isinstance(node, dict):
        return set()
    own = [*node.get("metrics", []), *node.get("mediaKeys", []), node.get("xAxis")]
    if node.get("name") == "pick":
        own.append(node["inputs"]["key"]["val"])
    return set(filter(None, own)) | metrics_named_in(list(node.values()))


@on_the_study
def test_every_metric_of_the_dashboard_was_really_logged(study, tmp_path):
    result = run(["dashboard", study, "--out", tmp_path])
    definition = (tmp_path / "workspace.json").read_text("utf-8")
    named = metrics_named_in(json.loads(definition))
    assert {"train/loss", "fill_mask", "overlap", "layer", "probe_selectivity/ADJ_Gender"} <= named
    runs = list(wandb_runs(study))
    for arm in ("good", "broken", "twin"):
        assert named <= {
            name for record, rows in runs if arm in record.tags for row in rows for name in row
        }
    (group,) = {record.run_group for record, _ in runs}
    assert group in definition
    assert (result["url"], result["sync"].count("offline-run-")) == (None, 5 + 3)


@pytest.fixture
def brief_study(tmp_path, corpus, short_treebank):
    where = ["--out", tmp_path, "--corpus", corpus, "--treebank", short_treebank]
    small = [*SMALL, "--steps=2", "--data.held_out=50", "--seeds=1", "--no-sham"]
    return ["study", *where, *small, "--devices=2"]


def test_a_study_has_five_seeds_a_real_one_a_sham_and_a_stored_one_keeps_its_own(
    tmp_path, corpus, treebank
):
    def planned(*flags):
        command = ["study", "--plan", "--out", tmp_path, "--treebank", treebank, *SMALL, *flags]
        return ["/".join(Path(folder).parts[-2:]) for folder in run(command)["runs"]]

    real, first = f"--corpus={corpus}", ["seed-0/good", "seed-0/broken", "seed-0/twin"]
    assert planned()[::3] == [f"seed-{seed}/good" for seed in range(5)]
    assert planned(real, "--seeds=1") == [*first, "seed-0/sham"]
    (tmp_path / "seed-0" / "good").mkdir(parents=True)
    (tmp_path / "manifest.json").write_text('{"kind": "study", "format": 1}')
    assert planned(real) == first
    assert len(planned(real, "--seeds=2", "--sham")) == 8


def test_a_failed_stage_names_itself_and_its_log(brief_study, tmp_path):
    with pytest.raises(UserError, match=r"(?s)run good-seed-0 failed: .*train-good-seed-0\.log"):
        run([*brief_study, "--model.learning_rate=1e30", "--devices=1"])
    assert "error:" in (tmp_path / "logs" / "train-good-seed-0.log").read_text("utf-8")


def test_a_tiny_recipe_takes_fetched_data_or_says_how_to_get_it(
    tmp_path, corpus, treebank, monkeypatch, capsys
):
    monkeypatch.setenv("GRAMPROBE_DATA", str(tmp_path))
    command = ["study", "--recipe=tiny", "--out", tmp_path / "out", "--plan", "--seeds=1"]
    with pytest.raises(UserError, match="gramprobe fetch ruslit dialogues taiga"):
        run(command)
    shutil.copytree(treebank, tmp_path / "taiga")
    for name in ("ruslit", "dialogues"):
        (tmp_path / name).mkdir()
        shutil.copy(corpus, tmp_path / name)
    run(command)
    said = capsys.readouterr().err
    assert f"Using {tmp_path / 'ruslit'}" in said
    assert "Estimated time" in said
    assert not (tmp_path / "out").exists()


@on_the_study
def test_each_stage_has_its_times_and_the_steps_are_a_part_of_training(study):
    times = pd.read_csv(study / "logs" / "times.csv").groupby("stage").sum()
    assert {"plan", "prepare", "train", "scores", "verdict", "report"} <= set(times.index)
    steps, training = times["processor_seconds"][["train/steps", "train"]]
    assert 0 < steps < training


@on_the_study
def test_its_runs_keep_the_optimizers_state_only_at_their_ends(study):
    files = checkpoints_in(study / "seed-0" / "twin").values()
    kept = ["optimizer_states" in read_checkpoint(file) for file in files]
    assert kept == [True, *[False] * 9, True]
