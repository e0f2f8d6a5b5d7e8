"""A study's methods, as a paragraph for a paper. It says only what the results record."""

from collections.abc import Iterator
from dataclasses import dataclass

from gramprobe.reporting.comparisons import Comparisons, correction
from gramprobe.reporting.corpus import change_counts, descriptions, removes_sentences
from gramprobe.reporting.references import SUITES, Work, cite, references_of
from gramprobe.reporting.task_names import (
    OWN_TEXT,
    UNCHANGED_TEXT,
    arm_names,
    capitalised,
    counted,
    listed,
    margins_text,
    quoted,
    score_name,
    task_name,
    task_scale,
    whole_task,
)
from gramprobe.stats.repeats import ALPHA
from gramprobe.storage.query import Results
from gramprobe.storage.result_folder import METHODS, TRAINED_WITH, USED
from gramprobe.storage.verdict_file import (
    CONTROLS,
    IN_CORPUS,
    RUN_SCORE,
    SHAM,
    SUPERSEDED,
)

# The metric of the words that say exactly what an arm did.
DEFINITION = "definition"
_MOST_NAMED = 6
_PACKAGES = {"python": "Python", "torch": "PyTorch", "lightning": "Lightning"}
_PACKAGES |= {"transformers": "Transformers"}
_OPTIMIZERS = {
    "adamw": "AdamW",
    "muon": f"Muon {cite('muon')} for the layers' matrices and AdamW for the other weights",
}


@dataclass(frozen=True)
class Methods:
    """The paragraph, and the works that it cites. Older results don't record the model."""

    paragraph: str
    references: list[Work]
    has_model: bool

    def __str__(self) -> str:
        """Give the text of `methods.txt`."""
        return "\n".join([self.paragraph, "", *map(str, self.references)]).rstrip() + "\n"

    @property
    def bibtex(self) -> str:
        """The text of `references.bib`."""
        return "\n".join(work.bibtex for work in self.references)


def methods_of(results: Results) -> Methods | None:
    """Describe a judged study. Other results have no such paragraph."""
    comparisons, facts = Comparisons.of(results), dict(results.details(METHODS))
    if not comparisons.rows:
        return None
    sentences = [
        *_corpus(results, facts),
        *_arms(results, comparisons),
        *(_training(facts) if facts else ()),
        _seeds(results, comparisons),
        *_measures(results, comparisons, facts.get("objective")),
        *_further_analyses(results),
        *_test(results, comparisons),
        *_versions(results),
    ]
    paragraph = " ".join(sentences)
    return Methods(paragraph, references_of(paragraph), bool(facts))


def _corpus(results: Results, facts: dict[str, str]) -> Iterator[str]:
    """Name the corpus, and give its size."""
    if facts:
        yield (
            f"We trained language models on {facts['corpus']}, which gave {facts['sentences']} "
            f"training sentences ({facts['tokens']} tokens) once a held-out set was put aside."
        )
    elif sentences := results.value("sentences", task="corpus"):
        yield f"We trained language models on a corpus of {sentences:,} sentences."
    if results.synthetic:
        yield "The study rests on synthetic data, and says nothing about a real language."


def _arms(results: Results, comparisons: Comparisons) -> Iterator[str]:
    """Say what each arm read."""
    unchanged = [*CONTROLS, *[SHAM] * (SHAM in comparisons.arms)]
    yield (
        f"There were {len(comparisons.arms)} arms. {capitalised(arm_names(unchanged))} read the "
        "unchanged text, each in an order of its own."
    )
    defined, described = dict(results.details(DEFINITION)), descriptions(results)
    for arm in (arm for arm in comparisons.arms if arm not in unchanged):
        counts = change_counts(results, arm)
        if arm in defined:
            yield f"In the arm {quoted(arm)}, {defined[arm]}." + f" Its text had {counts}." * bool(
                counts
            )
        else:
            what = f" ({described[arm].rstrip('.')})" if arm in described else ""
            yield f"The arm {quoted(arm)}{what} had {counts or 'a text of its own'}."
    if comparisons.rows[0]["seeds"] > 1 and results.select("sentences", task="corpus"):
        yield "These counts are the first seed's."
    used = results.texts(USED)
    if "reorder" in used:
        yield f"The reorderings are modelled on those of impossible languages {cite('reorder')}."
    if "remove" in used:
        yield f"Removing sentences is a form of filtered corpus training {cite('remove')}."
    for name, tool in results.details(USED):
        if name == "pymorphy":
            yield f"Words were analysed and inflected with {tool} {cite('pymorphy')}."
        elif name == "annotator":
            yield f"The corpus was annotated with {tool}."
    if "inflect" in used and {"pymorphy", "annotator"} & {*used}:
        yield "Where an ambiguous form was misread, another of its features could change too."


