"""Take a study through its stages."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from datamodules.agreement.pairs import Pair
from datamodules.agreement.target import Target
from datamodules.models.checkpoint_files import checkpoints_in
from datamodules.probing.collection import TaskCollection, collect_tasks
from datamodules.probing.treebank_tasks import PAPER_TASKS
from datamodules.storage.atomic import write_json
from datamodules.storage.formats import FORMATS
from datamodules.storage.hashing import file_hash, value_hash
from datamodules.storage.results import read_results, write_results
from lightning_app.causal.analysis import Causal, run_causal
from lightning_app.neurons.analysis import Analysis, run_analysis
from lightning_app.neurons.stack_trainer import StackTrainer
from lightning_app.report.about import ABOUT, about_row, write_about
from lightning_app.report.page import write_report
from lightning_app.report.results import Results, load_results
from lightning_app.study.design import ARMS, Run
from lightning_app.study.dose import dose_rows
from lightning_app.study.gathering import corpus_rows, corpus_words, training_rows
from lightning_app.study.plan import announce_plan
from lightning_app.study.scoring import score_runs
from lightning_app.study.stages import is_current, mark_current, stage
from lightning_app.study.training import share_out, train_all
from lightning_app.training.identity import sibling_group
from lightning_app.training.manifest import MANIFEST, read_manifest, require_same, sole_writer


@dataclass(frozen=True)
class Study:
    """`pairs` are further tests by name, and `pair_hashes` those of their files."""

    out: Path
    runs: Sequence[Run]
    pairs: Mapping[str, list[Pair]]
    pair_hashes: list[list[str]]
    devices: int | None
    command: Sequence[str]

    @property
    def broken(self) -> Run:
        return next(run for run in self.runs if run.arm == "broken")

    @property
    def category(self) -> str:
        rule = self.broken.cli.datamodule.spoiling.rule
        return f"{rule.parts_of_speech[0]}_{rule.feature}"


def _targets(runs: Sequence[Run]) -> dict[str, Target]:
    """Every arm takes the agreement test of every arm's rule."""
    main = runs[0].cli.datamodule.target
    spoilings = (run.cli.datamodule.spoiling for run in runs if run.arm not in ARMS)
    further = (Target.of(spoiling.rule) for spoiling in spoilings)
    return {"agreement": main} | {f"agreement/{each}": each for each in further if each != main}


def conduct(study: Study, plan_only: bool = False) -> None:
    out, runs = study.out, study.runs
    data = runs[0].cli.datamodule
    for run in runs:
        run.cli.datamodule.check()
    targets = _targets(runs)
    tests = {task: data.agreement_pairs(None, target) for task, target in targets.items()}
    tests |= study.pairs
    tasks = collect_tasks(data.treebank, [*PAPER_TASKS, study.category])
    on_gpus = torch.cuda.is_available() and runs[0].cli.options.trainer.accelerator != "cpu"
    slots = share_out(study.devices, len(runs), on_gpus)
    read_manifest(out, "study")
    announce_plan(runs, slots, tasks, out)
    if plan_only:
        return
    with sole_writer(out):
        write_json(out / MANIFEST, {"kind": "study", "format": FORMATS["study"]})
        with stage(out, "prepare"):
            for run in runs:
                identity = run.cli.identity()
                if run.manifest and any(checkpoints_in(run.folder, rolling=True)):
                    require_same(run.folder, run.manifest, identity)
        train_all(runs, slots, out)
        device = "cuda" if on_gpus else "cpu"
        models = [[r.name, file_hash(r.folder / "model" / "model.safetensors")] for r in runs]
        _score(study, tests, [models, study.pair_hashes], device)
        siblings = [model for model, run in zip(models, runs, strict=True) if run.arm in ARMS]
        _probe(study, tasks, siblings, device)
        _intervene(study, tasks, siblings, device)
        if len(siblings) < len(runs):
            _compare_arms(study, tasks, [models, study.pair_hashes], device)
        with stage(out, "report"):
            results = _gather(study, tasks.tasks[0].synthetic or data.synthetic)
            _report(study, results)


def _score(study: Study, tests: Mapping[str, list[Pair]], inputs: object, device: str) -> None:
    output = study.out / "scores" / "results.csv"
    if not is_current(output, inputs):
        with stage(study.out, "score"):
            names = {task: target.description for task, target in _targets(study.runs).items()}
            rows = score_runs(study.runs, tests, device)
            write_results(output, [{**row, "detail": names.get(row["task"])} for row in rows])
            mark_current(output, inputs)


