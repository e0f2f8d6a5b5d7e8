"""The manual's examples, taken from its pages. Tiny models stand in for the public ones."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path

import pytest
import yaml

import gramprobe as gp
from lightning_app import run
from tests.tiny_models import tiny_causal, tiny_masked

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CONTRIBUTING.md"]
PAGES += sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))
NEEDS_DATA_OR_TRAINING = re.compile(r"data/|fetch|blimp|probe/neurons|runs/(?!garden-path)")
# What each page's examples must print, which also shows that they were found and run.
PRINTED = {
    "README.md": r"barn +\d+\.\d+",
    "docs/how-to/python.md": r"The cats sleeps\. +-\d+\.\d+",
    "docs/how-to/model.md": r"(?s)The cats sleeps\..*\[MASK\]",
    "docs/how-to/surprisal.md": r"(?s)ambiguous +start +\d+.*comma +start +\d+",
    "docs/how-to/suites.md": r"across a phrase",
    "docs/how-to/probing.md": r"\(3, 3, 16\) \['The', 'cats', 'sleep'\]",
    "docs/how-to/syntax.md": r"(?s)a dog +66\.6.*\(X dog\)",
    "docs/how-to/training.md": r"(?s)layers: 4\n.*architecture: qwen3",
    "docs/reference/rules.md": r"(?s)adj-gender-strict.*Changed lines",
}


def blocks(page):
    """(file name, language, text) of each block. A name counts if it ends the text before."""
    pattern = r"(?ms)(?:`([\w./-]+\.\w+)`:\n\n)?^```(\S*)\n(.*?)^```"
    return re.findall(pattern, (ROOT / page).read_text("utf-8"))


def lines_of(text, *programs):
    """The words of each line of a shell block that starts one of these programs."""
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
    return [words for words in lines if words and words[0] in programs]


def shown(page, *programs):
    texts = (text for _, language, text in blocks(page) if language == "sh")
    return [words for text in texts for words in lines_of(text, *programs)]


def save_files(page):
    for name, _, text in blocks(page):
        if name:
            Path(name).write_text(text, "utf-8")


@cache
def flags_of(command):
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        run([command, "--help"])
    return set(re.findall(r"--[a-z][\w-]*", printed.getvalue()))


@pytest.mark.parametrize("page", PAGES)
def test_a_page_shows_only_real_commands_flags_and_targets(page):
    for _, command, *words in shown(page, "gramprobe", "lightning"):
        flags = {word.partition("=")[0] for word in words if re.match(r"--[\w-]+(=|$)", word)}
        assert flags_of(command), command
        assert flags <= flags_of(command), command
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"))
    assert {words[1] for words in shown(page, "make")} <= set(targets)
    assert all(yaml.safe_load(text) for _, language, text in blocks(page) if language == "yaml")


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_the_links_outside_the_site_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]+)(?:#[\w-]+)?\)", (ROOT / page).read_text("utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


@pytest.fixture(scope="module")
def with_tiny_models(tmp_path_factory):
    """Gives an example's text with a tiny model's folder in place of each public name."""
    folders = {}
    for kind, model in {"gpt": tiny_causal(), "bert": tiny_masked()}.items():
        folders[kind] = tmp_path_factory.mktemp(kind).as_posix()
        model.network.save_pretrained(folders[kind])
        model.tokenizer.save_pretrained(folders[kind])
    public = re.compile(r"(?:distilbert|openai-community|google-bert)/\w*?(gpt|bert)[\w-]*")
    return lambda text: public.sub(lambda name: folders[name[1]], text)


@pytest.mark.parametrize("page", PRINTED)
def test_the_examples_run(page, with_tiny_models, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_files(page)
    for _, language, text in blocks(page):
        if language == "python":
            exec(with_tiny_models(text), {})
        for words in lines_of(text, "gramprobe", "lightning") if language == "sh" else ():
            if not NEEDS_DATA_OR_TRAINING.search(" ".join(words)):
                try:
                    run([with_tiny_models(word) for word in words[1:]])
                except SystemExit as stop:  # As after --print_config.
                    assert not stop.code
    printed = capsys.readouterr().out
    assert re.search(PRINTED[page], printed), printed


def test_the_tutorial_goes_from_its_corpus_to_a_verdict(
    tmp_path, monkeypatch, capsys, blank_figures
):
    """With one short seed on a little of the text, which is too little for the finding itself."""
    page = "docs/tutorial.md"
    shutil.copytree(ROOT / "examples/first-study", tmp_path / "examples/first-study")
    monkeypatch.chdir(tmp_path)
    texts = {
        language: [t for _, k, t in blocks(page) if k == language]
        for language in ("yaml", "text", "python")
    }
    experiment = Path("examples/first-study/experiment.yaml")
    assert texts["yaml"][0] == experiment.read_text("utf-8")
    subprocess.run([sys.executable, *shown(page, "python")[0][1:]], check=True)
    preview, study, *_ = (words[1:] for words in shown(page, "gramprobe"))

    run(preview)
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert all(line.split() in printed for line in texts["text"][0].splitlines())

    for name in ("corpus.txt", "simple.csv", "distractor.csv"):
        file = experiment.with_name(name)
        file.write_text("\n".join(file.read_text("utf-8").splitlines()[:100]), "utf-8")
    run([*study, "--seeds=1", "--steps=3", "--wandb.mode=disabled"])
    capsys.readouterr()
    exec(texts["python"][0], {})
    assert re.search(r"filtered +suite/distractor +-?\d", capsys.readouterr().out)
    assert Path("runs/first/report.html").exists()

    experiment.write_text(texts["yaml"][0].replace("measures:", texts["yaml"][1] + "measures:"))
    assert {"rare", "rare-control"} <= {arm["name"] for arm in run(preview)["arms"]}


def test_the_manuals_interventions_run(tmp_path, monkeypatch):
    page = "docs/how-to/own-code.md"
    monkeypatch.chdir(tmp_path)
    save_files(page)
    files = (yaml.safe_load(text) for _, language, text in blocks(page) if language == "yaml")
    arms = {name: arm for file in files for name, arm in file.get("arms", {}).items()}
    corpus = [f"The noun{n // 10} verb{n % 10}" for n in range(100)] + ["Wugs sleep"]
    counts = {arm["name"]: arm for arm in gp.preview({"arms": arms}, corpus=corpus).details["arms"]}
    assert counts["no-articles"]["changed"] == 100
    assert 0 < counts["half"]["changed"] < 100
    assert counts["no-rare-words"]["changed"] == 1


def test_the_manuals_measure_runs(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_files("docs/how-to/own-code.md")
    listed = Path("measures.yaml")
    listed.write_text(listed.read_text("utf-8").replace("word: not", "word: очень"), "utf-8")
    checkpoint = small_run / "checkpoints" / "step-0000030.ckpt"
    more = ["--config", listed, "--wandb.mode=disabled"]
    result = run(["test", "--ckpt_path", checkpoint, "--out", "out", *more])
    assert [row["value"] < 0 for row in result["results"] if row["task"] == "word_gap"] == [True]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["study"], ["study", "--out", "runs/study-demo", "--recipe", "demo"]),
        (["study", "FILE=my files/a b.yaml"], ["study", "my files/a b.yaml", "--out", "runs/a b"]),
        (["preview", "FILE=a.yaml", "OUT=texts"], ["preview", "a.yaml", "--out", "texts"]),
    ],
)
def test_make_takes_an_experiment_file(given, expected):
    command = ["make", "--dry-run", "--no-print-directory", *given]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert shlex.split(printed.splitlines()[-1])[1:] == expected
