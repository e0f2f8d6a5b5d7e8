"""Look things up in the rows of one or more `results.csv` files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.results.about import ABOUT
from gramprobe.results.files import Row, read_results


class Results:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = list(rows)
        self._by_metric: defaultdict[str, list[Row]] = defaultdict(list)
        for row in rows:
            self._by_metric[row["metric"]].append(row)

    @property
    def synthetic(self) -> bool:
        return any(row.get("synthetic") for row in self.rows)

    def for_json(self) -> dict[str, Any]:
        rows = [row for row in self.rows if row["task"] != "about"]
        return {"notes": self.texts("note"), "synthetic": self.synthetic, "results": rows}

    def select(self, metric: str, **columns: Any) -> list[Row]:
        rows = self._by_metric.get(metric, [])
        return [row for row in rows if all(row.get(name) == v for name, v in columns.items())]

    def distinct(self, column: str, metric: str, **columns: Any) -> list[Any]:
        return list(dict.fromkeys(row.get(column) for row in self.select(metric, **columns)))

    def last(self, metric: str, **columns: Any) -> Row | None:
        """The matching row of the latest step."""
        return max(self.select(metric, **columns), key=lambda row: row.get("step", 0), default=None)

    def value(self, metric: str, **columns: Any) -> Any:
        return (self.last(metric, **columns) or {}).get("value")

    def texts(self, metric: str) -> list[str]:
        return self.distinct("text", metric, task="about")

    def details(self, metric: str) -> list[tuple[str, str]]:
        rows = self.select(metric, task="about")
        return list(dict.fromkeys((row.get("text", ""), row.get("detail", "")) for row in rows))

    @property
    def test_names(self) -> dict[str, str]:
        """Results that don't say which agreement they tested are of the paper's."""
        names = {"agreement": "adjective-gender agreement", "held_out": "pseudo-perplexity"}
        return names | {
            row["task"]: row["detail"] for row in self.select("baseline") if "detail" in row
        }

    @property
    def probe_tasks(self) -> list[str]:
        return self.distinct("task", "top_size")

    @property
    def probed_models(self) -> list[str]:
        """Trained models first, then the untrained controls."""
        trained = self.distinct("model", "above_untrained")
        return list(dict.fromkeys([*trained, *self.distinct("model", "top_size")]))

    def probed_on(self, task: str) -> list[str]:
        """In a report of several analyses, not every model has met every task."""
        return [m for m in self.probed_models if self.select("top_size", model=m, task=task)]


def load_results(paths: Sequence[Path]) -> Results:
    rows: list[Row] = []
    owners: dict[tuple[Any, ...], Path] = {}
    for path in dict.fromkeys(paths):
        file = path if path.is_file() else path / "results.csv"
        if not file.exists():
            raise UserError(f"{path} has no results.csv. Give a study, neurons or run folder.")
        for row in read_results(file):
            if not {"model", "task", "metric"} <= row.keys():
                raise UserError(f"{file}: every row needs a model, a task and a metric.")
            owner = owners.setdefault(
                (row["model"], row["task"], row["metric"], row.get("decoder")), path
            )
            if owner != path:
                raise UserError(
                    f"{owner} and {path} both hold {row['task']} {row['metric']} of a model named "
                    f"{row['model']}, which one report would confuse. Report them apart."
                )
            rows.append(row)
        if (file.parent / ABOUT).exists():
            rows += read_results(file.parent / ABOUT)
    results = Results(rows)
    if len(masses := sorted({f"{row['value']:g}" for row in results.select("mass")})) > 1:
        raise UserError(
            f"These analyses differ in --mass ({', '.join(masses)}), so one report would "
            "confuse their neuron sets. Report them apart."
        )
    return results
