"""`verdict.csv`: a study's judged effects, taken from its result rows."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from gramprobe.storage.formats import FORMATS
from gramprobe.storage.query import Results
from gramprobe.storage.scales import ACCURACY
from gramprobe.storage.tables import Row, write_table

VERDICT = "verdict.csv"
VERDICT_COLUMNS = (
    *("arm", "task", "effect", "low", "high", "p", "outcome"),
    *("margin", "detectable", "seeds_needed", "seeds", "n", "against", "trained_on"),
    *("outcome_low", "outcome_high", "seeds_to_settle"),
)
# The unchanged arms that a changed one is compared with, and the one that is judged as if changed.
CONTROLS, SHAM = ("good", "twin"), "sham"
# The fewest independent items that are judged. Student's t allows for how few they are. A user's
# plain score may be all or nothing, and fewer than six such items can all agree by chance.
FEWEST_ITEMS, FEWEST_PLAIN_ITEMS = 3, 6
FINDINGS, UNSETTLED = ("worse", "better"), "can't tell"
# The outcomes that no interval decides.
UNTELLING = ("too little data", "not learnt")
# The metrics of the result rows that a verdict adds.
EFFECT, RUN_SCORE, IN_CORPUS = "effect", "run_score", "in_corpus"
# The metric of the words that say that a stored verdict came from an earlier test.
SUPERSEDED = "superseded"
_IN_RESULTS = {"arm": "model", "effect": "value", "p": "p_holm"}


def judged(rows: Iterable[Row]) -> list[Row]:
    """Pick out the judged effects. A user's measure may have a metric of the same name."""
    return [row for row in rows if row["metric"] == EFFECT and "outcome" in row]


def outcome_interval(row: Row, is_share: bool = False) -> tuple[float, float] | None:
    """Give the interval that decided a judged effect's outcome, if one did.

    It excludes zero exactly where there is a finding. Where there is none, it lies within the
    margin exactly where there is no effect. That outcome rests on the 95% interval, which is
    stretched to zero if it stops short. The others rest on the interval that is corrected for all
    the comparisons, which verdicts with no `threshold` did not record.
    """
    if row["outcome"] in UNTELLING or math.isnan(low := row.get("low", math.nan)):
        return None
    high = row["high"]
    if row["outcome"] != "no effect" and "threshold" in row:
        low, high = row["value"] - row["threshold"], row["value"] + row["threshold"]
    if row["outcome"] not in FINDINGS:
        low, high = min(low, 0), max(high, 0)
    return (max(low, -1), min(high, 1)) if is_share else (low, high)


def as_decided(row: Row, is_share: bool = False) -> Row:
    """Give a judged effect as it is shown beside its outcome: with that interval, or with none."""
    ends = dict(zip(("low", "high"), outcome_interval(row, is_share) or (), strict=False))
    return {name: cell for name, cell in row.items() if name not in ("low", "high")} | ends


def verdict_rows(rows: Sequence[Row]) -> list[Row]:
    """Give the judged effects among result rows, under the columns of `verdict.csv`."""
    scales, table = Results(rows).scales, []
    for row in judged(rows):
        low, high = outcome_interval(row, scales.get(row["task"], ACCURACY).is_share) or (None,) * 2
        against = row.get("other") or row.get("against") or "good and twin"
        cells = {name: row.get(_IN_RESULTS.get(name, name)) for name in VERDICT_COLUMNS}
        table.append(cells | {"against": against, "outcome_low": low, "outcome_high": high})
    return table


def write_verdict(folder: Path, rows: Sequence[Row]) -> None:
    """Write the folder's `verdict.csv` from result rows."""
    cells = ([*row.values(), FORMATS["verdict"]] for row in verdict_rows(rows))
    write_table(folder / VERDICT, [*VERDICT_COLUMNS, "format"], cells)
