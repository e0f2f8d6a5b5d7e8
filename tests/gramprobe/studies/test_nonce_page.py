"""The manual's way from a nonce word to a mixed model, with one short seed."""

import re
import runpy
import shutil
import subprocess

import pandas as pd
import pytest

from lightning_app import run
from tests.test_docs import ROOT, save_files, shown

PAGE = "docs/how-to/nonce-words.md"


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with lme4")
def test_the_page_runs_to_its_mixed_model(tmp_path, monkeypatch, capsys, blank_figures):
    monkeypatch.chdir(tmp_path)
    script = shutil.copy(ROOT / "examples/first-study/make_corpus.py", tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("\n".join(corpus.read_text().splitlines()[:300]))
    save_files(PAGE)
    for _, command, *words in shown(PAGE, "gramprobe"):
        short = ["--seeds=1", "--steps=2", "--wandb.mode=disabled"] * (command == "study")
        run([command, *words, *short])
    printed = capsys.readouterr()
    assert "12 new words, 0 of them cut" in printed.out
    [counts] = re.findall(r"(?m)^glim .*", printed.out.partition("Times read")[2])
    read = pd.read_csv("runs/wugs-read/items.csv").query("match == 'glim' and step == 2")
    assert list(map(float, counts.split()[1:])) == read["count"].tolist()
    assert read["count"].sum() > 0
    assert "Scoring the checkpoints" not in printed.err
    [command] = shown(PAGE, "Rscript")
    fitted = subprocess.run(command, capture_output=True, text=True, check=False)
    assert re.search(r"(?s)wugs-16 .*log2\(1 \+ count\) +-?\d", fitted.stdout), fitted.stderr
