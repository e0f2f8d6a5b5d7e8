"""Train each recipe on `chilit` on one core, and plot its BLiMP against its processor time.

    python -m benchmarks.blimp_by_cost --out runs/blimp-by-cost

A finished run is not trained again, and the plot has all that the folder holds.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import gramprobe as gp
from benchmarks.sides.release import ITS_READING, fit_in, loss_and_agreement
from benchmarks.turns import RELEASE, ROOT, core_seconds, tree_of
from gramprobe.reading.catalogue import data_folder
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import read_json

# The two laptop recipes read the same sentences, so that their losses can be compared.
_RECIPES = {
    f"laptop-{RELEASE}": (RELEASE, ["--recipe=laptop"]),
    "laptop": (None, ["--recipe=laptop", ITS_READING]),
    "desktop": (None, ["--recipe=desktop"]),
}


def train_and_test(name, seed, folder):
    commit, recipe = _RECIPES[name]
    tree, data, run = tree_of(commit) if commit else ROOT, data_folder().resolve(), folder / "run"
    arguments = ["--config=pretrain/good", *recipe, f"--seed_everything={seed}"]
    arguments += [f"--corpus={data / 'chilit'}", f"--treebank={data / 'ewt'}"]
    arguments += ["--data.agreement=AUX_Number", "--trainer.accelerator=cpu"]
    if not (cost := folder / "cost.json").exists():
        shutil.rmtree(folder, ignore_errors=True)  # A resumed run's time would be too short.
        with tempfile.TemporaryDirectory() as scratch:  # The text is prepared off the clock.
            fit_in(tree, scratch, [*arguments, "--steps=1"])
        started = core_seconds()
        fit_in(tree, run, arguments)
        write_json(cost, {"core_minutes": (core_seconds() - started) / 60})
    rows = gp.evaluate(run, data / "blimp", out=folder / "blimp").summary
    overall = rows.query("task == 'overall'").set_index("metric")["value"]
    figures = {"blimp": overall["accuracy"], "baseline": overall["baseline"]}
    return {"recipe": name, "seed": seed} | read_json(cost) | figures | loss_and_agreement(run)


def plot(runs, file):
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, own in runs.groupby("recipe"):
        axes.scatter(own["core_minutes"], own["blimp"], label=name.replace("-", " at commit "))
    axes.axhline(runs["baseline"].mean(), color="grey", linestyle="--", label="token frequencies")
    axes.set(xlabel="core-minutes of one run", ylabel="accuracy on BLiMP", xlim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(file, dpi=150)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=_RECIPES, default=list(_RECIPES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in options.only:
        for seed in options.seeds:
            folder = options.out.resolve() / f"{name}-seed-{seed}"
            if not (record := folder / "figures.json").exists():
                write_json(record, train_and_test(name, seed, folder))
    runs = pd.DataFrame(map(read_json, sorted(options.out.glob("*/figures.json"))))
    print(runs.round(3).to_string(index=False))
    plot(runs, options.out / "blimp-by-cost.png")


if __name__ == "__main__":
    main()