def _probe(study: Study, tasks: TaskCollection, inputs: object, device: str) -> None:
    output = study.out / "neurons" / "results.csv"
    if is_current(output, inputs):
        return
    with stage(study.out, "probe"):
        # With other seeds the analysis is another one; its probes are still in the cache.
        if (output.parent / MANIFEST).exists():
            shutil.rmtree(output.parent)
        models = {arm: [str(r.folder) for r in study.runs if r.arm == arm] for arm in ARMS}
        analysis = Analysis(models, tasks, StackTrainer([], device), every_step=True, device=device)
        run_analysis(analysis, output.parent, study.command)
        mark_current(output, inputs)


def _intervene(study: Study, tasks: TaskCollection, inputs: object, device: str) -> None:
    """On the first seed's siblings. A category too rare to probe has been announced already."""
    output, data = study.out / "causal" / "results.csv", study.broken.cli.datamodule
    if is_current(output, inputs) or study.category in tasks.skipped:
        return
    with stage(study.out, "causal"):
        first = [run for run in study.runs if run.seed == study.runs[0].seed and run.arm in ARMS]
        causal = Causal(
            {run.arm: str(run.folder) for run in first},
            data.agreement_treebank,
            study.category,
            data.target,
            StackTrainer([], device),
            paradigms=data.paradigms,
            device=device,
        )
        run_causal(causal, output.parent, study.command)
        mark_current(output, inputs)


def _compare_arms(study: Study, tasks: TaskCollection, inputs: object, device: str) -> None:
    output = study.out / "dose" / "results.csv"
    if not is_current(output, inputs):
        with stage(study.out, "dose"):
            scores = load_results([study.out / "scores"])
            write_results(output, list(dose_rows(study.runs, scores, tasks, device)))
            mark_current(output, inputs)


def _gather(study: Study, synthetic: bool) -> Results:
    """Join the stages' rows into the study's own `results.csv`."""
    out, broken = study.out, study.broken
    siblings = [run for run in study.runs if run.arm in ARMS]
    causal = [out / "causal"] * (out / "causal" / "results.csv").exists()
    scores = load_results([out / "scores"])
    probes = load_results(
        [out / "neurons", *causal, *[out / "dose"] * (len(siblings) < len(study.runs))]
    )
    rows = [*corpus_rows(broken), *training_rows(siblings), *scores.rows]
    rows += (row for row in probes.rows if row["task"] != "about")
    before = read_results(out / "results.csv") if (out / "results.csv").exists() else None
    write_results(out / "results.csv", [{**row, "synthetic": synthetic} for row in rows])
    if before != read_results(out / "results.csv") or not (out / ABOUT).exists():
        inputs = broken.manifest["inputs"]
        seeds = {
            "siblings": sorted({run.seed for run in study.runs}),
            "twins' data": [
                run.manifest["seeds"]["data"] for run in study.runs if run.arm == "twin"
            ],
            "probes": [dict(probes.details("seeds"))["probes"]],
        }
        notes = probes.texts("note") + [
            f"{row['task']}: {row['value']} pairs, as too long for the models."
            for row in scores.select("pairs_left_out", model="good")
            if row["value"]
        ]
        words = [*corpus_words(broken), *(about_row("note", note) for note in notes)]
        words += probes.select("category", task="about")
        hashes = [*inputs["corpus"], *inputs["treebank"], *study.pair_hashes]
        write_about(out, study.command, hashes, seeds, words)
    return load_results([out])


def _report(study: Study, results: Results) -> None:
    page, inputs = study.out / "report.html", value_hash(results.rows)
    drawn, logged = study.out / "figures" / "fig2_accuracy.pdf", study.out / "analysis" / "wandb"
    if not (page.exists() and is_current(drawn, inputs)):
        write_report(results, study.out)
        mark_current(drawn, inputs)
    tracking = study.runs[0].cli.options.wandb
    if tracking.mode != "disabled" and not is_current(logged, inputs):
        from lightning_app.workspace.analysis_runs import log_analysis

        shutil.rmtree(logged, ignore_errors=True)  # Or a sync would send outdated runs too.
        log_analysis(results, tracking, logged.parent, sibling_group(study.runs[0].manifest))
        mark_current(logged, inputs)
