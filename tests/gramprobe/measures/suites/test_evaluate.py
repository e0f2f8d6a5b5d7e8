import json
import math
import re
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest
import torch

import gramprobe as gp
from gramprobe.errors import UserError
from gramprobe.measures.measure import Materials, prepare, take
from gramprobe.measures.pairs import ACCURACY
from gramprobe.measures.specs import build_measure
from gramprobe.measures.suites import scoring
from gramprobe.measures.suites.formulas import parse_formula
from gramprobe.measures.summaries import summary_rows
from lightning_app import run
from tests.suite_files import BAD, GOOD, syntaxgym
from tests.support import fit
from tests.tiny_models import tiny_causal, tiny_masked, tiny_tokenizer

CASES = Path(__file__).parents[3] / "cases" / "pairs"
SENTENCES = [" ".join(words) for words in permutations(["The", "cats", "sleep", "dogs"])]


@pytest.fixture(scope="module")
def causal():
    return tiny_causal()


def plain_bits(model, text):
    ids = torch.tensor([[0, *model.tokenizer(text, add_special_tokens=False).input_ids]])
    with torch.no_grad():
        return model.network(ids, labels=ids).loss.item() * (ids.shape[1] - 1) / math.log(2)


@pytest.fixture(scope="module")
def liked(causal):
    """Twelve pairs, of each of which the model prefers the first sentence."""
    ranked = sorted(SENTENCES, key=lambda text: plain_bits(causal, text))
    return list(zip(ranked[:12], ranked[12:], strict=True))


@pytest.fixture
def folder(tmp_path, liked):
    """A paradigm of 8 pairs that the model passes, and one of 4 that it fails."""
    (tmp_path / "suite").mkdir()
    for name, pairs in {"right": liked[:8], "wrong": [pair[::-1] for pair in liked[8:]]}.items():
        table = pd.DataFrame(pairs, columns=["good", "bad"])
        table.assign(paradigm=name, phenomenon="order").to_csv(tmp_path / "suite" / f"{name}.csv")
    return tmp_path / "suite"


def test_every_paradigm_has_its_figure_and_weighs_the_same(causal, folder):
    found = gp.evaluate(causal, folder).details
    paradigms = [(p["name"], p["accuracy"], p["n"]) for p in found["paradigms"]]
    assert paradigms == [("right", 1, 8), ("wrong", 0, 4)]
    assert found["paradigms"][0]["low"] == pytest.approx(8 / (8 + 1.96**2), abs=1e-4)
    assert (found["accuracy"], found["pooled"]) == (0.5, pytest.approx(8 / 12))
    assert [(p["name"], p["accuracy"]) for p in found["phenomena"]] == [("order", 0.5)]


def test_agreement_on_a_folder_keeps_its_keys_and_gives_each_file(causal, folder):
    found = gp.agreement(causal, pairs=folder).details
    assert (found["accuracy"], found["pairs"]) == (pytest.approx(8 / 12), 12)
    assert {"baseline", "low", "high", "sentences", "left_out", "baseline_counts"} <= found.keys()
    assert [(f["name"], f["accuracy"]) for f in found["files"]] == [("right", 1), ("wrong", 0)]


def test_a_suite_is_a_measure_with_a_task_for_each_paradigm(causal, folder):
    measure = build_measure({"suite": {"path": str(folder), "sample": 5}})
    prepare(measure, Materials())
    rows = [(row["task"], row["score"]) for row in take(measure, causal, Materials())]
    assert rows == [("suite/right", 1)] * 5 + [("suite/wrong", 0)] * 4


def plain_nats(model, text, context=""):
    before = plain_bits(model, context) if context else 0
    return (before - plain_bits(model, f"{context} {text}".lstrip(" "))) * math.log(2)


def scores_of(result):
    return pytest.approx(result.items[["good_score", "bad_score"]].to_numpy().ravel(), abs=1e-3)


def test_a_context_is_read_and_not_scored(causal):
    texts, context = ["They sat down.", "He sat down."], "The girls came in."
    expected = [plain_nats(causal, text, context) for text in texts]
    assert expected == scores_of(gp.evaluate(causal, CASES / "context.csv"))
    assert expected == scores_of(gp.agreement(causal, pairs=CASES / "context.csv"))
    assert expected != scores_of(gp.evaluate(causal, [texts]))
    scored = gp.score(pd.DataFrame({"text": texts, "Context": context}), causal).items
    assert scored["pll"].tolist() == pytest.approx(expected, abs=1e-3)
    assert scored["words"].tolist() == [3, 3]


