"""The tables of the figures behind the verdict."""

from collections.abc import Iterator

from gramprobe.reporting.comparisons import (
    Comparisons,
    compared,
    correction,
    interval_note,
    reading_notes,
)
from gramprobe.reporting.parts import Table, number, p_value
from gramprobe.reporting.task_names import (
    arm_score,
    change_text,
    margins_text,
    size_text,
    task_name,
    task_scale,
)
from gramprobe.stats.repeats import MOST_SEEDS, POWER
from gramprobe.storage.query import Results
from gramprobe.storage.verdict_file import CONTROLS, IN_CORPUS

_MOST_SENTENCES = 100


def verdict_tables(results: Results) -> Iterator[Table]:
    """Give every comparison with its outcome, and what each could have found."""
    comparisons = Comparisons.of(results)
    if comparisons.rows:
        yield _effects(results, comparisons)
    if comparisons.is_tested:
        yield _sensitivity(results, comparisons)


def _effects(results: Results, comparisons: Comparisons) -> Table:
    """Set each arm's score beside those that it is judged against, with the effect and outcome."""
    has_controls = any(row.get("other") for row in comparisons.rows)
    has_added = any(row.get("trained_on") for row in comparisons.rows)
    rows = [
        [
            task_name(results, task),
            compared(row),
            *(arm_score(results, task, arm) for arm in CONTROLS),
            *[arm_score(results, task, row.get("other") or "")] * has_controls,
            arm_score(results, task, row["model"]),
            change_text(task_scale(results, task), row),
            p_value(row.get("p_holm")),
            row["outcome"],
            *[number(row.get("trained_on") or None)] * has_added,
        ]
        for task in comparisons.tasks
        for row in comparisons.on(task)
    ]
    caption = "The effect is the arm's score minus the mean of good's and twin's"
    caption += ", or minus its own control’s where it has one" * has_controls
    caption += f". {interval_note(comparisons)}"
    if comparisons.is_tested:
        margins = margins_text(task_scale(results, task) for task in comparisons.tasks)
        caption += (
            f" {correction(results, comparisons)} The margin of no effect is {margins}. The file "
            "verdict.csv has the uncorrected 95% intervals too."
        )
    caption += (
        " “Trained on” counts the task's items that the arm adds to its training text: its effect "
        "there may be memory."
    ) * has_added
    caption += reading_notes(results, comparisons)
    scores = (*CONTROLS, *["control"] * has_controls, "score")
    header = ("measure", "arm", *scores, "effect", "p", "verdict", *["trained on"] * has_added)
    return Table("effects", "Effects", caption, header, rows)


def _sensitivity(results: Results, comparisons: Comparisons) -> Table:
    """Say how large an effect each of the main arms' comparisons could have found."""
    rows = [
        [
            task_name(results, row["task"]),
            compared(row),
            number(row["n"]),
            *(
                size_text(task_scale(results, row["task"]), row.get(key))
                for key in ("detectable", "margin")
            ),
            number(row.get("seeds_needed")),
        ]
        for row in comparisons.rows
        if row["model"] in comparisons.main_arms
    ]
    caption = (
        f"The effect that a study like this finds in {POWER:.0%} of tries, and the seeds that an "
        f"effect as small as the margin needs. A dash means that it is larger than an accuracy can "
        f"change, or that {MOST_SEEDS} seeds would not do. Both rest on the spread of these few "
        "runs, and so are rough."
    )
    header = ("measure", "arm", "items", "could find", "margin", "seeds for the margin")
    return Table("sensitivity", "What the study could find", caption, header, rows)


def leak_table(results: Results) -> Iterator[Table]:
    """Name the test sentences that the training corpus has."""
    tasks: dict[str, list[str]] = {}
    for text, task in results.details(IN_CORPUS):
        tasks.setdefault(text, []).append(task)
    if tasks:
        rows = [(text, ", ".join(own)) for text, own in tasks.items()][:_MOST_SENTENCES]
        caption = "The verdict leaves out every item that comes from one of these sentences." + (
            f" They are {len(rows):,} of {len(tasks):,}, and about/results.csv has them all."
        ) * (len(rows) < len(tasks))
        title = "Test sentences in the training corpus"
        yield Table("in_corpus", title, caption, ("sentence", "tasks"), rows)
