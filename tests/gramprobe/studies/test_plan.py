import re

import torch

from gramprobe.studies import plan
from lightning_app import run


def test_the_plan_counts_what_the_sampled_softmax_and_bf16_save(
    tmp_path, corpus, treebank, monkeypatch, capsys
):
    monkeypatch.setattr(plan, "_operations_a_second", lambda: 1e11)

    def minutes(*flags, has_bf16=True):
        monkeypatch.setattr("gramprobe.models.bf16.has_bf16", lambda: has_bf16)
        where = ["--out", tmp_path, "--corpus", corpus, "--treebank", treebank]
        run(["study", "--plan", "--recipe=laptop", "--devices=1", *where, *flags])
        return int(re.search(r"train .*: about (\d+) min", capsys.readouterr().err)[1])

    without_bf16 = minutes("--model.bf16_products=false")
    assert minutes() < without_bf16 < minutes("--model.sampled_softmax=false")
    assert minutes(has_bf16=False) == without_bf16


def test_timing_the_processor_leaves_the_users_threads_as_they_were():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert plan._operations_a_second() > 0
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
