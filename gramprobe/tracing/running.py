"""Take a trace through its stages: check, score, rank, summarise, confirm and report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gramprobe.corpus.arrow_files import stored_schema
from gramprobe.errors import UserError
from gramprobe.interventions.intervention import Setting
from gramprobe.interventions.kinds.remove import Remove
from gramprobe.interventions.specs import plain_spec
from gramprobe.languages.annotators import require_language
from gramprobe.messages import CAUTIONS, announce
from gramprobe.models.loading import load_model
from gramprobe.reading.conllu_files import read_treebank
from gramprobe.reading.yaml_files import parse_yaml
from gramprobe.reporting.report import report_of
from gramprobe.reporting.trace import TRACE, trace_verdict
from gramprobe.storage.analysis_folder import ANALYSIS, AnalysisFolder, analysis_folder
from gramprobe.storage.hashing import file_hash, value_hash
from gramprobe.storage.ownership import require_own
from gramprobe.storage.query import load_results
from gramprobe.storage.result import Result, stored_result
from gramprobe.storage.result_folder import about_row
from gramprobe.storage.tables import Row
from gramprobe.studies.effects import DEFAULT_SEEDS
from gramprobe.studies.study import study
from gramprobe.tracing import confirmation
from gramprobe.tracing.constructions import Sample
from gramprobe.tracing.ranking import SENTENCES, TOKENS, Speller, write_sentences, write_tokens
from gramprobe.tracing.runs import TracedRun, find_runs, require_sentences
from gramprobe.tracing.scoring import Scores
from gramprobe.tracing.summary import annotations_of, ranking_rows
from gramprobe.tracing.targets import Targets, TestSpec

_SCORES = "influence"
_WRITTEN = (SENTENCES, TOKENS, _SCORES, confirmation.CONFIRMATION)
# A masked model reads each sentence five times, so it gets fewer.
_CHECKPOINTS = {"causal": 2, "masked": 1}


@dataclass(frozen=True)
class Request:
    """The arguments of `gp.trace`, with the `test` as an experiment's `measures` would list it."""

    folders: Sequence[Path]
    test: TestSpec
    treebank: str | None
    rule: str | Mapping[str, Any] | None
    language: str | None
    share: float
    checkpoints: int | None
    all_tokens: bool
    device: str | None


def run_trace(request: Request, out: Path, confirm: Mapping[str, Any] | None) -> Result:
    """Refuse whatever can be refused, and then do what is left to do.

    `confirm` has the further arguments of the confirming study, if there is to be one.
    """
    require_own(out, [*ANALYSIS, *_WRITTEN])
    runs = find_runs(request.folders)
    count = request.checkpoints or _CHECKPOINTS[runs[0].objective]
    steps = [list(run.checkpoints(count)) for run in runs]
    require_sentences(runs[0])
    rule, materials = _checked_rule(request, runs[0]), runs[0].data.materials
    if request.treebank:
        treebank = read_treebank(request.treebank, materials.encoding)
        materials = replace(materials, treebank=lambda: treebank)
    targets = Targets.of(request.test, materials)
    targets, rows = targets.learnt_by(load_model(run.folder, request.device) for run in runs)
    if confirm:
        confirmation.require_confirmable(runs, targets)
    rows = list(map(_as_trace_row, rows))
    with analysis_folder(out, "trace", _identity(runs, steps, targets), _WRITTEN) as folder:
        if rule:
            confirmation.require_same_rule(out, runs[0], rule, request.language)
        folder.write_manifest()
        scores = Scores(out / _SCORES, runs, targets, count)
        scores.fill(request.device)
        found, items = _ranked(scores, request, rule, out)
        rows += [*found, *_extent(scores, request.share, rule)]
        # The ranking can be read while its confirmation trains.
        _report(folder, scores, request.share, rows, items)
        if confirm:
            arguments = request.share, rule, request.language, request.treebank
            experiment = confirmation.write_experiment(out, runs, targets, *arguments)
            place = confirmation.study_folder(out, request.share)
            study(experiment, out=place, **confirm)
            _report(folder, scores, request.share, rows, items)
    results = load_results([out])
    details = {"out": str(out), "sentences": str(out / SENTENCES), "targets": list(targets.tasks)}
    told = {"report": str(out / "report.html"), "verdict": list(trace_verdict(results))}
    return stored_result(out, details | told | results.for_json())


def _as_trace_row(row: Row) -> Row:
    """Keep only the figures of a test's row, so that the report takes it for no measure's."""
    kept = {key: row.get(key) for key in ("task", "value", "low", "high", "n", "detail")}
    return kept | {"metric": f"trace_{row['metric']}"}


