"""`gp.trace`: rank the training sentences by what they did for a test, and confirm the ranking."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from gramprobe.arguments import as_path, as_strings
from gramprobe.errors import UserError
from gramprobe.launching.inputs import pair_paths
from gramprobe.measures.suites.reading import located
from gramprobe.options import Count, Flag, Share, TwoOrMore
from gramprobe.storage.result import Result, public


@public
def trace(
    runs: Annotated[Any, Flag("RUN", nargs="+")],
    *,
    out: str | Path,
    pairs: Any = None,
    suite: Annotated[str | Path | None, Flag(metavar="PATH")] = None,
    only: Annotated[Sequence[str] | str, Flag(metavar="PARADIGM")] = (),
    treebank: str | Path | None = None,
    agreement: Annotated[str | None, Flag(metavar="UPOS_Feature")] = None,
    by: Annotated[str | None, Flag(metavar="COLUMN")] = None,
    cluster: Annotated[str | None, Flag(metavar="COLUMN")] = None,
    contrast: str | None = None,
    rule: str | Mapping[str, Any] | None = None,
    language: str | None = None,
    share: Share = 0.1,
    confirm: bool = False,
    seeds: TwoOrMore | None = None,
    steps: Count | None = None,
    devices: Count | None = None,
    checkpoints: Count | None = None,
    all_tokens: bool = False,
    device: str | None = None,
) -> Result:
    """Rank the training sentences by what they did for a test, and confirm that by retraining.

    `sentences.csv` has each sentence's `influence`, which is positive where it helped. The result's
    `items` are the most helpful and the most harmful sentences. The same call continues a trace
    that was stopped, and with `confirm` it goes on from a finished one.

    Args:
        runs: Finished runs on one text, or a study, whose unchanged runs are taken.
        out: The folder to write to.
        pairs: The test: a file of minimal pairs. From Python, also a list or a DataFrame of them.
        suite: Or a suite, each of whose paradigms is a target.
        only: Take only these paradigms of the suite.
        treebank: Or a UD treebank, for the balanced agreement test.
        agreement: What that test asks, as in `ADJ_Number`. With none, what the runs' own asks.
        by: The column of the pairs that has a contrast's conditions. With none, `condition`.
        cluster: A column that pairs share if they are not independent.
        contrast: Trace the difference between two conditions, as in `plural - singular`.
        rule: Your own guess at the sentences that matter: a regular expression, or a mapping that
            `remove` takes. The trace says how much influence lies outside them, and the
            confirmation tests the guess too.
        language: A spaCy pipeline or `natasha`, to summarise by tags and dependencies too.
        share: How much of the text counts as the top.
        confirm: Train again without the top, and without as much text that is chosen in other ways.
        seeds: The confirmation's fresh seeds. With none, five.
        steps: The confirmation's training steps. With none, as many as the traced runs took.
        devices: The confirmation's GPUs; on a CPU, its runs to train at once.
        checkpoints: How many of each run's checkpoints score the text. With none, two, or one of a
            masked model.
        all_tokens: Give `tokens.csv` the tokens of every sentence, and not just of the extremes.
        device: `cpu`, `cuda`, `cuda:N` or `mps`, for the tracing. With none, a CUDA card if there
            is one.

    Example:
        >>> gp.trace("study", pairs="test.csv", out="trace", confirm=True)  # doctest: +SKIP
    """
    given = [runs] if isinstance(runs, str | Path | Result) else list(runs)
    folders = [as_path(str(each.folder if isinstance(each, Result) else each)) for each in given]
    grouping = {"by": by, "cluster": cluster, "contrast": contrast}
    test = _test(pairs, suite, as_strings(only), treebank, agreement, grouping)
    if share > 0.5:
        raise UserError(
            f"`share` is at most 0.5, or the top and the bottom overlap. It is {share}."
        )
    extent = {"seeds": seeds, "steps": steps, "devices": devices}
    if any(extent.values()) and not confirm:
        raise UserError(
            "--seeds, --steps and --devices are for the confirmation. Give --confirm too."
        )

    from gramprobe.tracing.running import (
        Request,
        run_trace,
    )  # Only now, so that a refusal is quick.

    path = _whole(treebank) if treebank else None
    request = Request(folders, test, path, rule, language, share, checkpoints, all_tokens, device)
    return run_trace(request, as_path(out), extent if confirm else None)


def _whole(path: str | Path) -> str:
    """Give a path that holds from any folder."""
    return str(as_path(path).absolute())


def _test(
    pairs: Any,
    suite: str | Path | None,
    only: list[str],
    treebank: str | Path | None,
    agreement: str | None,
    grouping: Mapping[str, str | None],
) -> dict[str, dict[str, Any]]:
    """Write the test as an experiment's `measures` would."""
    files, groups = pair_paths(pairs), {key: value for key, value in grouping.items() if value}
    if len(files) + bool(suite) + bool(treebank or agreement) != 1:
        raise UserError("Give one test to trace: --pairs, --suite or --treebank.")
    if only and not suite:
        raise UserError("--only names paradigms of a --suite.")
    if groups.get("by") and not groups.get("contrast"):
        raise UserError(
            "--by names the column of a --contrast. Give one, as in 'plural - singular'."
        )
    if files:
        return {"pairs": {"path": _whole(located(files[0])), "score": "margin", **groups}}
    if suite:
        chosen = {"paradigms": only} if only else {}
        return {"suite": {"path": _whole(located(suite)), "score": "margin", **chosen, **groups}}
    if groups:
        raise UserError(f"--{next(iter(groups))} needs the columns of --pairs or --suite.")
    return {"agreement": {"score": "margin", **({"target": agreement} if agreement else {})}}
