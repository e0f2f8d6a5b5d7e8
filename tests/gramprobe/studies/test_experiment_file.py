import re
import runpy
import subprocess
import sys
import tarfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import gramprobe as gp
from gramprobe import UserError
from gramprobe.measures.specs import fingerprint
from gramprobe.studies.experiment import read_experiment
from gramprobe.studies.experiment_file import DEMO, SIBLINGS

HEAD = "corpus: corpus.txt\narms:\n"
ARM = "  back: {reorder: {how: reverse}}\n"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "corpus.txt").write_text("The cats sleep.\nA dog barks.\nBirds sing loudly.\n")
    (tmp_path / "mine.py").write_text("def two(a, b): ...\ndef one(text): return text[1:]\n")

    def written(text):
        (tmp_path / "study.yaml").write_text(text, "utf-8")
        return tmp_path / "study.yaml"

    return written


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (HEAD + ARM + "seed: 3\n", 4, "Did you mean seeds?"),
        ("corpsu: corpus.txt\narms:\n" + ARM, 1, "Did you mean corpus?"),
        ("corpus: lost.txt\narms:\n" + ARM, 1, "lost.txt"),
        ("corpus: data/chilit\narms:\n" + ARM, 1, "gramprobe fetch chilit"),
        (HEAD + "  back:\n    reordr: {how: reverse}\n", 4, "Did you mean reorder?"),
        (HEAD + "  back:\n    reorder:\n      how: local\n      windw: 3\n", 6, "mean window?"),
        (HEAD + "  back:\n    reorder:\n      how: revrse\n", 5, "Did you mean reverse?"),
        (HEAD + "  back:\n  - reorder: reverse\n  - inject: {times: 2}\n", 5, "needs `file`"),
        (HEAD + ARM + "  few: {remove: {regex: '(', rate: 1}}\n", 4, "no regular expression"),
        (HEAD + '  few: {remove: {regex: "\\bcat"}}\n', 3, "single quotes"),
        (HEAD + "  few: {remove: {words: [true, not]}}\n", 3, "in quotes"),
        (HEAD + "  few: {remove: {words: cat}}\n", 3, "go in a list"),
        (HEAD + "  few: {remove: {regex: a, words: [b]}}\n", 3, "exactly one"),
        (HEAD + "  few: {remove: {regex: a}, reorder: reverse}\n", 3, "Several go in a list"),
        (HEAD + "  few: {remove: {regex: a, rate: 60}}\n", 3, "For 60%, write 0.6"),
        (HEAD + "  few: {remove: {regex: a, rate: 0}}\n", 3, "would change nothing"),
        (HEAD + "  few: {inject: {file: corpus.txt, times: 0}}\n", 3, "at least 1"),
        (HEAD + "  mine: {function: mine.py:tow}\n", 3, "Its functions: two, one"),
        (HEAD + "  mine: {function: mine.py:two}\n", 3, "one argument"),
        (HEAD + "  mine: {function: {path: mine.py:one, annotated: true}}\n", 3, "`language:"),
        (
            HEAD + "  mine: [reorder: {unit: tokens}, function: mine.py:one]\n",
            3,
            "before `reorder`",
        ),
        (HEAD + "  wrong: {inflect: adj-gendre}\n", 3, "Unknown rule"),
        (HEAD + "  Good: {reorder: reverse}\n", 3, "always there"),
        (HEAD + "  ../up: {reorder: reverse}\n", 3, "a folder's too"),
        (HEAD + "  10: {reorder: reverse}\n", 3, "arm-10"),
        (HEAD + ARM + "  BACK: {reorder: free}\n", 4, "Two arms"),
        (HEAD + "  a-control: {reorder: free}\n  a: {remove: {regex: a}}\n", 4, "a-control"),
        ("corpus:\narms:\n" + ARM, 1, "is empty"),
        (HEAD + "  mine: {class: x}\n", 3, "Unknown intervention"),
        (HEAD + ARM + "measures: [perplexity: {sentences: 1.5}]\n", 4, "whole number"),
        (HEAD + ARM + "config:\n  model:\n    layres: 3\n", 6, "layers"),
        (HEAD, 2, "at least one change"),
        (HEAD + ARM + "seeds: three\n", 4, "whole number"),
        (HEAD + ARM + "objective: casual\n", 4, "Did you mean causal?"),
        (HEAD + ARM + "recipe: labtop\n", 4, "size/laptop"),
        (HEAD + ARM + "language: xx_core_none\n", 4, "xx_core_none|spacy"),
        (HEAD + ARM + "measures:\n- perplexity\n- agrement\n", 6, "Did you mean agreement?"),
        (HEAD + ARM + "measures:\n- perplexity: {txt: own}\n", 5, "Did you mean text?"),
        (HEAD + ARM + "measures: [agreement]\n", 4, "needs a `treebank`"),
        (HEAD + ARM + "measures: [suite: lost.jsonl]\n", 4, "lost.jsonl"),
        (HEAD + ARM + "config: {data.rule: adj-gender}\n", 4, "The study sets data.rule"),
        (HEAD + ARM + "config: {data.seed: 0}\n", 4, "seed_everything gives the first"),
        (HEAD + ARM + "config: {trainer.devices: 2}\n", 4, "Give --devices"),
        (HEAD + ARM + "pretrained: gpt2\nconfig:\n  model.layers: 4\n", 6, "no effect"),
        (HEAD + ARM + "pretrained: gpt2\nconfig: {data.vocab_size: 99}\n", 5, "no effect"),
        (HEAD + ARM + "recipe: laptop\nconfig: {data.mask_rate: 0.3}\n", 5, "masks nothing"),
        (HEAD + ARM + "causal: true\n", 4, "name the category"),
        (HEAD + ARM + "cluster: slrum\n", 4, "slurm"),
    ],
)
def test_a_mistake_gets_its_line_before_any_work(write, tmp_path, monkeypatch, text, line, message):
    monkeypatch.setenv("GRAMPROBE_DATA", str(tmp_path / "none"))
    with pytest.raises(UserError, match=rf"study.yaml:{line}: .*({message})"):
        gp.study(write(text), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_all_mistakes_are_told_at_once_and_without_torch(write, tmp_path):
    file = write(HEAD + "  back: {reorder: {hwo: reverse}}\nmeasures: [perplexty]\nstep: 3\n")
    code = (
        "import sys, lightning_app\n"
        "try: lightning_app.run(['study', sys.argv[1], '--out', 'never'])\n"
        "except Exception as error: print(error, 'torch' in sys.modules)"
    )
    said = subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True).stdout
    assert all(f"Did you mean {key}?" in said for key in ("how", "perplexity", "steps"))
    assert said.endswith("False\n")


