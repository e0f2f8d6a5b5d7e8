import csv
import shutil
from pathlib import Path

import pytest

from gramprobe.errors import UserError
from gramprobe.reporting.dose import dose_parts
from gramprobe.storage.old_results import current_rows
from gramprobe.storage.query import Results
from gramprobe.storage.result_folder import about_row
from gramprobe.storage.tables import write_results
from lightning_app import run
from tests.gramprobe.reporting.experiments import arm_words, corpus_rows, experiment_rows, store
from tests.support import without_rendering

STORED = Path(__file__).parents[2] / "stored"
RATES = {"mild": 0.2, "harsh": 1}


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def report(*arguments):
    with without_rendering():
        return run(["report", *arguments])["verdict"]


def test_a_stored_study_without_a_verdict_shows_its_figures_and_says_how_to_get_one(tmp_path):
    advice, *_ = report(STORED / "format-1-1018009" / "study", "--out", tmp_path)
    assert "138 of 242 eligible words" in (tmp_path / "report.html").read_text("utf-8")
    assert "no verdict. To get one, run the study's command again" in advice
    assert not (tmp_path / "verdict.csv").exists()
    assert [row["model"] for row in table(tmp_path, "arms")[:3]] == ["good", "broken", "twin"]
    assert all(
        table(tmp_path, name) for name in ("changes_1", "table1_adjectives", "interventions")
    )


def test_a_stored_verdict_opens_as_it_was_and_is_said_to_be_of_an_earlier_test(tmp_path):
    study = shutil.copytree(STORED / "format-1-c48d9da" / "study", tmp_path / "study")
    said = " ".join(report(study, "--out", tmp_path / "page"))
    assert "An earlier release gave this verdict" in said
    assert "5% chance" not in said
    assert "earlier release" in (tmp_path / "page" / "methods.txt").read_text("utf-8")
    old, new = (
        list(csv.DictReader((folder / "verdict.csv").read_text("utf-8").splitlines()))
        for folder in (study, tmp_path / "page")
    )
    assert old == [{name: row[name] for name in old[0]} for row in new]
    assert (new[0]["outcome_low"], new[2]["outcome_low"]) == (old[0]["low"], "")


def dosed_rows():
    return list(experiment_rows({"agreement": {arm: -rate / 5 for arm, rate in RATES.items()}}))


def test_any_arms_with_one_rule_and_several_rates_have_a_dose_curve_as_stored_ones_do():
    new, old = dosed_rows(), [*dosed_rows(), *corpus_rows("good")]
    for arm, rate in RATES.items():
        new += [*corpus_rows(arm, rate=rate), about_row("rule", "adj-number") | {"model": arm}]
        place = {"model": arm, "task": "dose/agreement", "metric": "dose"}
        old.append(place | {"value": 0.7 - rate / 5, "detail": "adj-number", "rate": rate})
    for rows in (new, current_rows(old)):
        [figure] = dose_parts(Results(rows))
        line = figure.drawing.axes[0].lines[0]
        assert list(line.get_xdata()) == [0, 0.2, 1]
        assert list(line.get_ydata()) == pytest.approx([0.7, 0.66, 0.5])
        *_, arms = dose_parts(Results([row for row in rows if row["metric"] != "effect"]))
        assert arms.rows[-1][1:4] == ["harsh", "adj-number", "1.00"]
    assert current_rows(new) == new
    assert not list(dose_parts(Results(dosed_rows())))


def test_the_table_marks_the_arm_that_trained_on_test_items(tmp_path):
    rows = [
        row | {"trained_on": 12} if (row["model"], row["metric"]) == ("harsh", "effect") else row
        for row in dosed_rows()
    ]
    report(store(tmp_path, rows))
    assert [row["trained on"] for row in table(tmp_path, "effects")] == ["–", "12"]


def test_a_new_page_removes_the_last_ones_files_and_none_of_the_users(tmp_path):
    page = tmp_path / "page"
    report(store(tmp_path / "a", dosed_rows(), arm_words("mild", "x", ("a", "b"))), "--out", page)
    (page / "tables" / "mine.csv").write_text("mine")
    report(store(tmp_path / "b", [], arm_words("mild", "x", ("a", "b"))), "--out", page)
    assert {path.stem for path in page.glob("*/*")} == {"changes", "changes_1", "mine"}
    assert not (page / "methods.txt").exists()


def test_a_users_own_page_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(UserError, match="didn't write it"):
        report(store(tmp_path / "a", dosed_rows()), "--out", tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_corpus_line_stays_text_everywhere(tmp_path):
    line = "=1+1 <script>alert(1)</script> \\input{x} 5% $_ "
    store(tmp_path, [], arm_words("x", "", (f"{line}новая", f"{line}новый")))
    run(["report", tmp_path])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<mark>нов") == 4
    assert "<mark>новый</mark>" in page
    with (tmp_path / "tables" / "changes_1.csv").open(encoding="utf-8") as file:
        assert list(csv.reader(file))[1][0] == f"'{line}новая"
    latex = (tmp_path / "tables" / "changes_1.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\} 5\% \$\_ \textbf{новый}" in latex


def test_a_run_folder_has_a_report_too(small_run, tmp_path):
    run(["report", small_run, "--out", tmp_path])
    assert (tmp_path / "figures" / "agreement_over_training.pdf").exists()
    assert "Собака очень [MASK]." in (tmp_path / "report.html").read_text("utf-8")


def test_two_experiments_are_not_mixed_into_one_report(tmp_path):
    for name in "ab":
        write_results(tmp_path / name / "results.csv", dosed_rows())
    with pytest.raises(UserError, match="would confuse"):
        run(["report", tmp_path / "a", tmp_path / "b"])
    with pytest.raises(UserError, match=r"no results\.csv"):
        run(["report", tmp_path])
