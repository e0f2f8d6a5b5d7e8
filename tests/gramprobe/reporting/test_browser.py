"""In a real browser, the answer is on the first screen, the rest folds, and printing unfolds it."""

import os
import shutil

import pytest

from lightning_app import run
from tests.gramprobe.reporting.experiments import arm_words, experiment_rows, store


def test_the_first_screen_is_the_answer_and_a_print_has_everything(tmp_path):
    from playwright.sync_api import sync_playwright

    path = shutil.which(os.environ.get("GRAMPROBE_BROWSER", "chromium"))
    if path is None:
        pytest.skip("needs chromium on PATH, or its path in GRAMPROBE_BROWSER")
    rows = experiment_rows({"pairs/test": {"top": -0.2}, "held_out": {"top": 0.2}})
    run(["report", store(tmp_path, rows, arm_words("top", "words reversed", ("a b", "b a")))])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto((tmp_path / "report.html").as_uri())

        def shown():
            sections = "[...document.querySelectorAll('details > :not(summary)')]"
            return set(page.evaluate(f"{sections}.map(each => each.checkVisibility())"))

        for part in ("h1", "#verdict", "#effects_plot", "#changes"):
            box = page.locator(part).bounding_box()
            assert 0 < box["y"] + box["height"] < 720
        page.set_viewport_size({"width": 375, "height": 720})
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert shown() == {False}
        page.emulate_media(media="print")
        assert shown() == {True}
        browser.close()
