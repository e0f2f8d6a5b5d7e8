"""What a set of results shows, in plain sentences."""

from collections.abc import Iterator

from gramprobe.reporting.answer import study_answer, study_question
from gramprobe.reporting.causal import causal_verdict
from gramprobe.reporting.comparisons import Comparisons, lacks_verdict
from gramprobe.reporting.corpus import removes_sentences
from gramprobe.reporting.induction import induction_verdict
from gramprobe.reporting.rh import rh_verdict
from gramprobe.reporting.task_names import OWN_TEXT, counted, listed, task_name
from gramprobe.reporting.trace import trace_question, trace_verdict
from gramprobe.stats.intervals import ALPHA
from gramprobe.storage.query import Results
from gramprobe.storage.verdict_file import FINDINGS, IN_CORPUS, RUN_SCORE, SHAM, SUPERSEDED

_NO_VERDICT = (
    "These results hold a study's figures, but no verdict. To get one, run the study's command "
    "again with two seeds or more; its runs are reused."
)
# Under so many items, the reader is told that the interval leans on their being roughly normal.
_FEW_ITEMS = 30


def verdict(results: Results) -> list[str]:
    """Give the answer, and then the remarks on it."""
    return [*answer(results), *remarks(results)]


def question(results: Results) -> tuple[str, str] | None:
    """Give the question of a study or a trace, and the way in which it was asked."""
    comparisons = Comparisons.of(results)
    return study_question(results, comparisons) if comparisons.rows else trace_question(results)


def answer(results: Results) -> Iterator[str]:
    """Give the sentences with which a report opens."""
    yield from trace_verdict(results)
    if (comparisons := Comparisons.of(results)).rows:
        yield from study_answer(results, comparisons)
    else:
        yield from [_NO_VERDICT] if lacks_verdict(results) else _probe_findings(results)
        yield from causal_verdict(results)
    yield from (*rh_verdict(results), *induction_verdict(results))


def remarks(results: Results) -> Iterator[str]:
    """Say what a study's answer rests on, and what its causal tests found."""
    comparisons = Comparisons.of(results)
    if not (rows := comparisons.rows):
        return
    if comparisons.is_tested and not results.texts(SUPERSEDED):
        shared = f"{len(rows):,} comparisons share" if rows[1:] else "one comparison has"
        which = "An arm with no control" if comparisons.controls else "Each arm"
        yield (
            f"The verdict is over {rows[0]['seeds']} seeds and the test items together. Its {shared} "
            f"a {ALPHA:.0%} chance of a false finding. {which} is set against the unchanged arms "
            "“good” and “twin”."
        )
    sham = [row["outcome"] for row in rows if row["model"] == SHAM]
    if comparisons.is_tested and sham and set(sham).isdisjoint(FINDINGS):
        yield (
            "The sham arm, which only reads the text in another order, gives no finding in "
            f"{counted(len(sham), 'comparison')}."
        )
    if few := [row for row in comparisons.primary if "low" in row and row["n"] < _FEW_ITEMS]:
        yield (
            f"The answer on {task_name(results, few[0]['task'])} rests on {few[0]['n']} independent "
            "items. Its interval is wider for that, but items of another kind could give another "
            "answer."
        )
    if leaks := [row for row in results.select(IN_CORPUS) if "value" in row]:
        counts = [
            f"{counted(r['value'], 'test sentence')} of {task_name(results, r['task'])}"
            for r in leaks
        ]
        yield (
            f"The training corpus has {listed(counts)}. The verdict leaves such sentences out; the "
            "other figures have them."
        )
    if OWN_TEXT in comparisons.tasks:
        yield (
            "On its own held-out text, an arm reads sentences that were changed as its training "
            "text was. That compares how predictable the texts are, and not the models on one text."
        ) + " A sentence that any arm removes is left out for all." * removes_sentences(results)
    yield from (causal := list(causal_verdict(results)))
    if causal and results.distinct("seed", RUN_SCORE)[1:]:
        yield "Those interventions are on the first seed's models alone."


def _probe_findings(results: Results) -> Iterator[str]:
    """Say on which tasks each model's probes beat their controls."""
    for model in results.distinct("model", "above_untrained"):
        tasks = results.distinct("task", "top_size", model=model)
        found = [task for task in tasks if results.value("finding", model=model, task=task)]
        margins = results.select("above_untrained", model=model)
        learnt = [
            r["task"]
            for r in margins
            if r["task"] in found and r["value"] > 0 and r["p_holm"] < ALPHA
        ]
        if found:
            yield (
                f"In {model}, probes beat the majority class and their control task on "
                f"{', '.join(found)}. They also beat the untrained model on "
                f"{', '.join(learnt) or 'none of these'}."
            )
        else:
            yield f"In {model}, no probe beats both the majority class and its control task."
        if rest := [task for task in tasks if task not in found]:
            yield f"The neurons ranked for {model} on {', '.join(rest)} therefore say nothing."
