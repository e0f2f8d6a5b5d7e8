"""The stages that follow training. Each is skipped while its results are current."""

import shutil
from collections.abc import Sequence

from gramprobe.measures.measure import Measure
from gramprobe.messages import announce
from gramprobe.probing.causal_analysis.analysis import Causal, run_causal
from gramprobe.probing.collection import TaskCollection
from gramprobe.probing.neuron_analysis.analysis import Analysis, run_analysis
from gramprobe.probing.word_tasks import TooFewWords
from gramprobe.results.files import write_results
from gramprobe.results.items import write_items
from gramprobe.results.query import load_results
from gramprobe.storage.manifest import MANIFEST
from lightning_app.stack_trainer import StackTrainer
from lightning_app.stages import is_current, mark_current, stage
from lightning_app.study.design import ARMS, Study
from lightning_app.study.dose import dose_rows
from lightning_app.study.scoring import score_runs


def score(study: Study, measures: Sequence[Measure], inputs: object, device: str) -> None:
    """Take every measure of every run."""
    output = study.out / "scores" / "results.csv"
    if not is_current(output, inputs):
        with stage(study.out, "score"):
            rows, items = score_runs(study.runs, measures, device)
            write_items(output.parent, items)
            write_results(output, rows)
            mark_current(output, inputs)


def probe(study: Study, tasks: TaskCollection, inputs: object, device: str) -> None:
    output = study.out / "neurons" / "results.csv"
    if is_current(output, inputs):
        return
    with stage(study.out, "probe"):
        # With other seeds the analysis is another one; its probes are still in the cache.
        if (output.parent / MANIFEST).exists():
            shutil.rmtree(output.parent)
        models = {arm: [str(r.folder) for r in study.runs if r.arm == arm] for arm in ARMS}
        analysis = Analysis(models, tasks, StackTrainer([], device), every_step=True, device=device)
        run_analysis(analysis, output.parent)
        mark_current(output, inputs)


def intervene(study: Study, tasks: TaskCollection, inputs: object, device: str) -> None:
    """On the first seed's siblings. A category too rare to probe has been announced already."""
    output, data = study.out / "causal" / "results.csv", study.broken.cli.datamodule
    if is_current(output, inputs) or study.category in tasks.skipped:
        return
    with stage(study.out, "causal"):
        if (output.parent / "inputs.json").exists():  # Those were other models.
            shutil.rmtree(output.parent)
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
        try:
            run_causal(causal, output.parent)
        except TooFewWords as error:
            announce(f"Skipping the causal tests. {error}")
        else:
            mark_current(output, inputs)


def compare_arms(study: Study, tasks: TaskCollection, inputs: object, device: str) -> None:
    output = study.out / "dose" / "results.csv"
    if not is_current(output, inputs):
        with stage(study.out, "dose"):
            scores = load_results([study.out / "scores"])
            write_results(output, list(dose_rows(study.runs, scores, tasks, device)))
            mark_current(output, inputs)
