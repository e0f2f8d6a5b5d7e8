import json
import re
import shutil
from itertools import product
from random import Random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gramprobe as gp
from gramprobe.interventions.intervention import Sentence, Setting
from gramprobe.interventions.kinds.remove import Remove
from gramprobe.reading.yaml_files import parse_yaml
from gramprobe.tracing import scoring
from gramprobe.tracing.confirmation import word_overlap
from gramprobe.tracing.constructions import _for_remove, _in_annotation, _in_plain_text
from lightning_app import run

pytestmark = pytest.mark.xdist_group("trace")

NOUNS = ["cat", "dog", "bird", "frog", "king", "girl", "boy", "cow", "pig", "duck"]
VERBS = ["run", "sing", "jump", "walk", "sleep", "swim"]
PLACES = ["today", "outside", "again", "at home", "in town", "by night", "very well", "too"]
ERRORS = 40
SETTINGS = [
    *("--recipe=laptop", "--model.hidden_size=24", "--model.heads=2", "--model.layers=1"),
    *("--data.vocab_size=150", "--data.batch_size=32", "--data.held_out=10", "--data.layout=lines"),
    *("--trainer.accelerator=cpu", "--wandb.mode=disabled"),
]


def clause(noun, verb, is_plural, agrees=True):
    return f"the {noun}{'s' * is_plural} {verb}{'s' * (is_plural != agrees)}"


def toy_lines():
    """Sentences with agreement and without, planted errors, and decoys that are odd in other ways."""
    random = Random(0)

    def sentence(agrees=True):
        own = clause(random.choice(NOUNS), random.choice(VERBS), random.random() < 0.5, agrees)
        return f"{own.capitalize()} {random.choice(PLACES)}."

    def odd(words):
        return " ".join(random.sample(words, 5)).capitalize() + "."

    lines = [(sentence(), "agrees") for _ in range(500)]
    for _ in range(700):
        seen = f"{random.choice(['I', 'We', 'You'])} saw a {random.choice(NOUNS)}"
        lines.append((f"- {seen} {random.choice(PLACES)}.", "silent"))
    lines += [(sentence(False), "error") for _ in range(ERRORS)]
    lines += [(odd([*PLACES, "saw", "we", "a"]), "decoy") for _ in range(30)]
    lines += [(sentence()[:-1] + " zxq <b>qz</b>.", "decoy") for _ in range(30)]
    random.shuffle(lines)
    return lines


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("toy"), toy_lines()
    (folder / "corpus.txt").write_text("\n".join(text for text, _ in lines))
    rows = [
        (*(f"{clause(noun, verb, plural, a)} now" for a in (True, False)), plural, noun + verb)
        for noun, verb, plural in product(NOUNS, VERBS, (False, True))
    ]
    pairs = pd.DataFrame(rows, columns=["good", "bad", "condition", "stem"])
    pairs["condition"] = pairs["condition"].map({True: "plural", False: "singular"})
    pairs.to_csv(folder / "test.csv", index=False)
    runs = [folder / f"run-{seed}" for seed in range(2)]
    for seed, out in enumerate(runs):
        places = [f"--corpus={folder / 'corpus.txt'}", f"--out={out}", f"--seed_everything={seed}"]
        quiet = "--trainer.callbacks=[callbacks.TrainingLog,callbacks.Export,callbacks.Checkpoints]"
        run(["fit", "--config=pretrain/good", *SETTINGS, *places, quiet, "--steps=100"])
    given = {"pairs": folder / "test.csv", "rule": "^The", "out": folder / "trace"}
    result = gp.trace(runs, **given, all_tokens=True)
    table = pd.read_csv(folder / "trace" / "sentences.csv")
    table["kind"] = [lines[line - 1][1] for line in table["line"]]
    return SimpleNamespace(
        folder=folder, runs=runs, lines=lines, pairs=pairs, given=given, result=result, table=table
    )


def test_the_most_harmful_sentences_are_the_planted_errors(toy):
    errors = (toy.table["kind"] == "error").sum()
    assert errors > 30
    assert (toy.table.nsmallest(errors, "influence")["kind"] == "error").mean() >= 0.9
    assert (toy.table.nlargest(100, "influence")["kind"] != "silent").all()
    assert toy.result.items["influence"].is_monotonic_decreasing
    assert toy.result.items["influence"].iloc[0] == pytest.approx(toy.table["influence"].max())


