"""The table of the figures behind the verdict."""

from collections.abc import Iterator

from gramprobe.findings.effects import MARGIN, NOISE_FACTOR, judge
from gramprobe.reporting.parts import Table, p_value
from gramprobe.results.query import Results
from gramprobe.stats.repeats import ALPHA


def verdict_table(results: Results) -> Iterator[Table]:
    """Set each task's effect beside the twin's noise."""
    rows = [
        [j.name, *j.figures(), j.change(j.effect), j.change(j.noise), p_value(j.p), j.outcome]
        for j in judge(results)
    ]
    if rows:
        header = (
            "measure",
            "good",
            "broken",
            "twin",
            "broken − good",
            "twin − good",
            "p",
            "verdict",
        )
        caption = (
            f"A measure has moved if broken differs from good at p < {ALPHA}, paired on the same items "
            f"and corrected for all these measures, and by more than {NOISE_FACTOR} times as much as "
            f"twin does. With no such difference, an interval that reaches past ±{MARGIN} is too "
            "little data. Intervals are 95%."
        )
        yield Table("effects", "Effect against noise", caption, header, rows)
