"""What each arm did to the corpus: in words, in counts, and in examples side by side."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from gramprobe.reporting.comparisons import Comparisons, families
from gramprobe.reporting.parts import Marked, Table, number
from gramprobe.reporting.task_names import capitalised, listed, quoted
from gramprobe.storage.query import Results
from gramprobe.storage.tables import Row

_MOST_EXAMPLES = 5
# An example on the first screen is cut to about so many characters.
_BRIEF_LENGTH = 70
_SIZES = {name: name for name in ("sentences", "rewritten", "removed", "added", "tokens")}
_SIZES["epochs"] = "passes"
_WORDS = {name: name for name in ("words", "targets", "eligible", "changed")}
# Kana and Han are written without spaces, so each of their characters stands for a word.
_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_WORD = re.compile(f"([{_UNSPACED}]|[^\\s{_UNSPACED}]+)")


def descriptions(results: Results) -> dict[str, str]:
    """Give the description of each arm that has one."""
    return {arm: text for arm, text in results.details("arm") if text}


def rules(results: Results) -> dict[str, Row]:
    """Give each inflecting arm's rule, as a row with its name in `text`."""
    return {row["model"]: row for row in results.select("rule", task="about")}


def change_counts(results: Results, arm: str) -> str:
    """Count the sentences that an arm rewrote, removed and added, and the words that it inflected."""

    def count(metric: str, model: str = arm) -> int:
        """Give one of the corpus's counts."""
        return int(results.value(metric, task="corpus", model=model) or 0)

    parts, total = [], count("sentences", "good")
    for done in ("rewritten", "removed", "added"):
        if sentences := count(done):
            share = f" ({_share(sentences / total)})" if total else ""
            parts.append(f"{sentences:,} sentence{'s' * (sentences > 1)} {done}{share}")
    if count("eligible"):
        parts.append(f"{count('changed'):,} of {count('eligible'):,} eligible words changed")
    return listed(parts)


def removes_sentences(results: Results) -> bool:
    """Tell whether any arm lost sentences."""
    return any(row["value"] for row in results.select("removed", task="corpus"))


def arm_cautions(results: Results) -> list[str]:
    """Give the notes about single arms, which bear on what their effects mean."""
    openings = tuple(f"The arm {arm}" for arm in descriptions(results))
    return [note for note in results.texts("note") if note.startswith(openings)]


def _share(share: float) -> str:
    """Give a share as a percentage that is never a false zero."""
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def brief_examples(results: Results) -> Iterator[Table]:
    """Say what each arm changed, with a short example. The highest dose stands for its family."""
    skipped = {arm for own in families(results).values() for arm in own[:-1]}
    skipped |= set(Comparisons.of(results).controls.values())
    rows, described = [], descriptions(results)
    for arm in results.distinct("model", "change", task="about"):
        if arm not in skipped:
            examples = results.select("change", task="about", model=arm)
            best = min(examples, key=lambda row: abs(_length(row) - 0.7 * _BRIEF_LENGTH))
            name = Marked([(arm, True), (f": {described[arm]}" if arm in described else "", False)])
            rows.append([name, *map(_cut, _side_by_side(best))])
    if rows:
        caption = "The section “The training texts” has more examples, and the counts."
        if rules(results):
            caption += " An ambiguous word can be misread, and then changes in another feature too."
        yield Table("changes", "What each arm changed", caption, ("arm", "before", "after"), rows)


def _length(example: Row) -> int:
    """Give the length of an example's sentence."""
    return len(example.get("text") or example.get("detail", ""))


def _cut(text: str | Marked) -> str | Marked:
    """Cut a long sentence down to the stretch about its first mark."""
    if isinstance(text, str) or len(str(text)) <= _BRIEF_LENGTH * 1.3:
        return text
    pieces = [(word, mark) for piece, mark in text.pieces for word in _WORD.split(piece) if word]
    start = max(next((at for at, (_, mark) in enumerate(pieces) if mark), 0) - 8, 0)
    ends = accumulate(len(word) for word, _ in pieces[start:])
    stop = start + max(sum(end <= _BRIEF_LENGTH for end in ends), 1)
    gap = [("…", False)]
    return Marked([*gap * (start > 0), *pieces[start:stop], *gap * (stop < len(pieces))])