def test_a_masked_model_sees_the_context_and_scores_only_the_sentence():
    model, expected = tiny_masked(), []
    start = len(model.tokenizer("A dog barks.").input_ids) - 1
    for text in (GOOD, BAD):
        ids = torch.tensor(model.tokenizer(f"A dog barks. {text}").input_ids)
        copies = ids.masked_fill(torch.eye(len(ids), dtype=torch.bool), 3)
        own = model.network(copies).logits.log_softmax(-1)[range(len(ids)), range(len(ids)), ids]
        expected.append(own[start:-1].sum().item())
    pair = {"context": "A dog barks.", "good": GOOD, "bad": BAD}
    assert expected == scores_of(gp.evaluate(model, [pair], within_word=False))


def test_a_line_break_stays(causal):
    rows = list(map(json.loads, (CASES / "line-breaks.jsonl").read_text().splitlines()))
    texts = [text for row in rows for text in row.values()]
    expected = [plain_nats(causal, text) for text in texts]
    assert expected == scores_of(gp.evaluate(causal, CASES / "line-breaks.jsonl"))
    assert gp.score(texts, causal).items["pll"].tolist() == pytest.approx(expected, abs=1e-3)
    assert expected[0] != pytest.approx(plain_nats(causal, texts[0].replace("\n", " ")), abs=0.01)


def test_ewok_compares_each_target_after_its_own_context_and_after_the_other(causal, tmp_path):
    contexts, targets = ["The cat sleeps.", "The cat barks."], ["It is a cat.", "It is a dog."]
    rows = [[*contexts, *targets], [*contexts[::-1], *targets[::-1]]]
    table = pd.DataFrame(rows, columns=["Context1", "Context2", "Target1", "Target2"])
    table.assign(Domain="pets").to_parquet(tmp_path / "test.parquet")
    result = gp.evaluate(causal, tmp_path / "test.parquet")
    order = [(0, 0), (0, 1), (1, 1), (1, 0), (1, 1), (1, 0), (0, 0), (0, 1)]
    assert [plain_nats(causal, targets[t], contexts[c]) for t, c in order] == scores_of(result)
    assert set(result.items["task"]) == {"suite/pets"}
    assert (result.items["cluster"].nunique(), result.details["baseline"]) == (1, 0.5)


def test_variants_of_one_frame_count_as_one_in_every_interval(causal, liked, tmp_path):
    frames = [pair if n % 3 else pair[::-1] for n, pair in enumerate(liked)]
    table = pd.DataFrame(frames, columns=["good", "bad"]).assign(Cluster=range(12))
    contrary = tiny_causal(tie_word_embeddings=False)

    def widths(pairs):
        pairs.to_csv(file := tmp_path / "own.csv")
        found = gp.evaluate({"a": causal, "b": contrary}, file).details
        rows = [found, *found["paradigms"], *found["differences"]]
        rows.append(gp.agreement(causal, pairs=file).details)
        for kind in ("pairs", "suite"):
            prepare(measure := build_measure({kind: str(file)}), Materials())
            rows.append(next(summary_rows(ACCURACY, [take(measure, causal, Materials())])))
        return [row["high"] - row["low"] for row in rows]

    repeated = pd.concat([table] * 20)
    once, clustered, apart = map(widths, (table, repeated, repeated.drop(columns="Cluster")))
    for alone, together, mistaken in zip(once, clustered, apart, strict=True):
        assert together > 0.95 * alone > 3 * mistaken


