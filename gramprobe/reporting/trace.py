"""A trace: whether retraining confirmed it, its shaded sentences and its constructions."""

import json
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from gramprobe.reporting.answer import what_would_settle
from gramprobe.reporting.drawing import BLUE, GREY, ORANGE, panels
from gramprobe.reporting.parts import Figure, Shaded, Table, number, p_value, with_interval
from gramprobe.reporting.task_names import capitalised, change_text, listed, task_name
from gramprobe.storage.query import Results
from gramprobe.storage.scales import Scale
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import UNSETTLED, as_decided

TRACE = "trace"
# Below this rank correlation, a run's ranking says little about another's.
_LEAST_AGREEMENT = 0.3
_MOST_TARGETS_TOLD = _SENTENCES_SHOWN_FIRST = 3
_NATS = Scale("margin", "nats", True)
_RANDOM = "top-control"
_LEFT_OUT = {
    "good": "nothing (good)",
    "twin": "nothing (twin)",
    _RANDOM: "random text",
    "overlap": "the top by word overlap",
    "rule": "the top by your rule",
    "top": "the top by influence",
}
_CLAIMS = {
    "worse": "{top} does more harm than {others}",
    "better": "{top} does less harm than {others}",
    "no effect": "{top} does about as much as {others}",
    UNSETTLED: "the study can't tell whether {top} differs from {others}",
    "not learnt": "since neither side learnt the test, {top} can't be set against {others}",
    "too little data": "the test has too few items to set {top} against {others}",
}
_LACKING = {
    "words": "none of the words in which the test's pairs differ",
    "rule": "no match of your rule",
}


def _targets(results: Results) -> list[str]:
    """List the traced tasks."""
    return results.distinct("task", "trace_margin")


def _name(results: Results, task: str) -> str:
    """Give a target's name within a sentence."""
    return str(
        results.select("trace_margin", task=task)[0].get("detail") or task_name(results, task)
    )


def _top(results: Results) -> str:
    """Name the share of the text that counts as the top."""
    return f"{results.value('trace_share') * 100:g}%"


def _left_out(arm: str | None) -> str:
    """Say what an arm's runs were trained without."""
    return _LEFT_OUT.get(arm, arm) if arm else "nothing"


def _effect_rows(results: Results, **columns: str) -> list[Row]:
    """Give the confirmation's comparisons, each with the interval that decided its outcome."""
    return list(map(as_decided, results.select("trace_effect", **columns)))


def _settling(results: Results, is_about_top: bool) -> Iterator[str]:
    """Say what would settle the confirmation: in the answer if that needs it, or else by the table."""
    rows = _effect_rows(results)
    if is_about_top == any((row["model"], row["outcome"]) == ("top", UNSETTLED) for row in rows):
        yield from what_would_settle(rows, lambda row: _name(results, row["task"]))


def trace_question(results: Results) -> tuple[str, str] | None:
    """Give the question that a trace asks, and the way in which it asks it."""
    if not (targets := _targets(results)):
        return None
    names = listed([_name(results, task) for task in targets], 1)
    return (
        f"Which training sentences matter for {names}?",
        "A sentence's influence estimates what training on it did to the test's margin: the lead of "
        "the grammatical sentence over the ungrammatical one, in log-probability.",
    )


def trace_verdict(results: Results) -> Iterator[str]:
    """Say first whether the ranking is confirmed, and then what it shows."""
    if not (targets := _targets(results)):
        return
    effects = _effect_rows(results, model="top")
    yield from _confirmed(results, effects) if effects else [_unconfirmed(results)]
    runs, part = results.value("trace_runs"), "half of " * results.value("trace_halved")
    yield from _settling(results, is_about_top=True)
    yield (
        f"The trace ranks {results.value('trace_sentences'):,} sentences by {runs} "
        f"run{'s' * (runs > 1)}, on {part}the test's items."
    ) + " One run can't show whether another would agree: trace several." * (runs == 1)
    for task in targets[:_MOST_TARGETS_TOLD]:
        yield " ".join(_findings(results, task))
    if rest := targets[_MOST_TARGETS_TOLD:]:
        yield f"The table of targets has the other {len(rest):,}."


