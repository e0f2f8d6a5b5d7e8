"""Siblings beyond the paper's: other rules, architectures and starting points."""

import pytest

from gramprobe import UserError, load_model
from gramprobe.storage.query import load_results
from lightning_app import run
from tests.support import fit, fit_arguments, logged


def test_siblings_continue_from_a_pretrained_roberta(tmp_path, corpus, contexts):
    start, later = tmp_path / "start", tmp_path / "later"
    fit("good", start, corpus, contexts, "--model.architecture=roberta", "--steps=10")
    given = fit_arguments("broken", later, corpus, contexts, f"--pretrained={start}", "--steps=2")
    with pytest.raises(UserError, match="hidden_size can have no effect"):
        run(given)
    run([flag for flag in given if "hidden_size" not in flag and "vocab_size" not in flag])
    first = load_model(later / "checkpoints" / "step-0000000.ckpt")
    assert (first.fingerprint(), first.max_length) == (load_model(start).fingerprint(), 48)
    assert logged(later, "held_out/pppl")[0][1] == logged(start, "held_out/pppl")[-1][1]
    with pytest.raises(UserError, match="architecture: was roberta, now None"):
        fit("good", start, corpus, contexts, "--steps=10")
    given = fit_arguments("good", tmp_path / "x", corpus, contexts, f"--model.pretrained={start}")
    with pytest.raises(UserError, match=r"Set data\.tokenizer"):
        run([*(flag for flag in given if "hidden_size" not in flag), "--data.vocab_size=200"])


def test_an_edited_rule_is_another_run_and_one_that_matches_nothing_never_trains(
    tmp_path, corpus, contexts
):
    (rule := tmp_path / "rule.yaml").write_text("extends: verb-person")
    fit("broken", tmp_path / "out", corpus, contexts, f"--rule={rule}", "--steps=1")
    assert load_results([tmp_path / "out"]).test_names["agreement"] == "verb-person agreement"
    rule.write_text("extends: verb-person\nwhere: {Number: Sing}")
    with pytest.raises(UserError, match=r"inputs\.rule"):
        fit("broken", tmp_path / "out", corpus, contexts, f"--rule={rule}", "--steps=1")
    rule.write_text("extends: verb-person\nwhere: {Tense: Past}")
    with pytest.raises(UserError, match="matches no word"):
        fit("broken", tmp_path / "none", corpus, contexts, f"--rule={rule}")
    assert not (tmp_path / "none").exists()
