"""Both analyses' results are computed again from their items, and damaged tables are made again."""

import shutil

import numpy as np
import pytest
from scipy.stats import chi2

from gramprobe import load_result
from gramprobe.measures.target import Target
from gramprobe.probing.causal_analysis.analysis import Causal, run_causal
from gramprobe.probing.collection import collect_tasks
from gramprobe.probing.neuron_analysis.analysis import Analysis, run_analysis
from gramprobe.probing.stack import Stack
from gramprobe.probing.trainer import Trained
from gramprobe.treebanks.ud import read_treebank

WITHOUT_ITEMS = "overlap|classes|neurons|mass|best_layer|finding|(?:top|bottom)_size"


class RidgeTrainer:
    """Probes in closed form, each seed's on its own half of the data: quick, and seeds differ."""

    def __init__(self):
        self.seeds, self.settings, self.calls = [4, 5, 6], {}, 0

    def train(self, task, models, lanes):
        self.calls += 1
        labels = {split: task.labels(split) for split in ("tr", "va", "te")}
        stack = Stack({}, labels, len(task.classes), lanes)
        weights = np.zeros((len(lanes), len(lanes[0].probes), stack.classes, models[0].neurons))
        for lane, own, wanted in zip(lanes, weights, stack.lane_labels("tr"), strict=True):
            half = np.random.default_rng(lane.seed).random(len(labels["tr"])) < 0.5
            features = models[lane.model].of(task.texts("tr"))[half]
            for probe, fitted, answers in zip(lane.probes, own, wanted, strict=True):
                seen = slice(None) if probe.neurons is None else probe.neurons
                x, y = features[:, seen], np.eye(stack.classes)[answers[half]]
                fitted[:, seen] = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y).T

        def guesses(split):
            features = np.stack([models[lane.model].of(task.texts(split)) for lane in lanes])
            return np.einsum("lpcn,lsn->lpsc", weights, features).argmax(3)

        return Trained(guesses("te"), guesses("va"), stack.lane_labels("te"), weights[:, :2])


@pytest.fixture(scope="module")
def checkpoints(small_run):
    return list(map(str, sorted(small_run.glob("checkpoints/step-*.ckpt"))))


@pytest.fixture(scope="module")
def neurons(small_run, checkpoints, treebank, tmp_path_factory):
    models = {"late": [checkpoints[-1], checkpoints[-2]], "early": checkpoints[:2]}
    tasks = collect_tasks(str(treebank), ["VERB_Tense", "NOUN_Number"])
    analysis, out = Analysis(models, tasks, RidgeTrainer()), tmp_path_factory.mktemp("neurons")
    run_analysis(analysis, out)
    return out, analysis.trainer, lambda folder: run_analysis(analysis, folder)


@pytest.fixture(scope="module")
def causal(checkpoints, treebank, tmp_path_factory):
    models, out = {"late": checkpoints[-1]}, tmp_path_factory.mktemp("causal")
    given = (models, read_treebank(treebank), "ADJ_Gender", Target.named("ADJ_Gender"))
    analysis = Causal(*given, RidgeTrainer(), words=120, sample=4, draws=2)
    run_causal(analysis, out)
    return out, analysis.trainer, lambda folder: run_causal(analysis, folder)


def macro_f1(items):
    scores = []
    for _, run in items.groupby("run"):
        for _, guess in run.filter(regex="^class_seed_").items():
            true = run["class"]
            each = [
                2 * ((true == c) & (guess == c)).sum() / ((true == c).sum() + (guess == c).sum())
                for c in {*true, *guess}
            ]
            scores.append(np.mean(each))
    return np.mean(scores)


def mcnemar_p(items):
    first = items[items.run == 0]
    lead = (first.class_seed_4 == first["class"]) - first.control_right_seed_4
    return chi2.sf((abs(lead.sum()) - 1) ** 2 / lead.abs().sum(), 1)


