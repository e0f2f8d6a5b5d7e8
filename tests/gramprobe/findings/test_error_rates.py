"""Simulated studies with a known truth, judged by the product's own rule.

`python -m tests.gramprobe.findings.test_error_rates` prints the rates from more studies.
"""

import numpy as np
import pytest
from scipy import stats

from gramprobe.findings.effects import TaskScores, judge
from gramprobe.findings.task_names import PROBE

SENTENCES, STUDIES = 900, 300
NOISES = [(0, False), (0.01, False), (0.04, False), (0.01, True), (0.04, True)]
SEEDS = (1, 2, 3, 5)


def simulated(random, seeds, sd, effects, heavy_tails=False, task="agreement", broken_sd=None):
    """One task. Sentences have 1 to 3 items with one outcome, and runs mostly agree on them."""
    sizes = random.integers(1, 4, SENTENCES).astype(float)
    luck, start = random.random(SENTENCES), random.normal(0, sd / 2, (seeds, 1))
    sums = {}
    for arm, effect in {"good": 0, "twin": 0, **effects}.items():
        noise = random.standard_t(3, seeds) / 3**0.5 if heavy_tails else random.normal(size=seeds)
        own_sd = broken_sd if arm == "broken" and broken_sd else sd
        accuracy = 0.7 + effect + start + own_sd * noise[:, None]
        fresh = random.random((seeds, SENTENCES))
        # A fifth of the draws are the run's own, and those are uniform too.
        sums[arm] = sizes * (np.where(fresh < 0.2, fresh / 0.2, luck) < accuracy)
    return TaskScores(task, PROBE, sums, sizes)


def is_finding(row):
    return row["outcome"] in ("worse", "better")


def rates(seeds, sd, heavy_tails=False, effect=0, studies=STUDIES, **more):
    """Findings and coverage with one comparison a study, where no correction adds caution."""
    random = np.random.default_rng([seeds, round(1000 * sd), heavy_tails])
    tasks = (
        simulated(random, seeds, sd, {"broken": effect}, heavy_tails, **more)
        for _ in range(studies)
    )
    rows = [judge([task])[0] for task in tasks]
    covered = [row["low"] <= effect <= row["high"] for row in rows]
    return np.mean(list(map(is_finding, rows))), np.mean(covered)


def whole_studies(seeds, sd, effect, studies):
    """Studies of the usual size: broken and sham on eight tasks, with the effect on two."""
    random = np.random.default_rng(0)
    for _ in range(studies):
        effects = {"agreement": effect, "other": effect, **dict.fromkeys("abcdef", 0)}
        yield judge(
            [
                simulated(random, seeds, sd, {"broken": own, "sham": 0}, task=task)
                for task, own in effects.items()
            ]
        )


def most(studies):
    """5%, and two standard errors of a rate from so many studies."""
    return 0.05 + 2 * (0.05 * 0.95 / studies) ** 0.5


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize(("sd", "heavy_tails"), NOISES)
def test_false_findings_are_at_most_5_percent_and_intervals_cover(seeds, sd, heavy_tails):
    found, covered = rates(seeds, sd, heavy_tails)
    assert found <= most(STUDIES)
    assert 1 - covered <= most(STUDIES)


def test_the_simulation_catches_a_test_that_takes_the_items_for_the_sample():
    random = np.random.default_rng(0)
    tasks = [simulated(random, 1, 0.04, {"broken": 0}) for _ in range(100)]
    p_values = [stats.ttest_rel(t.sums["broken"][0], t.sums["good"][0]).pvalue for t in tasks]
    assert np.mean(np.less(p_values, 0.05)) > 0.3


@pytest.mark.parametrize("seeds", SEEDS[1:])
def test_intervals_cover_an_effect_whose_arm_varies_more_than_the_unchanged_ones(seeds):
    assert 1 - rates(seeds, 0.005, effect=-0.15, broken_sd=0.04)[1] <= most(STUDIES)


def test_three_seeds_find_an_effect_of_15_points_and_seldom_anything_else():
    studies = list(whole_studies(3, 0.02, -0.15, 100))
    assert np.mean([rows[0]["outcome"] == "worse" for rows in studies]) >= 0.9
    false = [any(map(is_finding, [rows[1], *rows[3:]])) for rows in studies]
    assert np.mean(false) <= most(100)


def test_the_detectable_effect_and_the_seeds_needed_are_what_they_claim():
    random = np.random.default_rng(0)
    rows = [judge([simulated(random, 5, 0.03, {"broken": 0})])[0] for _ in range(100)]
    detectable, seeds = (
        np.median([r[key] for r in rows]) for key in ("detectable", "seeds_needed")
    )
    assert 0.7 < rates(5, 0.03, effect=-detectable)[0] < 0.9
    assert 0.7 < rates(round(seeds), 0.03, effect=-0.05)[0] < 0.9


if __name__ == "__main__":
    print("seeds, SD, heavy tails, false findings, coverage")
    for seeds in SEEDS:
        for sd, heavy_tails in NOISES:
            print(seeds, sd, heavy_tails, *rates(seeds, sd, heavy_tails, studies=2000), sep=", ")
    print("seeds, coverage of an effect of 0.15 at an SD of 0.04 beside unchanged runs at 0.005")
    for seeds in SEEDS:
        print(seeds, rates(seeds, 0.005, effect=-0.15, studies=1000, broken_sd=0.04)[1], sep=", ")
    print("seeds, power for 0.15 at an SD of 0.02 on agreement, on another task, false findings")
    for seeds in SEEDS:
        found = np.array([list(map(is_finding, s)) for s in whole_studies(seeds, 0.02, -0.15, 300)])
        false = np.delete(found, [0, 2], 1).any(1)
        print(seeds, *np.round([*found.mean(0)[[0, 2]], false.mean()], 3), sep=", ")
