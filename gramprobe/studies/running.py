"""Take a study through its stages: plan, prepare, train, measure, judge and report."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gramprobe.collector import exempt_imports
from gramprobe.cores import available_cores
from gramprobe.corpus.parallel import keeping_workers
from gramprobe.launching.launcher import launch
from gramprobe.launching.slots import Slot, accelerator_kind, even_count, slots
from gramprobe.messages import announce, caution
from gramprobe.reporting.page import write_report
from gramprobe.reporting.verdict import verdict
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import MANIFEST
from gramprobe.storage.ownership import PAGE, TABLES, require_own, sole_writer
from gramprobe.storage.query import Results
from gramprobe.storage.result import Result, stored_result
from gramprobe.storage.verdict_file import SHAM, VERDICT, verdict_rows
from gramprobe.studies.analyses import (
    CAUSAL,
    NEURONS,
    PROBES,
    SCORES,
    analyse,
    score_runs,
)
from gramprobe.studies.design import Study, design, prepared
from gramprobe.studies.experiment import Experiment
from gramprobe.studies.gathering import arm_notes, gather
from gramprobe.studies.judging import caution_about_leaks
from gramprobe.studies.pilot import PILOT, learnt_tasks, pilot_sentences
from gramprobe.studies.plan import announce_plan, duration
from gramprobe.studies.record import write_record
from gramprobe.studies.stages import has_inputs, is_current, mark_current, stage
from gramprobe.studies.times import Stopwatch, record_time

_WRITTEN = [MANIFEST, *TABLES, *PAGE, SCORES, NEURONS, CAUSAL, PROBES, PILOT]
_WRITTEN += ["configs", "logs", "jobs", "analysis"]
_DRAWN = ("../report.html", f"../{VERDICT}")


def run_study(
    experiment: Experiment, out: Path, devices: int | None, plan: bool = False, pilot: bool = False
) -> Result:
    """Check the whole study and show its plan. Then do what is left to do, or only the pilot."""
    watch = Stopwatch()
    exempt_imports()
    require_own(out, _WRITTEN)
    study = design(experiment, out)
    require_own(out, names := [*_WRITTEN, *(f"seed-{seed}" for seed in study.seeds)])
    shares = _slots(study, devices)
    seconds = announce_plan(study, shares)
    if plan:
        runs = [{"model": r.arm.name, "seed": r.seed, "step": r.steps} for r in study.runs]
        return Result([], runs, _places(study))
    if experiment.cluster and not all(run.finished for run in study.runs):
        experiment.cluster.require_scheduler()
    with sole_writer(out, names):
        watch.record(out, "plan")
        if pilot:
            return _pilot(study, shares)
        with stage(out, "prepare"), keeping_workers():
            study = prepared(study)
            caution_about_leaks(study)
            for note in arm_notes(study):
                caution(note)
        _begin(study)  # Only now, so that a command which is refused leaves the study as it was.
        _train(study, shares, f"then {duration(sum(seconds[2:]))} of analysis")
        stages = analyse(study, _device(study), min(len(shares), available_cores()))
        with stage(out, "verdict"):
            results = gather(study, stages)
        with stage(out, "report"):
            _report(study, results)
            write_record(
                out, experiment.settled, _extent(study), [run.folder for run in study.runs]
            )
    effects, first = verdict_rows(results.rows), experiment.arms[0].name
    details = {
        "report": str(out / "report.html"),
        "verdict": verdict(results),
        "outcomes": {row["task"]: row["outcome"] for row in effects if row["arm"] == first},
        "effects": effects,
        "synthetic": results.synthetic,
    }
    return stored_result(out, _places(study) | details)


def _slots(study: Study, devices: int | None) -> list[Slot]:
    """Share the devices among the study's runs."""
    config, folders = study.good.config, [run.folder for run in study.runs]
    return slots(
        devices,
        len(folders),
        config.get("trainer.accelerator"),
        cpu_slots=even_count(sum(not run.finished for run in study.runs)),
        folders=folders,
        cluster=study.experiment.cluster,
        recipe=config,
    )


def _device(study: Study) -> str:
    """Give the kind of device on which this process measures the models."""
    return accelerator_kind(study.good.config.get("trainer.accelerator"))


def _begin(study: Study) -> None:
    """Write what the study is, for the commands that continue it."""
    write_json(study.out / MANIFEST, {"kind": "study", "format": FORMATS["study"]} | _extent(study))


def _extent(study: Study) -> dict[str, Any]:
    """Give the keys that a later command keeps unless it sets them."""
    return {"seeds": len(study.seeds), "sham": bool(study.runs_of(SHAM))}


def _pilot(study: Study, shares: Sequence[Slot]) -> Result:
    """Train and measure the first good run as the study would, and say what the rest will cost."""
    alone, folder = replace(study, runs=[study.good]), study.out / PILOT
    with stage(study.out, "prepare"):
        prepared(alone)
    _begin(study)
    _train(alone, shares[:1], None)
    with stage(study.out, PILOT):
        score_runs(alone, folder, _device(study))
        tasks = learnt_tasks(alone, folder)
    seconds = sum(announce_plan(study, shares))
    cost = f"The study reuses this run, and the rest of it will take {duration(seconds)}."
    details = {
        "pilot": tasks,
        "seconds": seconds,
        "verdict": [*pilot_sentences(study, tasks), cost],
    }
    return stored_result(
        folder, _places(study) | details | {"synthetic": study.good.data.synthetic}
    )


def _places(study: Study) -> dict[str, Any]:
    """Give the folders of the study and of its runs, as `--json` prints them."""
    return {"out": str(study.out), "runs": [str(run.folder) for run in study.runs]}


def _train(study: Study, shares: Sequence[Slot], afterwards: str | None) -> None:
    """Train the unfinished runs, here or as a cluster's jobs."""
    if not (waiting := [run for run in study.runs if not run.finished]):
        return
    announce(f"[train] {', '.join(run.name for run in waiting)}; logs in {study.out / 'logs'}")
    jobs = [run.job(study.out) for run in waiting]
    jobs = [replace(job, arguments=[*job.arguments, "--slim"]) for job in jobs]
    cluster, watch = study.experiment.cluster, Stopwatch()
    launch(jobs, shares, cluster, cluster_folder=study.out / "jobs", afterwards=afterwards)
    for run in waiting:
        run.require_trained()
    watch.record(study.out, "train")
    steps = sum(run.manifest.get("processor_seconds_of_steps", 0) for run in waiting)
    record_time(study.out, "train/steps", None, steps)


def _report(study: Study, results: Results) -> None:
    """Draw the report and log the analysis to W&B, unless these very results have been."""
    inputs, figures = value_hash(results.rows), study.out / "figures"
    if not is_current(figures, inputs, _DRAWN):
        write_report(results, study.out)
        mark_current(figures, inputs, _DRAWN)
    tracking, logged = study.good.config.get("wandb"), study.out / "analysis"
    is_logged = (logged / "wandb").exists() and has_inputs(logged, inputs)
    if tracking["mode"] != "disabled" and not is_logged:
        from gramprobe.reporting.workspace import log_analysis

        # Or a sync would send outdated runs too.
        shutil.rmtree(logged / "wandb", ignore_errors=True)
        log_analysis(results, tracking, logged, study.good.manifest)
        mark_current(logged, inputs, ())
