"""Train candidate recipes on a fixed budget of steps, and print their held-out loss and agreement.

Each candidate is a quoted list of changes to the recipe, and "" is the recipe itself:

    python -m benchmarks.speedrun --corpus data/ruslit --treebank data/taiga --out runs/speedrun \
        --steps 600 --seeds 0 1 --candidates "" "model.endings=0"

A finished candidate is not trained again.
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import gramprobe as gp
from gramprobe.reading.splits import split_in_name
from gramprobe.storage.atomic import write_json
from gramprobe.storage.hashing import value_hash
from gramprobe.studies.training_data import data_of
from lightning_app import run
from lightning_app.process import keep_freed_memory


def choosing_part(treebank: Path, out: Path) -> Path:
    """Copy a treebank without its test files, which no choice may rest on."""
    folder = out / "choosing" / treebank.name
    folder.mkdir(parents=True, exist_ok=True)
    for file in treebank.glob("*.conllu"):
        if split_in_name(file.name) != "te":
            shutil.copyfile(file, folder / file.name)
    return folder


def held_out_loss(run_folder: Path) -> float:
    """Give the loss for each word, which compares across vocabularies as that of a token doesn't."""
    scores = gp.score(data_of(run_folder).prepared.held_out, run_folder).items.dropna(subset="pll")
    return float(-scores["pll"].sum() / scores["words"].sum())


def accuracy(options: argparse.Namespace, model: Path) -> float:
    """Give a model's accuracy on the suite, or else its balanced agreement."""
    if options.suite:
        rows = gp.evaluate(model, options.suite, sample=options.sample).summary
        rows = rows.query("task == 'overall'")
    else:
        treebank = choosing_part(options.treebank, options.out)
        test = {"treebank": treebank, "agreement": options.agreement, "sample": options.sample}
        rows = gp.agreement(model, **test).summary
    return float(rows.query("metric == 'accuracy'")["value"].item())


def trial(options: argparse.Namespace, changes: str, seed: int) -> dict[str, Any]:
    """Train and measure one candidate from one seed, or read what that gave."""
    settings = [
        *("--config=pretrain/good", f"--recipe={options.recipe}", f"--steps={options.steps}"),
        *(f"--seed_everything={seed}", f"--treebank={options.treebank}", "--wandb.mode=disabled"),
        *(f"--{change}" for change in changes.split()),
        *("--corpus", *options.corpus),
    ]
    folder = (
        options.out / value_hash([settings, options.agreement, options.suite, options.sample])[:10]
    )
    record = folder / "speedrun.json"
    if not record.exists():
        shutil.rmtree(folder, ignore_errors=True)  # A resumed run's time would be too short.
        callbacks = [{"class_path": f"callbacks.{name}"} for name in ("TrainingLog", "Export")]
        started = time.process_time()
        run(["fit", *settings, f"--out={folder}", f"--trainer.callbacks={json.dumps(callbacks)}"])
        minutes = (time.process_time() - started) / 60
        figures = {
            "loss": held_out_loss(folder),
            "suite" if options.suite else "agreement": accuracy(options, folder / "model"),
            "core_minutes": minutes,
        }
        write_json(record, figures)
    return {"candidate": changes or options.recipe, "seed": seed, **json.loads(record.read_text())}


def main() -> None:
    """Run each candidate from each seed on one core, and print a table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpus", nargs="+", required=True)
    parser.add_argument("--treebank", type=Path, required=True, help="its test files go unused")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--recipe", default="laptop")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--sample", type=int, default=300, help="contexts a value, or suite items")
    parser.add_argument("--agreement", default="ADJ_Gender", help="what the treebank tests")
    parser.add_argument("--suite", help="measure this in place of agreement")
    parser.add_argument("--candidates", nargs="+", default=[""])
    options = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    trials = pd.DataFrame(
        trial(options, changes, seed) for seed in options.seeds for changes in options.candidates
    )
    print(trials.round(3).to_string(index=False))
    if options.seeds[1:]:
        by_candidate = trials.drop(columns="seed").groupby("candidate", sort=False)
        print(by_candidate.agg(["mean", "std"]).round(3).to_string())


if __name__ == "__main__":
    main()
