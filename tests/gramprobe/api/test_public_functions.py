"""Every command is a documented function, whose example runs."""

import doctest
import inspect
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gramprobe as gp
from gramprobe.corpus.in_memory import corpus_paths
from gramprobe.messages import showing_progress
from lightning_app.main import COMMANDS
from tests import released

ROOT = Path(__file__).parents[3]
FUNCTIONS = [name for name in gp.__all__ if name.islower()]


def test_every_command_is_a_function_and_every_public_name_is_listed():
    assert {command.replace("-", "_") for command in COMMANDS} <= set(FUNCTIONS)
    listed = re.findall(r"`gp\.(\w+)", (ROOT / "docs/reference/python.md").read_text("utf-8"))
    assert set(listed) == set(gp.__all__)
    assert not {path.stem for path in (ROOT / "gramprobe").iterdir()} & set(gp.__all__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_arguments_and_its_example_runs(
    name, small_run, tmp_path, monkeypatch, blank_figures
):
    function, results = getattr(gp, name), []
    text = inspect.getdoc(function)
    assert re.findall(r"(?m)^    (\w+):", text.partition("Example:")[0]) == list(
        inspect.signature(function).parameters
    )
    # It refuses a run that has learnt nothing. `test_trace.py` has one that has.
    if name == "trace":
        return

    def watched(*given, **named):
        results.append(function(*given, **named))
        return results[-1]

    monkeypatch.setattr(gp, name, watched)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_run, "run", ignore=shutil.ignore_patterns("wandb"))
    Path("run/config.yaml").write_text(
        Path("run/config.yaml").read_text("utf-8").replace("mode: offline", "mode: disabled"),
        "utf-8",
    )
    names = {"gp": gp, "run": "run", "model": "run/model"}
    example, said = doctest.DocTestParser().get_doctest(text, names, name, None, 0), []
    handler = signal.getsignal(signal.SIGINT)
    with showing_progress(False):
        assert not doctest.DocTestRunner().run(example, out=said.append).failed, "".join(said)
    assert results
    assert signal.getsignal(signal.SIGINT) is handler
    if name.replace("_", "-") in COMMANDS:
        result = results[-1]
        assert {type(result.summary), type(result.items)} == {pd.DataFrame}
        assert "<table" in result._repr_html_()
        keys = set(released.JSON_KEYS.get(name.replace("_", "-"), "").split())
        assert set(result.details) >= keys - LATER_KEYS.get(name, set())


# The study's example only plans, and `test_study.py` checks the rest of its keys.
LATER_KEYS = {"study": {"report", "verdict", "outcomes", "synthetic"}}


def test_importing_loads_no_torch_and_scoring_no_lightning_and_neither_prints(small_run):
    script = (
        "import sys, gramprobe as gp; [getattr(gp, n) for n in gp.__all__ if n != 'load_model'];"
        "assert 'torch' not in sys.modules;"
        f"model = gp.load_model({str(small_run)!r}); gp.score(['Да.'], model=model);"
        "gp.agreement(model=model, pairs=[('Новая книга.', 'Новый книга.')]);"
        "assert 'lightning' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_corpus_is_sentences_or_paths(tmp_path):
    sentences = ["Собака спит.", "Кошка тоже спит."]
    for given in (sentences, pd.DataFrame({"text": sentences}), pd.Series(sentences)):
        (path,) = corpus_paths(given)
        assert Path(path).read_text("utf-8").splitlines() == sentences
    assert len(corpus_paths(["狗在睡觉。"] * 30)) == 1
    (tmp_path / "my texts").mkdir()
    for paths in (["data/chilt", "ruslit"], ["hf:a:b"], [str(tmp_path / "my texts")]):
        assert corpus_paths(paths) == paths
