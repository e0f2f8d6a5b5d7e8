"""A study from an experiment file, with planted answers on the synthetic grammar."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import gramprobe as gp
from gramprobe import UserError
from gramprobe.corpus import synthetic_russian as lexicon
from gramprobe.corpus.synthetic_russian import synthetic_corpus
from gramprobe.storage.tables import read_items
from lightning_app import run
from tests.conftest import made_once
from tests.support import without_rendering

pytestmark = pytest.mark.xdist_group("experiment")

# Only sentences such as «Дом очень новый» show an adjective agreeing with a noun before it.
EXPERIMENT = """\
corpus: corpus.txt
recipe: laptop
steps: 150
seeds: {seeds}
config:
  model: {{hidden_size: 48, layers: 1}}
  data: {{vocab_size: 600, held_out: 100, batch_size: 48}}
  wandb.mode: disabled
measures:
  - pairs: predicates.csv
{measures}
arms:
  no-predicates: {{remove: {{words: [очень, совсем, тоже]}}}}
{arms}
"""
FUNCTIONS = """\
from pathlib import Path

def backwards(text): return " ".join(text.split()[::-1])
def drop(text): return None if (Path(__file__).parent / "word").read_text("utf-8") in text else text
"""


def predicate_pairs():
    """Each adjective form is the right one as often as it is the wrong one."""
    nouns = {}
    for lemma in (*lexicon.BEINGS, *lexicon.THINGS, *lexicon.PLACES):
        noun = lexicon.inflect(lemma, "NOUN", "nomn", "sing")
        nouns.setdefault(min(noun.tags & {"masc", "femn", "neut"}), []).append(noun.text)
    for number, lemma in enumerate(lexicon.ADJECTIVES * 3):
        form = {g: lexicon.inflect(lemma, "ADJF", "nomn", "sing", g).text for g in nouns}
        for right, wrong in (("masc", "femn"), ("femn", "masc")):
            start = f"{nouns[right][number % len(nouns[right])].capitalize()} очень"
            yield f"{start} {form[right]}.", f"{start} {form[wrong]}."


def write(folder, seeds=3, arms="", measures=""):
    text = EXPERIMENT.format(seeds=seeds, arms=arms, measures=measures)
    (folder / "study.yaml").write_text(text, "utf-8")
    return ["study", folder / "study.yaml", "--out", folder / "out", "--devices=1"]


def models(folder):
    files = folder.glob("out/seed-*/*/model/model.safetensors")
    return {f"{f.parts[-4]}/{f.parts[-3]}": f.stat().st_mtime_ns for f in files}


@pytest.fixture(scope="module")
def planted(common):
    """A pilot of one seed, to which seeds and a measure were then added."""

    def make(folder):
        folder.mkdir()
        pairs = pd.DataFrame(predicate_pairs(), columns=["good", "bad"]).drop_duplicates()
        pairs.to_csv(folder / "predicates.csv", index=False)
        lines = synthetic_corpus().read_text("utf-8").splitlines()[:8000]
        text = "\n".join(line for line in lines if line not in set(pairs["good"]))
        (folder / "corpus.txt").write_text(text, "utf-8")
        command = write(folder, seeds=1)
        (folder / "pilot.json").write_text(json.dumps([run([*command, "--pilot"]), models(folder)]))
        run(write(folder, measures="  - perplexity: {text: own}"))

    return made_once(common / "planted", make)


@pytest.fixture
def copy(planted, tmp_path):
    return shutil.copytree(planted, tmp_path / "copy")


def test_an_arm_without_the_evidence_loses_the_rule_and_one_without_other_text_does_not(planted):
    result = gp.load_result(planted / "out")
    verdict = result.verdict.query("task == 'pairs/predicates'").set_index("arm")
    scores = result.summary.query("task == 'pairs/predicates' and metric == 'accuracy'")
    scores = scores.set_index("model")["value"]
    assert verdict.loc["no-predicates", "outcome"] == "worse"
    assert scores["no-predicates"] < 0.7 < 0.9 < scores.drop("no-predicates").min()
    assert verdict.loc["no-predicates-control", "outcome"] in ("no effect", "can't tell")
    against_control = scores["no-predicates"] - scores["no-predicates-control"]
    assert verdict.loc["no-predicates", "effect"] == pytest.approx(against_control)


def test_a_measure_added_after_the_pilot_is_taken_of_every_run(planted):
    assert len(models(planted)) == 12
    items = gp.load_result(planted / "out").items.query("task == 'own_held_out'")
    assert set(items.groupby(["model", "seed"]).size()) == {100}
    assert items.groupby(["model", "seed"]).ngroups == 12


def test_a_pilot_trains_one_run_that_the_study_reuses_and_says_what_is_learnt(planted, brief):
    details, trained = json.loads((planted / "pilot.json").read_text())
    assert list(trained) == ["seed-0/good"]
    assert trained.items() <= models(planted).items()
    assert [(row["task"], row["learnt"]) for row in details["pilot"]] == [
        ("pairs/predicates", True)
    ]
    assert details["seconds"] > 0
    untaught = gp.study(brief / "study.yaml", out=brief / "out", pilot=True).details
    assert [row["learnt"] for row in untaught["pilot"]] == [None, False]
    assert "`recipe: desktop`" in " ".join(untaught["verdict"])


def test_the_plan_counts_the_runs_that_are_left(copy, capsys):
    run([*write(copy, seeds=1, arms="  new: {reorder: reverse}"), "--plan"])
    assert "train 1 of the 5 runs of 150 steps" in capsys.readouterr().err


def test_the_report_shows_the_effects_then_the_changes_then_the_curves(planted):
    page = (planted / "out" / "report.html").read_text("utf-8")
    preview = gp.preview(planted / "study.yaml")
    example = preview.items.query("model == 'no-predicates'")["before"].iloc[0]
    places = [
        page.index(f'id="{part}"') for part in ("effects_plot", "changes", "pairs_over_training")
    ]
    assert example in page
    assert places == sorted(places)


def test_an_arm_that_changes_nothing_is_refused_before_any_arm_trains(copy):
    arms = "  new: {reorder: reverse}\n  idle: {remove: {words: [зебра]}}"
    with pytest.raises(UserError, match="The arm idle: It changes nothing"):
        run(write(copy, seeds=1, arms=arms))
    assert not list(copy.glob("out/seed-*/new"))


@pytest.fixture(scope="module")
def brief(corpus, tmp_path_factory):
    """A study of two steps, whose arms add a test sentence, the whole corpus, and nothing."""
    folder = tmp_path_factory.mktemp("brief")
    unknown_after_the_cut = "Дом " * 40 + "о" * 200  # No vocabulary takes so long a word.
    (folder / "corpus.txt").write_text(corpus.read_text("utf-8") + unknown_after_the_cut, "utf-8")
    (folder / "added.txt").write_text("Дом дом дом.\nΤο σπίτι.\n", "utf-8")
    (folder / "pairs.csv").write_text("good,bad\nДом дом дом.,Дом дом.\nСад сад.,Сад.\n", "utf-8")
    (folder / "mine.py").write_text(FUNCTIONS)
    (folder / "word").write_text("около", "utf-8")
    small = {"model.hidden_size": 24, "data.vocab_size": 150, "data.held_out": 20}
    experiment = {
        **{"corpus": "corpus.txt", "recipe": "laptop", "steps": 2, "seeds": 1},
        "config": small | {"data.max_length": 32, "wandb.mode": "disabled"},
        "arms": {
            "added": {"inject": {"file": "added.txt", "times": 3}},
            "doubled": {"inject": "corpus.txt"},
            "reversed": {"function": "mine.py:backwards"},
            "fewer": {"function": "mine.py:drop"},
        },
        "measures": ["perplexity", {"pairs": "pairs.csv"}],
    }
    (folder / "study.yaml").write_text(json.dumps(experiment), "utf-8")
    with without_rendering():
        gp.study(folder / "study.yaml", out=folder / "out")
    return folder


def test_an_added_test_sentence_is_marked_in_its_row_and_held_out_text_is_never_added(brief):
    result = gp.load_result(brief / "out")
    marked = result.verdict.query("trained_on > 0")[["arm", "task", "trained_on"]]
    assert marked.to_numpy().tolist() == [["added", "pairs/pairs", 1]]
    counts = result.summary.query("task == 'corpus' and model == 'doubled'").set_index("metric")
    assert counts["value"]["kept_out"] >= 20
    assert counts["value"]["added"] + counts["value"]["kept_out"] == 601
    notes = " ".join(result.notes)
    assert "The arm added has 6 more unknown tokens" in notes
    assert "The arm reversed" not in notes


def test_a_function_has_a_control_only_if_it_removes_sentences(brief):
    assert [path.name for path in brief.glob("out/seed-0/*-control")] == ["fewer-control"]
    against = gp.load_result(brief / "out").verdict.set_index("arm")["against"]
    assert (set(against["fewer"]), set(against["reversed"])) == (
        {"fewer-control"},
        {"good and twin"},
    )


def test_a_function_is_known_by_the_text_that_it_gives(brief, tmp_path):
    folder = shutil.copytree(brief, tmp_path / "copy")
    (folder / "mine.py").write_text(FUNCTIONS + "def other(text): return text\n")
    gp.study(folder / "study.yaml", out=folder / "out", plan=True)
    (folder / "word").write_text("для", "utf-8")
    with pytest.raises(UserError, match="give other text now"):
        gp.study(folder / "study.yaml", out=folder / "out", plan=True)


def test_each_items_score_is_kept_at_every_checkpoint(brief):
    run_folder = brief / "out" / "seed-0" / "good"
    curve = gp.load_result(run_folder).summary.query("metric == 'pppl'").set_index("step")["value"]
    for step in (0, 1, 2):
        items = read_items(run_folder / "history" / f"step-{step:07d}").query("task == 'held_out'")
        mean = np.average(items["score"], weights=items["weight"])
        assert np.exp(mean) == pytest.approx(curve[step])


def test_what_is_taken_out_of_the_file_leaves_the_folder_and_the_plan_knows(
    brief, tmp_path, capsys, blank_figures
):
    file, out = brief / "fewer.yaml", shutil.copytree(brief / "out", tmp_path / "out")
    shutil.copy(brief / "study.yaml", file)
    (out / "figures" / "mine.png").write_text("The user's own.")
    gp.study(file, out=out, plan=True)
    assert "take the measures: done" in capsys.readouterr().err
    experiment = json.loads(file.read_text("utf-8"))
    del experiment["arms"]["added"], experiment["measures"][1]
    file.write_text(json.dumps(experiment), "utf-8")
    gp.study(file, out=out, plan=True)
    assert "take the measures: done" not in capsys.readouterr().err
    gp.study(file, out=out)
    tables = [path for path in out.rglob("*.csv") if not {"seed-0", "pilot"} & {*path.parts}]
    for path in [*tables, *out.glob("figures/*.pdf")]:
        text = path.name + path.read_text("utf-8")
        assert "pairs" not in text, path
        assert "\nadded," not in text, path
    assert (out / "figures" / "mine.png").exists()
    assert (out / "seed-0" / "added" / "model").is_dir()


@pytest.mark.parametrize("name", ["items.csv", "report.html", "logs/mine.txt", "seed-0/mine.txt"])
def test_a_study_keeps_off_the_users_files(brief, tmp_path, name):
    (mine := tmp_path / name).parent.mkdir(exist_ok=True)
    mine.write_text("Mine.")
    with pytest.raises(UserError, match="gramprobe didn't write it"):
        gp.study(brief / "study.yaml", out=tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "Mine."
