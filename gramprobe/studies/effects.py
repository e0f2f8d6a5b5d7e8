"""The verdict's rule: what each arm did to each task, judged over seeds and test items."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gramprobe.measures.pairs import balancing_weights
from gramprobe.reading.normalising import sentence_key
from gramprobe.stats.intervals import ALPHA, SHARE_DIFFERENCE, Estimate, unanimous_error
from gramprobe.stats.repeats import Contrast, holm
from gramprobe.storage.scales import MARGINS, Scale
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import (
    CONTROLS,
    EFFECT,
    FEWEST_ITEMS,
    FEWEST_PLAIN_ITEMS,
    RUN_SCORE,
)

# The fewest with which an effect of 0.15, at an SD of 0.02 between runs, is found nine times in ten
# on any task of eight.
DEFAULT_SEEDS = 5
Outcome = Literal["worse", "better", "no effect", "can't tell", "too little data", "not learnt"]
# The columns that a model must beat to have learnt a task: a measure's one, and a probe's two.
_BASELINES = ("baseline", "majority_right", "control_right")


@dataclass(frozen=True)
class Trend:
    """Arms that differ only in a dose, in rising order.

    Attributes:
        from_unchanged: Whether the unchanged text is their dose 0. It isn't where they share
            another change, whose effect would then pass for a trend.
    """

    name: str
    arms: Sequence[str]
    from_unchanged: bool = True

    @property
    def steps(self) -> int:
        """The steps from the lowest dose to the highest."""
        return len(self.arms) - 1 + self.from_unchanged

    @property
    def coefficients(self) -> dict[str, float]:
        """Each arm's part in the least-squares slope of the effects on the doses' ranks."""
        ranks = np.arange(self.steps + 1) - self.steps / 2
        return dict(zip(self.arms, (ranks / (ranks @ ranks))[-len(self.arms) :], strict=True))


@dataclass(frozen=True)
class TaskScores:
    """What every run scored on one task.

    Attributes:
        sums: For each arm, the weighted scores of each (seed, cluster), summed over its items.
        weights: Each cluster's weight. A cluster is the items that are not independent.
        unlearnt: The arms that don't clearly beat the task's own baseline or, where it has no
            pass mark, don't clearly differ from it.
    """

    task: str
    scale: Scale
    sums: Mapping[str, np.ndarray]
    weights: np.ndarray
    unlearnt: frozenset[str] = frozenset()

    def means(self, arm: str) -> np.ndarray:
        """Give the arm's score with each seed."""
        return np.asarray(self.sums[arm].sum(-1) / self.weights.sum())

    @property
    def margin(self) -> float:
        """The largest change that counts as none. A plain score has no unit, and so takes a share."""
        margin = MARGINS[self.scale.kind]
        if self.scale.kind != "plain" or not len(self.weights):
            return margin
        return margin * abs(float(np.mean([self.means(arm) for arm in CONTROLS])))

    def contrast(self, arm: str, against: Sequence[str]) -> Contrast:
        """Give the arm minus the mean of these others, seed by seed.

        Only the scatter of those differences tells how much they vary. The gap between good and
        twin does not, since a damaged model often varies far more than an unchanged one.
        """
        return self._tested(self._changes(arm, against))

    def slope(self, trend: Trend, against: Mapping[str, Sequence[str]]) -> Contrast:
        """Give how much the arms' effects grow from one dose to the next, seed by seed."""
        parts = trend.coefficients.items()
        slopes = sum(part * self._changes(arm, against[arm]) for arm, part in parts)
        return self._tested(np.asarray(slopes), trend.steps)

    def _changes(self, arm: str, against: Sequence[str]) -> np.ndarray:
        """Give the arm's sums minus the mean of these others'."""
        return self.sums[arm] - sum(self.sums[other] for other in against) / len(against)

    def _tested(self, changes: np.ndarray, steps: int = 1) -> Contrast:
        """Join the errors of changes that are spread over so many steps."""
        error = unanimous_error(len(self.weights)) / steps if self.scale.kind == "share" else 0
        return Contrast.of(changes, self.weights, error**2)


