"""A study's question, and its answer in a sentence for each arm."""

from collections.abc import Callable, Iterator, Sequence

from gramprobe.reporting.comparisons import Comparisons, compared, is_trend
from gramprobe.reporting.task_names import (
    arm_names,
    arm_score,
    capitalised,
    change_text,
    counted,
    listed,
    quoted,
    task_name,
    task_scale,
)
from gramprobe.stats.intervals import ALPHA
from gramprobe.storage.query import Results
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import (
    CONTROLS,
    FINDINGS,
    SHAM,
    SUPERSEDED,
    UNSETTLED,
    UNTELLING,
)

_MOST_TASKS_NAMED, _MOST_INTERVALS = 3, 2
_UNCHANGED = "the unchanged arms"
# What one arm does on a task, and what several do.
_VERBS = {
    "worse": ("does worse", "do worse"),
    "better": ("does better", "do better"),
    "lower": ("scores lower", "score lower"),
    "higher": ("scores higher", "score higher"),
    "no effect": ("shows no effect", "show no effect"),
    UNSETTLED: ("has an effect", "have an effect"),
}
_UNITS = {"nats": " nats", "bits": " bits"}
_REASONS = {
    "too little data": "there are too few test items",
    "not learnt": "neither side clearly beats the test's own baseline",
}


def study_question(results: Results, comparisons: Comparisons) -> tuple[str, str]:
    """Give the question that a study asks, and the way in which it asks it."""
    tasks = dict.fromkeys(row["task"] for row in comparisons.primary or comparisons.rows)
    names = listed([task_name(results, task) for task in tasks], 1)
    changes = "Do these changes" if comparisons.main_arms[1:] else "Does this change"
    return (
        f"{changes} to the training text affect {'the score on ' * names.startswith('the ')}{names}?",
        f"Each arm trained {counted(comparisons.rows[0]['seeds'], 'model')} on its own version of "
        "the text. The arms “good” and “twin” read it unchanged, for comparison.",
    )


def study_answer(results: Results, comparisons: Comparisons) -> Iterator[str]:
    """Say what each arm did, what would settle the rest, and whether the sham arm spoils it all."""
    first = {row["task"] for row in comparisons.primary}
    rows = sorted(comparisons.rows, key=lambda r: (not r.get("primary"), r["task"] not in first))
    yield from (_sentence(results, comparisons, own) for own in _alike(results, comparisons, rows))
    yield from _untelling(results, [row for row in rows if row["model"] != SHAM])
    if sham := [r["task"] for r in rows if r["model"] == SHAM and r["outcome"] in FINDINGS]:
        yield (
            f"The sham arm has no signal, and yet gives a finding on {_tasks(results, sham)}. That "
            f"should happen in under {ALPHA:.0%} of studies, so add seeds before you trust this one."
        )
    # No sentence tells of the sham's or a control's “can't tell”, so the advice must name them.
    unsettled = list(dict.fromkeys(row["model"] for row in rows if row["outcome"] == UNSETTLED))
    is_untold = {*unsettled} <= {SHAM, *comparisons.controls.values()}
    yield from results.texts(SUPERSEDED) or what_would_settle(
        rows,
        lambda row: task_name(results, row["task"]),
        f" for {arm_names(unsettled)}" * is_untold,
    )


def what_would_settle(
    rows: Sequence[Row], name: Callable[[Row], str], whose: str = ""
) -> Iterator[str]:
    """Say once what would settle all the comparisons that can't tell. `name` names a row's task."""
    if not (rows := [row for row in rows if row["outcome"] == UNSETTLED]):
        return
    if rows[0]["seeds"] == 1:
        yield (
            "One seed can't show how much an arm varies between runs. To settle “can't tell”, run "
            "the same command with --seeds 3 or more, which reuses these runs."
        )
        return
    seeds: dict[str, int] = {}
    lacking_items = {}
    for row in sorted(rows, key=lambda row: not row.get("primary")):
        if count := row.get("seeds_to_settle") or row.get("seeds_needed"):
            what = "the main question" if row.get("primary") else name(row)
            seeds[what] = max(seeds.get(what, 0), int(count), row["seeds"] + 1)
        else:
            lacking_items[name(row)] = True
    needs = []
    if seeds:
        (what, first), most = next(iter(seeds.items())), max(seeds.values())
        needs.append(
            f"about {first} seeds" + f" for {what} (up to {most} for the rest)" * (most > first)
        )
    if lacking_items:
        needs.append(f"more test items for {listed(list(lacking_items), _MOST_TASKS_NAMED)}")
    yield f"To settle “can't tell”{whose}, run the same command with {', and with '.join(needs)}."


def _tasks(results: Results, tasks: Sequence[str]) -> str:
    """Name the first few of these tasks."""
    return listed([task_name(results, task) for task in tasks], _MOST_TASKS_NAMED)


def _verb(results: Results, row: Row) -> str:
    """Give a row's outcome as `_VERBS` has it. A score with no pass mark is not better or worse."""
    if row["outcome"] in FINDINGS and not task_scale(results, row["task"]).has_pass_mark:
        return "higher" if row["value"] > 0 else "lower"
    return str(row["outcome"])


