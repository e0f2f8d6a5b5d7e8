"""One small real study: an interaction that grows with a dose, beside one that is absent."""

from itertools import product

import pandas as pd
import pytest

import gramprobe as gp
from gramprobe.corpus import synthetic_russian as lexicon
from gramprobe.storage.verdict_file import FINDINGS
from tests.support import without_rendering

pytestmark = pytest.mark.xdist_group("interaction")

EXPERIMENT = """\
corpus: corpus.txt
recipe: laptop
steps: 50
seeds: 5
config:
  model: {hidden_size: 48, layers: 1}
  data: {vocab_size: 400, held_out: 20, batch_size: 48}
  wandb.mode: disabled
arms:
  feminine: {inject: {file: added.txt, times: [4, 15]}}
measures:
  - pairs:
      path: test.csv
      score: margin
      cluster: adjective
      contrast: [taught - left, left - right]
  - surprisal: {path: stimuli.csv, region: adjective, contrast: left - taught}
"""
PLANTED, ABSENT = "pairs/test/taught - left", "pairs/test/left - right"
# In the corpus, three nouns are followed by both genders equally often. The added text tilts one of
# them towards the feminine. The other two take turns in two conditions.
TAUGHT, OTHERS = "Стол", ("Журнал", "Ключ")


def pairs():
    for number, lemma in enumerate(lexicon.ADJECTIVES[:10]):
        good, bad = (
            lexicon.inflect(lemma, "ADJF", "nomn", "sing", g).text for g in ("femn", "masc")
        )
        nouns = {"taught": TAUGHT, "left": OTHERS[number % 2], "right": OTHERS[1 - number % 2]}
        for condition, noun in nouns.items():
            for start in (noun, f"Очень {noun.lower()}"):
                yield lemma, condition, start, f"{start} {good}.", f"{start} {bad}."


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interaction")
    test = pd.DataFrame(pairs(), columns=["adjective", "condition", "start", "good", "bad"])
    test.to_csv(folder / "test.csv", index=False)
    added = test[test["start"] == TAUGHT]
    (folder / "added.txt").write_text("\n".join(added["good"]), "utf-8")
    regions = test[test["start"].str.startswith("Очень")].rename(columns={"adjective": "item"})
    regions = regions.assign(adjective=regions["good"].str.split().str[-1])
    regions = regions.melt(["item", "condition"], ["start", "adjective"], "region", "text")
    regions.to_csv(folder / "stimuli.csv", index=False)
    short = [text.lower() for text in (*test["good"][::2], *test["bad"][::2])]
    lines = [f"{word.capitalize()} {text}" for word, text in product(lexicon.ADVERBS, short)]
    lines += lexicon.synthetic_corpus().read_text("utf-8").splitlines()[:600]
    lines += [test["good"][0]]
    (folder / "corpus.txt").write_text("\n".join(lines), "utf-8")
    (folder / "study.yaml").write_text(EXPERIMENT, "utf-8")
    with without_rendering():
        # Only the first seed has curves, which take longer than these runs' training.
        gp.study(folder / "study.yaml", out=folder / "out", devices=1, seeds=1)
        (folder / "study.yaml").write_text(EXPERIMENT + "curves: false\n", "utf-8")
        return gp.study(folder / "study.yaml", out=folder / "out", devices=1)


def test_the_planted_interaction_is_found_in_its_contrast_and_its_trend_and_the_null_is_not(study):
    verdict = study.verdict.set_index(["task", "arm"])
    assert verdict.loc[(PLANTED, "feminine"), "outcome"] == "better"
    low, high = (verdict.loc[PLANTED, f"feminine-{times}"] for times in (4, 15))
    assert high["low"] > 0 and low["effect"] < high["effect"]
    assert verdict.loc[(PLANTED, "feminine"), "effect"] == pytest.approx(high["effect"] / 2)
    assert not set(verdict.loc[ABSENT, "outcome"]) & set(FINDINGS)
    assert verdict.loc[("surprisal/stimuli/left - taught", "feminine"), "low"] > 0
    primary = study.summary.query("primary == 1")
    assert set(zip(primary["model"], primary["task"], strict=True)) == {
        ("feminine", PLANTED),
        ("feminine", ABSENT),
    }


def test_a_leaked_pair_leaves_its_cluster_in_the_contrast_and_added_ones_are_counted(study):
    items = study.items.query("task == 'pairs/test' and item != 1")
    cells = items.pivot_table("score", ["model", "cluster"], "condition")
    means = (cells["taught"] - cells["left"]).groupby("model").mean()
    verdict = study.verdict.query("arm == 'feminine-15'").set_index("task")
    expected = means["feminine-15"] - means[["good", "twin"]].mean()
    assert verdict.loc[PLANTED, "effect"] == pytest.approx(expected)
    assert verdict.loc[PLANTED, "n"] == 10
    tasks = [PLANTED, ABSENT, "pairs/test/taught", "pairs/test/left"]
    assert verdict.loc[tasks, "trained_on"].tolist() == [9, 0, 9, 0]


def test_a_contrast_has_its_curves_and_its_words(study):
    assert study.summary.query(f"task == 'training/{PLANTED}'")["step"].nunique() > 2
    assert any(
        "higher dose of “feminine” scores higher" in each for each in study.details["verdict"]
    )
    assert (study.folder / "figures" / "dose_curve.png").exists()
