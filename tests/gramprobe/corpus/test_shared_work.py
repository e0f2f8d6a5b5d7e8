"""What a study's seeds and arms share as their texts are prepared."""

import os

import pytest

from gramprobe.corpus.parallel import in_order, keeping_workers
from tests.gramprobe.corpus.test_changed import Chain, Setting, arm, corpus_of, read  # noqa: F401

ANN = {"remove": {"words": ["ann"]}}


@pytest.mark.parametrize(
    "specs", [[ANN], [ANN, {"reorder": "reverse"}], [{"replace": {"words": {"ann": "eva"}}}]]
)
def test_an_arm_that_draws_nothing_is_made_once_for_all_seeds(corpus_of, specs, monkeypatch):  # noqa: F811
    first, second = (arm(corpus_of(), *specs, seed=seed) for seed in (0, 1))
    assert first.folder == second.folder
    monkeypatch.setattr(Chain, "cache_key", lambda _: ["afresh", specs])
    assert read(arm(corpus_of(), *specs, seed=1)) == read(first)


def test_an_arm_that_draws_differs_from_seed_to_seed(corpus_of):  # noqa: F811
    control = Chain([ANN], Setting()).control()
    some = {"remove": ANN["remove"] | {"rate": 0.5}}
    for specs in (control, [some], [ANN, {"reorder": "shuffle"}]):
        first, second = (read(arm(corpus_of(), *specs, seed=seed)) for seed in (0, 1))
        assert first != second


def worker(_):
    return os.getpid()


def test_workers_are_kept_only_within_the_block():
    def workers():
        return {pid for _ in range(3) for pid in in_order(worker, range(4), 2, remembers=True)}

    with keeping_workers():
        kept = workers()
    assert len(kept) <= 2 < len(later := workers())
    assert not kept & later
