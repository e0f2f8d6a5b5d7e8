"""What induced trees show: whether MART beats right-branching trees."""

from collections.abc import Iterator

from gramprobe.results.numbers import with_interval
from gramprobe.results.query import Results


def set_name(task: str) -> str:
    """Give the name of the set of sentences that a task such as `induce/short` stands for."""
    return task.removeprefix("induce/")


def induction_verdict(results: Results) -> Iterator[str]:
    """Say, for each set of sentences, where MART's F1 stands against right-branching trees'."""
    for row in results.select("sentence_f1_above_right", model="mart"):
        low, high = row.get("low", 0), row.get("high", 0)
        side = "above" if low > 0 else "below" if high < 0 else "not clear of"
        yield (
            f"On the {row['n']:,} sentences of the set “{set_name(row['task'])}”, MART's sentence F1 is "
            f"{side} that of right-branching trees: the difference is {with_interval(row, 2)} points."
        )