@dataclass(frozen=True)
class _Comparison:
    """An arm's effect, or a trend, on one task. With no item left it has no contrast.

    Attributes:
        sides: Every arm that it rests on.
        columns: Those of its row that say what is compared.
        steps: The steps of dose over which a trend may add up to the margin.
    """

    task: TaskScores
    arm: str
    sides: set[str]
    contrast: Contrast | None
    columns: Row
    steps: int = 1

    @property
    def margin(self) -> float:
        """The largest effect that counts as none."""
        return self.task.margin / self.steps

    @property
    def test(self) -> Contrast | None:
        """The contrast, if it can be tested. One seed can't show how much an arm varies."""
        contrast = self.contrast
        return contrast if contrast and contrast.runs > 1 and contrast.has_spread else None

    @property
    def effect(self) -> Estimate:
        """The difference, with an interval if it can be tested."""
        if self.test:
            is_share = self.task.scale.is_share
            return self.test.estimate.within(SHARE_DIFFERENCE if is_share else None)
        value = float(self.contrast.value) if self.contrast else math.nan
        return Estimate(value, math.nan, math.nan, len(self.task.weights))

    def outcome(self, corrected_p: float) -> Outcome:
        """Give the first outcome that fits."""
        effect, margin, scale = self.effect, self.margin, self.task.scale
        if effect.n < (FEWEST_PLAIN_ITEMS if scale.kind == "plain" else FEWEST_ITEMS):
            return "too little data"
        # Without a pass mark a finding stands, but models that know nothing can't show "no effect".
        if self.task.unlearnt >= self.sides and (scale.has_pass_mark or corrected_p >= ALPHA):
            return "not learnt"
        if corrected_p < ALPHA:
            return "better" if (effect.value > 0) == scale.higher_is_better else "worse"
        return "no effect" if -margin < effect.low and effect.high < margin else "can't tell"

    def test_columns(self, corrected_p: float, first_level: float, last_level: float) -> Row:
        """Give the test's figures. The levels are its part of alpha before and after Holm's steps.

        `threshold` is the size that the effect had to pass to be a finding. `seeds_to_settle` would
        find an effect of the size that was seen, or of the margin's if that is larger.
        """
        if not (test := self.test):
            return {}
        detectable = test.detectable(first_level, test.runs)
        is_possible = detectable <= 1 or not self.task.scale.is_share
        return {
            "p": test.p,
            "p_holm": corrected_p,
            "threshold": float(test.half_width(last_level)),
            "detectable": detectable if is_possible else None,
            "seeds_needed": test.runs_needed(self.margin, first_level),
            "seeds_to_settle": test.runs_needed(
                max(self.margin, abs(float(test.value))), first_level
            ),
        }


def judge(
    tasks: Sequence[TaskScores],
    primary: Container[tuple[str, str]] | None = None,
    controls: Mapping[str, str | None] | None = None,
    trained_on: Mapping[tuple[str, str], int] | None = None,
    trends: Sequence[Trend] = (),
    rivals: Mapping[str, Sequence[str]] | None = None,
) -> list[Row]:
    """Give a result row for each arm and task. The 5% of false findings is for all of them together.

    Args:
        tasks: What every run scored.
        primary: The (arm, task) pairs that the study is designed for. They share half of the 5%,
            or have their equal parts where that is more.
        controls: The control of each arm that has its own.
        trained_on: For an (arm, task), how many of the task's items the arm adds to its text.
        trends: Each gets a row of its own on each task, as if it were an arm.
        rivals: The further arms that an arm is set against, each in a row of its own. Only the
            first can be primary.
    """
    own = {arm: control for arm, control in (controls or {}).items() if control}
    comparisons = [
        each
        for task in tasks
        for each in _comparisons(task, own, trained_on or {}, trends, rivals or {})
    ]
    are_primary = [
        (each.arm, each.task.task) in (primary or ()) and each.columns.get("rival", 1) == 1
        for each in comparisons
    ]
    shares = alpha_shares(are_primary)
    corrected = holm([each.test.p if each.test else 1 for each in comparisons], shares)
    left = sum(share for share, p in zip(shares, corrected, strict=True) if p >= ALPHA)
    rows = []
    for each, is_primary, share, p in zip(comparisons, are_primary, shares, corrected, strict=True):
        arm, task = each.arm, each.task
        row = {"model": arm, "task": task.task, "metric": EFFECT, **asdict(each.effect)}
        row |= {
            "outcome": each.outcome(p),
            "margin": each.margin,
            "seeds": len(task.sums[CONTROLS[0]]),
        }
        row |= each.test_columns(p, ALPHA * share, ALPHA * share / (left + share * (p < ALPHA)))
        rows.append(row | each.columns | ({"primary": True} if is_primary else {}))
    return rows


def _comparisons(
    task: TaskScores,
    controls: Mapping[str, str],
    trained_on: Mapping[tuple[str, str], int],
    trends: Sequence[Trend],
    rivals: Mapping[str, Sequence[str]],
) -> Iterator[_Comparison]:
    """Give the comparisons on one task: the trends, and then the arms."""
    against = {arm: [controls[arm]] if arm in controls else CONTROLS for arm in task.sums}
    added, has_items = (
        {arm: trained_on.get((arm, task.task), 0) for arm in against},
        len(task.weights),
    )
    for trend in trends:
        others = {other for arm in trend.arms for other in against[arm]}
        columns: Row = {
            "trained_on": max(added[arm] for arm in trend.arms),
            "doses": trend.steps + 1,
        }
        if others.isdisjoint(CONTROLS) and len(others) > 1:
            columns["against"] = "each dose's control"
        elif not trend.from_unchanged:  # What all the doses are set against drops out of a slope.
            columns["against"], others = "the other doses", set()
        slope = task.slope(trend, against) if has_items else None
        yield _Comparison(task, trend.name, {*trend.arms, *others}, slope, columns, trend.steps)
    for arm in (arm for arm in task.sums if arm not in CONTROLS):
        columns = {"trained_on": added[arm]} | ({"other": controls[arm]} if arm in controls else {})
        effect = task.contrast(arm, against[arm]) if has_items else None
        yield _Comparison(task, arm, {arm, *against[arm]}, effect, columns)
        for rank, rival in enumerate(rivals.get(arm, ()), 1):
            columns = {"trained_on": added[arm], "other": rival, "rival": rank}
            effect = task.contrast(arm, [rival]) if has_items else None
            yield _Comparison(task, arm, {arm, rival}, effect, columns)


