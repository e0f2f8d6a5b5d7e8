import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gramprobe.reporting.verdict import verdict
from gramprobe.storage.query import Results
from gramprobe.storage.scales import Scale
from gramprobe.storage.verdict_file import verdict_rows
from gramprobe.studies.effects import TaskScores, judge, run_scores, task_scores

PROBE, LOSS = Scale("accuracy", "share", True), Scale("loss", "plain", False)
GOOD, TWIN = [0.80, 0.81, 0.79], [0.81, 0.80, 0.80]


def even(arm, good=GOOD, twin=TWIN, items=1000, scale=PROBE, task="agreement", unlearnt=(), **more):
    """Each run has one score on all its items."""
    arms = {"good": good, "twin": twin, "arm": arm, **more}
    sums = {name: np.tile(np.array(means)[:, None], items) for name, means in arms.items()}
    return TaskScores(task, scale, sums, np.ones(items), frozenset(unlearnt))


def said(*tasks, **more):
    scores = [row for t in tasks for row in run_scores(t, range(len(t.sums["good"])))]
    return verdict(Results([*judge(tasks, [("arm", "agreement")], **more), *scores]))


@pytest.mark.parametrize("control", [None, "control"])
def test_with_no_spread_between_items_it_is_the_paired_t_test_over_seeds(control):
    arm, own = [0.78, 0.775, 0.77], [0.7, 0.71, 0.73]
    expected = stats.ttest_rel(arm, own if control else np.mean([GOOD, TWIN], 0))
    row, _ = judge([even(arm, scale=LOSS, control=own)], controls={"arm": control})
    assert (row["p"], row["low"], row["high"]) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert row.get("other") == control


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
        (even([0.6, 0.61, 0.6], items=2), "too little data"),
        (even([0.6, 0.61, 0.6], items=5, scale=LOSS), "too little data"),
        (even([0.6, 0.61, 0.6], items=5), "can't tell"),
        (even([0.6, 0.61, 0.6], items=29), "worse"),
        (even([0.6, 0.61, 0.6], items=0), "too little data"),
        (even([0.6, 0.61, 0.6], unlearnt=["good", "twin", "arm"]), "not learnt"),
        (even([0.6, 0.61, 0.6], unlearnt=["arm"]), "worse"),
        (even([0.9, 0.91, 0.9], unlearnt=["good", "twin"]), "better"),
        (even([1, 1, 1], [1, 1, 1], [1, 1, 1], items=40), "can't tell"),
        (even([1, 1, 1], [1, 1, 1], [1, 1, 1], scale=LOSS), "can't tell"),
    ],
)
def test_the_outcome_follows_the_figures_and_only_a_narrow_interval_is_no_effect(task, outcome):
    [row] = judge([task])
    assert row["outcome"] == outcome
    assert row["low"] != row["high"]
    assert ("shows no effect" in " ".join(said(task))) == (outcome == "no effect")


def test_an_arm_with_a_control_is_not_learnt_where_neither_of_the_two_beats_the_baseline():
    task = even([0.5] * 3, control=[0.5, 0.51, 0.5], unlearnt=["arm", "control"])
    rows = judge([task], controls={"arm": "control"})
    assert [row["outcome"] for row in rows] == ["not learnt", "worse"]


def test_the_primary_comparisons_share_half_of_alpha():
    tasks = [even([0.78, 0.775, 0.77], task=name) for name in "abcdefgh"]
    rows = judge(tasks, [("arm", "a")])
    p = rows[0]["p"]
    assert [row["p_holm"] for row in rows] == pytest.approx([2 * p] + [7 * p] * 7)
    assert judge(tasks, [("arm", "a"), ("arm", "b")])[0]["p_holm"] == pytest.approx(4 * p)
    assert judge(tasks)[0]["p_holm"] == pytest.approx(8 * p)