def _training(facts: dict[str, str]) -> Iterator[str]:
    """Describe the model, its tokenizer and its training."""
    kind = "masked" if facts["objective"] == "masked" else "left-to-right"
    known = [key for key in ("layers", "heads", "parameters") if key in facts]
    sizes = [f"{facts[key]} {key[:-1] if facts[key] == '1' else key}" for key in known]
    sizes[1:1] = [f"a hidden size of {facts['width']}"] if "width" in facts else []
    start = (
        f"continued from {facts['pretrained']}" if "pretrained" in facts else "trained from scratch"
    )
    yield (
        f"Each model was a {kind} Transformer of the type {facts['architecture']}, with "
        f"{listed(sizes)}, {start}."
    )
    if "embeddings" in facts:
        yield f"Its input and output embeddings were {facts['embeddings']}."
    yield f"The arms shared {facts['tokenizer']}."
    if "endings" in facts:
        yield (
            f"Tokens that end in the same characters, up to {facts['endings']}, shared a part of "
            "their embeddings in training."
        )
    masking = f", with {facts['mask_rate']} of the tokens predicted" if kind == "masked" else ""
    steps = f"{facts['steps']} steps" if facts["steps"] != "1" else "one step"
    passes = f"{facts['epochs']} passes" if facts["epochs"] != "1" else "one pass"
    yield (
        f"A run took {steps} of {facts['batch_size']} sentences of at most "
        f"{facts['max_length']} tokens ({passes} over the unchanged text){masking}. "
        f"It used {_OPTIMIZERS.get(facts['optimizer'], facts['optimizer'])}, at a peak learning "
        f"rate of {facts['learning_rate']}."
    )
    if "softmax" in facts:
        yield (
            f"Training used a sampled softmax {cite('sampled_softmax')}, in which each token competes "
            "with a sample of the vocabulary; every measure used the full softmax."
        )


def _seeds(results: Results, comparisons: Comparisons) -> str:
    """Name the seeds, and say what the runs of one have in common."""
    count, seeds = comparisons.rows[0]["seeds"], results.distinct("seed", RUN_SCORE)
    named = f" ({listed(list(map(str, seeds)))})" * bool(seeds)
    return (
        f"Each arm was trained with {counted(count, 'seed')}{named}. The runs of a seed "
        "shared their initial weights, and the changed arms read their sentences in the order of “good”."
    ) + " A removed sentence's place went to another, drawn at random." * removes_sentences(results)


def _measures(results: Results, comparisons: Comparisons, objective: str | None) -> Iterator[str]:
    """List what was measured, and say how sentences were scored."""
    tasks = [task for task in comparisons.tasks if task in results.scales]
    contrasts = dict.fromkeys(filter(None, (results.scales[task].contrast for task in tasks)))
    conditions = [t for t in tasks if whole_task(results, t) and not results.scales[t].contrast]
    tasks = [task for task in tasks if not whole_task(results, task)]
    named: dict[str, list[str]] = {}
    for task in tasks:
        kind = task.partition("/")[0]
        named.setdefault(kind if kind in ("suite", "pairs") else task, []).append(task)
    phrases = [_measure(results, comparisons, kind, own) for kind, own in named.items()]
    if phrases:
        phrases[-1] = "and " * bool(phrases[1:]) + phrases[-1]
        yield f"On the finished models we measured {'; '.join(phrases)}."
    if conditions:
        names = listed([task_name(results, task) for task in conditions], _MOST_NAMED)
        yield f"We also judged {names} separately."
    if contrasts:
        yield (
            f"Differences between conditions ({'; '.join(contrasts)}) were taken within each item, "
            "so that an arm's effect on one is an interaction."
        )
    metrics = {results.scales[task].kind for task in tasks}
    if "nats" in metrics:
        yield "A pair's margin is the grammatical sentence's log-likelihood minus the other's."
    if "nats_per_token" in metrics:
        yield (
            "A sentence's SLOR is its log-likelihood, less that under the token frequencies of the "
            "unchanged text, per token; a pair's is the grammatical sentence's minus the other's."
        )
    used = results.texts(USED)
    if suites := [f"{name} {cite(key)}" for key, name in SUITES.items() if key in used]:
        yield f"Test items came from {listed(suites)}."
    has_pairs = any(task.partition("/")[0] in ("suite", "pairs", "agreement") for task in tasks)
    if objective == "masked" and (has_pairs or {UNCHANGED_TEXT, OWN_TEXT} & {*tasks}):
        yield f"Sentences were scored by pseudo-log-likelihood {cite('pll')}."
        if "within_word" in used:
            yield f"In minimal pairs, a word's later pieces were masked too {cite('within_word')}."
    elif objective and has_pairs:
        yield "Minimal pairs were compared by their summed log-probabilities."


