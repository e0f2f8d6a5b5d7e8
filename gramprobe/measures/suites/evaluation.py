"""`gp.evaluate`: suites for one model or several."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from gramprobe.collector import uncollected
from gramprobe.errors import UserError
from gramprobe.measures.conditions import Design, with_subtasks
from gramprobe.measures.pair_tests import PairTest
from gramprobe.measures.pairs import SCORES, Paradigm
from gramprobe.measures.suites.groups import (
    difference_rows,
    groups_of,
    name_the_left_out,
    score_rows,
)
from gramprobe.measures.suites.reading import read_paradigms
from gramprobe.measures.summaries import left_out
from gramprobe.messages import caution, progress_bar
from gramprobe.models.opening import Dtype, Models, by_name, each_opened, with_tokenizer
from gramprobe.options import (
    SEVERAL,
    Count,
    Flag,
    PythonOnly,
)
from gramprobe.reading.decoding import read_lines
from gramprobe.reading.files import find_files
from gramprobe.reading.normalising import normalise
from gramprobe.reading.tables import TABLE_SUFFIXES, column_texts
from gramprobe.reporting.report import stored_with_page
from gramprobe.storage.ownership import PAGE, sole_writer
from gramprobe.storage.result import Result, public, require_free
from gramprobe.storage.tables import Row

_UNFINISHED = "unfinished"
_LISTS = {"suites": "suite", "phenomena": "phenomenon", "paradigms": "paradigm"}
_LISTS |= {"conditions": "condition", "contrasts": "contrast"}


@dataclass(frozen=True)
class _Scored:
    """One model's items, the columns of all its rows, and how it and its baseline were scored."""

    items: list[Row]
    left_out: dict[str, int]
    place: Row
    method: str
    baseline_counts: str


@public
def evaluate(
    model: Annotated[Models, SEVERAL],
    suite: Annotated[Any, SEVERAL],
    *,
    tokenizer: PythonOnly = None,
    score: Literal["accuracy", "margin", "slor"] = "accuracy",
    by: Annotated[str | Sequence[str] | None, Flag(metavar="COLUMN")] = None,
    cluster: Annotated[str | None, Flag(metavar="COLUMN")] = None,
    contrast: Annotated[str | Sequence[str] | None, Flag(metavar="FORMULA")] = None,
    sample: Count | None = None,
    within_word: bool = True,
    frequencies: str | Path | None = None,
    out: str | Path | None = None,
    encoding: str | None = None,
    device: str | None = None,
    dtype: Dtype | None = None,
) -> Result:
    """Give accuracy on test suites by paradigm, by phenomenon and overall, beside a baseline.

    An item's accuracy is 1 where the model is right, 0 where it is wrong and 0.5 for a tie. An item
    that is degenerate or too long has no `score`, and its `left_out` says why.

    Args:
        model: One or more models, each a Hugging Face name, a model folder, a run folder or a
            checkpoint. Each later one gets a paired difference from the first. From Python, also
            loaded models, or a mapping from names to models.
        suite: Your own pairs, or published suites such as BLiMP, CLAMS, EWoK or SyntaxGym: files,
            folders, archives or the names of fetched suites. A column `context` is read and not
            scored, and pairs that share a `cluster` count as one unit in the intervals. From
            Python, pairs may also be a list of (good, bad), or a DataFrame with the columns `good`
            and `bad`.
        tokenizer: The tokenizer of a `transformers` model.
        score: `accuracy`; `margin`, the grammatical sentence's log-likelihood minus the other's; or
            `slor`, that difference per token after the tokens' frequencies are taken out.
        by: A column, or several. Each of its values is a condition, with a figure of its own.
        cluster: The column that names pairs which are not independent.
        contrast: Differences between conditions, taken within each `item` or else each cluster:
            "a - b" or "(a - b) - (c - d)".
        sample: Take this many items of each paradigm, the same ones for every model.
        within_word: For a masked model, also mask the later pieces of the same word. Without
            that, the score is the original pseudo-log-likelihood.
        frequencies: Text files in which the baseline counts tokens. With none, it uses the
            model's training text if that is known, and otherwise the test sentences.
        out: A folder for `results.csv`, `items.csv` and the page. An interrupted run continues.
        encoding: The encoding of the files that are not Unicode. With none, it is guessed.
        device: `cpu`, `cuda`, `cuda:N` or `mps`. With none, a CUDA card if there is one.
        dtype: The precision to compute in. With none, `float32`. From Python, a model in memory
            that has over two billion weights keeps its own.

    Example:
        >>> result = gp.evaluate(model=model, suite=[("Новая книга.", "Новый книга.")])
        >>> result.summary["task"].unique().tolist()
        ['overall', 'suite/pairs']
    """
    require_free(out, [*PAGE, _UNFINISHED])
    models = by_name(with_tokenizer(model, tokenizer))
    test = PairTest("suite", score=score, design=Design(by, cluster, contrast))
    test.arrange(read_paradigms(suite, encoding), sample)
    counted = {str(frequencies): _counted_texts(frequencies, encoding)} if frequencies else {}
    folder = Path(out).expanduser() if out else None
    with sole_writer(folder, [_UNFINISHED]) if folder else nullcontext():
        scored = [
            _score(ready, test, within_word, counted, folder)
            for ready in each_opened(models, device, dtype)
        ]
    groups, first, scale = groups_of(test.paradigms, test.subtasks), scored[0], SCORES[score]
    with uncollected():
        figures = [list(score_rows(scale, groups, own.items)) for own in scored]
    differences = [
        {**own.place, "other": first.place["model"], **row}
        for own in scored[1:]
        for row in difference_rows(scale, groups, own.items, first.items)
    ]
    rows = [
        {**own.place, **row, "method": own.method, "baseline_counts": own.baseline_counts}
        for own, some in zip(scored, figures, strict=True)
        for row in some
    ]
    described = list(map(_described, scored, figures))
    details = {
        **described[0],
        "models": described,
        "differences": list(map(_described_difference, differences)),
        "score": score,
        "sample": sample,
        "synthetic": any(own.place["synthetic"] for own in scored),
    }
    items = [item for own in scored for item in own.items]
    result = stored_with_page(Result([*rows, *differences], items, details), out)
    if folder:
        shutil.rmtree(folder / _UNFINISHED, ignore_errors=True)
    return result


