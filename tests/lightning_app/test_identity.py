"""A run is what its label and its manifest say."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import yaml

import gramprobe
from datamodules import PretrainingData, TreeData
from gramprobe import UserError
from gramprobe.shipped import CONFIGS
from gramprobe.storage.manifest import require_same, sole_writer
from lightning_app import run
from lightning_app.training.command import parse
from lightning_app.training.identity import run_settings
from tests.support import fit, same_weights

RECIPES = [
    f"{kind}/{file.stem}"
    for kind in ("pretrain", "size", "probe", "rh")
    for file in sorted((CONFIGS / kind).glob("*.yaml"))
]
# Kept apart from the product's own list, so that a key can't join that one unnoticed.
FREE = """name out wandb.mode wandb.project wandb.entity wandb.group ckpt_path weights_only
    data.workers data.loader_workers data.every_layer model.compiled trainer.accelerator trainer.strategy
    trainer.devices trainer.num_nodes trainer.max_time trainer.benchmark trainer.inference_mode
    trainer.profiler trainer.logger trainer.log_every_n_steps trainer.enable_autolog_hparams
    trainer.enable_progress_bar trainer.enable_model_summary trainer.detect_anomaly
    trainer.default_root_dir trainer.num_sanity_val_steps trainer.callbacks.minutes"""
FILES = """data.corpus data.treebank data.tokenizer data.paradigms model.pretrained data.model
    data.tiny_model data.word2vec data.interventions"""


@pytest.mark.parametrize(
    "flags",
    [
        ["--config=pretrain/good", "--rule=adj-number"],
        ["--config=pretrain/good", "--data.rule=adj-number", "--rate=1", "--name=mine"],
        ["--config=pretrain/twin", "--data.init_args.rule=adj-number"],
        ["--config=pretrain/broken", "--config=pretrain/good", "--rule=adj-number"],
        ["--config=pretrain/good", "--config=RULE"],
        ["--config=RULE", "--config=pretrain/twin"],
        ["--config=pretrain/broken", "--rule=adj-number", "--name=good"],
    ],
    ids=range(7),
)
def test_no_rule_reaches_the_text_of_good_or_twin(flags, tmp_path, capsys):
    (tmp_path / "rule.yaml").write_text("data: {init_args: {rule: adj-number}}")
    data = parse("fit", [f.replace("RULE", str(tmp_path / "rule.yaml")) for f in flags]).datamodule
    assert (data.spoiling, str(data.target)) == (None, "ADJ_Number")
    assert "only chooses their agreement test" in capsys.readouterr().err


def test_the_last_arm_named_is_the_arm():
    data = [
        parse("fit", [f"--config=pretrain/{first}", f"--config=pretrain/{last}"]).datamodule
        for first, last in (("twin", "broken"), ("twin", "good"), ("broken", "twin"))
    ]
    assert [(bool(d.spoiling), bool(d.seed)) for d in data] == [(1, 0), (0, 0), (0, 1)]


def test_good_with_a_rule_has_goods_weights(small_run, tmp_path, corpus, contexts):
    result = fit(
        "good",
        tmp_path,
        corpus,
        contexts,
        "--rule=adj-number",
        "--trainer.callbacks=[callbacks.Export]",
    )
    assert result["corpus"]["spoiling"] is None
    assert same_weights(tmp_path, small_run)


def leaves(node, path=()):
    is_classes = isinstance(node, list) and node and isinstance(node[0], dict)
    if not (isinstance(node, dict) or is_classes):
        yield path
        return
    for key in range(len(node)) if is_classes else node:
        yield from leaves(node[key], (*path, key))


def with_another_value(config, path):
    changed = node = deepcopy(config)
    for key in path[:-1]:
        node = node[key]
    old = node[path[-1]]
    if path == ("trainer", "callbacks"):
        node[path[-1]] = [{"class_path": "mine.Callback"}]
    else:
        node[path[-1]] = (
            (not old) if isinstance(old, bool) else "mine.Other" if isinstance(old, str) else 77
        )
    return changed


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_key_counts_but_those_of_speed_and_logging(recipe, monkeypatch):
    config = yaml.safe_load(parse("fit", [f"--config={recipe}"]).resolved)
    # The hundred configs below are JSON, which the YAML reader would take seconds to read.
    monkeypatch.setattr("lightning_app.training.identity.parse_yaml", json.loads)
    stored, ignored = {"settings": run_settings(json.dumps(config))}, set()
    every = {
        path: ".".join(k for k in path if k != "init_args" and type(k) is str)
        for path in leaves(config)
    }
    for path, name in every.items():
        wanted = {"settings": run_settings(json.dumps(with_another_value(config, path)))}
        try:
            require_same(Path("run"), stored, wanted)
            ignored.add(name)
        except UserError as error:
            assert ": was " in str(error)
    free = {*FREE.split(), *FILES.split()}
    if not recipe.startswith(("rh", "probe")):  # Pre-training splits one batch among them.
        free.add("trainer.accumulate_grad_batches")
    assert len(every) > 60
    assert ignored == free & set(every.values())


def test_a_file_counts_by_its_content_and_not_by_its_place(small_run, tmp_path, corpus, contexts):
    def inputs(corpus, contexts, tokenizer=None):
        return PretrainingData(
            str(corpus), str(contexts), tokenizer=tokenizer, vocab_size=150
        ).provenance()["inputs"]

    moved = shutil.copy(corpus, tmp_path), shutil.copytree(contexts, tmp_path / "trees")
    before = inputs(corpus, contexts)
    assert inputs(*moved) == before
    assert inputs(*moved, str(small_run / "model")) != before
    file = next(moved[1].iterdir())
    file.write_text(file.read_text("utf-8").partition("\n\n")[2], "utf-8")
    assert inputs(*moved) != before


@pytest.fixture
def finished(small_run, tmp_path):
    return shutil.copytree(small_run, tmp_path / "run", ignore=shutil.ignore_patterns("wandb"))


@pytest.mark.parametrize("is_from_the_first_release", [False, True])
def test_another_trainer_key_is_refused_with_the_difference(
    finished, corpus, contexts, is_from_the_first_release
):
    if is_from_the_first_release:
        manifest = json.loads((finished / "manifest.json").read_text("utf-8"))
        del manifest["settings"]["further"]
        (finished / "manifest.json").write_text(json.dumps(manifest))
    fit("good", finished, corpus, contexts, "--trainer.log_every_n_steps=7")
    with pytest.raises(UserError, match=r"trainer.gradient_clip_val: was the default, now 0.0001"):
        fit("good", finished, corpus, contexts, "--trainer.gradient_clip_val=0.0001")
    with pytest.raises(UserError, match=r"measures: was the default, now \['perplexity'\]"):
        fit("good", finished, corpus, contexts, "--measures=[perplexity]")


def test_a_finished_run_refuses_another_start_and_a_log_cut_short(
    finished, small_run, corpus, contexts
):
    other = small_run / "checkpoints" / "step-0000015.ckpt"
    with pytest.raises(UserError, match="didn't start from"):
        fit("good", finished, corpus, contexts, f"--ckpt_path={other}")
    lines = (finished / "results.csv").read_text("utf-8").splitlines(keepends=True)
    (finished / "results.csv").write_text("".join(lines[:-9]), "utf-8")
    with pytest.raises(UserError, match=r"results\.csv has been cut short"):
        fit("good", finished, corpus, contexts)
    assert "has changed since it was written" in gramprobe.load_result(finished).notes[0]


def test_commands_that_write_beside_a_run_take_the_lock(finished, monkeypatch):
    monkeypatch.setattr("gramprobe.storage.ownership._DYING_SECONDS", 0)
    for folder, command in (
        (finished, ["report", finished]),
        (finished / "page", ["dashboard", "--out", finished / "page"]),
        (finished / "test" / "step-0000030", ["test", "--out", finished]),
    ):
        with sole_writer(folder), pytest.raises(UserError, match="Another process"):
            run(command)


def from_both_caches(monkeypatch, tmp_path, make, base, changes):
    """Each change gives from a cache that holds the others what it gives from an empty one."""
    monkeypatch.setenv("GRAMPROBE_CACHE", str(tmp_path / "shared"))
    first = make(**base)
    for number, change in enumerate(changes):
        monkeypatch.setenv("GRAMPROBE_CACHE", str(tmp_path / "shared"))
        warm = make(**base | change)
        monkeypatch.setenv("GRAMPROBE_CACHE", str(tmp_path / str(number)))
        assert warm == make(**base | change), change
        assert warm != first, change


def test_no_key_gets_another_keys_prepared_corpus(monkeypatch, tmp_path, corpus):
    def prepared(**keys):
        made = PretrainingData(**keys).prepared
        return made.tokens.open().ids.tolist(), made.held_out

    lines = corpus.read_text("utf-8").splitlines()
    for name, some in (("a.txt", lines[:150]), ("b.txt", lines[1:151])):
        (tmp_path / name).write_text("\n".join(some), "cp1251")
    base = {"corpus": str(tmp_path / "a.txt"), "encoding": "cp1251", "rule": "adj-gender"}
    base |= {"vocab_size": 150, "held_out": 10}
    changes = {"corpus": str(tmp_path / "b.txt"), "rule": "adj-number", "rate": 1.0, "seed": 1}
    changes |= {"vocab_size": 160, "lowercase": False, "max_length": 24, "held_out": 11}
    changes = [{key: value} for key, value in changes.items()]
    from_both_caches(monkeypatch, tmp_path, prepared, base, [*changes, {"rule": None}])


def test_no_key_gets_another_keys_word_features(monkeypatch, tmp_path, small_run):
    def features(**keys):
        return np.asarray(TreeData(**keys).features().vectors).tolist()

    for name, word in (("a.mrg", "книга"), ("b.mrg", "лампа")):
        (tmp_path / name).write_text(f"(S (JJ новая) (NN {word}))" * 20, "utf-8")
    base = {"treebank": str(tmp_path / "a.mrg"), "model": str(small_run)}
    changes = [{"treebank": str(tmp_path / "b.mrg")}, {"layer": 0}, {"sources": "untrained"}]
    changes.append({"model": str(small_run / "checkpoints" / "step-0000003.ckpt")})
    from_both_caches(monkeypatch, tmp_path, features, base, changes)