def _unconfirmed(results: Results) -> str:
    """Say that nothing has tested the ranking, and what a test would take."""
    arms, seeds, steps = (results.value(f"trace_{key}") for key in ("arms", "seeds", "steps"))
    cost = (
        f"Add --confirm to the same command: that trains {arms * seeds} runs of {steps:,} steps "
        f"({arms} arms with {seeds} fresh seeds), each as long as one that was traced."
    )
    remedy = " ".join(results.texts("trace_obstacle")) or cost
    return (
        f"This ranking is unconfirmed: it is an estimate, which only retraining can test. {remedy}"
    )


def _confirmed(results: Results, effects: list[Row]) -> Iterator[str]:
    """Give the outcome. A confirmed top does more harm than random text and than word overlap."""
    beaten = {row["other"] for row in effects if row["outcome"] == "worse"}
    opening = "The ranking is not confirmed."
    if _RANDOM in beaten:
        opening = "The ranking is confirmed"
        opening += (
            "." if "overlap" in beaten else " against random text, but not against word overlap."
        )
    first = effects[0]
    yield (
        f"{opening} Each of {first['seeds']} fresh seeds trained for {first['step']:,} steps without "
        f"{_top(results)} of the words, and took the half of the test that the ranking never saw."
    )
    for outcome in dict.fromkeys(row["outcome"] for row in effects):
        others = [
            f"{_left_out(row['other'])} ({change_text(_NATS, row, 2)} nats)"
            for row in effects
            if row["outcome"] == outcome
        ]
        names = {
            "top": "leaving out the top by influence",
            "others": f"leaving out {listed(others)}",
        }
        yield f"{capitalised(_CLAIMS[outcome].format(**names))}."


def _findings(results: Results, task: str) -> Iterator[str]:
    """Say how well the runs agree on one target, and how much of its evidence is indirect."""
    margin = results.select("trace_margin", task=task)[0]
    yield f"On {_name(results, task)}, the models' mean margin is {with_interval(margin, 2)} nats."
    if (correlation := results.value("trace_correlation", task=task)) is not None:
        figures = (
            f"two runs' ranks correlate at {correlation:.2f}, and their tops share "
            f"{results.value('trace_shared_top', task=task):.0%} of their words, where chance gives "
            f"{_top(results)}."
        )
        if correlation < _LEAST_AGREEMENT:
            yield f"The runs don't agree on the ranking: {figures} Trust no single sentence's rank."
        else:
            yield f"The runs agree on the ranking in part: {figures}"
    for row in results.select("trace_indirect", task=task):
        yield (
            f"Sentences with {_LACKING[row['kind']]} give {row['value']:.0%} of the top's influence, "
            f"and are {float(row['of_corpus']):.0%} of the corpus."
        )


def trace_opening(results: Results) -> Iterator[Figure | Table]:
    """Give the confirmation's figure, and the first target's few most helpful sentences."""
    if results.select("trace_effect"):
        yield _margins(results)
    for task in _targets(results)[:1]:
        if (table := _sentences(results, task, "helpful", "first", "")).rows:
            caption = "Learning to predict a blue word helped, and an orange one harmed."
            yield replace(table, caption=caption, rows=table.rows[:_SENTENCES_SHOWN_FIRST])


def trace_parts(results: Results) -> Iterator[Figure | Table]:
    """Give the confirmation, and each target's sentences and constructions."""
    targets = _targets(results)
    if results.select("trace_effect"):
        yield _effects(results)
    if targets[1:]:
        yield _target_table(results, targets)
    for at, task in enumerate(targets):
        ending, about = (f"_{at + 1}", f" for {_name(results, task)}") if targets[1:] else ("", "")
        for part in (_sentences, _patterns):
            for end in ("helpful", "harmful"):
                if (table := part(results, task, end, f"{end}{ending}", about)).rows:
                    yield table