def corpus_tables(results: Results) -> Iterator[Table]:
    """Give each arm's examples, the size of every arm's text, and the counts of inflected words."""
    for place, arm in enumerate(results.distinct("model", "change", task="about"), 1):
        yield _examples(results, arm, f"changes_{place}")
    if arms := sorted(
        results.distinct("model", "tokens", task="corpus"), key=lambda a: a != "good"
    ):
        caption = (
            "Sentences and tokens are counted after the change. Passes are counted over the "
            "unchanged text, whose order every changed arm follows. The arm twin reads good's "
            "text in another order."
        )
        yield _counts(results, "arm_texts", "Each arm's training text", caption, arms, _SIZES)
    if arms := results.distinct("model", "eligible", task="corpus"):
        caption = (
            "Targets are the words that the rule is about. A target is eligible if another form of "
            "it is known and is spelt differently, and the rate is a share of those."
        )
        yield _counts(results, "inflected_words", "Inflected words", caption, arms, _WORDS)
    if counted := [row for row in results.select("adjectives", task="corpus") if row["value"]]:
        yield _adjectives(results.select("adjectives", task="corpus", model=counted[0]["model"]))


def _adjectives(rows: list[Row]) -> Table:
    """Tabulate one arm's counts of adjectives by kind. They are taken before any change."""
    counts, words = {row["text"]: row["value"] for row in rows}, rows[0]["n"]
    counts["total"] = sum(counts.values())
    return Table(
        "table1_adjectives",
        "Adjectives in the training text",
        f"Full (ADJF) and short (ADJS) adjectives among {words:,} words, by the analyser's first "
        "reading, which counts many determiners as adjectives.",
        ("kind", "words", "share"),
        [(kind, f"{count:,}", f"{count / words:.2%}") for kind, count in counts.items()],
    )


def _examples(results: Results, arm: str, name: str) -> Table:
    """Set some of an arm's sentences beside those that good read."""
    examples = results.select("change", task="about", model=arm)
    said = [capitalised(descriptions(results).get(arm, "")), change_counts(results, arm)]
    caption = " ".join(f"{text.rstrip('.')}." for text in said if text)
    rows = list(map(_side_by_side, _of_each_kind(examples)))
    return Table(name, f"What {quoted(arm)} changed", caption, ("good read", f"{arm} read"), rows)


def _of_each_kind(examples: list[Row]) -> list[Row]:
    """Choose the first few examples, taking rewritten, removed and added sentences in turn."""
    kinds = [("text" in row, "detail" in row) for row in examples]
    turns = sorted(range(len(examples)), key=lambda at: kinds[:at].count(kinds[at]))
    return [examples[at] for at in sorted(turns[:_MOST_EXAMPLES])]


def _side_by_side(example: Row) -> Sequence[str | Marked]:
    """Give a sentence before and after. One that was removed or added stands on one side alone."""
    before, after = example.get("text"), example.get("detail")
    if before and after:
        return marked_pair(before, after)
    return (
        [Marked([(before, False)]), "(removed)"]
        if before
        else ["(added)", Marked([(after or "", False)])]
    )


def _counts(
    results: Results, name: str, title: str, caption: str, arms: list[str], columns: dict[str, str]
) -> Table:
    """Tabulate these counts of the corpus for each arm."""
    rows = [
        [arm, *(number(results.value(metric, task="corpus", model=arm), 2) for metric in columns)]
        for arm in arms
    ]
    return Table(name, title, caption, ("arm", *columns.values()), rows)


def marked_pair(before: str, after: str) -> tuple[Marked, Marked]:
    """Mark, in each version, the words that were changed, moved, dropped or added."""
    # Splitting on a group puts the words at the odd places, and keeps the spaces between them.
    old, new = _WORD.split(before), _WORD.split(after)
    blocks = SequenceMatcher(None, old[1::2], new[1::2], autojunk=False).get_matching_blocks()
    return (
        _marked(old, {block.a + n for block in blocks for n in range(block.size)}),
        _marked(new, {block.b + n for block in blocks for n in range(block.size)}),
    )


def _marked(pieces: list[str], kept: set[int]) -> Marked:
    """Mark the words whose numbers are not among those kept."""
    return Marked([(p, at % 2 == 1 and at // 2 not in kept) for at, p in enumerate(pieces) if p])
