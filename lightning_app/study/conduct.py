"""Take a study through its stages."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from gramprobe.models.checkpoint_files import checkpoints_in
from gramprobe.probing.collection import collect_tasks
from gramprobe.probing.treebank_tasks import PAPER_TASKS
from gramprobe.reporting.page import write_report
from gramprobe.results.about import ABOUT, about_row, write_about
from gramprobe.results.files import write_results
from gramprobe.results.items import ITEMS, join_items
from gramprobe.results.query import Results, load_results
from gramprobe.results.verdict_file import VERDICT
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import file_hash, value_hash
from gramprobe.storage.manifest import FURTHER, MANIFEST, read_manifest, require_same, sole_writer
from gramprobe.storage.seals import is_sealed, seal
from lightning_app.slots import slots_for
from lightning_app.stages import has_inputs, is_current, mark_current, stage
from lightning_app.study import analyses
from lightning_app.study.design import ARMS, Run, Study
from lightning_app.study.gathering import corpus_rows, corpus_words, training_rows
from lightning_app.study.judging import verdict_tables
from lightning_app.study.leaks import (
    TestSentence,
    caution_about,
    find_leaks,
    known_sentences,
    leak_counts,
    leak_words,
)
from lightning_app.study.plan import announce_plan
from lightning_app.study.soundness import require_sound
from lightning_app.study.training import train_all
from lightning_app.training.identity import completed, sibling_group
from lightning_app.training.run import require_whole_logs

_GATHERED = ("results.csv", ITEMS, ABOUT)
_DRAWN = ("../report.html", f"../{VERDICT}")


def conduct(study: Study, plan_only: bool = False) -> None:
    """Check the whole study and show its plan. Then train, analyse and report what is left to do."""
    out, runs = study.out, study.runs
    slots = slots_for(runs[0].cli, study.devices, len(runs), len(ARMS))
    data, device = runs[0].cli.datamodule, runs[0].cli.device.type
    for run in runs:
        run.cli.datamodule.check()
    measures = study.prepared_measures()
    tasks = collect_tasks(data.treebank, [*PAPER_TASKS, study.category], encoding=data.encoding)
    stored = read_manifest(out, "study")
    seconds_after = announce_plan(runs, slots, tasks, out)
    if plan_only:
        return
    with sole_writer(out):
        manifest = {"kind": "study", "format": FORMATS["study"]}
        write_json(out / MANIFEST, stored or manifest | asdict(study.extent))
        with stage(out, "prepare"):
            for run in runs:
                _require_own(run)
            tests = list(known_sentences(measures, tasks))
            caution_about(find_leaks(study, tests))
        # Only now, so that a command which is refused leaves the study as it was.
        write_json(out / MANIFEST, manifest | asdict(study.extent))
        train_all(runs, slots, out, seconds_after)
        models = [[r.name, file_hash(r.folder / "model" / "model.safetensors")] for r in runs]
        scored = [models, study.pair_hashes, *study.fingerprints]
        analyses.score(study, measures, scored, device)
        siblings = [model for model, run in zip(models, runs, strict=True) if run.arm in ARMS]
        analyses.probe(study, tasks, siblings, device)
        analyses.intervene(study, tasks, siblings[: len(ARMS)], device)
        if len(siblings) < len(runs):
            analyses.compare_arms(study, tasks, scored, device)
        with stage(out, "report"):
            results = _gather(study, tests, tasks.tasks[0].synthetic or data.synthetic)
            _report(study, results)


def _require_own(run: Run) -> None:
    """Prepare a run's data, and refuse a folder that holds another run or a damaged one."""
    identity, stored = run.cli.identity(), completed(run.manifest, run.folder)
    if run.manifest and any(checkpoints_in(run.folder, rolling=True)):
        if run.finished:  # Its model takes any measure afterwards.
            for settings in (identity["settings"], stored["settings"]):
                settings.get(FURTHER, {}).pop("measures", None)
            require_whole_logs(run.folder)
            require_sound(run)
        require_same(run.folder, stored, identity)


def _gather(study: Study, tests: Sequence[TestSentence], synthetic: bool) -> Results:
    """Join the stages' tables and the verdict into the study's own `results.csv` and `items.csv`."""
    out, broken = study.out, study.broken
    siblings = [run for run in study.runs if run.arm in ARMS]
    causal = [out / "causal"] * (out / "causal" / "results.csv").exists()
    probed = [out / "neurons", *causal, *[out / "dose"] * (len(siblings) < len(study.runs))]
    scores, probes = load_results([out / "scores"]), load_results(probed)
    rows = [*corpus_rows(broken), *training_rows(siblings), *scores.rows]
    rows += (row for row in probes.rows if row["task"] != "about")
    effects, leaks = verdict_tables(study, Results(rows), tests)
    rows += [*effects, *leak_counts(leaks)]
    write_results(out / "results.csv", [{**row, "synthetic": synthetic} for row in rows])
    if not is_sealed(out, _GATHERED):
        join_items(out, [out / "scores", *probed])
        inputs = broken.manifest["inputs"]
        seeds = {
            "siblings": sorted({run.seed for run in study.runs}),
            "twins' data": [
                run.manifest["seeds"]["data"] for run in study.runs if run.arm == "twin"
            ],
            "probes": [dict(probes.details("seeds"))["probes"]],
        }
        notes = [*probes.texts("note"), *_left_out_notes(scores)]
        if any(set(run.manifest.get("measures", [])) - set(study.fingerprints) for run in siblings):
            notes.append("A measure has changed since training. Its curve is of the earlier one.")
        words = [*corpus_words(broken), *(about_row("note", note) for note in notes)]
        words += [*probes.select("category", task="about"), *leak_words(leaks)]
        hashes = [*inputs["corpus"], *inputs["treebank"], *study.pair_hashes]
        write_about(out, hashes, seeds, words)
        seal(out, _GATHERED)
    return load_results([out])


def _left_out_notes(scores: Results) -> Iterator[str]:
    """Say how many items of each task the good model couldn't be scored on, and why."""
    for metric, items in (("pairs_left_out", "pairs"), ("items_left_out", "items")):
        for row in scores.select(metric, model="good"):
            if row["value"]:
                yield f"{row['task']}: {row['value']:,} {items}, as {row['text']}."


def _report(study: Study, results: Results) -> None:
    """Draw the report and log the analysis to W&B, unless these very results have been."""
    inputs, figures = value_hash(results.rows), study.out / "figures"
    if not is_current(figures, inputs, _DRAWN):
        write_report(results, study.out)
        mark_current(figures, inputs, _DRAWN)
    tracking, logged = study.runs[0].cli.options.wandb, study.out / "analysis"
    if tracking.mode != "disabled" and not (
        (logged / "wandb").exists() and has_inputs(logged, inputs)
    ):
        from lightning_app.workspace.analysis_runs import log_analysis

        # Or a sync would send outdated runs too.
        shutil.rmtree(logged / "wandb", ignore_errors=True)
        log_analysis(results, tracking, logged, sibling_group(study.runs[0].manifest))
        mark_current(logged, inputs, ())