def _checked_rule(request: Request, run: TracedRun) -> Remove | None:
    """Check the language and the user's rule. A command line gives a mapping as YAML."""
    if request.language:
        require_language(request.language)
    if (given := request.rule) is None:
        return None
    if isinstance(given, str) and given.startswith("{"):
        given = parse_yaml(given, "--rule")
    arguments = plain_spec({"remove": given})["remove"]
    if arguments.keys() & {"ranked", "rate"}:
        raise UserError("A --rule is a `regex`, `words`, a `pattern` or `dependencies`.")
    rule = Remove(**arguments)
    rule.prepare(Setting(language=request.language, encoding=run.data.encoding))
    has_own = "annotation" in stored_schema(run.data.prepared.text.training).names
    if rule.needs_annotation and not (request.language or has_own):
        raise UserError(
            "This --rule needs annotation. Give --language: a spaCy pipeline, or natasha."
        )
    return rule


def _identity(
    runs: Sequence[TracedRun], steps: Sequence[Sequence[int]], targets: Targets
) -> dict[str, Any]:
    """Give all that the tokens' influence rests on."""
    tests = [
        [
            task,
            value_hash(
                [[p.spelling, p.contrast, str(p.columns)] for p in targets.test.pairs_of(task)]
            ),
        ]
        for task in targets.tasks
    ]
    weights = [
        [f"run {number}", file_hash(run.folder / "model" / "model.safetensors")]
        for number, run in enumerate(runs, 1)
    ]
    inputs = {"corpus": runs[0].manifest["inputs"]["corpus"], "test": tests, "runs": weights}
    (arguments,) = targets.spec.values()
    seeds = {"traced runs": [run.seeds[0] for run in runs]}
    return {
        "settings": {"checkpoints": steps, "contrast": arguments.get("contrast")},
        "inputs": inputs,
        "seeds": seeds,
    }


def _ranked(
    scores: Scores, request: Request, rule: Remove | None, out: Path
) -> tuple[list[Row], list[Row]]:
    """Write the tables of sentences and tokens, and give the rows that describe them, and the items."""
    announce("[rank] writing the sentences, and summarising them")
    data, rankings = scores.runs[0].data, write_sentences(scores, out)
    write_tokens(scores, rankings, out, request.all_tokens)
    annotations = list(annotations_of(data, request.language, rankings[0].stride))
    rows, items, speller = list[Row](), list[Row](), Speller(data)
    for ranking in rankings:
        sample = Sample(ranking.sample, annotations, speller)
        pairs = scores.targets.test.pairs_of(ranking.task)
        found = ranking_rows(ranking, sample, pairs, request.share, rule)
        rows += ({"task": ranking.task, **row} for row in found)
        place = {"model": TRACE, "task": ranking.task}
        items += (
            {**place, "item": each.number, "text": each.text, "influence": each.influence}
            for each in [*ranking.ends["helpful"], *reversed(ranking.ends["harmful"])]
        )
    return rows, items


def _extent(scores: Scores, share: float, rule: Remove | None) -> list[Row]:
    """Say how much was traced, and how much a confirmation trains."""
    arms = 5 + bool(rule)  # Good, twin, the top, its control, word overlap and the rule.
    counts = {"runs": len(scores.runs), "sentences": len(scores.tokens), "share": share}
    counts |= {"checkpoints": scores.checkpoints, "steps": scores.runs[0].steps}
    counts |= {"arms": arms, "seeds": DEFAULT_SEEDS, "halved": int(scores.targets.is_halved)}
    task = scores.targets.tasks[0]
    return [
        {"task": task, "metric": f"trace_{key}", "value": value} for key, value in counts.items()
    ]


def _report(
    folder: AnalysisFolder, scores: Scores, share: float, rows: Sequence[Row], items: Sequence[Row]
) -> None:
    """Write the tables and the page, with the outcome of any confirmation that has finished."""
    runs, targets = scores.runs, scores.targets
    task, confirming = targets.tasks[0], confirmation.study_folder(folder.path, share)
    rows = [*rows, *({"task": task, **row} for row in confirmation.outcome_rows(confirming, task))]
    synthetic = runs[0].data.synthetic or getattr(targets.test, "synthetic", False)
    rows = [{"model": TRACE, **row, "synthetic": synthetic} for row in rows]
    words = [about_row("trace_study", confirming.relative_to(folder.path).as_posix())]
    if reason := confirmation.why_not_confirmable(runs, targets):
        words.append(about_row("trace_obstacle", reason))
    hashes = [entry for own in folder.manifest["inputs"].values() for entry in own]
    folder.finish(rows, items, hashes, dict.fromkeys(CAUTIONS.get()), words)
    report_of(folder.path)
