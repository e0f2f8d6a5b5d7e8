"""`fit`, `validate`, `test` and `predict`."""

from argparse import ArgumentError
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gramprobe.collector import uncollected
from gramprobe.errors import UserError
from gramprobe.results.files import read_results
from gramprobe.results.numbers import with_interval
from gramprobe.storage.manifest import read_manifest
from lightning_app.output import note_if_synthetic, print_json, print_table
from lightning_app.training.arguments import lightning_arguments
from lightning_app.training.quiet import quiet_libraries

if TYPE_CHECKING:
    from lightning_app.training.cli import RunCLI


def run(command: str, arguments: list[str]) -> dict[str, Any]:
    cli = parse(command, arguments)  # First: it imports Lightning with the collector paused.
    from lightning.fabric.utilities.exceptions import MisconfigurationException
    from lightning.pytorch.utilities import rank_zero_only

    try:
        folder = cli.execute()
    except MisconfigurationException as error:
        raise UserError(str(error)) from None
    if rank_zero_only.rank:  # type: ignore[attr-defined]
        return {}
    result = _last_results(folder)
    manifest = read_manifest(folder, "run") or {}
    result |= {"corpus": manifest.get("corpus"), "notes": manifest.get("notes", [])}
    (print_json if "--json" in arguments else _show)(result)
    return result


def parse(command: str, arguments: list[str]) -> "RunCLI":
    """Check a command line and build its model and data, without running anything."""
    translated = lightning_arguments(command, arguments)
    with uncollected():
        quiet_libraries()
        from lightning_app.training.cli import RunCLI

    try:
        return RunCLI(translated)
    except ArgumentError as error:
        hint = f"See the keys with: gramprobe {command} --config RECIPE --print_config"
        raise UserError(f"{error}\n{hint}") from None
    except ValueError as error:
        # The parser wraps what a class's constructor raises.
        cause = error.__cause__
        while cause and not isinstance(cause, UserError):
            cause = cause.__cause__
        raise cause or UserError(str(error)) from None


def _last_results(folder: Path) -> dict[str, Any]:
    rows = read_results(folder / "results.csv") if (folder / "results.csv").exists() else []
    rows = [row for row in rows if row.get("step") == rows[-1].get("step")]
    synthetic = any(row.get("synthetic") for row in rows)
    return {"out": str(folder), "results": rows, "synthetic": synthetic}


def _show(result: dict[str, Any]) -> None:
    if rows := result["results"]:
        print_table(
            f"{rows[0]['model']} at step {rows[0].get('step', 0):,}",
            ("task", "measure", "value [95% interval]", "data"),
            (
                (
                    row.get("text", row["task"]),
                    row.get("guess", row["metric"]),
                    with_interval(row),
                    "synthetic" if row.get("synthetic") else "real",
                )
                for row in rows
            ),
        )
    for note in result["notes"]:
        print(note)
    if corpus := result["corpus"]:
        print(
            f"Training text: {corpus['sentences']:,} sentences and {corpus['tokens']:,} tokens; "
            f"{corpus['truncated']:,} sentences were cut to data.max_length."
        )
        if spoiled := corpus["spoiling"]:
            print(f"Spoiled {spoiled['changed']:,} of {spoiled['eligible']:,} eligible words.")
    print(f"Saved in {result['out']}")
    if all(row.get("synthetic") for row in rows):
        note_if_synthetic(result)
    elif result["synthetic"]:
        print(
            "Agreement was tested on a synthetic treebank. TREEBANK= or --treebank gives a real one."
        )