def _margins(results: Results) -> Figure:
    """Draw each confirming run's margin, by what it was trained without."""
    present = results.distinct("model", "trace_run")
    arms = [
        *(arm for arm in _LEFT_OUT if arm in present),
        *(a for a in present if a not in _LEFT_OUT),
    ]
    figure, (axes,) = panels(1, 0.32 * len(arms) + 0.3)
    figure.set_figwidth(4.8)
    for place, arm in enumerate(arms):
        values = [row["value"] for row in results.select("trace_run", model=arm)]
        colour = {"top": ORANGE, "good": GREY, "twin": GREY}.get(arm, BLUE)
        axes.plot(values, [place] * len(values), "o", color=colour, markersize=4.5, alpha=0.7)
        axes.vlines(fmean(values), place - 0.3, place + 0.3, color=colour)
    axes.set_yticks(range(len(arms)), list(map(_left_out, arms)))
    axes.set(xlabel="mean margin, in nats", ylabel="left out")
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    caption = (
        f"Each point is a model that was trained afresh without {_top(results)} of the words, and "
        "each bar is the mean of the seeds. The further left, the more that text mattered."
    )
    return Figure("trace_margins", "The test after retraining", caption, figure)


def _effects(results: Results) -> Table:
    """List the confirmation's comparisons."""
    rows = [
        [
            *(_left_out(row["model"]), _left_out(row.get("other")), change_text(_NATS, row, 2)),
            *(p_value(row.get("p_holm")), row["outcome"]),
        ]
        for row in _effect_rows(results)
    ]
    caption = (
        "The difference in the mean margin, with the interval that decided the outcome. The study's "
        f"own report is {results.texts('trace_study')[0]}/report.html."
    )
    caption = " ".join([caption, *_settling(results, is_about_top=False)])
    header = ["left out", "against leaving out", "effect, in nats", "corrected p", "outcome"]
    return Table("trace_effects", "The confirmation's verdict", caption, header, rows)


def _target_table(results: Results, targets: list[str]) -> Table:
    """List each target's margin, and the runs' agreement on it."""

    def row(task: str) -> list[str]:
        """Give one target's cells."""
        correlation = results.value("trace_correlation", task=task)
        is_low = correlation is not None and correlation < _LEAST_AGREEMENT
        margin, baseline = (results.last(f"trace_{m}", task=task) for m in ("margin", "baseline"))
        agreement = number(correlation, 2) + " (the runs don't agree)" * is_low
        return [task, with_interval(margin, 2), with_interval(baseline, 2), agreement]

    header = ["target", "margin", "by frequency alone", "rank correlation of two runs"]
    caption = "Each target has a column of its name in sentences.csv."
    return Table("trace_targets", "The targets", caption, header, list(map(row, targets)))


def _sentences(results: Results, task: str, end: str, name: str, about: str) -> Table:
    """Show the sentences at one end of the ranking, with their words shaded."""
    found = results.select("trace_sentence", task=task, end=end)
    words = [json.loads(row["detail"]) for row in found]
    strongest = max((abs(value) for own in words for _, value in own), default=0) or 1
    rows: list[list[str | Shaded]] = [
        [f"{row['value']:.1f}", Shaded([(text, value, value / strongest) for text, value in own])]
        for row, own in zip(found, words, strict=True)
    ]
    sign, effect = ("positive", "raised") if end == "helpful" else ("negative", "lowered")
    caption = (
        f"A {sign} influence estimates that training on the sentence {effect} the test's margin. It "
        "is the mean over the sentence's tokens, in standard deviations of all sentences, so it "
        "ranks them and is no change in the score. Learning to predict a blue word helped, and an "
        "orange one harmed; a deeper shade is a larger effect. The shade falls on the word that is "
        "predicted, whose cause may be a neighbour. ¶ is the end of the sentence."
    )
    title = f"The most {end} sentences{about}"
    return Table(f"trace_sentences_{name}", title, caption, ["influence", "sentence"], rows)


def _patterns(results: Results, task: str, end: str, name: str, about: str) -> Table:
    """List the constructions that carry one end's influence."""
    rows = [
        [
            row["kind"],
            row["text"],
            f"{row['value']:.1%}",
            f"{float(row['of_corpus']):.2%}",
            row["detail"],
        ]
        for row in results.select("trace_pattern", task=task, end=end)
    ]
    caption = (
        f"The share of the influence of the most {end} {_top(results)} of the text that falls on a "
        "pattern's words, beside the share of all words that the pattern covers. Patterns overlap, "
        "so the shares don't add up. To test one, paste it into an experiment's arm, as in "
        "`without: {remove: PASTED}`; tags and dependencies need the experiment's `language` too."
    )
    header = ["kind", "pattern", "of the influence", "of the corpus", "for remove"]
    return Table(
        f"trace_patterns_{name}", f"What carries the {end} influence{about}", caption, header, rows
    )
