"""Take each measure of every finished sibling, and compare the arms item by item."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from gramprobe.errors import UserError
from gramprobe.measures.measure import Measure, scale_of, take
from gramprobe.measures.summaries import by_task, difference_row, left_out, summary_rows
from gramprobe.messages import announce
from gramprobe.models.loading import load_model
from gramprobe.results.files import Row
from gramprobe.results.scales import Scale
from lightning_app.study.design import ARMS, Run


def score_runs(
    runs: Sequence[Run], measures: Sequence[Measure], device: str
) -> tuple[list[Row], list[Row]]:
    """Take each measure of each run, and return the result rows and the items."""
    materials = runs[0].cli.datamodule.materials
    items: list[Row] = []
    owners: dict[str, Measure] = {}
    taken: dict[str, dict[str, list[list[Row]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        announce(f"Scoring {run.name}")
        model = load_model(run.folder, device)
        place = {"model": run.arm, "step": run.steps, "seed": run.seed}
        for measure in measures:
            for task, own in by_task(take(measure, model, materials)).items():
                if owners.setdefault(task, measure) is not measure:
                    raise UserError(f"Two measures give a task named {task}. Rename one.")
                taken[task][run.arm].append(own)
                items += ({**row, **place} for row in own)
    rows = [row for task, arms in taken.items() for row in _compared(scale_of(owners[task]), arms)]
    return [{**row, "step": runs[0].steps} for row in rows], items


def _compared(scale: Scale, arms: Mapping[str, list[list[Row]]]) -> Iterator[Row]:
    """Give one task's figures for each arm, and the differences between arms."""
    for arm, seeds in arms.items():
        yield from ({"model": arm, **row} for row in summary_rows(scale, seeds))
        first, unscored = seeds[0][0], left_out(seeds[0])
        if "bad" in first or unscored:
            metric = "pairs_left_out" if "bad" in first else "items_left_out"
            place = {"model": arm, "task": first["task"], "detail": scale.description}
            why = " or ".join(unscored) or None
            yield {**place, "metric": metric, "value": unscored.total(), "text": why}
    further = [("good", arm) for arm in arms if arm not in ARMS]
    for other, arm in (*combinations(ARMS, 2), *further):
        yield {"model": arm, "other": other, **difference_row(scale, arms[arm], arms[other])}