def alpha_shares(are_primary: Sequence[bool]) -> list[float]:
    """Give each comparison its share of the chance of a false finding."""
    count = sum(are_primary)
    weight = max((len(are_primary) - count) / max(count, 1), 1)
    total = count * weight + len(are_primary) - count
    return [(weight if is_primary else 1) / total for is_primary in are_primary]


def run_scores(task: TaskScores, seeds: Sequence[int]) -> Iterator[Row]:
    """Give each run's score on the sentences that the verdict used."""
    for arm in task.sums if len(task.weights) else ():
        means = np.exp(task.means(arm)) if task.scale.kind == "log" else task.means(arm)
        for seed, value in zip(seeds, means.tolist(), strict=True):
            place = {"model": arm, "task": task.task, "metric": RUN_SCORE, "seed": seed}
            yield {**place, "value": value, "n": len(task.weights)}


def task_scores(items: pd.DataFrame, scale: Scale, unfit: Container[str] = ()) -> TaskScores:
    """Add up one task's items, which have a row for each `model`, `seed` and `item`.

    Only items that every run scored count, and no sentence does that has an `unfit` item.
    """
    runs = dict(list(items.groupby(["model", "seed"], sort=False)))
    first, arms = next(iter(runs.values())).reset_index(drop=True), np.array([a for a, _ in runs])

    def table(column: str) -> np.ndarray:
        """Give a column as (runs, items)."""
        return np.array([own[column].to_numpy(float) for own in runs.values()])

    clusters = _cluster_numbers(first)
    # A balanced test's cluster is one sentence, but a user's may hold many that did not leak.
    sentences = clusters if "good_form" in first.dropna(axis=1) else _cluster_numbers(first, False)
    is_unfit = np.isin(sentences, sentences[[str(item) in unfit for item in first["item"]]])
    weights = _weights(first, ~np.isnan(table("score")).any(0) & ~is_unfit)
    kept = weights > 0
    clusters = np.unique(clusters[kept], return_inverse=True)[1]

    def summed(column: str) -> dict[str, np.ndarray]:
        """Give each arm's weighted (seeds, clusters) of a column."""
        rows = (table(column) * weights)[:, kept]
        sums = np.array([np.bincount(clusters, row) for row in rows], float)
        return {arm: sums[arms == arm] for arm in dict.fromkeys(arms.tolist())}

    scores, totals = summed("score"), np.bincount(clusters, weights[kept])
    baselines = [summed(column) for column in _BASELINES if column in items and kept.any()]
    signs = [1 if scale.higher_is_better else -1] if scale.has_pass_mark else [1, -1]
    unlearnt = frozenset(
        arm
        for arm, own in scores.items()
        for blind in baselines
        # An arm that makes the right words frequent raises its own baseline too, and has still
        # taught the model something that good lacks.
        if all(
            _fails_to_lead(sign * (own - blind[whose]), totals)
            for whose in (arm, CONTROLS[0])
            for sign in signs
        )
    )
    return TaskScores(first["task"][0], scale, scores, totals, unlearnt)


def _fails_to_lead(lead: np.ndarray, weights: np.ndarray) -> bool:
    """Tell whether a lead of shape (seeds, clusters) is known, and is not clearly above zero.

    Whether these very models have learnt a task is a question about items alone.
    """
    return Contrast.of(lead.mean(0, keepdims=True), weights).estimate.low <= 1e-12


def _cluster_numbers(items: pd.DataFrame, by_cluster: bool = True) -> np.ndarray:
    """Number the items so that those of one `cluster`, or else of one text, share a number."""
    names = []
    for row, cluster, text in items.reindex(columns=["cluster", "text"]).itertuples():
        own = f"text {sentence_key(text)}" if pd.notna(text) else f"row {row}"
        is_named = by_cluster and pd.notna(cluster) and cluster != ""
        names.append(f"cluster {cluster}" if is_named else own)
    return np.unique(names, return_inverse=True)[1]


def _weights(items: pd.DataFrame, usable: np.ndarray) -> np.ndarray:
    """Give each item's weight, or 0. A balanced test is balanced anew over its usable pairs."""
    given = items.reindex(columns=["weight", "good_form", "bad_form"])
    if given.isna().any(axis=None):
        return np.asarray(given["weight"].fillna(1).to_numpy(float) * usable)
    contrasts = list(zip(given["good_form"], given["bad_form"], strict=True))
    return balancing_weights(contrasts, usable)