def test_one_seed_gives_no_finding_no_interval_and_the_advice_to_add_seeds():
    task = even([0.1], [0.8], [0.8001])
    [row] = verdict_rows(judge([task]))
    assert (row["outcome"], row["effect"]) == ("can't tell", pytest.approx(-0.70005))
    assert pd.isna([row[k] for k in ("low", "high", "p", "detectable", "seeds_needed")]).all()
    text = " ".join(said(task))
    assert "0.100 against 0.800, a change of -0.700)" in text
    assert "One seed can't show" in text
    assert "--seeds 3 or more" in text


def test_an_effect_that_only_the_correction_denies_is_shown_with_the_corrected_interval():
    arm = [0.7, 0.73, 0.66]
    tasks = [even(arm, scale=LOSS, task=name) for name in ("agreement", "other")]
    test = stats.ttest_rel(arm, np.mean([GOOD, TWIN], 0))
    low, high = test.confidence_interval(1 - 0.05 / 2)
    assert test.confidence_interval().high < 0 < high
    assert f"[{low:+.3f}, {high:+.3f}]" in said(*tasks)[0]
    row = verdict_rows(judge(tasks))[0]
    assert (row["outcome_low"], row["outcome_high"]) == pytest.approx((low, high))
    assert (row["low"], row["high"]) == pytest.approx(test.confidence_interval())


def test_the_seeds_that_should_settle_a_large_effect_find_it_four_times_in_five():
    arm = np.array([0.7, 0.78, 0.62])
    tasks = [even(arm, scale=LOSS, task=name) for name in ("agreement", "other")]
    row, changes = judge(tasks)[0], arm - np.mean([GOOD, TWIN], 0)

    def power(seeds):
        tries = np.random.default_rng(0).normal(changes.mean(), changes.std(ddof=1), (seeds, 5000))
        return (stats.ttest_1samp(tries, 0).pvalue < 0.05 / 2).mean()

    seeds = row["seeds_to_settle"]
    assert power(seeds) > 0.78 and power(seeds - 1) < 0.82
    assert seeds < row["seeds_needed"]
    assert f"To settle “can't tell”, run the same command with about {seeds} seeds." in said(*tasks)


def test_what_no_number_of_seeds_would_settle_asks_for_items():
    assert "with more test items for" in said(even([1, 1, 1], [1, 1, 1], [1, 1, 1], items=40))[1]


def test_test_sentences_that_an_arm_adds_are_marked_in_its_own_row():
    tasks = [even([0.9, 0.91, 0.9], task=name) for name in ("agreement", "b", "c")]
    added = {("arm", "agreement"): 12, ("arm", "b"): 3}
    rows = verdict_rows(judge(tasks, trained_on=added))
    assert [row["trained_on"] for row in rows] == [12, 3, 0]
    sentence = said(*tasks, trained_on=added)[0]
    assert re.findall(r"has (\d+) of the items, so that may be memory", sentence) == ["12", "3"]


def test_an_arm_that_loses_to_the_baseline_and_to_its_rival_has_one_sentence_for_both():
    both, rival, *_ = said(even([0.6, 0.61, 0.6], other=TWIN), rivals={"arm": ["other"]})
    assert both.startswith(
        "Against the unchanged arms and the arm “other”, the arm “arm” does worse"
    )
    assert both.count("[") == 2
    assert rival.startswith("The arm “other” shows no effect")


def test_a_sham_that_alone_is_unsettled_is_named_in_the_advice():
    advice = said(even([0.6, 0.61, 0.6], sham=[0.7, 0.9, 0.8]))[1]
    assert advice.startswith("To settle “can't tell” for the arm “sham”, run")


def test_the_sentences_warn_of_a_sham_with_a_finding():
    for sham, words in ((TWIN, "gives no finding"), ([0.6, 0.61, 0.6], "and yet gives a finding")):
        assert words in " ".join(said(even([0.6, 0.61, 0.6], sham=sham)))


def items_of(scores, **columns):
    table = pd.DataFrame({"task": "t", "item": range(len(scores["good"])), **columns})
    return pd.concat(
        table.assign(model=arm, seed=seed, score=own)
        for arm, own in scores.items()
        for seed in range(2)
    )


