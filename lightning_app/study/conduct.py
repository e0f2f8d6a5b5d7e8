"""Take a study through its stages."""

import shutil

from gramprobe.measures.measure import prepare
from gramprobe.measures.pair_tests import Agreement, PairTest
from gramprobe.measures.perplexity import Perplexity
from gramprobe.models.checkpoint_files import checkpoints_in
from gramprobe.probing.collection import collect_tasks
from gramprobe.probing.treebank_tasks import PAPER_TASKS
from gramprobe.reporting.page import write_report
from gramprobe.results.about import ABOUT, about_row, write_about
from gramprobe.results.files import read_results, write_results
from gramprobe.results.query import Results, load_results
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import file_hash, value_hash
from gramprobe.storage.manifest import MANIFEST, read_manifest, require_same, sole_writer
from lightning_app.slots import share_out, trains_on_gpus
from lightning_app.stages import is_current, mark_current, stage
from lightning_app.study import analyses
from lightning_app.study.design import ARMS, Study
from lightning_app.study.gathering import corpus_rows, corpus_words, training_rows
from lightning_app.study.plan import announce_plan
from lightning_app.study.training import train_all
from lightning_app.training.identity import sibling_group


def conduct(study: Study, plan_only: bool = False) -> None:
    out, runs = study.out, study.runs
    data = runs[0].cli.datamodule
    for run in runs:
        run.cli.datamodule.check()
    tests = [
        Perplexity(),
        *(Agreement(None if t == "agreement" else str(g)) for t, g in study.targets.items()),
        *(PairTest(t, p) for t, p in study.pairs.items()),
    ]
    for test in tests:
        prepare(test, data.materials)
    tasks = collect_tasks(data.treebank, [*PAPER_TASKS, study.category], encoding=data.encoding)
    on_gpus = trains_on_gpus(runs[0].cli)
    slots = share_out(study.devices, len(runs), on_gpus, len(ARMS))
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
        analyses.score(study, tests, [models, study.pair_hashes], device)
        siblings = [model for model, run in zip(models, runs, strict=True) if run.arm in ARMS]
        analyses.probe(study, tasks, siblings, device)
        analyses.intervene(study, tasks, siblings[: len(ARMS)], device)
        if len(siblings) < len(runs):
            analyses.compare_arms(study, tasks, [models, study.pair_hashes], device)
        with stage(out, "report"):
            results = _gather(study, tasks.tasks[0].synthetic or data.synthetic)
            _report(study, results)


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
        write_about(out, hashes, seeds, words)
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
