"""A whole run of `laptop`, against the same recipe of an earlier release from git's history.

Each side is timed from its program's start to its end, with its measures and checkpoints. Both read
the same sentences, which are prepared off the clock, and today's code tests both models.
"""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import gramprobe as gp
from benchmarks.turns import ROOT
from gramprobe.measures.kinds.agreement import Agreement
from gramprobe.measures.kinds.perplexity import Perplexity
from gramprobe.measures.measure import prepare, scale_of, take
from gramprobe.measures.summaries import summarise_items
from gramprobe.storage.formats import read_json
from gramprobe.studies.training_data import data_of

ITS_READING = "--data.reading=2"


def fit_in(tree, out, arguments):
    """Run one tree's own `fit`."""
    command = [sys.executable, "-m", "lightning_app", "fit", *arguments, f"--out={out}"]
    subprocess.run(command, cwd=tree, env={**os.environ, "PYTHONPATH": str(tree)}, check=True)


def loss_and_agreement(run):
    """Test a finished run on all its held-out sentences and its whole treebank."""
    model, materials, values = gp.load_model(run), data_of(run).materials, []
    for measure in (Perplexity(), Agreement()):
        prepare(measure, materials)
        values.append(summarise_items(scale_of(measure), take(measure, model, materials))[0])
    return {"loss": math.log(values[0]["value"]), "agreement": values[1]["value"]}


def _side(inputs, turn, tree, *more):
    arguments = [*inputs["arguments"], "--recipe=laptop", *more]
    with tempfile.TemporaryDirectory() as folder:
        first, timed = Path(folder, "first"), Path(folder, "timed")
        fit_in(tree, first, [*arguments, "--steps=1"])
        corpus = read_json(first / "manifest.json")["corpus"]
        turn.ready([corpus["sentences"], corpus["tokens"]])
        fit_in(tree, timed, arguments)
        with turn.paused():
            facts = loss_and_agreement(timed)
    turn.done(**facts)


def ours(inputs, turn):
    _side(inputs, turn, ROOT, ITS_READING)


def earlier(inputs, turn):
    _side(inputs, turn, inputs["tree"])
