"""An experiment's page, its opening figure, and names that are hard to draw."""

import csv
import io
import math
import random
import re

import matplotlib
import pytest

from gramprobe.messages import gathered_cautions
from gramprobe.reporting.corpus import marked_pair
from gramprobe.reporting.drawing import STYLE, add_legend, look, panel_title, panels, short_names
from gramprobe.reporting.effect_figures import further_figures, opening_figure
from gramprobe.reporting.fonts import fonts_for
from gramprobe.reporting.learning import measure_curves
from gramprobe.storage.query import Results
from gramprobe.storage.result_folder import about_row
from lightning_app import run
from tests.gramprobe.reporting.experiments import arm_words, corpus_rows, experiment_rows, store

ARMS = ["good", "twin", *(f"the arm with the number {n}" for n in range(15))]


def test_the_page_opens_with_the_answer_folds_the_rest_and_keeps_text_as_text(tmp_path):
    arm, caution = "=<b>$x", "The arm =<b>$x has no control."
    examples = [*[("a b", "b a")] * 6, ("<script>gone", None), (None, "@new")]
    rows = [*experiment_rows({"held_out": {arm: 0.2}}), *corpus_rows("good"), *corpus_rows(arm)]
    words = [*arm_words(arm, "<i>mixed", *examples), about_row("note", caution)]
    run(["report", store(tmp_path, rows, words)])
    page = (tmp_path / "report.html").read_text("utf-8")
    marks = ["<h1>Does", 'id="verdict"', 'class="caution"', 'id="effects_plot"', 'id="changes"']
    marks += ["<details", 'id="changes_1"', 'id="methods"']
    assert not re.search('<details[^>]* open|id="probes"', page)
    assert sorted(marks, key=page.index) == marks
    assert not re.search("<(b|i|script)>", page)
    links = re.findall(r'href="((?:figures/|tables/|methods|references)[^"]+)"', page)
    assert {
        "figures/effects_plot.pdf",
        "tables/effects.tex",
        "methods.txt",
        "references.bib",
    } <= set(links)
    assert all((tmp_path / link).stat().st_size for link in links)
    with (tmp_path / "tables" / "changes_1.csv").open(encoding="utf-8") as file:
        header, *shown = csv.reader(file)
    assert header == ["good read", f"'{arm} read"]
    assert shown[-2:] == [["<script>gone", "(removed)"], ["(added)", "'@new"]]


@pytest.mark.parametrize("effect", [0.01, -0.3, 1.2, 3, 9])
def test_the_plot_has_each_interval_and_its_ticks_say_what_they_stand_at(effect):
    [figure] = opening_figure(Results(list(experiment_rows({"held_out": {"x": effect}}))))
    [axes] = figure.drawing.axes
    [point] = axes.lines
    [whisker] = axes.collections[0].get_segments()
    assert list(whisker[:, 0]) == pytest.approx([effect - 0.02, effect + 0.02])
    assert (point.get_markerfacecolor() == "white") == (effect == 0.01)
    ticks = dict(zip(axes.get_xticks(), axes.get_xticklabels(), strict=True))
    assert len(ticks) >= 2
    for place, label in ticks.items():
        text = label.get_text().replace("−", "-").replace(",", "")
        ratio = float(text[1:]) if text[0] == "×" else 1 + float(text.rstrip("%")) / 100
        assert math.exp(place) == pytest.approx(ratio)


def test_a_large_suite_has_few_panels_and_keeps_the_one_with_a_finding():
    tasks = {f"suite/p{n}": {"x": -0.1 * (n == 19)} for n in range(20)}
    results = Results(list(experiment_rows(tasks, curves=True)))
    [curves] = measure_curves(results)
    titles = [axes.get_title() for axes in curves.drawing.axes]
    assert titles == [*(f"p{n}" for n in range(11)), "p19"]
    assert "12 of 20 tasks" in curves.caption
    effects = [*opening_figure(results), *further_figures(results)]
    assert sum(len(axes.get_yticks()) for f in effects for axes in f.drawing.axes) == 20


@pytest.mark.parametrize(("task", "most"), [("pairs/x", 1.02), ("held_out", 700)])
def test_a_wide_band_does_not_take_the_axis_past_what_a_score_can_be(task, most):
    rows = [
        {**row, "low": -1000, "high": 1e5} if row["task"] == f"training/{task}" else row
        for row in experiment_rows({task: {"x": 0}}, curves=True)
    ]
    [curves] = measure_curves(Results(rows))
    [axes] = curves.drawing.axes
    low, high = axes.get_ylim()
    assert -0.02 <= low < min(axes.lines[0].get_ydata()) < max(axes.lines[0].get_ydata()) < high
    assert high <= most


def test_fifteen_arms_look_different_and_their_legend_fits():
    assert len({look(arm, ARMS)["color"] for arm in ARMS}) == len(ARMS)
    assert look("a-control", ["a", "a-control"])["color"] == look("a", ["a", "a-control"])["color"]
    with matplotlib.rc_context(STYLE):
        figure, [axes] = panels(1)
        for arm in ARMS:
            axes.plot([0, 1], label=arm, **look(arm, ARMS))
        add_legend(figure)
        figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert axes.get_window_extent().height > 1.5 * figure.dpi


def test_long_names_are_cut_only_while_they_stay_distinct():
    alike = [f"{'a' * 20}{n}{'z' * 20}" for n in range(2)]
    assert short_names([*alike, "b" * 40]) == [*alike, f"{'b' * 14}…{'b' * 13}"]
    title = panel_title("distractor_agreement_relational_noun", 3)
    assert title == "distractor_agreement_\nrelational_noun"


def test_the_marks_cover_what_differs_and_lose_no_character():
    def marked(text):
        return [piece for piece, is_marked in text.pieces if is_marked]

    assert list(map(marked, marked_pair("a big cat", "a cat"))) == [["big"], []]
    assert list(map(marked, marked_pair("我们学习", "我们练习"))) == [["学"], ["练"]]
    chance = random.Random(0)
    for _ in range(200):
        texts = ["".join(chance.choices("ab 学ש\t", k=chance.randrange(12))) for _ in range(2)]
        pair = marked_pair(*texts)
        assert list(map(str, pair)) == texts
        old, new = ([p for p, m in each.pieces if not m and p.strip()] for each in pair)
        assert old == new


def test_a_pdf_embeds_the_small_font_and_the_whole_one_only_for_other_letters():
    def fonts(title):
        with matplotlib.rc_context(STYLE), fonts_for(title):
            figure, [axes] = panels(1)
            axes.set_title(title)
            figure.savefig(file := io.BytesIO(), format="pdf")
        return set(re.findall(rb"/BaseFont /[A-Z]+\+(\w+)", file.getvalue()))

    assert fonts("plain “name”") == {b"GramprobeSans"}
    assert fonts("род") == {b"GramprobeSans", b"DejaVuSans"}


def test_letters_that_no_font_has_get_one_caution(monkeypatch, recwarn):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    with gathered_cautions() as said, fonts_for("plain, кириллица"):
        assert not said
    with gathered_cautions() as said, fonts_for("语序"):
        figure, [axes] = panels(1)
        axes.set_title("语序")
        figure.draw_without_rendering()
    assert len(said) == 1
    assert "序 语" in said[0]
    assert not [each for each in recwarn if "Glyph" in str(each.message)]