def test_the_measures_pairs_and_suite_take_the_same_files(causal, tmp_path):
    (tmp_path / "clams.txt").write_text(f"True\t{GOOD}\nFalse\t{BAD}\n")
    (tmp_path / "gym.json").write_text(json.dumps(syntaxgym([[("A", "cat"), ("A", "cats")]])))
    row = {"context": "A dog barks. A cat sleeps.", "good": "Who?\nThe cat did.", "bad": "Who?"}
    pd.DataFrame([row]).to_excel(tmp_path / "own.xlsx")
    pairs, suite = (build_measure({kind: str(tmp_path)}) for kind in ("pairs", "suite"))
    for measure in (pairs, suite):
        prepare(measure, Materials())
    ours, theirs = (take(measure, causal, Materials()) for measure in (pairs, suite))
    assert [row["task"] for row in ours] == ["pairs/clams", "pairs/gym", "pairs/own"]
    assert [(r["text"], r["score"]) for r in ours] == [(r["text"], r["score"]) for r in theirs]
    for measure, rows in ((pairs, ours), (suite, theirs)):
        known = list(measure.item_sentences())
        assert {(task, item) for task, item, _ in known} == {(r["task"], r["item"]) for r in rows}
        parts = {"A dog barks.", "A cat sleeps.", "The cat did.", "A cats", BAD}
        assert parts <= {text for _, _, text in known}


@pytest.mark.parametrize("name", ["items.csv", "report.html", "unfinished"])
def test_a_users_file_in_the_output_folder_is_refused_before_any_model_loads(tmp_path, name):
    (tmp_path / name).write_text("good,bad\nA cat,A cats\n")
    with pytest.raises(UserError, match="gramprobe didn't write it"):
        gp.evaluate("no-such-model", tmp_path / name, out=tmp_path)


@pytest.mark.parametrize("make", [tiny_causal, tiny_masked])
def test_the_mean_margin_has_the_gradient_that_autograd_gives_the_plain_model(make, tmp_path):
    model = make()
    pairs = [*zip(SENTENCES[:12] * 3, SENTENCES[12:] * 3, strict=True), (GOOD, BAD)]
    pd.DataFrame([*pairs, (GOOD, GOOD)], columns=["good", "bad"]).to_csv(tmp_path / "own.csv")

    def plain(text):
        if model.objective == "causal":
            ids = torch.tensor([[0, *model.tokenizer(text, add_special_tokens=False).input_ids]])
            return -model.network(ids, labels=ids).loss * (ids.shape[1] - 1)
        ids = torch.tensor(model.tokenizer(text).input_ids)
        copies, at = ids.masked_fill(torch.eye(len(ids), dtype=torch.bool), 3), range(len(ids))
        return model.network(copies).logits.log_softmax(-1)[at, at, ids][1:-1].sum()

    known = {text: plain(text) for text in (*SENTENCES, GOOD, BAD)}
    expected = sum(known[good] - known[bad] for good, bad in pairs) / len(pairs)
    weights = list(model.network.parameters())
    gradient = torch.cat([own.ravel() for own in torch.autograd.grad(expected, weights)])
    measure = build_measure({"suite": {"path": str(tmp_path), "within_word": False}})
    prepare(measure, Materials())
    terms = []
    for term in measure.margin_terms(model, "suite/own"):
        term.backward()
        terms.append(term.item())
    assert (len(terms), sum(terms)) == (2, pytest.approx(expected.item(), abs=1e-4))
    assert gradient.abs().max() > 0.1
    found = torch.cat([weight.grad.ravel() for weight in weights])
    torch.testing.assert_close(found, gradient, atol=1e-4, rtol=1e-3)


def test_each_command_computes_in_the_type_asked_for_and_records_it(causal):
    for call, column in (
        (lambda **asked: gp.score([GOOD], causal, **asked), "pll"),
        (lambda **asked: gp.surprisal([GOOD], causal, **asked), "surprisal"),
        (lambda **asked: gp.evaluate(causal, [(GOOD, BAD)], **asked), "good_score"),
        (lambda **asked: gp.agreement(causal, pairs=[(GOOD, BAD)], **asked), "good_score"),
    ):
        full, half = call(), call(dtype="bfloat16")
        assert (set(full.summary["dtype"]), set(half.summary["dtype"])) == (
            {"float32"},
            {"bfloat16"},
        )
        assert 0 < (full.items[column] - half.items[column]).abs().max() < 1


