import csv
import html

import pytest

from datamodules import UserError
from gramprobe.findings.twin_rule import judge_by_twin
from gramprobe.results.about import about_row
from gramprobe.results.files import write_results
from gramprobe.results.query import Results
from lightning_app import run


def comparison(effect, half, p, noise=0.005, n=500, good=0.7):
    def row(model, metric, value, **more):
        bounds = {"value": value, "low": value - half, "high": value + half, "n": n}
        return {"model": model, "task": "agreement", "metric": metric, **bounds, **more}

    return [
        *(
            row(arm, "accuracy", good + by)
            for arm, by in (("good", 0), ("broken", effect), ("twin", noise))
        ),
        row("good", "baseline", 0.5),
        row("broken", "accuracy_difference", effect, other="good", p=p),
        row("twin", "accuracy_difference", noise, other="good", p=0.5),
    ]


@pytest.mark.parametrize(
    ("rows", "outcome"),
    [
        (comparison(-0.15, 0.02, 1e-9), "worse"),
        (comparison(0.15, 0.02, 1e-9), "better"),
        (comparison(-0.15, 0.02, 1e-9, noise=0.08), "within noise"),
        (comparison(-0.01, 0.02, 0.3, noise=0.0), "within noise"),
        (comparison(-0.06, 0.1, 0.3), "too little data"),
        (comparison(-0.15, 0.02, 1e-9, n=10), "too little data"),
        (comparison(-0.01, 0.02, 0.3, good=0.51), "not learnt"),
    ],
)
def test_the_first_rule_follows_the_figures(rows, outcome):
    assert [judgement.outcome for judgement in judge_by_twin(Results(rows))] == [outcome]


def test_a_report_on_a_stored_study_says_that_the_first_rule_judged_it(tmp_path):
    write_results(tmp_path / "results.csv", comparison(-0.15, 0.02, 1e-9))
    finding, rule = run(["report", tmp_path])["verdict"]
    assert finding.startswith("Adjective-gender agreement is damaged, beyond the twin's noise")
    assert "the first rule judged them" in rule
    assert rule in html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert not (tmp_path / "verdict.csv").exists()


def test_the_first_rule_corrects_for_the_number_of_measures():
    alone = comparison(-0.1, 0.09, 0.03)
    other = [{**row, "task": "pairs/other"} for row in comparison(0, 0.01, 0.9)]
    assert judge_by_twin(Results(alone))[0].outcome == "worse"
    assert judge_by_twin(Results(alone + other))[0].outcome == "too little data"


def test_a_corpus_line_stays_text_everywhere(tmp_path):
    line = "=1+1 <script>alert(1)</script> \\input{x} 5% $_ "
    write_results(tmp_path / "results.csv", [about_row("example", f"{line}новая", f"{line}новый")])
    run(["report", tmp_path])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<mark>") == 2
    assert "<mark>новый</mark>" in page
    with (tmp_path / "tables" / "spoiled_lines.csv").open(encoding="utf-8") as file:
        assert list(csv.reader(file))[1][0] == f"'{line}новая"
    latex = (tmp_path / "tables" / "spoiled_lines.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\} 5\% \$\_ \textbf{новый}" in latex


def test_a_run_folder_has_a_report_too(small_run, tmp_path):
    run(["report", small_run, "--out", tmp_path])
    assert (tmp_path / "figures" / "agreement_over_training.pdf").exists()
    assert "Собака очень [MASK]." in (tmp_path / "report.html").read_text("utf-8")


def test_two_experiments_are_not_mixed_into_one_report(tmp_path):
    for name in "ab":
        write_results(tmp_path / name / "results.csv", comparison(-0.1, 0.01, 0.01))
    with pytest.raises(UserError, match="would confuse"):
        run(["report", tmp_path / "a", tmp_path / "b"])
    with pytest.raises(UserError, match=r"no results\.csv"):
        run(["report", tmp_path])
