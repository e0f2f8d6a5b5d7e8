"""Confirm a ranking by an ordinary study, with fresh seeds and the other half of the test."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import bm25s

from gramprobe.errors import UserError
from gramprobe.interventions.intervention import Sentence
from gramprobe.interventions.kinds.remove import Remove
from gramprobe.interventions.units import text_size
from gramprobe.measures.pairs import Pair
from gramprobe.reading.yaml_files import dump_yaml
from gramprobe.recipes.pretraining import is_measuring
from gramprobe.storage.atomic import write_text
from gramprobe.storage.query import load_results
from gramprobe.storage.tables import Row, as_cell, write_table
from gramprobe.storage.verdict_file import RUN_SCORE, judged
from gramprobe.tracing.origins import column
from gramprobe.tracing.ranking import SENTENCES
from gramprobe.tracing.runs import TracedRun
from gramprobe.tracing.summary import annotations_of, words_in
from gramprobe.tracing.targets import FEWEST_IN_A_HALF, Targets, on_half

CONFIRMATION = "confirmation"
_RIVALS, _RECIPE = "rivals.csv", "recipe.yaml"
_KEPT = (
    *("value", "low", "high", "n", "p", "p_holm", "threshold", "margin", "outcome", "other"),
    *("seeds", "seeds_needed", "seeds_to_settle", "step"),
)
# What a study sets for each of its runs, or for the machine that it is on.
_RESET = {
    **dict.fromkeys(("data.seed", "model.seed", "trainer.default_root_dir", "wandb.group")),
    **{"data.twin": False, "data.sham": False},
    **{"trainer.accelerator": "auto", "trainer.devices": 1, "trainer.num_nodes": 1},
}


def why_not_confirmable(runs: Sequence[TracedRun], targets: Targets) -> str | None:
    """Say what keeps a ranking from being confirmed, if anything does."""
    if runs[0].data.chain:
        return (
            "These runs read a changed corpus, and a study sets its arms beside the unchanged one. "
            "Train on the changed text as a corpus of its own, and trace that."
        )
    if not targets.is_halved:
        return (
            "The test is too small to rank on one half and judge on the other. Each half needs "
            f"{FEWEST_IN_A_HALF} independent items or more."
        )
    if targets.tasks[1:]:
        return (
            f"A confirmation is about one target, and there are {len(targets.tasks):,}. Trace one "
            "alone: name a paradigm with --only, or give a single file."
        )
    return None


def require_confirmable(runs: Sequence[TracedRun], targets: Targets) -> None:
    """Refuse a confirmation that can't be made."""
    if reason := why_not_confirmable(runs, targets):
        raise UserError(f"The ranking can't be confirmed. {reason}")


def require_same_rule(trace: Path, run: TracedRun, rule: Remove, language: str | None) -> None:
    """Refuse a rule that would be credited with what another rule did in a confirmation."""
    if not (rivals := trace / CONFIRMATION / _RIVALS).is_file():
        return
    with rivals.open(encoding="utf-8", newline="") as file:
        stored = [row["rule"] for row in csv.DictReader(file) if "rule" in row]
    if stored and stored != list(map(as_cell, _rule_scores(run, rule, language))):
        raise UserError(
            f"The confirmation in {trace} was made with another --rule. Give that rule or none. "
            f"To try this one, give another --out, or move {trace / CONFIRMATION} elsewhere."
        )


def _rule_scores(run: TracedRun, rule: Remove, language: str | None) -> list[float]:
    """Score each training sentence by the rule's matches for each word."""
    texts = column(run.data.prepared.text.training, "text")
    annotated = zip(texts, annotations_of(run.data, language), strict=True)
    return [rule.count(Sentence(t, annotation=a)) / text_size(t) for t, a in annotated]


def study_folder(trace: Path, share: float) -> Path:
    """Name the folder of the study that confirms a trace's top share."""
    return trace / CONFIRMATION / f"share-{share:g}"


def write_experiment(
    trace: Path,
    runs: Sequence[TracedRun],
    targets: Targets,
    share: float,
    rule: Remove | None,
    language: str | None,
    treebank: str | None,
) -> Path:
    """Write the confirmation's experiment file, with its recipe and its rivals' rankings."""
    folder, run = trace / CONFIRMATION, runs[0]
    texts = list(column(run.data.prepared.text.training, "text"))
    rivals = {"overlap": word_overlap(texts, targets.test.pairs_of(targets.tasks[0]))}
    if rule:
        rivals["rule"] = _rule_scores(run, rule, language)
    write_table(folder / _RIVALS, ["text", *rivals], zip(texts, *rivals.values(), strict=True))
    first_seed = max(seed for each in runs for seed in each.seeds) + 1
    write_text(folder / _RECIPE, dump_yaml(_recipe(run, first_seed, treebank)))
    arms = {"top": {"remove": {"ranked": f"../{SENTENCES}", "share": share}}}
    arms |= {name: {"remove": {"ranked": _RIVALS, "by": name, "share": share}} for name in rivals}
    experiment: dict[str, Any] = {"recipe": _RECIPE, "arms": arms, "rivals": {"top": list(rivals)}}
    experiment["measures"] = [on_half(targets.spec, "second")]
    experiment["curves"] = False  # They are a large part of a short run.
    write_text(file := folder / f"{study_folder(trace, share).name}.yaml", dump_yaml(experiment))
    return file


def word_overlap(texts: Sequence[str], pairs: Sequence[Pair]) -> list[float]:
    """Score each text by BM25, with the words of all the pairs as the query."""
    index = bm25s.BM25()
    index.index(list(map(words_in, texts)), show_progress=False)
    query = [word for pair in pairs for text in pair.sentences for word in words_in(text)]
    return list(index.get_scores(query).tolist())


def _recipe(run: TracedRun, first_seed: int, treebank: str | None) -> dict[str, Any]:
    """Give a run's settings, without its name, its seeds and its measures."""
    callbacks = [each for each in run.config.get("trainer.callbacks") if not is_measuring(each)]
    recipe = run.config.changed(_RESET, {"trainer.callbacks": callbacks})
    values = recipe.given({"data.treebank": treebank}).values
    kept = {key: values[key] for key in ("model", "data", "trainer", "wandb")}
    return {"seed_everything": first_seed, **kept}


def outcome_rows(study: Path, task: str) -> Iterator[Row]:
    """Give the confirmation's judged effects and its runs' margins, if it has finished."""
    if not (study / "report.html").is_file():
        return
    results = load_results([study])
    for row in judged(results.rows):
        if row["task"] == task:
            yield {"model": row["model"], "metric": "trace_effect"} | {k: row.get(k) for k in _KEPT}
    for row in results.select(RUN_SCORE, task=task):
        yield {"metric": "trace_run"} | {key: row[key] for key in ("model", "seed", "value", "n")}