def test_paths_start_at_the_file_and_flags_replace_its_keys(write, tmp_path, monkeypatch):
    file = write(HEAD + "  more: {inject: corpus.txt}\n  mine: {function: mine.py:one}\nsteps: 9\n")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "corpus.txt").write_text("Not this one.\nNor this.\n")
    monkeypatch.chdir(elsewhere)
    arms = gp.preview(file).details["arms"]
    assert [arm["sentences"] for arm in arms] == [3, 5, 3]  # The held-out one isn't added.
    assert read_experiment(file, {}).recipe.get("trainer.max_steps") == 9
    assert read_experiment(file, {"steps": 4}).recipe.get("trainer.max_steps") == 4
    with pytest.raises(UserError, match="sets its own arms"):
        gp.study(file, out="out", rate=0.5)


def test_the_flags_stand_for_a_file(write, monkeypatch):
    monkeypatch.setattr(
        "gramprobe.studies.running.run_study", lambda chosen, *_: gp.Result([], [], chosen)
    )
    written = gp.study(
        write(
            "arms:\n"
            "  broken: {inflect: {rule: adj-number, rate: 0.5}}\n"
            "  broken-0.2: {inflect: {rule: adj-number, rate: 0.2}}\n"
            "measures: [agreement, perplexity]\nsham: true\nprobes: true\nfill_mask: true\n"
            "recipe: laptop\n"
        ),
        out="out",
    ).details
    flagged = gp.study(rule="adj-number", rate=0.5, rates=[0.2], recipe="laptop", out="out").details
    unset = {"data.rule": None, "data.rate": None}
    assert (
        replace(written, recipe=written.recipe.changed(unset), settled=flagged.settled) == flagged
    )
    assert (written.recipe.get("data.agreement"), written.causal) == ("ADJ_Number", True)


def test_a_flags_rule_is_found_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("gramprobe.studies.running.run_study", lambda it, *_: gp.Result([], [], it))
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text("extends: verb-person")
    arms = gp.study(rule="mine.yaml", also="mine.yaml", out="out").details.arms
    assert [arm.rules for arm in arms] == [[str(tmp_path / "mine.yaml")]] * 2


def test_the_later_of_recipe_config_keys_and_flags_wins(write, tmp_path):
    (tmp_path / "wide.yaml").write_text("model: {hidden_size: 48}\ntrainer: {max_steps: 7}\n")

    def settings(keys, **flags):
        recipe = read_experiment(write(f"{HEAD}{ARM}recipe: laptop\n{keys}"), flags).recipe
        return recipe.get("model.hidden_size"), recipe.get("trainer.max_steps")

    assert settings("") == (96, 2000)
    assert settings("config: wide.yaml") == (48, 7)
    assert settings("config: [{model.hidden_size: 24}, wide.yaml]") == (48, 7)
    assert settings("config: wide.yaml\nsteps: 0100") == (48, 100)
    assert settings("config: {trainer.max_steps: 7}", steps=5) == (96, 5)
    assert settings("steps: 9", config=[{"trainer.max_steps": 6}]) == (96, 6)
    assert settings("config: wide.yaml", config=[{"trainer.max_steps": 6}], steps=5) == (48, 5)


