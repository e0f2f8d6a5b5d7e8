"""A study's judged comparisons, and the part that each arm plays in them."""

from dataclasses import dataclass
from functools import cached_property

from gramprobe.reporting.task_names import listed, quoted, task_name, task_scale
from gramprobe.stats.intervals import ALPHA
from gramprobe.storage.query import Results
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import CONTROLS, EFFECT, FINDINGS, SHAM, as_decided, judged


@dataclass(frozen=True)
class Comparisons:
    """The rows of a verdict, one for each arm and task. Results that are no study's have none."""

    rows: list[Row]

    @classmethod
    def of(cls, results: Results) -> "Comparisons":
        """Pick out the comparisons, each with the interval that decided its outcome."""
        rows = judged(results.select(EFFECT))
        return cls([as_decided(row, task_scale(results, row["task"]).is_share) for row in rows])

    @cached_property
    def primary(self) -> list[Row]:
        """The comparisons for which the study is designed, which share half of alpha."""
        return [row for row in self.rows if row.get("primary")]

    @cached_property
    def tasks(self) -> list[str]:
        """The judged tasks, the primary ones first."""
        return list(dict.fromkeys(row["task"] for row in (*self.primary, *self.rows)))

    @cached_property
    def arms(self) -> list[str]:
        """Good, twin, and then every arm that is judged, with the sham last."""
        compared = dict.fromkeys(row["model"] for row in self.rows if not is_trend(row))
        return [*CONTROLS, *sorted(compared, key=lambda arm: arm == SHAM)] if compared else []

    @cached_property
    def trends(self) -> list[str]:
        """The names of the families of arms whose trend over doses is judged."""
        return list(dict.fromkeys(row["model"] for row in self.rows if is_trend(row)))

    @cached_property
    def controls(self) -> dict[str, str]:
        """The control of each arm that is judged against one of its own."""
        return {r["model"]: r["other"] for r in self.rows if r.get("other") and "rival" not in r}

    @cached_property
    def main_arms(self) -> list[str]:
        """The arms that the study is about."""
        if self.primary:
            return list(dict.fromkeys(row["model"] for row in self.primary))
        return [a for a in self.arms if a not in (*CONTROLS, SHAM, *self.controls.values())]

    @property
    def is_tested(self) -> bool:
        """Whether there are the two seeds that a test needs."""
        return any(row["seeds"] > 1 for row in self.rows)

    def on(self, task: str) -> list[Row]:
        """Give every arm's comparison on a task."""
        return [row for row in self.rows if row["task"] == task]

    def most_telling(self, tasks: list[str], count: int) -> list[str]:
        """Choose so many of these tasks: the first, and then those with a finding before the rest."""
        found = {row["task"] for row in self.rows if row["outcome"] in FINDINGS}
        chosen = [*tasks[:1], *sorted(tasks[1:], key=lambda task: task not in found)][:count]
        return [task for task in tasks if task in chosen]


def is_trend(row: Row) -> bool:
    """Tell whether a comparison is a slope over doses, and no single arm's effect."""
    return "doses" in row


def compared(row: Row) -> str:
    """Name a comparison's arm or trend, as a table or a figure does."""
    if "rival" in row:
        return f"{row['model']} against {row['other']}"
    return str(row["model"]) + ", trend" * is_trend(row)


def families(results: Results) -> dict[str, list[str]]:
    """Give the arms that each list of doses made, in rising order."""
    found: dict[str, list[str]] = {}
    for row in results.select("family", task="about"):
        found.setdefault(row["text"], []).append(row["model"])
    return found


def correction(results: Results, comparisons: Comparisons, citation: str = "") -> str:
    """Say how the p values were corrected for the number of comparisons."""
    count, primary = len(comparisons.rows), comparisons.primary
    if count == 1:
        return "With one comparison, p needs no correction."
    corrected = f"Holm's method{citation} corrects p for the {count:,} comparisons"
    if not primary or 2 * len(primary) >= count:  # Then all have equal parts.
        return f"{corrected}."
    tasks = listed([task_name(results, t) for t in dict.fromkeys(r["task"] for r in primary)], 3)
    arms = listed(list(map(quoted, comparisons.main_arms)))
    return f"{corrected}, with weights that give half of the {ALPHA} to {tasks} in {arms}."


def interval_note(comparisons: Comparisons) -> str:
    """Say which interval stands beside an outcome."""
    if not comparisons.is_tested:
        return "One seed gives no interval, and supports no finding."
    if not any("threshold" in row for row in comparisons.rows):
        return "An interval is 95%, and is stretched to zero where there is no finding."
    return (
        "An interval is over seeds and test items, and is corrected for all the comparisons, so it "
        "misses zero exactly where there is a finding."
    ) + (
        " “No effect” has the 95% interval, stretched to zero if need be, which lies within the margin."
    ) * any(row["outcome"] == "no effect" for row in comparisons.rows)


def reading_notes(results: Results, comparisons: Comparisons) -> str:
    """Say how trends, contrasts and surprisal are read, where the study has them."""
    scales = [task_scale(results, task) for task in comparisons.tasks]
    notes = {
        " A trend is the change from one dose to the next, and its margin of no effect is shared "
        "out among those steps.": comparisons.trends,
        " For a contrast, better means only that the difference rose, and worse that it fell.": any(
            scale.contrast for scale in scales
        ),
        " For surprisal, better means only less surprised.": any(s.kind == "bits" for s in scales),
    }
    return "".join(note for note, applies in notes.items() if applies)


def lacks_verdict(results: Results) -> bool:
    """Tell whether these results set twin against good, as a study's do, and judge nothing."""
    return not Comparisons.of(results).rows and any(
        "level" not in row  # A suite's difference may be of any two models.
        for task, scale in results.scales.items()
        for row in results.select(scale.difference, model="twin", other="good", task=task)
    )


def chosen_note(chosen: list[str], tasks: list[str]) -> str:
    """Say how a figure's tasks were chosen, if it doesn't have them all."""
    return (
        f" These are {len(chosen)} of {len(tasks):,} tasks, and those with a finding were taken "
        "first. The file results.csv has them all."
    ) * (len(chosen) < len(tasks))
