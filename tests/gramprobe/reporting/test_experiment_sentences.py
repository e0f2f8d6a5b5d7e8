"""An experiment's verdict and methods follow its rows, whatever its arms and tasks."""

import re

import pytest

from gramprobe.reporting.methods import methods_of
from gramprobe.reporting.verdict import answer, question, verdict
from gramprobe.storage.query import Results, load_results
from gramprobe.storage.result_folder import about_row
from gramprobe.storage.verdict_file import verdict_rows
from tests.gramprobe.reporting.experiments import arm_words, corpus_rows, experiment_rows, store

FILTERED = {
    "suite/near": {"no-pp": -0.15, "no-pp-control": -0.05, "mild": -0.01, "sham": 0},
    "held_out": {"no-pp": 0.3, "no-pp-control": 0.3, "mild": 0, "sham": 0},
}


def results_of(tasks, *further, **more):
    return Results([*experiment_rows(tasks, **more), *corpus_rows("good"), *further])


def test_an_arm_with_a_control_is_set_against_that_and_not_against_good():
    results = results_of(FILTERED)
    removed, mild, control, *_ = verdict(results)
    assert removed == (
        "Against its control, the arm “no-pp” does worse on the test “near” (0.550 against 0.650, "
        "a change of -0.100 [-0.120, -0.080]), and shows no effect on perplexity of the unchanged text."
    )
    assert mild.startswith("The arm “mild” shows no effect on the test “near” (0.690 against 0.700")
    assert control.startswith("The arm “no-pp-control”, which only lost text at random, does worse")
    against = {row["arm"]: row["against"] for row in verdict_rows(results.rows)}
    assert (against["no-pp"], against["mild"]) == ("no-pp-control", "good and twin")


def test_only_the_marked_comparisons_are_primary_once_stored(tmp_path):
    stored = load_results([store(tmp_path, results_of(FILTERED).rows)])
    assert verdict(stored) == verdict(results_of(FILTERED))


def test_no_sentence_speaks_of_an_arm_that_the_experiment_lacks():
    inflected = corpus_rows("local", words=900, eligible=90, changed=50)
    said = " ".join(verdict(results_of({"own_held_out": {"local": 0.5}}, *inflected)))
    assert "broken" not in said
    assert "164.9 against 100.0, a change of +64.9%" in said
    assert "own held-out text" in said


def test_a_whole_suite_gives_a_short_verdict_that_counts_every_comparison():
    tasks = {f"suite/p{n}": {"x": -0.1 * (n < 20)} for n in range(67)}
    rows = [{**row, "primary": True} for row in experiment_rows(tasks)]
    said = verdict(Results([*rows, *corpus_rows("good")]))
    assert "and 17 more, and shows no effect on the test “p20”" in said[0]
    assert said[0].endswith("the test “p22” and 44 more.")
    assert len(said) == 2


def test_arms_with_the_same_outcomes_share_a_sentence_and_any_name_reads_well():
    results = results_of({"pairs/test": {"top": -0.2, "test": 0, "the": -0.1, "a": -0.3}})
    assert list(answer(results)) == [
        "The arms “top”, “the” and “a” do worse on the pair set “test” (-0.200, -0.100 and -0.300 "
        "in turn).",
        "The arm “test” shows no effect on the pair set “test” (0.700 against 0.700, a change of "
        "0 [-0.020, +0.020]).",
    ]
    assert question(results)[0].endswith("affect the score on the pair set “test”?")