def _measure(results: Results, comparisons: Comparisons, kind: str, tasks: list[str]) -> str:
    """Describe one measure, with the items on which it was judged."""
    counts = [comparisons.on(task)[0]["n"] for task in tasks]
    if kind in ("suite", "pairs"):
        names = listed([quoted(task.partition("/")[2]) for task in tasks], _MOST_NAMED)
        sets = "paradigm" if kind == "suite" else "minimal-pair set"
        scores = listed(list(dict.fromkeys(score_name(results.scales[task]) for task in tasks)))
        what = f"{scores} on the {sets}{'s' * bool(tasks[1:])} {names}"
    elif kind in (UNCHANGED_TEXT, OWN_TEXT):
        name = (task_scale(results, kind).description or "perplexity").partition(" of ")[0]
        text = "the unchanged held-out text"
        if kind == OWN_TEXT:
            text = (
                "each arm's own version of the held-out text, changed as its training text was, "
                "with each sentence weighted by its unchanged length"
            )
        what = f"the {name} per subword of {text}"
    elif kind.partition("/")[0] == "agreement":
        what = (
            f"{task_name(results, kind)}, on minimal pairs made from a treebank and balanced so "
            "that a scorer blind to context gets 0.5"
        )
    else:
        what = task_name(results, kind)
    # Tests may share their clusters, so their counts don't add up.
    count = " to ".join(f"{n:,}" for n in sorted({min(counts), max(counts)}))
    return f"{what} ({count} independent items{' each' * bool(tasks[1:])})"


def _further_analyses(results: Results) -> Iterator[str]:
    """Describe the probes and the causal tests, if the study has them."""
    if results.probe_tasks:
        yield (
            f"Linear probes with NeuroX's penalties {cite('neurox')} were trained on every layer's "
            f"mean activations to predict {listed(list(map(quoted, results.probe_tasks)))}."
        )
    steps = [
        f"{what} {cite(work)}"
        for what, work, is_done in (
            ("probed words against control tasks", "control_task", results.select("level_control")),
            ("measured description lengths", "online_code", results.select("compression")),
            ("erased the category with LEACE", "leace", results.select("agreement_beyond_random")),
            ("compared layers by linear CKA", "cka", results.select("cka")),
        )
        if is_done
    ]
    if steps:
        yield f"In the first seed's models we also {listed(steps)}."


def _test(results: Results, comparisons: Comparisons) -> Iterator[str]:
    """Describe the effect, its test, the correction and the outcomes."""
    own = [f"{quoted(a)} was set against {quoted(c)}" for a, c in comparisons.controls.items()]
    has_logs = any(task_scale(results, task).kind == "log" for task in comparisons.tasks)
    yield (
        "An arm's effect is its score minus the mean of “good” and “twin”, averaged over the seeds"
        f"{', with perplexities taken as logarithms' * has_logs}"
        f"{f'; {listed(own)} instead' * bool(own)}."
    )
    rivals = (
        f"{quoted(r['model'])} against {quoted(r['other'])}"
        for r in comparisons.rows
        if "rival" in r
    )
    if sides := list(dict.fromkeys(rivals)):
        yield f"We also set {listed(sides)}."
    if comparisons.trends:
        yield (
            f"For {listed(list(map(quoted, comparisons.trends)))}, the trend is each seed's "
            "least-squares slope of the effect on the rank of the dose. The unchanged runs are "
            "rank 0 where the dose is the arms' only change."
        )
    if results.texts(SUPERSEDED):
        yield "The test was that of an earlier release of gramprobe, which is known to find too much."
    elif comparisons.is_tested:
        yield from _significance(results, comparisons)
    else:
        yield "With one seed, the effects were not tested."
    if any(row.get("value") for row in results.select(IN_CORPUS)):
        yield "Test sentences that occur in the training text were left out of these comparisons."
    if arms := list(dict.fromkeys(r["model"] for r in comparisons.rows if r.get("trained_on"))):
        yield f"Test sentences were added on purpose to the text of {arm_names(arms)}, and kept."


def _significance(results: Results, comparisons: Comparisons) -> Iterator[str]:
    """Describe the test, the correction and the outcomes."""
    yield (
        "The two-sided test and its interval join the variance of the effect between seeds with "
        f"that between test items, each under its own Student's t {cite('banerjee')}. Items of one "
        "sentence or cluster count as one."
    )
    yield correction(results, comparisons, f" {cite('holm')}")
    yield (
        f"We report a difference where the corrected p is under {ALPHA}, and otherwise no effect "
        "only where the uncorrected 95% interval lies within "
        f"{margins_text(task_scale(results, task) for task in comparisons.tasks)}."
    )
    yield (
        "Intervals are given at each comparison's corrected level. For no effect we give the 95% "
        "interval, extended to zero where it stops short."
    )
    outcomes = {row["outcome"] for row in comparisons.rows}
    if "too little data" in outcomes:
        yield "Nothing is concluded from a task with too few independent items for a test."
    if "not learnt" in outcomes:
        yield "Nothing is concluded where neither side clearly beat the task's baseline."


def _versions(results: Results) -> Iterator[str]:
    """Name the software: that of the analysis, and that of the training where it was other."""

    def named(versions: list[tuple[str, str]]) -> list[str]:
        """Give the main packages among these, each with its version."""
        names = {"gramprobe": "gramprobe", **_PACKAGES}
        return [f"{names[key]} {v}" for key in names for name, v in versions if name == key]

    if now := named(results.details("version")):
        earlier = [each for each in named(results.details(TRAINED_WITH)) if each not in now]
        also = f"; runs were also trained with {listed(earlier)}" * bool(earlier)
        yield f"We used {listed(now)}{also}."
