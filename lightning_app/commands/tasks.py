"""Turn a UD treebank into SentEval files, one for each category, named like ADJ_Gender.txt."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.probing.collection import SYNTHETIC_FILE, collect_tasks
from gramprobe.results.numbers import SYNTHETIC_NOTE
from gramprobe.storage.atomic import write_text
from gramprobe.text.senteval import write_senteval
from lightning_app.commands.options import add_encoding, add_task_choice
from lightning_app.output import note_if_synthetic, print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("treebank", nargs="?", help="CoNLL-U files (default: synthetic ones)")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    add_task_choice(parser)
    add_encoding(parser)


def run(options: Namespace) -> dict[str, Any]:
    found = collect_tasks(
        options.treebank, options.categories, (), options.min_class, options.encoding
    )
    tasks = []
    for task in found.tasks:
        file = options.out / (re.sub(r"[^\w\[\]-]", "_", task.name) + ".txt")
        write_senteval(file, task.examples)
        described = {"task": task.name, "file": str(file), "classes": task.class_counts()}
        tasks.append({**described, "notes": task.notes})
    synthetic = found.tasks[0].synthetic
    if synthetic:
        write_text(options.out / SYNTHETIC_FILE, f"{SYNTHETIC_NOTE}\n")
    else:
        (options.out / SYNTHETIC_FILE).unlink(missing_ok=True)
    return {
        "out": str(options.out),
        "tasks": tasks,
        "skipped": found.skipped,
        "synthetic": synthetic,
    }


def show(result: dict[str, Any]) -> None:
    rows = []
    for task in result["tasks"]:
        counts = {label: list(splits.values()) for label, splits in task["classes"].items()}
        rows.append((task["task"], "all", *map(sum, zip(*counts.values(), strict=True))))
        rows += [("", label, *splits) for label, splits in counts.items()]
    print_table(
        "Sentences in each class", ("task", "class", "training", "validation", "test"), rows
    )
    for task in result["tasks"]:
        for note in task["notes"]:
            print(f"{task['task']}: {note}.")
    print(f"Wrote {len(result['tasks'])} tasks to {result['out']}")
    note_if_synthetic(result)
