import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gramprobe.findings.effects import TaskScores, judge, run_scores
from gramprobe.findings.task_names import PROBE
from gramprobe.findings.task_scores import task_scores
from gramprobe.findings.verdict import verdict
from gramprobe.results.query import Results
from gramprobe.results.scales import Scale

LOSS = Scale("loss", "plain", False)
GOOD, TWIN = [0.80, 0.81, 0.79], [0.81, 0.80, 0.80]


def even(broken, good=GOOD, twin=TWIN, items=1000, scale=PROBE, task="agreement", **more):
    """Each run has one score on all its items."""
    arms = {"good": good, "twin": twin, "broken": broken}
    sums = {arm: np.tile(np.array(means)[:, None], items) for arm, means in arms.items()}
    return TaskScores(task, scale, sums, np.ones(items), **more)


def said(*tasks):
    scores = [row for t in tasks for row in run_scores(t, range(len(t.sums["good"])))]
    return verdict(Results([*judge(tasks), *scores]))


def test_with_no_spread_between_items_it_is_the_t_test_of_a_block_design():
    broken = [0.78, 0.775, 0.77]
    # Least squares with a term for each seed, and one for the arm.
    design = np.column_stack([np.tile(np.eye(3), (3, 1)), np.repeat([0, 0, 1], 3)])
    fitted, [residual], *_ = np.linalg.lstsq(design, [*GOOD, *TWIN, *broken])
    error = np.sqrt(residual / 5 * np.linalg.inv(design.T @ design)[-1, -1])
    [row] = judge([even(broken, scale=LOSS)])
    assert row["value"] == pytest.approx(fitted[-1])
    assert row["p"] == pytest.approx(2 * stats.t.sf(abs(fitted[-1]) / error, 5))
    assert (row["low"], row["high"]) == pytest.approx(stats.t.interval(0.95, 5, fitted[-1], error))


def test_with_no_spread_between_runs_it_is_the_paired_t_test():
    before, after = np.random.default_rng(0).normal([[5], [5.1]], 1, (2, 200))
    sums = {arm: np.tile(own, (2, 1)) for arm, own in (("good", before), ("twin", before))}
    [row] = judge([TaskScores("loss", LOSS, sums | {"x": np.tile(after, (2, 1))}, np.ones(200))])
    expected = stats.ttest_rel(after, before)
    assert (row["p"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


@pytest.mark.parametrize(
    ("task", "outcome"),
    [
        (even([0.6, 0.61, 0.6]), "worse"),
        (even([0.9, 0.91, 0.9]), "better"),
        (even([0.6, 0.61, 0.6], scale=LOSS), "better"),
        (even([0.8, 0.8, 0.8]), "no effect"),
        (even([0.7, 0.9, 0.8]), "can't tell"),
        (even([0.75], [0.8], [0.81]), "can't tell"),
        (even([0.6, 0.61, 0.6], items=29), "too little data"),
        (even([0.6, 0.61, 0.6], items=0), "too little data"),
        (even([0.6, 0.61, 0.6], is_learnt=False), "not learnt"),
        (even([1, 1, 1], [1, 1, 1], [1, 1, 1], items=40), "can't tell"),
        (even([1, 1, 1], [1, 1, 1], [1, 1, 1], scale=LOSS), "can't tell"),
    ],
)
def test_the_outcome_follows_the_figures_and_only_a_narrow_interval_is_no_effect(task, outcome):
    [row] = judge([task])
    assert row["outcome"] == outcome
    assert row["low"] != row["high"]
    assert ("no effect" in " ".join(said(task)).lower()) == (outcome == "no effect")


def test_agreement_in_broken_has_half_of_alpha_and_the_others_share_the_rest():
    names = ("agreement", "other", *"abcdef")
    rows = judge([even([0.78, 0.775, 0.77], task=name) for name in names])
    p = rows[0]["p"]
    assert [row["p_holm"] for row in rows] == pytest.approx([2 * p] + [7 * p] * 7)


def test_the_sentences_warn_of_one_seed_and_of_a_sham_with_a_finding():
    assert "only very large effects" in " ".join(said(even([0.75], [0.8], [0.81])))
    task = even([0.6, 0.61, 0.6])
    assert said(task)[0].startswith("The agreement test is damaged: 0.800 for good and 0.803 for")
    assert "only very large effects" not in " ".join(said(task))
    for like, words in (("twin", "gives no finding"), ("broken", "and yet gives a finding")):
        sums = {**task.sums, "sham": task.sums[like]}
        assert words in said(TaskScores("agreement", PROBE, sums, task.weights))[1]


def items_of(scores, **columns):
    table = pd.DataFrame({"task": "t", "item": range(len(scores["good"])), **columns})
    return pd.concat(table.assign(model=arm, seed=0, score=own) for arm, own in scores.items())


def test_items_that_share_a_sentence_count_once():
    random, texts = np.random.default_rng(0), [f"Sentence {n}." for n in range(50)]
    scores = {arm: random.integers(2, size=50) for arm in ("good", "twin", "broken")}
    copies = {arm: np.tile(own, 2) for arm, own in scores.items()}
    once = judge([task_scores(items_of(scores, text=texts), PROBE)])[0]
    for columns in ({"text": [*texts, *map(str.upper, texts)]}, {"cluster": [*range(50)] * 2}):
        assert judge([task_scores(items_of(copies, **columns), PROBE)])[0] == pytest.approx(once)
    assert judge([task_scores(items_of(copies), PROBE)])[0]["n"] == 100


def test_learnt_means_above_the_measures_own_baseline():
    right = np.arange(400) < 300
    scores = dict.fromkeys(("good", "twin", "broken"), right * 1.0)
    for blind, is_learnt in ((0.5, True), (0.74, False), (0.84, False)):
        assert task_scores(items_of(scores, baseline=blind), PROBE).is_learnt == is_learnt
    assert task_scores(items_of(scores, baseline=0.84), LOSS).is_learnt


def test_an_unfit_item_takes_its_sentence_along_and_the_rest_is_balanced_again():
    forms = {"good_form": list("aaaabb"), "bad_form": list("bbbbaa")}
    blind = dict.fromkeys(("good", "twin", "broken"), [1.0] * 4 + [0.0] * 2)
    items = items_of(blind, cluster=[0, 0, 1, 2, 3, 4], weight=[0.25] * 4 + [0.5] * 2, **forms)
    task = task_scores(items, PROBE, {"0"})
    assert (len(task.weights), task.means("good").tolist()) == (4, [0.5])
    assert judge([task_scores(items, PROBE, {"4", "5"})])[0]["outcome"] == "too little data"