def test_the_neuron_results_follow_from_the_items(neurons):
    result = load_result(neurons[0])
    items, summary = result.items, result.summary
    summary = summary[~summary.metric.str.contains(WITHOUT_ITEMS)]
    for row in summary.itertuples():
        task = items[items.task == row.task]
        own = task[(task.model == row.model) & (task.step == row.step)]
        mean = own.filter(like="right").mean()
        figures = {
            "accuracy": mean.right,
            "majority": mean.majority_right,
            "selectivity": mean.right - mean.control_right,
            "above_majority": mean.right - mean.majority_right,
            "top_minus_all": mean.top_right - mean.right,
            "layer_accuracy": mean.get(f"layer_{row.layer:.0f}_right"),
        }
        for name in ("control", "top", "bottom", "bottom_same_size", "random_same_size"):
            figures[f"{name}_accuracy"] = mean[f"{name}_right"]
            figures[f"top_minus_{name}"] = mean.top_right - mean[f"{name}_right"]
        if row.metric in ("above_untrained", "accuracy_difference"):
            figures[row.metric] = mean.right - task[task.model == row.other].right.mean()
        if row.metric in ("macro_f1", "mcnemar_p"):
            figures[row.metric] = (macro_f1 if row.metric == "macro_f1" else mcnemar_p)(own)
        assert row.value == pytest.approx(figures[row.metric], abs=1e-8), row
    assert summary.metric.nunique() == 18
    assert not items.duplicated(["model", "step", "task", "run", "item"]).any()


def test_each_item_has_its_own_text_and_label(neurons, causal, treebank):
    (task,) = collect_tasks(str(treebank), ["VERB_Tense"]).tasks
    items = load_result(neurons[0]).items.query("task == 'VERB_Tense'")
    tested = {(e.text, e.label) for e in task.examples if e.split == "te"}
    assert set(zip(items.text, items.label, strict=True)) == tested
    assert (items.guess == items.label)[items.right > 0.5].all()
    words = load_result(causal[0]).items.dropna(subset="word")
    assert all(w.text[int(w.start) :].startswith(w.word) for w in words.itertuples())
    feminine = words.word.str.endswith(("ая", "яя", "ую", "юю"))
    assert set(words.label[feminine]) == {"Fem"} != set(words.label)


def causal_figures(own, reference):
    probed, coded, pairs, texts = (
        own[own.measure == name] for name in ("probe", "code", "agreement", "perplexity")
    )
    if len(probed):
        return {
            "level_accuracy": probed.right.mean(),
            "level_control": probed.control_right.mean(),
            "level_selectivity": (probed.right - probed.control_right).mean(),
            "level_difference": probed.right.mean() - reference.right.mean(),
            "level_majority": probed.majority_right.mean(),
            "bits_per_label": coded.bits.mean(),
            "compression": coded.blind_bits.mean() / coded.bits.mean(),
        }
    right, random = (
        (pairs.weight * outcome).sum() / pairs.weight.sum()
        for outcome in (pairs.right, pairs.filter(like="right_random").mean(axis=1))
    )
    loss, random_loss = (
        -pll.sum() / texts.subwords.sum()
        for pll in (texts.pll, texts.filter(like="pll_random").mean(axis=1))
    )
    return {
        "agreement": right,
        "agreement_random": random,
        "agreement_beyond_random": right - random,
        "perplexity": np.exp(loss),
        "perplexity_random": np.exp(random_loss),
        "log_pppl_beyond_random": loss - random_loss,
    }


def test_the_causal_results_follow_from_the_items(causal):
    result = load_result(causal[0])
    summary = result.summary.query("metric not in ('size', 'cka')")
    for row in summary.itertuples():
        task = result.items[result.items.task == row.task]
        figures = causal_figures(task[task.model == row.model], task[task.model == "late"])
        assert row.value == pytest.approx(figures[row.metric], rel=1e-7, abs=1e-7), row
    assert summary.metric.nunique() == 13


def tables(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.csv")}


def cut_short(file):
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:-2]))


@pytest.mark.parametrize(
    ("analysis", "damaged"),
    [
        ("neurons", []),
        ("neurons", ["results.csv"]),
        ("neurons", ["items.csv"]),
        ("causal", []),
        ("causal", ["results.csv", "parts/0.csv"]),
    ],
)
def test_only_tables_that_were_cut_short_are_made_again(analysis, damaged, request, tmp_path):
    whole, trainer, again = request.getfixturevalue(analysis)
    folder, calls = shutil.copytree(whole, tmp_path / "copy"), trainer.calls
    for name in damaged:
        cut_short(folder / name)
    again(folder)
    assert tables(folder) == tables(whole)
    assert (trainer.calls > calls) == bool(damaged)


def test_a_folder_of_the_first_release_opens_and_gains_its_items(neurons, tmp_path):
    whole, _, again = neurons
    later = shutil.ignore_patterns("items.csv", "seals.json")
    folder = shutil.copytree(whole, tmp_path / "copy", ignore=later)
    assert len(load_result(folder).summary) and load_result(folder).items.empty
    again(folder)
    assert tables(folder) == tables(whole)