def _alike(results: Results, comparisons: Comparisons, rows: list[Row]) -> list[list[list[Row]]]:
    """Gather each arm's rows, and then the arms that one sentence can tell of.

    The sham arm is left out, and a control is told of only where it gives a finding.
    """
    arms: dict[str, list[Row]] = {}
    controls = set(comparisons.controls.values())
    for row in rows:
        is_told = row["outcome"] in FINDINGS or row["model"] not in controls
        if is_told and row["model"] != SHAM and row["outcome"] not in UNTELLING:
            arms.setdefault(compared(row), []).append(row)
    groups: dict[object, list[list[Row]]] = {}
    # An arm with rivals shares its sentences only with itself.
    apart = {row["model"] for row in rows if is_trend(row) or "rival" in row}
    for own in arms.values():
        arm = own[0]["model"]
        part = arm if arm in apart else (bool(own[0].get("other")), arm in controls)
        outcomes = tuple((row["task"], _verb(results, row), row.get("trained_on")) for row in own)
        groups.setdefault((part, outcomes), []).append(own)
    return list(groups.values())


def _against(rows: list[Row], is_plural: bool) -> str:
    """Name what these rows are set against, unless that is only good and twin."""
    control = "their controls" if is_plural else "its control"
    sides = [
        arm_names([row["other"]]) if "rival" in row else control if row.get("other") else _UNCHANGED
        for row in rows
    ]
    return "" if {*sides} == {_UNCHANGED} else listed(list(dict.fromkeys(sides)))


def _sentence(results: Results, comparisons: Comparisons, arms: list[list[Row]]) -> str:
    """Tell of some arms that have the same outcomes. Tasks with one outcome share a clause."""
    first, names = arms[0][0], list(dict.fromkeys(own[0]["model"] for own in arms))
    subject, is_plural = arm_names(names), bool(names[1:])
    against = _against([own[0] for own in arms], is_plural)
    if is_trend(first):
        subject = f"a higher dose of {quoted(first['model'])}"
    elif first["model"] in comparisons.controls.values():
        subject += ", which only lost text at random,"
    named: dict[str, list[str]] = {}
    for place, rows in enumerate(zip(*arms, strict=True)):
        name = task_name(results, rows[0]["task"]) + _figures(results, rows, is_first=not place)
        named.setdefault(_verb(results, rows[0]), []).append(name)
    tasks = {verb: listed(names, _MOST_TASKS_NAMED) for verb, names in named.items()}
    unsettled, matters = tasks.pop(UNSETTLED, None), _VERBS[UNSETTLED][is_plural]
    if not tasks:
        matters = f"differ{'s' * (not is_plural)} from {against}" if against else matters
        return f"The study can't tell whether {subject} {matters} on {unsettled}."
    *clauses, last = (f"{_VERBS[verb][is_plural]} on {names}" for verb, names in tasks.items())
    said = f"{subject} {', '.join([*clauses, 'and ' * bool(clauses) + last])}"
    if unsettled:
        pronoun = "they" if is_plural else "it"
        said += f"; the study can't tell whether {pronoun} {matters} on {unsettled}"
    return f"Against {against}, {said}." if against else f"{capitalised(said)}."


def _figures(results: Results, rows: Sequence[Row], is_first: bool) -> str:
    """Give, in brackets, some arms' effects on their first task or on one with a finding."""
    row, notes = rows[0], []
    task, scale, is_finding = (
        row["task"],
        task_scale(results, row["task"]),
        row["outcome"] in FINDINGS,
    )
    unit = _UNITS.get(scale.kind, "")
    if rows[1:] and (is_finding or is_first):
        shown = rows if len(rows) <= _MOST_INTERVALS else [{"value": r["value"]} for r in rows]
        notes.append(f"{listed([change_text(scale, each) for each in shown])}{unit} in turn")
    elif is_finding or is_first:
        effect = change_text(scale, row) + unit + " from one dose to the next" * is_trend(row)
        if is_first and not is_trend(row):
            others = [row["other"]] if row.get("other") else CONTROLS
            scores = arm_score(results, task, row["model"]), arm_score(results, task, *others)
            effect = f"{' against '.join(scores)}, a change of {effect}"
        is_small = is_finding and max(-row["low"], row["high"]) < row["margin"]
        notes.append(effect + ", which is within the margin" * is_small)
    if added := row.get("trained_on"):
        notes.append(f"the training text has {added:,} of the items, so that may be memory")
    return f" ({'; '.join(notes)})" * bool(notes)


def _untelling(results: Results, rows: list[Row]) -> Iterator[str]:
    """Name the tasks that say nothing, and the arms too where others do say something there."""
    groups: dict[tuple[str, str], list[str]] = {}
    for task in dict.fromkeys(row["task"] for row in rows if row["outcome"] in UNTELLING):
        own = [row for row in rows if row["task"] == task]
        for outcome in UNTELLING:
            if silent := [row["model"] for row in own if row["outcome"] == outcome]:
                arms = f" for {arm_names(list(dict.fromkeys(silent)))}" * (len(silent) < len(own))
                groups.setdefault((outcome, arms), []).append(task)
    for (outcome, arms), tasks in groups.items():
        yield f"Nothing follows from {_tasks(results, tasks)}{arms}, since {_REASONS[outcome]}."
