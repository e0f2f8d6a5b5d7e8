"""Score the finished siblings on the same items, and compare them pair by pair."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from gramprobe.measures.likelihood import SentenceScore, score_sentences
from gramprobe.measures.pairs import Pair
from gramprobe.measures.preferences import Agreement, pair_outcomes, summarise
from gramprobe.messages import announce
from gramprobe.models.loading import load_model
from gramprobe.results.files import Row
from gramprobe.stats.repeats import over_repeats, share_over_repeats
from lightning_app.study.design import ARMS, Run


def score_runs(runs: Sequence[Run], tests: Mapping[str, list[Pair]], device: str) -> list[Row]:
    held_out = runs[0].cli.datamodule.prepared.held_out
    likelihoods: defaultdict[str, list[list[SentenceScore]]] = defaultdict(list)
    agreements: dict[str, defaultdict[str, list[Agreement]]] = {t: defaultdict(list) for t in tests}
    for run in runs:
        announce(f"Scoring {run.name}")
        model = load_model(run.folder, device)
        likelihoods[run.arm].append(score_sentences(model, held_out))
        for task, pairs in tests.items():
            agreements[task][run.arm].append(summarise(model, pairs, pair_outcomes(model, pairs)))
    rows = list(_likelihood_rows(likelihoods))
    for task, by_arm in agreements.items():
        rows += ({"task": task, **row} for row in _agreement_rows(by_arm))
    return [{**row, "step": runs[0].steps} for row in rows]


def _differences(
    metric: str, scores: Mapping[str, np.ndarray], weights: np.ndarray
) -> Iterator[Row]:
    further = [("good", arm) for arm in scores if arm not in ARMS]
    for first, second in (*combinations(ARMS, 2), *further):
        estimate, p = over_repeats(scores[second] - scores[first], weights)
        yield {"model": second, "other": first, "metric": metric, **asdict(estimate), "p": p}


def _likelihood_rows(by_arm: Mapping[str, list[list[SentenceScore]]]) -> Iterator[Row]:
    losses = {
        arm: -np.array([[s.pll for s in seed] for seed in by_arm[arm]], float) for arm in by_arm
    }
    subwords, words = np.array([(s.subwords, s.words) for s in by_arm["good"][0]], float).T
    for arm in by_arm:
        for metric, counts in (("pppl", subwords), ("pppl_per_word", words)):
            estimate = over_repeats(losses[arm], counts)[0].exp()
            yield {"model": arm, "task": "held_out", "metric": metric, **asdict(estimate)}
    for row in _differences("log_pppl_difference", losses, subwords):
        yield {**row, "task": "held_out"}


def _agreement_rows(by_arm: Mapping[str, list[Agreement]]) -> Iterator[Row]:
    earned = {arm: np.stack([seed.earned for seed in by_arm[arm]]) for arm in by_arm}
    weights = by_arm["good"][0].weights  # One tokenizer, so every run scored the same pairs.
    for arm, seeds in by_arm.items():
        estimate = (
            seeds[0].accuracy if len(seeds) == 1 else share_over_repeats(earned[arm], weights)
        )
        blind = float(np.mean([seed.baseline for seed in seeds]))
        yield {"model": arm, "metric": "accuracy", **asdict(estimate)}
        yield {"model": arm, "metric": "baseline", "value": blind, "n": estimate.n}
        yield {"model": arm, "metric": "pairs_left_out", "value": seeds[0].left_out}
    yield from _differences("accuracy_difference", earned, weights)