def test_every_training_sentence_has_its_line_and_its_tokens(toy):
    manifest = json.loads((toy.runs[0] / "manifest.json").read_text())
    assert len(toy.table) == manifest["corpus"]["sentences"]
    texts = [toy.lines[line - 1][0] for line in toy.table["line"]]
    assert toy.table["text"].str.removeprefix("'").tolist() == texts
    tokens = pd.read_csv(toy.folder / "trace" / "tokens.csv")
    means = tokens.groupby("sentence")["influence"].mean()
    np.testing.assert_allclose(means, toy.table["influence"], atol=1e-4)
    # An error does its harm at the verb, which is its third word.
    errors = toy.table[toy.table["kind"] == "error"].set_index("sentence")["text"]
    worst = tokens.loc[tokens.groupby("sentence")["influence"].idxmin()].set_index("sentence")
    assert np.mean([text[: worst["stop"][n]].count(" ") == 2 for n, text in errors.items()]) > 0.9


def test_the_summary_finds_the_construction_and_the_runs_agreement(toy):
    rows, opening = toy.result.summary, toy.result.details["verdict"]
    patterns = rows[(rows["metric"] == "trace_pattern") & (rows["end"] == "helpful")]
    carriers = patterns[patterns["kind"] == "word"].set_index("text")
    densest = (carriers["value"] / carriers["of_corpus"].astype(float)).idxmax()
    assert densest.removesuffix("s") in VERBS
    indirect = rows[(rows["metric"] == "trace_indirect") & (rows["kind"] == "rule")].iloc[0]
    words = toy.table["words"]
    lacking = words[~toy.table["text"].str.startswith("The")].sum() / words.sum()
    assert indirect["value"] < 0.1 and float(indirect["of_corpus"]) == pytest.approx(lacking)
    assert opening[0].startswith("This ranking is unconfirmed") and "30 runs of 100" in opening[0]
    page = (toy.folder / "trace" / "report.html").read_text()
    assert "The most harmful sentences" in page and "<b>" not in page


def test_a_stopped_trace_goes_on_and_scores_only_what_is_missing(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "CHUNK_SENTENCES", 500)
    write, written = scoring.write_array, []

    def write_four(file, array):
        if len(written) == 4 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            raise KeyboardInterrupt
        written.append(file)
        write(file, array)

    monkeypatch.setattr(scoring, "write_array", write_four)
    given = toy.given | {"out": tmp_path / "trace"}
    with pytest.raises(KeyboardInterrupt):
        gp.trace(toy.runs, **given)
    gp.trace(toy.runs, **given)
    assert len(written) == len(set(written)) == 2 * 2 * 3
    again = pd.read_csv(tmp_path / "trace" / "sentences.csv")
    np.testing.assert_allclose(again["influence"], toy.table["influence"], atol=2e-3)
    with pytest.raises(gp.UserError, match="other inputs"):
        gp.trace(toy.runs[0], **given)


def test_several_targets_and_a_contrast(toy, tmp_path):
    (suite := tmp_path / "suite").mkdir()
    for name, own in toy.pairs.groupby("condition"):
        own.to_csv(suite / f"{name}.csv", index=False)
    toy.pairs.rename(columns={"good": "bad", "bad": "good"}).to_csv(
        suite / "wrong.csv", index=False
    )
    result = gp.trace(toy.runs[0], pairs=suite, out=tmp_path / "both", checkpoints=1)
    assert result.details["targets"] == ["pairs/plural", "pairs/singular"]
    assert any("pairs/wrong is not learnt" in note for note in result.notes)
    contrast = ["--contrast=plural - singular", "--cluster=stem", "--checkpoints=1"]
    run(["trace", toy.runs[0], "--pairs", toy.given["pairs"], *contrast, "--out", tmp_path / "one"])
    both, one = (pd.read_csv(tmp_path / name / "sentences.csv") for name in ("both", "one"))
    difference = both["pairs/plural"] - both["pairs/singular"]
    assert difference.corr(one["influence"]) > 0.9


@pytest.mark.parametrize("kind", ["suite", "pairs"])
def test_a_fetched_suite_is_found_by_its_name(toy, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAMPROBE_DATA", str(tmp_path / "fetched"))
    given = {kind: "blimp", "out": "out", "checkpoints": 1}
    with pytest.raises(gp.UserError, match="gramprobe fetch blimp"):
        gp.trace(toy.runs[0], **given)
    (folder := tmp_path / "fetched" / "blimp").mkdir(parents=True)
    toy.pairs.to_csv(folder / "mine.csv", index=False)
    assert gp.trace(toy.runs[0], **given).details["targets"] == [f"{kind}/mine"]


def test_what_cannot_be_traced_is_refused_with_its_cause(toy, tmp_path):
    def refused(cause, runs=toy.runs, **changes):
        with pytest.raises(gp.UserError, match=cause):
            gp.trace(runs, **toy.given | {"out": tmp_path / "out"} | changes)
        assert not (tmp_path / "out").exists()

    refused("is not learnt", pairs=toy.pairs.rename(columns={"good": "bad", "bad": "good"}))
    refused("too small to rank on one half", pairs=toy.pairs[:12], confirm=True)
    refused("one test", suite="blimp")
    refused("needs annotation", rule="{pattern: [{POS: VERB}]}")
    refused("no folder of a run", runs=toy.folder)
    copy = shutil.copytree(toy.runs[0], tmp_path / "copy")
    (tmp_path / "corpus.txt").write_text((toy.folder / "corpus.txt").read_text() + "\nMore words.")
    config = (copy / "config.yaml").read_text()
    (copy / "config.yaml").write_text(config.replace(str(toy.folder), str(tmp_path)))
    refused("corpus of .* changed", runs=copy)
    for file in sorted((copy / "checkpoints").iterdir())[1:-1]:
        file.unlink()
    refused("too few checkpoints", runs=copy, checkpoints=2)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "sentences.csv").write_text("mine")
    refused("didn't write it", out=tmp_path / "mine")