def test_the_baseline_is_blind_to_order_and_says_where_it_counted(causal, tmp_path):
    pairs = [("The cats sleep", "The sleep cats"), ("The cat", "The dog")]
    for word, expected in (("cat", [0.5, 1]), ("dog", [0.5, 0])):
        (text := tmp_path / "text.txt").write_text(f"A {word}\n" * 5000)
        result = gp.evaluate(causal, pairs, frequencies=text)
        assert result.items["baseline"].tolist() == expected
        assert result.details["baseline_counts"] == f"text of {text}"
    assert gp.evaluate(causal, pairs).details["baseline_counts"] == "test sentences"


def test_a_tie_counts_one_half():
    model = tiny_causal(tokenizer=tiny_tokenizer("wordpiece"))
    model.network.lm_head.weight.data.zero_()
    assert gp.evaluate(model, [("The cats", "cats The")]).details["accuracy"] == 0.5


def test_degenerate_pairs_are_counted_and_named_by_both_commands(tmp_path):
    model, file = tiny_causal(tokenizer=tiny_tokenizer("wordpiece")), tmp_path / "own.csv"
    rows = [f"{GOOD},{BAD}", "The cat,The cat", "The cat.,The cat .", "The cat,", "The ж,The cat"]
    file.write_text("\n".join(["good,bad", *rows, f"{'cat ' * 70},cat"]), "utf-8")
    reasons = ["identical sentences", "tokenised alike", "an empty sentence"]
    reasons += ["an unknown critical word", "too long for the model"]
    for result in (gp.evaluate(model, file), gp.agreement(model, pairs=file)):
        assert result.details["left_out_because"] == dict.fromkeys(reasons, 1)
        assert result.summary["n"][0] == 1
        for line, (reason, note) in enumerate(zip(reasons, result.notes, strict=True), 3):
            assert re.search(f"{reason}: 1 .*own.csv:{line}", note)


def test_a_paradigm_with_no_sound_item_has_no_figure(causal, folder):
    (folder / "same.csv").write_text("good,bad\nThe cat,The cat\n")
    found = gp.evaluate(causal, folder).details
    assert (found["paradigms"][1]["accuracy"], found["paradigms"][1]["n"]) == (None, 0)
    assert (found["accuracy"], found["left_out"]) == (0.5, 1)
    with pytest.raises(UserError, match="no item is left"):
        gp.evaluate(causal, folder / "same.csv")


def test_regions_are_scored_as_plain_transformers_scores_them(causal, tmp_path):
    items = [
        [("The cats", verb, "", ", doesn't it ?"), ("The cat", "", verb, ".")]
        for verb in ("sleep", "chased a dog", "barks")
    ]
    items += [[("The cat", "sleeps", "", ".")] * 2]
    formulas = ["(2;%good%) < (3;%bad%)", "(*;%good%) - (4;%good%) < 0"]
    (tmp_path / "s.json").write_text(json.dumps(syntaxgym(items, *formulas)))
    result = gp.evaluate(causal, tmp_path / "s.json")
    for (good, bad), row in zip(items[:3], result.items.itertuples(), strict=False):
        before_comma = plain_bits(causal, f"The cats {good[1]}")
        ours = before_comma - plain_bits(causal, "The cats")
        theirs = plain_bits(causal, f"The cat {bad[2]}") - plain_bits(causal, "The cat")
        sides = list(map(float, re.findall(r"[\d.]+", row.comparisons)))
        assert sides == pytest.approx([ours, theirs, before_comma, 0], abs=0.002)
        assert (row.text, row.prediction_1, row.score) == (
            f"The cats {good[1]}, doesn't it?",
            ours < theirs,
            0,
        )
    assert result.details["left_out_because"] == {"identical sentences": 1}


@pytest.mark.parametrize("within_word", [True, False])
def test_a_masked_model_gets_the_pseudo_likelihood_that_was_asked_for(within_word):
    model, pair = tiny_masked(), ("Unbelievably, a dog barks.", "Unbelievably, a dog bark.")
    found = gp.evaluate(model, [pair], within_word=within_word).items.iloc[0]
    asked, other = (gp.score(pair, model, within_word=w) for w in (within_word, not within_word))
    scores = pytest.approx([found["good_score"], found["bad_score"]], abs=1e-4)
    assert asked.items["pll"].tolist() == scores != other.items["pll"].tolist()