def _counted_texts(path: str | Path, encoding: str | None) -> list[str]:
    """Read the lines of text files, and the texts of tables, without the blank ones."""
    texts = []
    for file in find_files([path]):
        is_table = file.suffix in TABLE_SUFFIXES
        lines = column_texts(file, None, encoding) if is_table else read_lines(file, encoding)
        texts += list(filter(None, map(normalise, lines)))
    if not texts:
        raise UserError(f"{path} is empty: it has no text to count tokens in.")
    return texts


def _score(
    model: Any,
    test: PairTest,
    within_word: bool,
    counted: dict[str, list[str]],
    folder: Path | None,
) -> _Scored:
    """Score every paradigm under one model, keeping the scores in the folder if there is one."""
    from gramprobe.measures.comparison import token_counts
    from gramprobe.measures.suites.scoring import KeptScores, paradigm_rows

    source = "training text" if model.token_counts else "test sentences"
    for name, texts in counted.items():
        model, source = replace(model, token_counts=token_counts(model, texts)), f"text of {name}"
    if model.objective == "masked" and any(paradigm.predictions for paradigm in test.paradigms):
        caution(
            f"{model.name} is masked, so it sees the words after a region too. SyntaxGym's "
            "predictions were written for models that read from left to right."
        )
    kept = KeptScores(folder / _UNFINISHED, model, within_word) if folder else None
    place, items = {"model": model.name, "step": model.step}, []
    for paradigm in progress_bar(test.paradigms, desc=model.name, unit="paradigm"):
        run = kept.runner(paradigm) if kept else lambda work, some: work(some)
        rows = paradigm_rows(model, paradigm, within_word, run, score=test.metric)
        _name_hopeless_predictions(paradigm, rows, model.name)
        items += [place | row for row in rows]
    name_the_left_out(items, "item", model.name)
    if (unscored := left_out(items)).total() == len(items):
        reasons = ", ".join(f"{why} ({count:,})" for why, count in unscored.items())
        raise UserError(f"{model.name}: no item is left to score. Left out: {reasons}.")
    items = [place | row for row in with_subtasks(items, test.subtasks)]
    masking = f"{'within-word' if within_word else 'original'} pseudo-"
    method = masking * (model.objective == "masked") + "log-likelihood"
    return _Scored(
        items,
        dict(unscored),
        place | {"synthetic": model.synthetic, "dtype": model.dtype},
        method,
        source,
    )


def _name_hopeless_predictions(paradigm: Paradigm, rows: Sequence[Row], model: str) -> None:
    """Say if one of several predictions never holds, and so hides how the others fare."""
    scored = [row for row in rows if row["score"] is not None]
    if scored and paradigm.predictions[1:]:
        numbers = range(1, len(paradigm.predictions) + 1)
        held = [sum(row[f"prediction_{n}"] for row in scored) for n in numbers]
        if min(held) == 0 < max(held):
            caution(
                f"{paradigm.name}: an item passes only if all the predictions hold. For {model} "
                f"they hold, in order, on {', '.join(f'{n:g}' for n in held)} of {len(scored)} items."
            )


def _described(own: _Scored, rows: Sequence[Row]) -> dict[str, Any]:
    """Arrange one model's figures for `--json`. Its rows are a score and a baseline in turn."""
    figures = [
        {
            **{key: row[key] for key in ("name", "level", "suite", "phenomenon") if key in row},
            row["metric"]: row["value"],
            **{key: value for key, value in row.items() if key.startswith("mean_margin")},
            **{key: row[key] for key in ("low", "high", "pooled", "n", "left_out")},
            "baseline": blind["value"],
        }
        for row, blind in zip(rows[::2], rows[1::2], strict=True)
    ]
    return {
        "model": own.place["model"],
        "method": own.method,
        "dtype": own.place["dtype"],
        **{key: value for key, value in figures[0].items() if key not in ("name", "level")},
        "baseline_counts": own.baseline_counts,
        "left_out_because": own.left_out,
        **{key: [f for f in figures if f["level"] == level] for key, level in _LISTS.items()},
    }


def _described_difference(row: Row) -> dict[str, Any]:
    """Arrange a paired difference for `--json`."""
    keys = ("model", "other", "level", "name", "low", "high", "n", "p", "p_holm")
    return {**{key: row[key] for key in keys}, "difference": row["value"]}