def test_confirming_is_a_study_with_fresh_seeds_on_the_other_half(toy, tmp_path, blank_figures):
    given = toy.given | {"out": shutil.copytree(toy.given["out"], tmp_path / "trace")}
    given |= {"rule": None, "share": 0.3}
    result = gp.trace(toy.runs, **given, confirm=True, seeds=2, steps=40)
    folder = tmp_path / "trace" / "confirmation" / "share-0.3"
    assert sorted(each.name for each in folder.glob("seed-*")) == ["seed-2", "seed-3"]
    study = gp.load_result(folder)
    against = study.verdict[study.verdict["arm"] == "top"].set_index("against")["effect"]
    assert set(against.index) == {"top-control", "overlap"} and against["top-control"] < 0
    ranked_on = result.summary.set_index("metric")["n"]["trace_margin"]
    assert study.items["text"].nunique() + ranked_on == len(toy.pairs)
    opening = " ".join(result.details["verdict"][:3])
    assert re.match("The ranking is (not )?confirmed", opening)
    assert f"{against['top-control']:.2f}" in opening
    for again in ({"confirm": True, "seeds": 2, "steps": 40}, {}):
        assert gp.trace(toy.runs, **given, **again).details["verdict"] == result.details["verdict"]


def test_a_rule_is_not_credited_with_another_rules_confirmation(toy, tmp_path, blank_figures):
    given = toy.given | {"out": shutil.copytree(toy.given["out"], tmp_path / "trace")}
    with pytest.MonkeyPatch.context() as patch:  # The rivals are written before anything trains.
        patch.setattr("gramprobe.tracing.running.study", lambda *_, **__: None)
        gp.trace(toy.runs, **given, confirm=True)
    with pytest.raises(gp.UserError, match="was made with another --rule"):
        gp.trace(toy.runs, **given | {"rule": "saw"})
    assert gp.trace(toy.runs, **given).details["verdict"]


def test_word_overlap_favours_the_tests_rare_words():
    pair = SimpleNamespace(sentences=["The cat runs.", "The cat run."])
    scores = word_overlap(["The dog sat.", "The CAT sat.", "A pig sat.", "The hen sat."], [pair])
    assert scores[1] > scores[0] == scores[3] > scores[2] == 0


def test_remove_takes_each_pattern_and_finds_it_where_it_was_counted():
    text = "No, it's Ёлка's well-known dogs."
    rows = [("No", "INTJ", 3, "intj"), ("it", "PRON", 3, "nsubj"), ("'s", "AUX", 3, "cop")]
    rows += [("dogs", "NOUN", None, "ROOT")]
    annotation = json.dumps([[w, w, tag, {}, head, dep, None, ""] for w, tag, head, dep in rows])
    annotation = annotation.replace('"ROOT", null', '"ROOT", [27, 31]')
    assert dict(_in_annotation(text, annotation))["tags", "NOUN"] == [(27, 31)]
    other = Sentence("Zzz.", annotation=json.dumps([["Zzz", "z", "X", {}, None, "ROOT", None, ""]]))
    found = [pattern for pattern, _ in (*_in_plain_text(text), *_in_annotation(text, annotation))]
    assert {kind for kind, *_ in found} == {"word", "ending", "sequence", "tags", "dependency"}
    plain = [each for each in found if each[0] not in ("tags", "dependency")]
    for pattern in [*plain, ("tags", "PRON", "AUX"), ("dependency", "NOUN", "cop", "AUX")]:
        assert pattern in found
        remove = Remove(**parse_yaml(_for_remove(pattern)))
        remove.prepare(Setting())
        assert remove.change(Sentence(text, annotation=annotation)) is None, pattern
        assert remove.change(other) == other