def test_a_task_that_says_nothing_is_named_once_with_the_arms_that_it_is_so_for():
    shifts = {"a": -0.2, "b": -0.1}
    silent = {("a", "pairs/x"), ("b", "pairs/x"), ("b", "pairs/y")}
    rows = [
        row | {"outcome": "not learnt"} if (row["model"], row["task"]) in silent else row
        for row in experiment_rows({"pairs/x": shifts, "pairs/y": shifts})
        if row["metric"] == "effect"
    ]
    told, neither, one = answer(Results(rows))
    assert told.startswith("The arm “a” does worse on the pair set “y”")
    assert neither.startswith("Nothing follows from the pair set “x”, since neither side")
    assert one.startswith("Nothing follows from the pair set “y” for the arm “b”, since")


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        (
            FILTERED,
            "8 comparisons, with weights that give half of the 0.05 to "
            "the test “near” in “no-pp” and “mild”.",
        ),
        ({"held_out": {"a": 0, "b": 0, "sham": 0}}, "corrects p for the 3 comparisons."),
        ({"held_out": {"a": 0}}, "With one comparison, p needs no correction."),
    ],
)
def test_the_methods_give_the_correction_that_was_made(tasks, words):
    methods = methods_of(results_of(tasks))
    assert words in methods.paragraph
    assert ("Holm" in str(methods)) == ("no correction" not in words)


def test_the_methods_cite_only_what_the_study_used():
    plain = methods_of(results_of(FILTERED))
    assert [str(each).split()[0] for each in plain.references] == ["Banerjee", "Holm"]
    assert not plain.has_model
    words = [about_row("used", "remove"), about_row("used", "blimp")]
    words += [*arm_words("no-pp", "cats removed"), *corpus_rows("no-pp", removed=40)]
    words += [about_row("version", "torch", "2.1"), about_row("trained_with", "torch", "2.0")]
    full = methods_of(results_of(FILTERED, *words))
    assert [str(each).split()[0] for each in full.references] == [
        "Banerjee",
        "Holm",
        "Patil",
        "Warstadt",
    ]
    assert re.findall(r"@\w+\{(\w+),", full.bibtex) == ["banerjee", "holm", "remove", "blimp"]
    for part in (
        "The arm “no-pp” (cats removed) had 40 sentences removed (4.0%).",
        "3 seeds (0, 1 and 2)",
        "“no-pp” was set against “no-pp-control”",
        "PyTorch 2.1; runs were also trained with PyTorch 2.0",
    ):
        assert part in full.paragraph
    assert methods_of(Results(corpus_rows("good"))) is None


def test_the_methods_do_not_add_up_the_items_of_tests_that_may_share_them():
    rows = [*experiment_rows({"pairs/a": {"x": 0}, "pairs/b": {"x": 0}})]
    assert "sets “a” and “b” (500 independent items each)" in methods_of(Results(rows)).paragraph
    rows = [row | {"n": 40} if row["task"] == "pairs/b" else row for row in rows]
    assert "(40 to 500 independent items each)" in methods_of(Results(rows)).paragraph


def test_arms_that_cannot_be_told_are_not_said_to_differ_from_each_other():
    said, _ = answer(results_of({"pairs/x": {"a": -0.1, "b": -0.05}}, half=0.2))
    assert said.startswith("The study can't tell whether the arms “a” and “b” have an effect on")


def test_the_seeds_for_the_main_question_are_not_those_of_a_lesser_comparison():
    rows = [
        row | {"primary": row["model"] == "main", "seeds_to_settle": seeds}
        for arm, seeds in (("lesser", 34), ("main", 4))
        for row in experiment_rows({"pairs/x": {arm: -0.1}}, half=0.2)
        if row["metric"] == "effect"
    ]
    *_, advice = answer(Results(rows))
    assert advice.endswith("about 4 seeds for the main question (up to 34 for the rest).")


def test_a_condition_names_its_test_only_where_another_has_conditions_too():
    tasks = {name: {"x": -0.1} for name in ("pairs/a", "pairs/a/plural", "pairs/b")}
    alone = results_of(tasks)
    assert "the condition “plural” (" in next(answer(alone))
    assert "We also judged the condition “plural” separately." in methods_of(alone).paragraph
    both = results_of(tasks | {"pairs/b/plural": {"x": -0.1}})
    assert "the condition “plural” of the pair set “a” (" in next(answer(both))


@pytest.mark.parametrize("tool", ["pymorphy", "annotator", None])
def test_the_methods_say_that_an_analyser_can_misread_a_form_and_gold_tags_cannot(tool):
    used = [about_row("used", name, "it 1.0") for name in ("inflect", tool) if name]
    assert ("misread" in methods_of(results_of(FILTERED, *used)).paragraph) == bool(tool)
