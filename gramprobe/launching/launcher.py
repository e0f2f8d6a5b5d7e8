"""Launch jobs, show how far they are, and give back what they say."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from time import monotonic
from typing import Any

from gramprobe.launching.cluster import Cluster
from gramprobe.launching.job import Job, job_for
from gramprobe.launching.local import run_alone, run_here
from gramprobe.launching.slots import Slot, accelerator_kind
from gramprobe.launching.starter import start_early
from gramprobe.messages import caution, gathered_cautions, shows_progress
from gramprobe.reading.yaml_files import parse_yaml
from gramprobe.recipes.recipe import Recipe

_BAR = "{l_bar}{bar}| {n:,}/{total:,} {unit}, {elapsed} gone, {remaining} left{postfix}"


def launch(
    jobs: Sequence[Job],
    slots: Sequence[Slot],
    cluster: Cluster | None = None,
    *,
    cluster_folder: Path = Path("jobs"),
    title: str | None = "Training",
    afterwards: str | None = None,
    when_ended: Callable[[Job], None] | None = None,
) -> list[dict[str, Any]]:
    """Run the jobs side by side, and give for each the object that its `--json` would print.

    A job's cautions become this process's, and its mistake is raised as a `UserError`.

    Args:
        jobs: What to run, in the order in which to start it.
        slots: The devices, which override those of each job's config.
        cluster: The scheduler to submit to. With none, the jobs run here and end with this process.
        cluster_folder: Where that scheduler's own files go.
        title: That of the progress bar. With none, there is no bar.
        afterwards: Words beside the bar, on what follows the jobs.
        when_ended: Called with each job that has succeeded, while the others go on.
    """
    from tqdm import tqdm

    answers: dict[int, dict[str, Any]] = {}
    by_steps, shown_at = all(job.steps for job in jobs), monotonic()

    def progress() -> int:
        """Count the steps that the jobs have logged, or else the jobs that have ended."""
        return sum(min(job.logged_step(), job.steps) for job in jobs) if by_steps else len(answers)

    def show_progress() -> None:
        """Move the bar. The logs are read only as often as it can be drawn."""
        nonlocal shown_at
        if not bar.disable and (monotonic() - shown_at > 1 or len(answers) == len(jobs)):
            shown_at = monotonic()
            bar.update(max(progress() - bar.n, 0))

    bar = tqdm(
        desc=title,
        total=sum(job.steps for job in jobs) if by_steps else len(jobs),
        initial=progress(),
        unit="steps" if by_steps else "runs",
        mininterval=1 if sys.stderr.isatty() else 60,
        maxinterval=120,
        smoothing=0,  # The mean speed, since runs pause to start and to be measured.
        bar_format=_BAR,
        postfix=afterwards,
        disable=not (jobs and title and shows_progress()),
    )
    if cluster and jobs:
        from gramprobe.launching.slurm import run_on_cluster  # submitit is an extra.

        ending = run_on_cluster(jobs, slots, cluster, cluster_folder, show_progress)
    else:
        ending = run_here(jobs, slots, show_progress)
    with bar, closing(ending):
        for at, outcome in ending:
            answers[at] = outcome.details or {}
            for said in outcome.cautions:
                caution(said)
            if when_ended:
                when_ended(jobs[at])
            show_progress()
    return [answers[at] for at in range(len(jobs))]


def launch_alone(recipe: Recipe, command: str = "fit", *arguments: str) -> dict[str, Any]:
    """Run one recipe as the command line would: on its own devices, and with its own progress."""
    accelerator = recipe.get("trainer.accelerator")
    if on_cpu := accelerator in (None, "auto", "cpu"):
        start_early()
        on_cpu = accelerator_kind(accelerator) == "cpu"
    with tempfile.TemporaryDirectory() as scratch:
        job = job_for(recipe, Path(scratch) / "config.yaml", command=command, arguments=arguments)
        outcome = run_alone(job, on_cpu, echo=shows_progress())
    if shows_progress():  # The job has said them itself.
        with gathered_cautions() as kept:
            kept += outcome.cautions
    else:
        for said in outcome.cautions:
            caution(said)
    return outcome.details or {}


def describe(recipe: Recipe) -> tuple[Recipe, dict[str, Any]]:
    """Prepare a run's data, and give its whole recipe and the identity that its manifest would have."""
    with tempfile.TemporaryDirectory() as empty:  # The recipe's own folder may hold another run.
        answer = launch_alone(recipe.changed({"out": empty}), "fit", "--describe")
    whole = parse_yaml(answer["config"]) | {"out": recipe.get("out")}
    return Recipe(whole, recipe.arm), answer["identity"]