def test_items_that_share_a_sentence_count_once():
    random, texts = np.random.default_rng(0), [f"Sentence {n}." for n in range(50)]
    scores = {arm: random.integers(2, size=50) for arm in ("good", "twin", "broken")}
    copies = {arm: np.tile(own, 2) for arm, own in scores.items()}
    once = judge([task_scores(items_of(scores, text=texts), PROBE)])[0]
    for columns in ({"text": [*texts, *map(str.upper, texts)]}, {"cluster": [*range(50)] * 2}):
        assert judge([task_scores(items_of(copies, **columns), PROBE)])[0] == pytest.approx(once)
    assert judge([task_scores(items_of(copies), PROBE)])[0]["n"] == 100


def test_variants_of_a_frame_count_as_one_item():
    frames = np.repeat(np.arange(40), 20)
    scores = {"good": np.ones(800), "twin": np.ones(800), "arm": 1.0 * (frames > 2)}
    [apart] = judge([task_scores(items_of(scores), PROBE)])
    [together] = judge([task_scores(items_of(scores, cluster=frames), PROBE)])
    assert (apart["outcome"], together["outcome"], together["n"]) == ("worse", "can't tell", 40)


def test_learnt_means_above_the_measures_own_baseline():
    scores = dict.fromkeys(("good", "twin", "arm"), 1.0 * (np.arange(400) < 300))
    for blind, is_learnt in ((0.5, True), (0.74, False), (0.84, False), (np.nan, True)):
        assert is_learnt != bool(task_scores(items_of(scores, baseline=blind), PROBE).unlearnt)
    assert not task_scores(items_of(scores, baseline=0.84), LOSS).unlearnt


def test_a_word_that_only_the_arm_knows_is_a_finding_even_if_its_own_baseline_rises():
    items = items_of({"good": np.zeros(40), "twin": np.zeros(40), "arm": np.ones(40)}, baseline=0.5)
    for own in (0.5, 1):
        items.loc[items["model"] == "arm", "baseline"] = own
        assert judge([task_scores(items, PROBE)])[0]["outcome"] == "better"


@pytest.mark.parametrize(
    ("majority", "control", "outcome"),
    [(0.5, 0.5, "better"), (0.9, 0.5, "not learnt"), (0.5, 0.9, "not learnt")],
)
def test_a_probe_must_beat_its_majority_and_its_control_on_some_side(majority, control, outcome):
    chance, high = (1.0 * (np.arange(400) < count) for count in (200, 360))
    scores = {"good": chance, "twin": chance, "arm": high}
    items = items_of(scores, majority_right=majority, control_right=control)
    assert judge([task_scores(items, PROBE)])[0]["outcome"] == outcome


def test_an_unfit_item_leaves_the_rest_of_a_users_cluster_in():
    scores = dict.fromkeys(("good", "twin", "arm"), np.ones(4))
    items = items_of(scores, text=list("aAbc"), cluster=list("xxxy"))
    assert task_scores(items, PROBE, {"0"}).weights.tolist() == [1, 1]


def test_an_unfit_item_takes_its_sentence_along_and_the_rest_is_balanced_again():
    forms = {"good_form": list("aaaabb"), "bad_form": list("bbbbaa")}
    blind = dict.fromkeys(("good", "twin", "broken"), [1.0] * 4 + [0.0] * 2)
    items = items_of(blind, cluster=[0, 0, 1, 2, 3, 4], weight=[0.25] * 4 + [0.5] * 2, **forms)
    task = task_scores(items, PROBE, {"0"})
    assert (len(task.weights), task.means("good").tolist()) == (4, [0.5, 0.5])
    assert judge([task_scores(items, PROBE, {"4", "5"})])[0]["outcome"] == "too little data"


def test_a_contrast_is_learnt_on_either_side_of_its_baseline():
    scores = dict.fromkeys(("good", "twin", "arm"), np.linspace(-1, 1, 40))
    contrast = Scale("margin", "nats", True).of_contrast("a - b")
    found = [task_scores(items_of(scores, baseline=b), contrast).unlearnt for b in (-1, 0, 1)]
    assert list(map(bool, found)) == [False, True, False]