def test_a_measure_is_the_same_in_whatever_order_its_keys_stand():
    arguments = {"text": "own", "sentences": 5}
    turned = dict(reversed(arguments.items()))
    assert fingerprint({"perplexity": arguments}) == fingerprint({"perplexity": turned})
    assert fingerprint({"perplexity": arguments}) != fingerprint({"perplexity": {"sentences": 5}})


def test_a_data_file_that_a_function_reads_is_read_again_when_it_changes(write, tmp_path):
    (tmp_path / "word_list.py").write_text(
        "from pathlib import Path\nWORD = (Path(__file__).parent / 'word.txt').read_text()\n"
    )
    (tmp_path / "listed.py").write_text(
        "from word_list import WORD\ndef drop(text): return None if WORD in text else text\n"
    )
    file = write(HEAD + "  mine: {function: listed.py:drop}\n")
    for word, removed in (("cats", 1), ("ds", 1), ("o", 2)):
        (tmp_path / "word.txt").write_text(word)
        assert gp.preview(file).details["arms"][1]["removed"] == removed


SHIPPED = sorted(set(SIBLINGS.parent.glob("*.yaml")) - {DEMO, SIBLINGS})
SCRIPTED = [file for file in SHIPPED if "data/replications" in file.read_text("utf-8")]


@pytest.fixture(scope="module")
def scripted_data(tmp_path_factory):
    """A data folder in which the replications' script has run on stand-ins for the public data."""
    data = tmp_path_factory.mktemp("data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAMPROBE_DATA", str(data))
        script = runpy.run_path(Path(__file__).parents[3] / "examples/replications/make_inputs.py")
        words = ["was", *(verb + ending for verb in script["VERBS"] for ending in ("", "s"))]
        book = (f"Number {n} {word} it." for word in words for n in range(30))
        script["write_lines"](data / "chilit" / "book.txt", book)
        (data / "widet").mkdir()
        with tarfile.open(data / "widet" / "widet.tar.xz", "w:xz") as archive:
            for name, member in script["WIDET_FILES"].items():
                pair = '{"sentence_good": "<wug#0> hurt herself", "sentence_bad": "<wug#0> hurt"}'
                added = "<wug#0> hid herself\n<wug#1> will wash himself"
                (data / name).write_text(pair if name.endswith("jsonl") else added)
                archive.add(data / name, member)
        script["main"]()
    return data


@pytest.mark.parametrize("file", SCRIPTED, ids=lambda f: f.stem)
def test_the_script_writes_what_a_shipped_experiment_reads(file, scripted_data, monkeypatch):
    monkeypatch.setenv("GRAMPROBE_DATA", str(scripted_data))
    assert read_experiment(file.stem, {}).seeds == 3
    for path in re.findall(r"data/(replications/[\w/.]+\w)", file.read_text()):
        assert (scripted_data / path).read_text().strip(), path


def test_the_script_puts_each_noun_in_the_other_genders_frame(scripted_data):
    assert (scripted_data / "replications/evidence/swapped.csv").read_text().splitlines()[1:] == [
        "<wug#0>,<wug#0> will wash herself,<wug#0> will wash himself",
        "<wug#1>,<wug#1> hid himself,<wug#1> hid herself",
    ]


def test_the_scripts_verbs_are_met_only_where_they_are_put_back(scripted_data):
    folder = scripted_data / "replications" / "frequency"
    forms = (folder / "forms.txt").read_text().split()
    kept, back = (Counter((folder / n).read_text().split()) for n in ("corpus.txt", "back.txt"))
    assert {(kept[form], back[form]) for form in forms} == {(0, 25)}


@pytest.mark.parametrize("file", sorted({*SHIPPED} - {*SCRIPTED}), ids=lambda f: f.stem)
def test_a_shipped_experiment_is_right_as_it_stands(file, real_data):
    for name in ("en_core_web_sm", "de_core_news_sm"):
        if name in file.read_text():
            pytest.importorskip(name)
    if not all((real_data / name).is_dir() for name in ("chilit", "de19", "blimp", "german-gsd")):
        pytest.skip("needs real data: `gramprobe fetch chilit de19 blimp german-gsd`")
    experiment = read_experiment(file.stem, {})
    assert (experiment.seeds, experiment.recipe.get("model.optimizer")) == (3, "muon")
    (corpus,) = experiment.recipe.get("data.corpus")
    assert Path(corpus).resolve().is_relative_to(real_data)
