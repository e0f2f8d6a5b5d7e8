"""Wherever an interval stands beside an outcome, it misses zero exactly where there is a finding."""

import re
from collections import Counter

import numpy as np
import pytest

from gramprobe.reporting.comparisons import Comparisons
from gramprobe.reporting.dose import dose_curves
from gramprobe.reporting.effect_figures import opening_figure
from gramprobe.reporting.effect_tables import verdict_tables
from gramprobe.reporting.task_names import change_text
from gramprobe.reporting.trace import trace_parts, trace_verdict
from gramprobe.reporting.verdict import verdict
from gramprobe.storage.query import Results, load_results
from gramprobe.storage.result_folder import about_row
from gramprobe.storage.scales import Scale
from gramprobe.storage.verdict_file import FINDINGS, judged, verdict_rows
from gramprobe.studies.effects import TaskScores, Trend, judge, run_scores
from gramprobe.tracing.confirmation import outcome_rows
from tests.gramprobe.reporting.experiments import SHARE, UNCHANGED, store

SCALES = {"pairs/a": SHARE, "held_out": UNCHANGED, "pairs/b": Scale("margin", "nats", True)}
DOSES = ["x-1", "x-2"]
ARMS = ["good", "twin", *DOSES, "top", "top-control", "overlap"]
INTERVAL = re.compile(r"\[(\S+), (\S+)\]")


def random_study(seed):
    """Effects and noise of every size, so that many rows are near the edge between two outcomes."""
    random = np.random.default_rng(seed)
    seeds, tasks, rows = random.integers(2, 7), [], []
    for task, scale in SCALES.items():
        items, noise = (
            random.choice([2, 40, 300], p=[0.1, 0.2, 0.7]),
            10 ** random.uniform(-3.5, -1),
        )
        effects = noise * random.normal(0, 5, len(ARMS)) * (np.arange(len(ARMS)) > 1)
        sums = {
            arm: 0.5
            + effect
            + noise * random.normal(size=(seeds, 1))
            + noise * random.normal(size=items)
            for arm, effect in zip(ARMS, effects, strict=True)
        }
        unlearnt = frozenset(ARMS if random.random() < 0.1 else ())
        tasks.append(TaskScores(task, scale, sums, np.ones(items), unlearnt))
        rows += [
            {"model": "good", "task": task, **scale.columns()},
            *run_scores(tasks[-1], range(seeds)),
        ]
    design = {"trends": [Trend("x", DOSES)], "rivals": {"top": ["overlap"]}}
    rows += judge(tasks, [("top", "pairs/a")], {"top": "top-control"}, **design)
    rows += [about_row("family", "x", "times") | {"model": arm} for arm in DOSES]
    return [row | {"step": 1} for row in rows]


def misses_zero(text):
    """Read the first interval of a text as a person would. A text with none misses nothing."""
    ends = INTERVAL.search(text)
    low, high = (
        (float(re.sub("[%,]", "", end).replace("∞", "inf")) for end in ends.groups())
        if ends
        else (0, 0)
    )
    return low > 0 or high < 0


def test_in_verdict_csv_the_table_and_the_sentences():
    seen = Counter()
    for seed in range(30):
        results = Results(random_study(seed))
        for row in verdict_rows(results.rows):
            low, high, outcome = row["outcome_low"], row["outcome_high"], row["outcome"]
            assert (low is not None and low * high > 0) == (outcome in FINDINGS)
            if outcome in ("no effect", "can't tell"):
                assert (max(-low, high) < row["margin"]) == (outcome == "no effect")
            seen[outcome, row["low"] * row["high"] > 0] += 1
        table = next(verdict_tables(results))
        effect, outcome = (table.header.index(name) for name in ("effect", "verdict"))
        assert all(misses_zero(row[effect]) == (row[outcome] in FINDINGS) for row in table.rows)
        said = " ".join(verdict(results))
        _, *clauses = re.split("(worse|better|no effect|can't tell)", said)
        for word, clause in zip(clauses[::2], clauses[1::2], strict=True):
            assert all(misses_zero(m[0]) == (word in FINDINGS) for m in INTERVAL.finditer(clause))
        assert said.count("To settle") == any(row[outcome] == "can't tell" for row in table.rows)
    # The uncorrected interval would have contradicted each of these outcomes.
    assert all(seen[o, True] for o in ("can't tell", "no effect", "not learnt", "too little data"))
    assert seen["worse", True] and seen["better", True]


def whiskers(axes, width):
    """Give the segments of the lines that are so wide."""
    found = (
        c for c in axes.collections if hasattr(c, "get_segments") and c.get_linewidth()[0] == width
    )
    return [segment for lines in found for segment in lines.get_segments()]


@pytest.mark.parametrize("seed", range(3))
def test_in_the_plots(seed):
    results = Results(random_study(seed))
    [figure], [curves] = opening_figure(results), dose_curves(results)
    for axes in figure.drawing.axes:
        words = {text.get_position()[1]: text.get_text() for text in axes.texts}
        for (low, place), (high, _) in whiskers(axes, 2):
            assert (low * high > 0) == (words[place] in FINDINGS) or low == high
    for axes, task in zip(curves.drawing.axes, Comparisons.of(results).tasks, strict=True):
        rows = [
            row for row in judged(results.rows) if row["task"] == task and row["model"] in DOSES
        ]
        for row, level, whisker in zip(rows, whiskers(axes, 1), whiskers(axes, 1.2), strict=True):
            low, high = (whisker[:, 1] - level[0, 1]).round(12)
            assert (low < high and low * high > 0) == (row["outcome"] in FINDINGS)


def test_on_a_traces_page(tmp_path):
    facts = {"margin": 1, "share": 0.1, "runs": 1, "halved": 1, "sentences": 9}
    trace = [{"metric": f"trace_{name}", "value": value} for name, value in facts.items()]
    for seed in range(8):
        study = store(tmp_path / str(seed), random_study(seed))
        (study / "report.html").touch()
        rows = [{"task": "pairs/b"} | row for row in (*trace, *outcome_rows(study, "pairs/b"))]
        rows = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
        results = Results([*rows, about_row("trace_study", "s")])
        table, own = next(trace_parts(results)), load_results([study])
        expected = [change_text(SCALES["pairs/b"], r, 2) for r in Comparisons.of(own).on("pairs/b")]
        assert [row[2] for row in table.rows] == expected
        assert all(misses_zero(row[2]) == (row[-1] in FINDINGS) for row in table.rows)
        said = " ".join([*trace_verdict(results), table.caption])
        assert all(row[2] in said for row in table.rows if row[0] == "the top by influence")
        assert said.count("To settle") == any(row[-1] == "can't tell" for row in table.rows)


def test_a_finding_is_never_rounded_to_zero():
    row = {"value": -0.02, "low": -0.03998, "high": -0.00002}
    assert change_text(SHARE, row) == "-0.02000 [-0.03998, -0.00002]"
    assert change_text(UNCHANGED, row) == "-1.980% [-3.919%, -0.002%]"
    assert change_text(SHARE, row | {"high": 0.00002}) == "-0.020 [-0.040, 0]"