def test_two_models_get_the_same_sample_a_paired_difference_and_a_page(causal, folder, tmp_path):
    contrary = tiny_causal(tie_word_embeddings=False)
    contrary.network.load_state_dict(causal.network.state_dict())
    contrary.network.lm_head.weight.data.neg_()
    models = {"first": causal, "copy": causal, "<contrary>": contrary}
    gp.evaluate(models, folder, sample=6, out=tmp_path / "out")
    result = gp.load_result(tmp_path / "out")
    assert result.items.groupby("model")["text"].agg(tuple).nunique() == 1
    means = result.items.groupby(["model", "task"])["score"].mean()
    found = result.summary.query("metric == 'accuracy_difference'").set_index(["model", "task"])
    expected = means["<contrary>"] - means["first"]
    assert expected.mean() != 0
    assert found["value"]["<contrary>"]["suite/wrong"] == pytest.approx(expected["suite/wrong"])
    assert found["value"]["<contrary>"]["overall"] == pytest.approx(expected.mean())
    assert set(zip(found["value"]["copy"], found["p"]["copy"], strict=True)) == {(0, 1)}
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "&lt;contrary&gt; − first" in page
    assert page.count("<td>right</td>") == 5  # Three accuracies, and two differences.
    assert "its baseline counts the test sentences" in page
    assert 'id="behaviour"' not in page


def test_an_interrupted_run_continues_unless_the_model_has_changed(folder, tmp_path, monkeypatch):
    model, scored, real = tiny_causal(tie_word_embeddings=False), [], scoring.pair_scores

    def interrupted(model, pairs, **options):
        scored.append(len(pairs))
        if len(scored) in (2, 3, 5):
            raise KeyboardInterrupt
        return real(model, pairs, **options)

    monkeypatch.setattr(scoring, "pair_scores", interrupted)
    monkeypatch.setattr("gramprobe.reporting.page.write_report", lambda *_: "not drawn")
    for factor in (1, 1, -1):
        model.network.lm_head.weight.data.mul_(factor)
        with pytest.raises(KeyboardInterrupt):
            gp.evaluate(model, folder, out=tmp_path / "out")
    resumed = gp.evaluate(model, folder, out=tmp_path / "out")
    assert scored == [8, 4, 4, 8, 4, 4]
    assert resumed.items.equals(gp.evaluate(model, folder).items)
    assert not (tmp_path / "out" / "unfinished").exists()


def test_the_command_prints_its_table_and_reads_suites_before_models(
    causal, folder, tmp_path, capsys
):
    replace(causal, token_counts=[1] * len(causal.tokenizer)).export(tmp_path / "model")
    run(["evaluate", "--model", tmp_path / "model", "--suite", folder])
    printed = capsys.readouterr().out
    assert re.search(r"right +1\.000 \[0\.676, 1\.000\]", printed)
    assert "frequencies of the training text" in printed
    (folder / "cut.csv").write_text("good,bad\nThe cat,a,b\n")
    with pytest.raises(UserError, match=r"cut\.csv:2"):
        run(["evaluate", "--model", tmp_path / "no-such-model", "--suite", folder])


def test_a_run_measures_each_paradigm_as_evaluate_does(corpus, treebank, tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite" / "own.csv").write_text("good,bad\nНовая книга.,Новый книга.\n", "utf-8")
    regions = syntaxgym([[("Новая", "книга"), ("Новый", "книга")]])
    (tmp_path / "suite" / "regions.json").write_text(json.dumps(regions))
    (tmp_path / "more.yaml").write_text("measures: [{suite: suite}]")
    fit("good", tmp_path / "run", corpus, treebank, f"--config={tmp_path}/more.yaml", "--steps=2")
    columns = ["task", "score", "baseline"]
    logged = gp.load_result(tmp_path / "run").items.query("task.str.startswith('suite/')")[columns]
    after = gp.evaluate(tmp_path / "run", tmp_path / "suite").items[columns]
    assert logged.to_numpy().tolist() == after.to_numpy().tolist()
    assert after["task"].tolist() == ["suite/own", "suite/number_toy"]
    assert after["score"].notna().all()


def test_a_device_with_no_share_of_a_small_paradigm_gives_no_scores(causal):
    assert scoring.pair_scores(causal, []) == []
    assert scoring.region_surprisals(causal, [parse_formula("(1;%a%) > 0")], True, []) == []
