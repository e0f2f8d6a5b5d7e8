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
from gramprobe.measures.kinds.agreement import Agreement
from gramprobe.measures.kinds.perplexity import Perplexity
from gramprobe.measures.measure import prepare, scale_of, take
from gramprobe.measures.summaries import summarise_items
from gramprobe.storage.formats import read_json
from lightning_app.training.command import parse

_ROOT = Path(__file__).parents[2]
_RELEASE, _ITS_READING = "c48d9da", "--data.reading=2"


def _fit(tree, out, arguments, steps):
    """Run one tree's own `fit`."""
    command = [sys.executable, "-m", "lightning_app", "fit", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(tree)}
    subprocess.run(
        [*command, f"--steps={steps}", f"--out={out}"], cwd=tree, env=environment, check=True
    )


def _value(measure, model, materials):
    prepare(measure, materials)
    return summarise_items(scale_of(measure), take(measure, model, materials))[0]["value"]


def _side(inputs, turn, tree, steps, *more):
    arguments, steps = [*inputs["arguments"], *more], max(round(steps * inputs["share"]), 1)
    with tempfile.TemporaryDirectory() as folder:
        first, timed = Path(folder, "first"), Path(folder, "timed")
        _fit(tree, first, arguments, 1)
        corpus = read_json(first / "manifest.json")["corpus"]
        turn.ready([corpus["sentences"], corpus["tokens"]])
        _fit(tree, timed, arguments, steps)
        with turn.paused():
            materials = parse("fit", [*arguments, _ITS_READING]).datamodule.materials
            model = gp.load_model(timed / "model")
            loss = math.log(_value(Perplexity(), model, materials))
            agreement = _value(Agreement(), model, materials)
    return {"steps": steps, "loss": loss, "agreement": agreement}


def ours(inputs, turn):
    steps = parse("fit", [*inputs["arguments"], _OURS]).options.trainer.max_steps
    turn.done(**_side(inputs, turn, _ROOT, steps, _OURS, _ITS_READING))


def earlier(inputs, turn):
    with tempfile.TemporaryDirectory() as tree:
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=_ROOT)
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        facts = _side(inputs, turn, tree, _ITS_STEPS, "--recipe=laptop")
    turn.done(**facts)
