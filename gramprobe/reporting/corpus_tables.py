"""What was spoiled."""

import re
from collections.abc import Iterator

from gramprobe.reporting.parts import Marked, Table
from gramprobe.results.query import Results


def corpus_tables(results: Results) -> Iterator[Table]:
    """Yield the counts of adjectives and some spoiled lines, where the results have them."""
    words = results.value("words", task="corpus")
    if any(row["value"] for row in results.select("adjectives", task="corpus")):
        counts = {row["text"]: row["value"] for row in results.select("adjectives", task="corpus")}
        counts["total"] = sum(counts.values())
        yield Table(
            "table1_adjectives",
            "Adjectives in the training text (the paper's Table 1)",
            f"Full (ADJF) and short (ADJS) adjectives among {words:,} words, by the analyser's first "
            "reading, which counts many determiners as adjectives.",
            ("kind", "words", "share"),
            [(kind, f"{count:,}", f"{count / words:.2%}") for kind, count in counts.items()],
        )
    if examples := results.details("example"):
        yield Table(
            "spoiled_lines",
            "Spoiled lines",
            "The first short sentences that changed, with the changed words marked.",
            ("good read", "broken read"),
            [(_marked(before, after), _marked(after, before)) for before, after in examples],
        )


def _marked(line: str, other: str) -> Marked:
    """Mark the words of a line that differ in the other."""
    # Spoiling changes words and never the spaces between them.
    ours, theirs = re.split("( )", line), re.split("( )", other)
    return Marked([(word, theirs[at : at + 1] != [word]) for at, word in enumerate(ours)])
